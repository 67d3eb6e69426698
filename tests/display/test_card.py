"""Cards of scenes painted from rectangles, so that every pixel can be counted by hand."""

import functools
import itertools
import math
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest
from PIL import ImageColor

from examiner import Contract, Report
from examiner.answers import Answer, Answers
from examiner.display.card import make_card
from examiner.display.paint import COLOURS
from examiner.display.verdict import Verdict, worst_kind
from examiner.scene import Observation
from examiner.scorecard import RULES, Failure
from examiner.scoring.causes import added, causes_of
from examiner.scoring.mark import Marker
from examiner.scoring.summary import Entry, Tally
from support.painted import SHAPE, box, scene

A, B, TABLE = box(10, 30, 10, 30), box(10, 30, 30, 45), box(40, 55, 50, 70)
ONE, TWO = scene([-20], {1: A}), scene([-20, -20], {1: A, 2: B})  # due at station 2
LEFT, RIGHT = box(10, 30, 10, 22), box(10, 30, 22, 30)


def marked(painted, at, failed=None, **clauses):
    """`at` is {station: masks or reports}."""
    contract = Contract(**clauses)
    reports = [
        [r if isinstance(r, Report) else Report(r) for r in at.get(n, [])] for n in (1, 2, 3)
    ]
    pictures, failures = [Answer.of(SHAPE, each) for each in reports], []
    if failed:
        failures.append(Failure(station=failed, cause="error", reason="no"))
        pictures[failed - 1] = Answer(size=SHAPE, failure=failures[0])
    marker, answers = (
        Marker(painted, contract, locate=False),
        Answers(**painted.key._asdict(), pictures=pictures),
    )
    return SimpleNamespace(answers=answers, marks=marker.mark(pictures))


def card(painted, at, failed=None, **clauses):
    made = marked(painted, at, failed, **clauses)
    return make_card(painted, made.marks, made.answers, overview(**clauses))


def overview(**clauses):
    exam = SimpleNamespace(cell=None)
    return SimpleNamespace(contract=Contract(**clauses), exam=exam, causes={}, rules=RULES)


def verdict_on(*cases, **clauses):
    """Each case is the first arguments of `marked`."""
    verdict = Verdict()
    for case in cases:
        verdict.add(marked(*case, **clauses).marks)
    return verdict


def losses(*cases, **clauses):
    marks = [marked(*case, **clauses).marks for case in cases]
    summed = functools.reduce(added, (each.losses for each in marks))
    return causes_of(summed, None, sum(each.stake for each in marks))


def observing(painted, observation):
    views = tuple(replace(view, observe=lambda: observation) for view in painted.views)
    return replace(painted, views=views)


def exactly(image, name):
    return (np.asarray(image.convert("RGB")) == ImageColor.getrgb(COLOURS[name])).all(2)


def colours(image):
    """Where the picture is covered, lost and spilled."""
    pixels = np.asarray(image.convert("RGB")).astype(int)
    return pixels[..., 2] - pixels[..., 0] > 100, exactly(image, "lost"), exactly(image, "spilled")


def test_each_pixel_has_the_colour_of_its_mark():
    mask = np.roll(A, 5, axis=1)
    made = card(ONE, {1: [A], 2: [mask]})
    for image in (made.panels[1][0].image, made.rows[0].close_up):
        assert [part.sum() for part in colours(image)] == [300, 100, 100]
    assert np.array_equal(colours(made.panels[1][0].image), [mask & A, A & ~mask, mask & ~A])
    assert not np.any(colours(made.panels[0][0].image))
    assert [panel.chosen for panel, *_ in made.panels[:3]] == [False, True, False]
    assert [*made.rows[0].figures.values()][:4] == ["2", "60.0", "75.0", "25.0"]


@pytest.mark.parametrize(
    ("extent", "expected"), [("visible", [240, 0, 0]), ("whole", [320, 80, 0])]
)
def test_asserted_pixels_are_painted_only_where_the_contract_measures_them(extent, expected):
    hidden = box(10, 30, 22, 26)
    painted = scene([-20], {1: LEFT}, whole={1: A})
    made = card(painted, {2: [Report(LEFT | hidden, hidden)]}, extent=extent)
    assert [part.sum() for part in colours(made.panels[1][0].image)] == expected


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
        (lambda: card(SLIVER, {}), "Pixels in view: 400 at station 1; 50 at station 2."),
        (lambda: card(SLIVER, {1: [A]}), "Its nearest station shows too little of it."),
        (lambda: card(TWO, {2: [A | B]}), "where glass 1's mask took 100% of it"),
        (lambda: card(ONE, {2: [LEFT, RIGHT]}), "The score is lowered by 1 extra report of it."),
        (lambda: card(TWO, {2: [B, box(10, 20, 25, 45)]}), "Another of its masks is merged with"),
        (lambda: card(TWO, {2: [B | RIGHT]}), "Its mask is merged with glass 1."),
        (lambda: card(ONE, {2: [RIGHT]}), "It earns nothing"),
        (lambda: card(ONE, {1: [A]}), "due at station 2, which has no report of it"),
        (lambda: card(ONE, {1: [A]}, failed=2), "due at station 2, where the solution failed"),
        (lambda: card(ONE, {2: [box(10, 15, 10, 20)]}), "a mask on it was set aside"),
        (lambda: card(ONE, {2: [Report(A, None, 0.2)]}, min_confidence=0.5), "was set aside"),
        (lambda: card(ONE, {}, min_pixels=500), "No station shows 500 pixels"),
        (lambda: card(ONE, {2: [A]}, min_visible_pixels=500), "Too little of it is in view"),
    ],
)
def test_the_last_glass_is_told_what_happened_to_it(made, words):
    assert words in made().rows[-1].remarks


def test_a_report_that_earned_but_was_fused_away_is_said_to_be():
    made = marked(SLIVER, {1: [A], 2: [A]})  # kept at 2
    drawn = make_card(SLIVER, made.marks, made.answers, overview(keep="by-place"))
    assert "at station 1, which fusing by place did not keep" in drawn.rows[0].remarks


def test_no_report_is_said_to_be_dropped_unless_places_were_fused():
    assert (
        card(SLIVER, {1: [A], 2: [A]})
        .rows[0]
        .remarks.startswith(
            "It earns by its report at station 1, where it was due. It is measured at station 2."
        )
    )


def test_labels_name_the_faults_and_hide_neither_each_other_nor_a_small_mask():
    speck = box(0, 5, 70, 80)
    panel = card(ONE, {2: [LEFT, RIGHT, speck]}, min_pixels=50).panels[1][0]
    labels = {label.words: label.points[0] for label in panel.shapes}  # on a sheet of 320 × 240
    assert set(labels) == {"1", "extra", "false"} and "1 false report" in panel.caption
    assert labels["false"][1] > 240 * 5 / 60 and labels["false"][0] < 320 * 0.93
    assert abs(labels["extra"][1] - labels["1"][1]) > 240 * 0.08


def test_the_plan_is_to_scale_and_lies_as_the_standard_pictures_do():
    made = card(ONE, {2: [A]})
    points = {
        shape.words or shape.style: np.array(shape.points) for shape in made.panels[3][0].shapes
    }
    (length_mm,) = (float(name[:-3]) for name in points if name.endswith(" mm"))
    scale = np.ptp(points["ruler"][:, 0]) / length_mm
    assert (points["S1"] - points["S3"])[0] == pytest.approx([200 * scale, 0], abs=0.5)
    # The mask's middle is column 19.5, row 19.5: x = 19.5 and y = -19.5, against a true (0, -20).
    true, _, reported = points["error"][:3]
    assert np.array_equal([true], points["axis"])
    assert (reported - true) / scale == pytest.approx([-0.5, -19.5], abs=0.2)
    assert points["1"][0, 1] > true[1]  # off the error line


@pytest.mark.parametrize("keep", ["nearest-reporting", "by-place"])
def test_the_losses_name_their_causes_and_add_up_with_the_score(keep):
    core = box(13, 27, 13, 27)
    answers = ({2: [LEFT, RIGHT]}, {2: [core]}, {1: [A]}, {2: [TABLE, TABLE]}, {2: [A]})
    cases = [(ONE, at) for at in answers] + [(ONE, {}, 2), (scene([0], {}), {})]
    cases += [(ONE, {1: [A | box(30, 60, 0, 40)], 2: [A]}), (TWO, {2: [A | B]})]
    lost = dict.fromkeys(("thin", "elsewhere", "missed", "failed", "unseen", "fat"), 1)
    lost |= {"surplus": 1.4, "false": 2, "merged": 1 + 3 / 7}
    stake = 14  # 10 glasses, 2 false, 1 stray, 1 surplus
    assert losses(*cases, keep=keep) == pytest.approx(
        {name: points / stake for name, points in lost.items()}
    )
    earned = sum(marked(*case, keep=keep).marks.earnings for case in cases)
    assert earned + sum(lost.values()) == pytest.approx(stake)


C = box(10, 30, 45, 60)
THREE = scene([-20] * 3, {1: A, 2: B, 3: C})


def test_one_mask_over_three_glasses_is_painted_and_blamed_as_merging():
    at = {1: [B], 2: [A | B | C]}  # glass 2 is found elsewhere, and glass 3 nowhere
    made = card(THREE, at)
    inside = box(11, 29, 31, 44) | box(11, 29, 46, 59)  # each keeps a light edge
    assert np.array_equal(exactly(made.panels[1][0].image, "merged"), inside)
    assert not exactly(made.panels[1][0].image, "lost").any()
    assert [row.remarks.partition(".")[0] + "." for row in made.rows] == [
        "It earns nothing: the IoU must be over 50%.",
        *["It was due at station 2, where glass 1's mask took 100% of it."] * 2,
    ]
    assert "Its mask is merged with glasses 2, 3." in made.rows[0].remarks
    assert losses((THREE, at)) == {"merged": 1}


@pytest.mark.parametrize("extent", ["visible", "whole"])
def test_a_glass_that_only_stands_behind_a_masked_one_is_missed_and_not_merged(extent):
    behind = scene([-20, -20], {1: A, 2: box(10, 30, 30, 36)}, whole={2: box(10, 30, 15, 36)})
    assert losses((behind, {2: [A]}), extent=extent) == {"missed": 0.5}


def test_a_mask_that_is_set_aside_merges_nothing():
    unsure = (TWO, {2: [Report(A | B, None, 0.1)]})
    assert losses(unsure, min_confidence=0.5) == {"missed": 1}


def test_the_worst_kind_is_named_only_if_another_does_better():
    def worst(*masks):
        tally, mixed = Tally(), scene([-20, -20], {1: A, 2: B}, kinds=["straight", "tapered"])
        tally.add(Entry.of(marked(mixed, {2: masks}).marks), 0)
        return worst_kind(tally.breakdown())

    assert [worst(A), worst(B), worst(A, B, TABLE), worst()] == ["tapered", "straight", None, None]


def test_a_report_on_a_bottle_is_said_to_be():
    bottle = TABLE | box(30, 60, 10, 30)
    truths = [replace(v, truth=replace(v.truth, others=bottle.astype(np.uint8))) for v in ONE.views]
    made = card(
        replace(ONE, views=tuple(truths), others=("bottle",)), {1: [TABLE], 2: [A | bottle]}
    )
    assert "1 false report; took for a glass: bottle" in made.panels[0][0].caption
    assert "bottle" in [label.words for label in made.panels[1][0].shapes]
    assert "69% of its pixels on no glass: it took the bottle for a glass" in made.rows[0].remarks
    assert (made.faults["objects"], made.faults["stray"]) == (2, 1)


def test_a_full_mask_with_a_far_place_is_told_why():
    def said(painted, mask):
        made = card(painted, {2: [mask]})
        assert made.rows[0].figures["Coverage %"] == "100.0"
        return made.rows[0].remarks

    near = box(10, 31, 0, 8)  # its middle is (3.5, -20), for a true (0, -20)
    assert "place" not in said(scene([-20], {1: near}), near)
    cut = box(10, 31, 0, 21)
    assert "even a perfect mask is 10.0 mm out: the picture's edge cuts the glass off" in said(
        scene([-20], {1: cut}), cut
    )
    tall = box(10, 31, 40, 60)
    depth = np.select([near, tall], [400, 380], 500).astype(np.float32)
    both = observing(scene([-20, -20], {1: near, 2: tall}), Observation(depth))
    assert "the mask takes in part of glass 2" in said(both, near | box(10, 12, 40, 42))
    assert "it has no place: its mask holds under 100 depth readings" in said(
        scene([-20], {1: near}, unread=near), near
    )


def test_the_colour_and_the_depth_are_shown_as_far_as_the_camera_gave_them():
    colour = np.random.default_rng(0).integers(0, 256, (*SHAPE, 3), np.uint8)
    depth = np.select([LEFT, RIGHT], [400, np.nan], 500).astype(np.float32)
    _, photo, sensed = card(observing(ONE, Observation(depth, colour=colour)), {}).panels[0]
    assert np.array_equal(photo.image, colour)
    assert sensed.caption == "400 (light) to 500 mm; 3.3% unread (black)"
    light = np.asarray(sensed.image).sum(2)
    assert light[LEFT].min() > light[TABLE].max() > light[RIGHT].max() == 0
    alone = replace(observing(ONE, Observation(depth * np.nan, colour=colour)), posed=False)
    made = card(alone, {2: [A]})
    assert [panel.title for panel in made.panels[0]] == ["Station 1", "Colour"]
    assert [*made.rows[0].figures] == ["Station", "Earned %", "Coverage %", "Spill %"]
    assert len(made.panels) == 3  # no plan


def test_the_charts_tell_too_little_from_too_much_and_the_masks_error_from_the_floors():
    centred = scene([-19.5], {1: box(10, 30, 0, 21)})  # the floor is 10 mm out
    masks = (box(10, 30, 0, 21), box(10, 30, 10, 21), box(10, 30, 10, 21), box(0, 40, 0, 21))
    verdict = verdict_on(*((centred, {2: [mask]}) for mask in masks))
    assert verdict.fit()[1] == {(False, False): 1, (True, False): 2, (False, True): 1}
    assert verdict.places()[1:] == pytest.approx((20, 4, 10, 12.5))


def far_place(painted, mask, **clauses):
    return card(painted, {2: [mask]}, **clauses).rows[0].remarks.partition("its place is")[2]


ROUND = box(10, 31, 1, 8)  # its middle is (4, -20), for a true (0, -20)


def test_a_far_place_is_blamed_only_on_what_moves_it():
    painted = scene([-20], {1: ROUND})
    half = far_place(painted, box(10, 19, 1, 8), min_pixels=20)
    assert "the mask leaves out part of the glass. With that mended it is 4.0 mm out" in half
    # A few far pixels as high as the rim move the place, though all of the rim is in the mask.
    speck = box(50, 53, 70, 74)
    level = Observation(np.where(ROUND | speck, 400, 500).astype(np.float32))
    spilled = far_place(observing(painted, level), ROUND | speck)
    assert "takes in part of what is no glass" in spilled and "leaves out" not in spilled
    beside = box(10, 15, 9, 23)
    level = Observation(np.where(ROUND | beside, 400, 500).astype(np.float32))
    both = far_place(observing(painted, level), box(10, 15, 1, 8) | beside, min_pixels=20)
    assert "leaves out part of the glass, and takes in other things" in both


def test_the_pictures_edge_is_blamed_only_if_it_cuts_the_rim():
    rim, foot = box(10, 31, 10, 21), box(10, 31, 0, 10)
    depth = Observation(np.select([rim, foot], [400, 490], 500).astype(np.float32))
    assert far_place(observing(scene([-20], {1: rim | foot}), depth), rim | foot) == (
        " 15.0 mm out, and even a perfect mask is 15.0 mm out."
    )
    behind = scene([-20], {1: rim}, whole={1: rim | foot})
    assert "part of its rim is hidden" in far_place(behind, rim)


def test_a_duplicate_is_labelled_at_every_station_and_a_stray_displaces_nothing():
    made = card(ONE, {1: [LEFT, RIGHT], 2: [A, A | box(30, 60, 0, 40)]})
    assert "1 extra report" in made.panels[0][0].caption
    assert "1 stray report" in made.panels[1][0].caption
    assert (
        made.rows[0].result[:2] == ["outlined", "found"]
        and made.rows[0].figures["Earned %"] == "100.0"
    )
    assert "2 extra reports" in made.rows[0].remarks and "nothing" not in made.rows[0].remarks
    assert card(ONE, {2: [RIGHT]}).rows[0].result[0] == "found"


def test_a_report_in_an_ignored_region_is_not_called_false():
    crowd = box(30, 60, 0, 80)
    views = tuple(replace(v, truth=replace(v.truth, ignored=[crowd])) for v in ONE.views)
    made = card(replace(ONE, views=views), {1: [TABLE], 2: [box(28, 60, 10, 30)]})
    assert made.panels[0][0].caption == "chosen for no glass; 1 set aside"
    assert not np.any(colours(made.panels[0][0].image)) and "false" not in made.faults
    assert "a mask on it was set aside" in made.rows[0].remarks


def test_placed_is_told_of_what_locate_gave_and_not_of_the_steps_place():
    made = marked(TWO, {2: [A, B]})
    near = {"placed": True, "located_x_mm": 1, "located_y_mm": -20, "located_error_mm": 1.0}
    first, second = made.marks.glasses

    def drawn(**of_second):
        glasses = first.model_copy(update=near), second.model_copy(update=of_second)
        counts = made.marks.counts.model_copy(update={"invented": 1})
        more = {"glasses": glasses, "counts": counts, "right": False, "invented_mm": [(90, 0)]}
        return make_card(TWO, made.marks.model_copy(update=more), made.answers, overview())

    lost = drawn(placed=False)
    assert first.place_mm > 5 and "not placed" not in lost.rows[0].remarks
    assert "not placed: locate gave no place on it" in lost.rows[1].remarks
    assert [row.figures["Located error mm"] for row in lost.rows] == ["1.0", "–"]
    assert lost.faults == {"invented": 1}
    assert "invented" in [shape.words for shape in lost.panels[-1][0].shapes]
    far = drawn(placed=False, located_x_mm=9, located_y_mm=-20, located_error_mm=9.0)
    assert "locate is 9.0 mm out" in far.rows[1].remarks and far.faults["far"] == 1
