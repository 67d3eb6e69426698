"""Where rays first meet a mesh, by Embree. Import it only to use it."""

from functools import cache, lru_cache

import numpy as np
from embreex.mesh_construction import TriangleMesh
from embreex.rtcore import EmbreeDevice
from embreex.rtcore_scene import EmbreeScene

from examiner.picture import Floats
from examiner.simulation.forms import Doubles, Form

device = cache(EmbreeDevice)


@lru_cache(maxsize=32)
def _scene(form: Form) -> EmbreeScene:
    scene = EmbreeScene(device(), robust=True)  # no ray slips between two triangles
    TriangleMesh(scene, form.vertices.astype(np.float32), form.faces)
    return scene


def distances(form: Form, origins: Doubles, directions: Doubles | Floats) -> Floats:
    """In lengths of each of the (..., 3) directions, in the form's own frame; inf for a miss."""
    ways = np.ascontiguousarray(directions, np.float32)
    starts = np.full(ways.shape, origins, np.float32)
    found = _scene(form).run(starts.reshape(-1, 3), ways.reshape(-1, 3), query="DISTANCE")
    return np.where(found < 1e30, found, np.inf).reshape(ways.shape[:-1])
