"""The traced sensor as a whole: what it gives, and what it follows from."""

import subprocess
import sys

import cv2
import numpy as np
import pytest

import examiner
from examiner.arrangements import lay_out
from examiner.errors import Refusal
from examiner.settings import checked
from examiner.simulation.cell import Cell
from examiner.simulation.glass import Glass
from examiner.simulation.others import Other
from examiner.simulation.render import render
from examiner.simulation.sensors import Tabletop
from examiner.simulation.sensors.traced import Look
from examiner.simulation.tracer import trace
from examiner.simulation.tracer.maps import Chance

ABOVE = {"position_mm": [480, -260, 450]}
TILTED = {"position_mm": [150, -260, 350], "look_at_mm": [480, -260, 0], "roll_deg": 30}
SMALL = {"width": 160, "height": 120}
TUMBLER = Glass(kind="straight", x_mm=480, y_mm=-170, height_mm=120, width_mm=80, base=0.9)
BAR = {"surface": "patterned", "smudged": 1, "drinks": 1, "coasters": 1, "stains": 3}


def sense(glasses=(), others=(), station=ABOVE, lens=None, seed=0, far_mm=3000, **look):
    cell = Cell(stations=[station], camera={"far_mm": far_mm, **(lens or {})}, look=look)
    (seen,) = trace(Tabletop(cell, glasses, others, cell.cameras(), seed))
    return seen, render(glasses, cell.cameras()[0], cell.shape)


@pytest.mark.parametrize(
    ("station", "lens", "rms_mm"),
    [
        (ABOVE, {}, 1.6),
        (TILTED, {"fx": 400, "fy": 370, "cx": 140, "cy": 131}, 2.5),
        (ABOVE, {"width": 96, "height": 64, "fov_rad": 0.03}, 0.2),
    ],
)
def test_a_bare_table_reads_true(station, lens, rms_mm):
    seen, truth = sense(station=station, lens=lens)
    error = seen.depth_mm - truth.depth_mm
    assert np.isnan(error).mean() < 0.01
    assert abs(np.nanmean(error)) < rms_mm / 4
    assert rms_mm / 5 < np.sqrt(np.nanmean(error**2)) < rms_mm
    assert (seen.depth_mm.dtype, seen.colour.dtype) == (np.float32, np.uint8)
    assert seen.colour.shape == (*truth.ids.shape, 3)


def test_clear_glass_fails_as_it_does_in_real_frames():
    counts = np.zeros(4)
    for number in range(8):
        glasses = lay_out(("ordinary", "packed")[number // 4], number, Cell())
        seen, truth = sense(glasses, seed=number)
        read, true = seen.depth_mm[truth.ids > 0], truth.depth_mm[truth.ids > 0]
        right = abs(read - true) <= 10
        counts += (
            np.isnan(read).sum(),
            (~right & (abs(read - 450) <= 10)).sum(),
            right.sum(),
            len(read),
        )
    none, table, right = 100 * counts[:3] / counts[3]
    assert 22 < none < 75 and 9 < table < 43 and 5 < right < 36


def test_an_opaque_glass_lines_up_with_its_ids_in_colour_and_depth():
    flat = {"lightness": 0.01, "grain": 0, "harshness": 0, "blur_px": 0, "noise": 0}
    seen, truth = sense([TUMBLER], station=TILTED, scatter=1, **flat)
    glass, grey = truth.ids > 0, seen.grey_picture()
    bright = grey > (np.quantile(grey[glass], 0.05) + np.median(grey[~glass])) / 2
    assert (bright != glass).sum() < 0.05 * glass.sum()
    assert np.argwhere(bright).mean(axis=0) == pytest.approx(
        np.argwhere(glass).mean(axis=0), abs=0.5
    )
    assert (abs(seen.depth_mm - truth.depth_mm)[glass] < 10).mean() > 0.5


def test_another_object_is_opaque():
    plate = Other(kind="plate", x_mm=480, y_mm=-260, height_mm=40, width_mm=220)
    seen, _ = sense(others=[plate])
    assert np.median(seen.depth_mm[100:140, 140:180]) == pytest.approx(450 - 10, abs=1)


def test_nothing_is_read_too_near_too_far_or_above_the_horizon():
    level = {"position_mm": [0, -260, 160], "look_at_mm": [480, -260, 160]}
    seen, truth = sense(station=level, far_mm=600)
    assert np.nanmin(seen.depth_mm) >= 170 and 550 < np.nanmax(seen.depth_mm) <= 600
    assert np.isnan(seen.depth_mm[np.isnan(truth.depth_mm)]).mean() > 0.98
    assert seen.colour[:60].std() > 3


@pytest.mark.parametrize(
    ("station", "lens"),
    [
        (ABOVE, {"width": 8, "height": 8}),
        (TILTED, {"width": 97, "height": 33, "fov_rad": 3}),
        ({"position_mm": [480, -120, 5], "look_at_mm": [480, -170, 50], "roll_deg": 90}, SMALL),
        ({"position_mm": [480, -260, 300], "look_at_mm": [480, -260, 900]}, SMALL),
    ],
)
@pytest.mark.filterwarnings("error")
def test_odd_cameras_give_pictures(station, lens):
    seen, truth = sense([TUMBLER], station=station, lens=lens, **BAR)
    assert seen.depth_mm.shape == truth.ids.shape
    assert seen.colour.std() > 1 and not np.isinf(seen.depth_mm).any()


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("end", [0, 1])
def test_the_ends_of_every_range_give_pictures(end):
    ends = {
        "wall_mm": (0.3, 20),
        "base_mm": (0.5, 100),
        "index": (1, 2.5),
        "lightness": (0.01, 0.95),
        "grain": (0, 5),
        "lamps": (1, 8),
        "lamp_width_deg": (2, 60),
        "lamp_elevation_deg": (15, 90),
        "exposure": (0.02, 8),
        "noise": (0, 30),
        "blur_px": (0, 5),
    } | dict.fromkeys(("tint", "scatter", "saturation", "harshness", "cast"), (0, 1))
    look = {name: pair[end] for name, pair in ends.items()}
    cell = Cell(stations=[ABOVE], camera=SMALL, look=look, sensor={"nearest_mm": 1})
    (seen,) = trace(Tabletop(cell, [TUMBLER], [], cell.cameras(), 0))
    assert np.nanmedian(seen.depth_mm) == pytest.approx(450, abs=3)


def test_the_seed_alone_fixes_the_pictures():
    def drawn(seed, threads):
        before = cv2.getNumThreads()
        cv2.setNumThreads(threads)
        seen, _ = sense([TUMBLER], lens=SMALL, seed=seed, **BAR)
        cv2.setNumThreads(before)
        return seen.colour.tobytes(), seen.depth_mm.tobytes()

    first, other, again = drawn(2**200, 1), drawn(-1, 1), drawn(2**200, 3)
    assert first == again
    assert first[0] != other[0] and first[1] != other[1]


def test_random_draws_are_pcg64s_own_bits():
    bits = np.random.PCG64([*b"room:7"]).random_raw(2).tolist()
    chance = Chance(7, "room")
    assert [chance.between(0, 1), chance.whole(0, 9)] == [bits[0] / 2**64, bits[1] % 10]
    noise = chance.normal(300, 300)
    assert (noise.mean(), noise.std()) == pytest.approx((0, 1), abs=0.01)


def test_a_missing_embreex_is_refused_with_the_reason(monkeypatch):
    monkeypatch.setitem(sys.modules, "embreex", None)
    with pytest.raises(Refusal, match="not for Arm Linux"):
        examiner.run("floor", condition="clear")


def test_the_truth_of_clear_glass_needs_neither_embreex_nor_opencv():
    code = (
        "import sys; from examiner.exam.choose import choose_exam\n"
        "exam = choose_exam(condition='clear', arrangement=0); exam.scene(*exam.identity.keys())\n"
        "sys.exit(len({'embreex', 'cv2'} & {*sys.modules}))"
    )
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0


@pytest.mark.slow
def test_a_cloth_and_drinks_are_drawn_for_training():
    def colour(**look):
        cell = Cell(look=look, camera={"width": 96, "height": 72})
        example = examiner.training(count=1, family="ordinary", condition="clear", cell=cell)[0]
        return example.picture.colour.astype(float), example.ids > 0

    (plain, glass), (wet, _), (cloth, _) = colour(), colour(drinks=1), colour(surface="cloth")
    assert np.abs(wet - plain)[glass].mean() > 3 * np.abs(wet - plain)[~glass].mean()
    assert np.abs(cloth - plain)[~glass].mean() > 5


def test_only_what_bar_alone_has_is_held_out():
    def training(**look):
        return examiner.training(count=1, family="packed", condition="clear", cell=Cell(look=look))

    assert len(training(scatter=[0, 1], grain=4, saturation=1, exposure=[0.1, 3], lamps=8)) == 3
    assert len(training(drinks=1, smudged=1, surface="cloth")) == 3
    for name in ("surface", "coasters", "stains"):
        with pytest.raises(Refusal, match=rf"holds out \(look {name} = "):
            training(**{name: BAR[name]})


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"index": 0.9}, "index: .* between 1 and 2.5"),
        ({"wall_mm": [3, 1]}, "wall_mm: .* least first"),
        ({"wall_mm": [1, 2, 3]}, "wall_mm: .*at most 2"),
        ({"tint": "green"}, "tint: got 'green'"),
        ({"tint": [False, True]}, "tint holds false"),
        ({"lamps": 0}, "lamps: .* between 1 and 8"),
        ({"noise": float("nan")}, "noise.*finite"),
        ({"drinks": 40}, "drinks: got 40"),
        ({"surface": "wood"}, "'plain', 'cloth' or 'patterned'"),
        ({"stain": 1}, "Did you mean 'stains'"),
    ],
)
def test_a_bad_look_is_refused(given, message):
    with pytest.raises(Refusal, match=message):
        checked(Look, given, "look")
