import math
from collections import Counter

import numpy as np
import pytest

from examiner.simulation.glass import Glass

PLACE = {"x_mm": 400, "y_mm": -200}
CONE = Glass(kind="tapered", height_mm=200, width_mm=100, base=0.5, **PLACE)
GOBLET = Glass(
    kind="stemmed", height_mm=200, width_mm=100, base=0.9, stem_mm=10, stem_top=0.4, **PLACE
)
# π∫r² dz, worked out from the formulas for a wall, and for a foot, a stem and a bowl.
CONE_MM3 = math.pi * 200 * (25**2 + 25 * 50 + 50**2) / 3
GOBLET_MM3 = math.pi * (
    10 * (5**2 + 2 * 5 * 40 / 3 + 40**2 / 5) + 70 * 5**2 + 120 * (5**2 + 4 * 5 * 45 / 3 + 45**2 / 2)
)


@pytest.mark.parametrize(("glass", "volume_mm3"), [(CONE, CONE_MM3), (GOBLET, GOBLET_MM3)])
def test_the_mesh_is_closed_faces_outward_and_holds_the_solid(glass, volume_mm3):
    vertices, triangles = glass.mesh_mm()
    edges = Counter(
        (a, b) for t in triangles.tolist() for a, b in zip(t, t[1:] + t[:1], strict=True)
    )
    assert all(times == 1 and edges[b, a] == 1 for (a, b), times in edges.items())
    assert np.linalg.det(vertices[triangles]).sum() / 6 == pytest.approx(volume_mm3, rel=0.002)


def test_the_facets_keep_within_a_tenth_of_a_millimetre_of_the_surface():
    vertices, triangles = GOBLET.mesh_mm()
    x, y, z = vertices[triangles[:-192]].mean(axis=1)[::7].T  # the last 192 are base and lid
    heights = np.linspace(0, 200, 40001)
    outline = GOBLET.radius_mm(heights) + 1j * heights
    gaps = [np.abs(outline - each).min() for each in np.hypot(x - 400, y + 200) + 1j * z]
    assert max(gaps) < 0.1
