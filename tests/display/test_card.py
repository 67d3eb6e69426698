"""Cards of scenes painted from rectangles, so that every pixel can be counted by hand."""

import itertools
import math
from types import SimpleNamespace

import numpy as np
import pytest
from PIL import ImageColor

from examiner import Contract, Report
from examiner.answers import Answer, Answers
from examiner.display.card import make_card
from examiner.display.paint import COLOURS
from examiner.display.verdict import CAUSES, Verdict
from examiner.marking.mark import Marker
from examiner.scorecard import Failure
from support.painted import SHAPE, box, scene

A, B, TABLE = box(10, 30, 10, 30), box(10, 30, 30, 45), box(40, 55, 50, 70)
ONE, TWO = scene([-20], {1: A}), scene([-20, -20], {1: A, 2: B})  # due at station 2
LEFT, RIGHT = box(10, 30, 10, 22), box(10, 30, 22, 30)


def card(painted, at, failed=None, **clauses):
    """`at` is {station: masks or reports}."""
    contract = Contract(**clauses)
    reports = [
        [r if isinstance(r, Report) else Report(r) for r in at.get(n, [])] for n in (1, 2, 3)
    ]
    pictures, failures = [Answer.of(SHAPE, each) for each in reports], []
    if failed:
        failures.append(Failure(station=failed, cause="error", reason="no"))
        pictures[failed - 1] = Answer(size=SHAPE, failure=failures[0])
    marks = Marker(painted, contract).mark(pictures)
    settings = SimpleNamespace(contract=contract, exam=SimpleNamespace(cell=None))
    return make_card(painted, marks, Answers(family="", number=1, pictures=pictures), settings)


def colours(image):
    """Where the picture is covered, lost and spilled."""
    pixels = np.asarray(image.convert("RGB")).astype(int)
    lost, spilled = ((pixels == ImageColor.getrgb(COLOURS[n])).all(2) for n in ("lost", "spilled"))
    return pixels[..., 2] - pixels[..., 0] > 100, lost, spilled


def test_each_pixel_has_the_colour_of_its_mark():
    mask = np.roll(A, 5, axis=1)
    made = card(ONE, {1: [A], 2: [mask]})
    for image in (made.panels[1].image, made.rows[0].close_up):
        assert [part.sum() for part in colours(image)] == [300, 100, 100]
    assert np.array_equal(colours(made.panels[1].image), [mask & A, A & ~mask, mask & ~A])
    assert not np.any(colours(made.panels[0].image))
    assert [panel.chosen for panel in made.panels] == [False, True, False]
    assert made.rows[0].figures[:4] == ["2", "60.0", "75.0", "25.0"]


@pytest.mark.parametrize(
    ("extent", "expected"), [("visible", [240, 0, 0]), ("whole", [320, 80, 0])]
)
def test_asserted_pixels_are_painted_only_where_the_contract_measures_them(extent, expected):
    hidden = box(10, 30, 22, 26)
    painted = scene([-20], {1: LEFT}, whole={1: A})
    made = card(painted, {2: [Report(LEFT | hidden, hidden)]}, extent=extent)
    assert [part.sum() for part in colours(made.panels[1].image)] == expected


def test_the_colours_stay_apart_without_red_or_green_cones():
    # Seen with two kinds of cone, a colour is only a lightness and an amount of blue.
    linear = (np.array([ImageColor.getrgb(colour) for colour in COLOURS.values()]) / 255) ** 2.2
    for red in (0.1, 0.3):
        seen = np.column_stack([linear @ (red, 1 - red, 0), linear[:, 2]]) ** (1 / 2.2)
        assert min(itertools.starmap(math.dist, itertools.combinations(seen, 2))) > 0.35


SLIVER = scene([-20], [{1: A}, {1: box(10, 15, 10, 20)}, {}])  # nearest at 2, due at 1


@pytest.mark.parametrize(
    ("made", "words"),
    [
        (lambda: card(SLIVER, {}), "400 at station 1; 50 at station 2; 0 at station 3"),
        (lambda: card(SLIVER, {1: [A]}), "Its nearest station shows too little of it."),
        (lambda: card(TWO, {2: [A | B]}), "where glass 1's mask took 100% of it"),
        (lambda: card(ONE, {2: [LEFT, RIGHT]}), "Split into 2 reports"),
        (lambda: card(TWO, {2: [B, box(10, 20, 25, 45)]}), "Another of its reports is merged with"),
        (lambda: card(TWO, {2: [B | RIGHT]}), "Merged with glass 1."),
        (lambda: card(ONE, {2: [box(10, 20, 10, 20), A]}, keep="by-place"), "Another, larger"),
        (lambda: card(ONE, {2: [RIGHT]}), "It earns nothing"),
        (lambda: card(ONE, {1: [A]}), "due at station 2, which has no report of it"),
        (lambda: card(ONE, {1: [A]}, failed=2), "due at station 2, where the solution failed"),
        (lambda: card(ONE, {2: [box(10, 15, 10, 20)]}), "under 100 pixels"),
        (lambda: card(ONE, {2: [Report(A, None, 0.2)]}, min_confidence=0.5), "0.2, under 0.5"),
        (lambda: card(ONE, {}, min_pixels=500), "No station shows 500 pixels"),
        (lambda: card(ONE, {2: [A]}, min_visible_pixels=500), "Too little of it is in view"),
        (lambda: card(TWO, {2: [A, B]}, keep="by-place"), "dropped for lying close"),
    ],
)
def test_the_last_glass_is_told_what_happened_to_it(made, words):
    assert words in " ".join(made().rows[-1].remarks)


def test_no_report_is_said_to_be_dropped_unless_places_were_fused():
    assert card(SLIVER, {1: [A], 2: [A]}).rows[0].remarks == [
        "Its report at station 1, where it was due, decides what it earns."
    ]


def test_labels_name_the_faults_and_hide_neither_each_other_nor_a_small_mask():
    speck = box(0, 5, 70, 80)
    panel = card(ONE, {2: [LEFT, RIGHT, speck]}, min_pixels=50).panels[1]
    labels = {label.text: label for label in panel.labels}
    assert set(labels) == {"1", "extra", "false"} and "1 false report" in panel.caption
    assert labels["false"].down > 5 / 60 and labels["false"].across < 0.93
    assert abs(labels["extra"].down - labels["1"].down) > 0.08


def test_the_plan_is_to_scale_and_lies_as_the_standard_pictures_do():
    made = card(ONE, {2: [A]})
    plan, (spot,) = made.plan, made.plan.spots
    scale = plan.ruler / plan.ruler_mm
    assert plan.stations[0][0] - plan.stations[2][0] == pytest.approx(200 * scale, abs=0.5)
    # The mask's middle is column 19.5, row 19.5: x = 19.5 and y = -19.5, against a true (0, -20).
    assert np.subtract(spot.reported, spot.true) / scale == pytest.approx([-0.5, -19.5], abs=0.2)
    assert spot.label[1] > spot.true[1]  # off the error line


@pytest.mark.parametrize("keep", ["nearest-reporting", "by-place"])
def test_the_losses_name_their_causes_and_add_up_with_the_score(keep):
    verdict = Verdict()
    for at in ({2: [LEFT, RIGHT]}, {2: [RIGHT]}, {1: [A]}, {2: [TABLE, TABLE]}, {2: [A]}):
        verdict.add(card(ONE, at, keep=keep).marks)
    verdict.add(card(ONE, {}, failed=2, keep=keep).marks)
    verdict.add(card(scene([0], {}), {}, keep=keep).marks)
    lost = dict.fromkeys(CAUSES, 0.1) | {"inexact": 0.04, "false": 0.2}  # 1.6 of 10 is earned
    assert dict(verdict.losses()) == pytest.approx({CAUSES[name]: lost[name] for name in lost})


def test_the_charts_tell_too_little_from_too_much_and_the_masks_error_from_the_floors():
    verdict, centred = Verdict(), scene([-19.5], {1: box(10, 30, 0, 21)})  # the floor is 10 mm out
    for mask in (box(10, 30, 0, 21), box(10, 30, 10, 21), box(10, 30, 10, 21), box(0, 40, 0, 21)):
        verdict.add(card(centred, {2: [mask]}).marks)
    assert verdict.fit().regions == {(False, False): 1, (True, False): 2, (False, True): 1}
    places = verdict.places()
    assert (places.mean_mm, places.floor_mean_mm) == pytest.approx((12.5, 10))
    assert places.masks_share == pytest.approx(0.2)
