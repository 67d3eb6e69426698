"""The outline step, against the places and sizes that the masks were drawn from."""

import math
import subprocess
import sys
from dataclasses import replace

import cv2
import numpy as np
import pytest
from scipy import ndimage

from examiner.picture import Camera, pixel_rays, ray_matrix
from examiner.scene import Key, Scene, TrueGlass, Truth, View
from examiner.scoring.contract import Contract
from examiner.scoring.mark import Marker
from examiner.scoring.steps import Known, outline
from examiner.scoring.steps.outline.edges import POINTS, Outline, edges_of
from examiner.scoring.steps.outline.solid import Grazer, profile
from examiner.simulation.cell import Cell
from examiner.simulation.glass import Glass
from examiner.simulation.render import render

CELL = Cell()
AT = {"x_mm": 530, "y_mm": -215}
GLASSES = [
    Glass(kind="straight", height_mm=90, width_mm=60, base=0.92, **AT),
    Glass(kind="tapered", height_mm=170, width_mm=95, base=0.5, **AT),
    Glass(kind="stemmed", height_mm=180, width_mm=70, base=0.9, stem_mm=8, stem_top=0.4, **AT),
]
STRAIGHT, TAPERED, STEMMED = GLASSES
each_glass = pytest.mark.parametrize("glass", GLASSES, ids=lambda glass: glass.kind)


def rig(*positions, roll_deg=0, **lens):
    facing = {"look_at_mm": [500, -240, 70], "roll_deg": roll_deg}
    return Cell(stations=[{"position_mm": at, **facing} for at in positions], camera=lens)


def outlines(glass, cell=CELL, beside=(), spoil=lambda mask: mask):
    views = [render([glass, *beside], camera, cell.shape) for camera in cell.cameras()]
    return [Outline(spoil(v.ids == 1), v.ids > 1 if beside else None, v.camera) for v in views]


def fit_outlines(given, sizes, told=True):
    return outline.fit_outlines(given, Known(Contract(), sizes, told))


def fit(glass, *given, **more):
    return fit_outlines(outlines(glass, *given, **more), CELL.sizes(glass.kind))


def error(solid):
    return math.hypot(solid.x_mm - AT["x_mm"], solid.y_mm - AT["y_mm"])


def assert_is(solid, glass, mm):
    assert error(solid) < mm
    assert solid.width_mm == pytest.approx(glass.width_mm, abs=3 * mm)
    assert solid.height_mm == pytest.approx(glass.height_mm, abs=3 * mm)


@each_glass
@pytest.mark.parametrize("told", [True, False])
def test_perfect_masks_give_the_glass(glass, told):
    sizes = CELL.sizes(glass.kind if told else "unknown")
    assert_is(fit_outlines(outlines(glass), sizes, told=told), glass, 0.3)


RIGS = {
    "tilted": rig([50, -500, 450], [50, 0, 450]),
    "level": rig([-50, -240, 70], [500, -800, 70]),
    "level with a rim": rig([-50, -240, 90], [500, -800, 170]),
    "rolled, odd lens": rig([50, -500, 450], [50, 0, 450], roll_deg=35, fx=420, fy=330, cx=140),
    "many pixels": rig([200, -500, 350], [200, 0, 350], width=1600, height=1200),
    "64 stations": rig(*([500 + 400 * np.cos(a), -240 + 400 * np.sin(a), 400] for a in range(64))),
}


@each_glass
@pytest.mark.parametrize("name", RIGS)
def test_any_rig(glass, name):
    assert_is(fit(glass, RIGS[name]), glass, 0.8)


@each_glass
@pytest.mark.parametrize("change", [ndimage.binary_dilation, ndimage.binary_erosion])
def test_masks_too_large_or_small_keep_the_place(glass, change):
    assert error(fit(glass, spoil=lambda mask: change(mask, iterations=2))) < 0.7


@each_glass
def test_specks_and_holes_are_passed_over(glass):
    random = np.random.default_rng(0)
    solid = fit(glass, spoil=lambda mask: mask ^ (random.random(mask.shape) < 0.001))
    assert_is(solid, glass, 0.6)


@each_glass
def test_an_unknown_object_in_front(glass):
    def hide(mask):
        rows = np.flatnonzero(mask.any(axis=1))
        return mask & (np.arange(len(mask)) > np.quantile(rows, 0.3))[:, None]

    assert error(fit(glass, spoil=hide)) < 1


def test_edges_against_another_report_are_left_out():
    front = TAPERED.model_copy(update={"x_mm": 455, "y_mm": -215, "height_mm": 110})
    seen = outlines(STRAIGHT, RIGS["tilted"], beside=[front])
    alone = outlines(STRAIGHT, RIGS["tilted"])
    assert seen[0].seen.sum() < 0.8 * alone[0].seen.sum()
    assert_is(fit_outlines(seen, CELL.sizes("straight")), STRAIGHT, 1)
    assert fit_outlines([o._replace(others=~o.seen) for o in alone], CELL.sizes("straight")) is None


def drawn(radius_mm, heights_mm, cell):
    """Outlines of any profile, as a pile of discs."""
    for camera in cell.cameras():
        x, y, z = pixel_rays(camera, cell.shape)
        east, north, up = camera.pose[:3, 3] - [AT["x_mm"], AT["y_mm"], 0]
        mask = np.zeros(cell.shape, bool)
        for height in heights_mm:
            depth = (height - up) / z
            mask |= np.hypot(east + depth * x, north + depth * y) < radius_mm(height)
        yield Outline(mask, None, camera)


def test_a_bowl_without_its_foot_and_stem():
    bowl = list(drawn(STEMMED.radius_mm, np.linspace(72, 180, 60), CELL))
    assert_is(fit_outlines(bowl, CELL.sizes("stemmed")), STEMMED, 0.5)


def test_a_barrel_is_no_kind_but_has_a_place():
    barrel = drawn(lambda z: 30 + 12 * math.sin(z / 35), np.linspace(0, 100, 60), RIGS["tilted"])
    assert error(fit_outlines(list(barrel), CELL.sizes("straight"))) < 1


@pytest.mark.parametrize(("height", "width"), [(50, 36), (260, 120)])
@pytest.mark.parametrize("kind", ["tapered", "stemmed"])
def test_masks_overrule_the_ranges(height, width, kind):
    glass = Glass(kind="straight", height_mm=height, width_mm=width, base=0.8, **AT)
    sizes = CELL.sizes(kind) | {"height_mm": (120, 120)}
    assert_is(fit_outlines(outlines(glass, RIGS["tilted"]), sizes), glass, 1)


def test_one_picture_that_shows_the_foot_is_enough():
    assert error(fit(TAPERED, rig([50, -240, 450]))) < 1.5


def test_one_picture_of_a_rim_alone_fixes_no_place():
    """A rim twice as far away and twice as wide has the same outline."""
    cell = rig([50, -240, 450])
    (outline,) = drawn(lambda z: 40, [150], cell)
    below = np.indices(cell.shape)[1] > np.nonzero(outline.seen)[1].mean()
    for hidden in (below, ~below):
        part = Outline(outline.seen & ~hidden, hidden, outline.camera)
        assert fit_outlines([part], CELL.sizes("tapered")) is None


@each_glass
def test_without_the_rim_there_is_a_place_but_no_size(glass):
    """Another report hides half of each picture's mask, and the rim with it."""
    lower = []
    for seen, _, camera in outlines(glass, RIGS["tilted"]):
        hidden = np.indices(seen.shape)[0] < np.nonzero(seen)[0].mean()
        lower.append(Outline(seen & ~hidden, hidden, camera))
    solid = fit_outlines(lower, CELL.sizes(glass.kind))
    assert (error(solid) < 1, solid.width_mm, solid.height_mm) == (True, None, None)


@pytest.mark.parametrize("true_x_mm", [None, AT["x_mm"]])
def test_a_box_gets_no_place_where_no_truth_would_show_it_up(true_x_mm):
    cell = rig([50, -240, 450])
    (camera,) = cell.cameras()
    corners = [(x, y, z) for x, y in ((50, 10), (-10, 40), (-50, -10), (10, -40)) for z in (0, 120)]
    corners = np.add(corners, [*AT.values(), 0]) - camera.pose[:3, 3]
    seen = np.linalg.solve(ray_matrix(camera), corners.T)
    hull = cv2.convexHull(np.round(seen[:2] / seen[2]).T.astype(np.int32))
    box = cv2.fillConvexPoly(np.zeros(cell.shape, np.uint8), hull, 1)

    def marks(ids):
        view = View(camera, Truth(ids, lambda n: ids == n), None)
        glass = TrueGlass("unknown", true_x_mm, true_x_mm and AT["y_mm"], None, {})
        scene = Scene(Key("a", 1), "unknown", CELL.sizes("unknown"), (glass,), (view,))
        scene = replace(scene, zone_mm=(CELL.zone.x_mm, CELL.zone.y_mm))
        return Marker(scene, Contract(step="outline"), locate=False).floor.glasses[0]

    assert marks(box).unplaced == (true_x_mm is None)
    assert error(marks(render([TAPERED], camera, cell.shape).ids)) < 1.5


def test_scraps_and_frames_give_no_place():
    rows, columns = np.indices(CELL.shape)
    masks = [rows < 0, rows >= 0, rows < 2, rows < 100, (rows < 9) & (columns < 12), rows == 50]
    for mask in [*masks, (rows + columns) % 2 == 0, np.hypot(rows - 50, columns - 50) < 2]:
        for cameras in (CELL.cameras(), CELL.cameras()[:1]):
            assert fit_outlines([Outline(mask, None, c) for c in cameras], CELL.sizes("?")) is None
    assert fit_outlines([], CELL.sizes("tapered")) is None


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("cell", [CELL, RIGS["level"]], ids=["overhead", "level"])
def test_noise_gives_no_place_from_few_points(cell):
    random = np.random.default_rng(1)
    for blur in (0, 1, 2, 4, 8):
        for level in (-1, 0, 1):
            fields = ndimage.gaussian_filter(random.normal(size=(3, *cell.shape)), (0, blur, blur))
            masks = fields > level * fields.std()
            noise = [Outline(m, None, c) for m, c in zip(masks, cell.cameras(), strict=False)]
            assert len(edges_of(noise).firm) <= 1.25 * POINTS
            assert fit_outlines(noise, CELL.sizes("unknown"), told=False) is None


def test_a_miss_is_in_pixels():
    """A rim of radius 40, 400 below a lens of 300, is a circle of 30 pixels; the mask has 33."""
    pose = np.diag([1.0, -1, -1, 1])
    pose[2, 3] = 500
    camera = Camera(np.array([[300.0, 0, 60], [0, 300, 60], [0, 0, 1]]), pose)
    edges = edges_of([Outline(np.hypot(*np.mgrid[-60:61, -60:61]) < 33, None, camera)])
    solid = np.array([[0.0, 0, 100, 40, 30, 5, 40, 0, 0]])
    misses = Grazer(edges).misses(solid, profile("tumbler", 3)[None])
    assert misses.pixels.mean() == pytest.approx(3, abs=0.1)
    assert misses.pixels.std() < 0.2


@pytest.mark.parametrize("name", ["tilted", "level"])
def test_derivatives_agree_with_differences(name):
    grazer = Grazer(edges_of(outlines(STEMMED, RIGS[name])))
    solid, table = (
        np.array([[530.0, -215, 180, 35, 31.5, 4, 72, 0, 0]]),
        profile("stemmed", 8)[None],
    )
    slopes = grazer.misses(solid, table).slopes[0]
    for number, nudge in enumerate(0.01 * np.eye(9)):
        more, less = (grazer.misses(solid + sign * nudge, table).pixels[0] for sign in (1, -1))
        assert np.quantile(np.abs((more - less) / 0.02 - slopes[:, number]), 0.9) < 0.02


def test_the_answer_is_the_same_each_time_and_in_either_storage_order():
    assert fit(STEMMED, spoil=np.ascontiguousarray) == fit(STEMMED, spoil=np.asfortranarray)


def test_neither_scipy_nor_opencv_is_imported():
    code = (
        "import sys, examiner.scoring.steps.outline; assert not {'scipy', 'cv2'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", code], check=True)
