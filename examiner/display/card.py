"""An arrangement's card with its pictures: one description, for the page and for the figure."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from PIL import Image

from examiner.answers import Answers
from examiner.display import paint
from examiner.display.arrangement import COLUMNS, causes_in, is_located, measure_of
from examiner.display.evidence import Evidence, glasses_named, remarks_on, why_it_lost
from examiner.display.plan import HEIGHT, WIDTH, Point, Shape, Spot, from_above, label, plan_of
from examiner.display.text import percent
from examiner.errors import counted
from examiner.exam.protocol import Exam
from examiner.identity import ExamIdentity
from examiner.picture import Mask, pixel_rays
from examiner.runs.saved import SavedRun
from examiner.scene import Key, Scene, View
from examiner.scorecard import RULES, ArrangementMarks, GlassMarks, Overview
from examiner.scoring.causes import depth_among
from examiner.scoring.mark import Marker
from examiner.scoring.match import Match
from examiner.scoring.samples import BASE_MM
from examiner.simulation.given import from_recipe
from examiner.simulation.others import Other

FAULTS = ("missed", "merged", "split", "false", "fallback", "failures")
"""Counts that a card is tagged with and filtered by."""
RARE_FAULTS = {
    "stray": "stray",
    "surplus": "extra",
    "objects": "on other objects",
    "unplaced": "without a place",
    "invented": "invented",
    "far": "too far out",
}
"""More of them, with their words. These have a filter only where some card has them."""
_LONGEST_PHOTOGRAPH = 1280
_MOST_WORDS = 6
"""Labels such as "false" in one picture; more would hide it."""


class Panel(NamedTuple):
    """A picture and its labels, or the plan's shapes alone. `chosen`: a glass is measured here."""

    title: str
    caption: str
    image: Image.Image | None
    shapes: Sequence[Shape] = ()
    chosen: bool = False


class Row(NamedTuple):
    """A glass's line of the card. Its figures are by the titles of their columns."""

    glass: GlassMarks
    close_up: Image.Image | None
    result: list[str]
    figures: dict[str, str]
    remarks: str


@dataclass(frozen=True)
class Card:
    """All that is shown of one arrangement."""

    marks: ArrangementMarks
    panels: list[list[Panel]]
    """For each station its masks and what the camera gave; then the plan, if poses are known."""
    rows: list[Row]
    faults: dict[str, int]
    causes: dict[str, float]
    name: str
    """The name of an imported picture's file; or else its family and number."""


def is_sensed(exam: ExamIdentity) -> bool:
    """Whether the depth is a real or a noisy camera's, and not exact."""
    return exam.cell is None or exam.cell.uses("sensor")


def cards_of(run: SavedRun, exam: Exam, chosen: Iterable[ArrangementMarks]) -> Iterator[Card]:
    """The cards of some of a run's arrangements, each drawn when it is asked for."""
    keys, files = {marks.key: marks for marks in chosen}, defaultdict[Key, list[str]](list)
    answers = {each.key: each for each in run.answers() if each.key in keys}
    for ref in () if run.settings.exam.cell else exam.refs:
        if ref.counts and not re.fullmatch(r"\d{6}-\d{6}", ref.stem):  # BOP's have only numbers
            files[ref.key].append(ref.stem)
    for key, marks in keys.items():
        yield make_card(exam.scene(key), marks, answers[key], run.overview, files[key])


def make_card(
    scene: Scene,
    marks: ArrangementMarks,
    answers: Answers,
    overview: Overview,
    files: Sequence[str] = (),
) -> Card:
    """`files` names each station's picture, if they were imported."""
    contract, exam, causes = overview.contract, overview.exam, causes_in(marks, overview)
    marker = Marker(scene, contract)
    matched = zip(answers.pictures, marker.matches(answers.pictures), strict=True)
    pictures = [Evidence(marker, n, a, each.matches) for n, (a, each) in enumerate(matched, 1)]
    panels = []
    for each in pictures:
        masks = _masks(each, marks)
        if files:
            title = f"{masks.title}: " * (len(files) > 1) + files[each.station - 1]
            masks = masks._replace(title=title)
        panels.append([masks, *given(each.view, is_sensed(exam))])
        if depth_among(causes):
            panels[-1].append(_readings(each))
    located = is_located(marks)
    unmeasured = {"height_error_mm": contract.reads_depth, "located_error_mm": not located}
    unmeasured["station"] = len(pictures) == 1
    has_places = scene.posed and any(glass.x_mm is not None for glass in scene.glasses)
    columns = [name for name in COLUMNS if has_places or not name.endswith("_mm")]
    columns = [name for name in columns if not unmeasured.get(name)]
    misplaced = [
        (glass.located_error_mm if located else glass.place_mm) or 0
        for glass in marks.glasses
        if glass.placed is False
    ]
    counts = vars(marks.counts) | {
        "objects": sum(marks.taken_for_glasses.values()),
        "far": sum(place_mm > contract.place_tolerance_mm for place_mm in misplaced),
    }
    return Card(
        marks=marks,
        panels=[*panels, [_plan(scene, marks, exam)]] if scene.posed else panels,
        rows=[_row(glass, marks, pictures, columns, overview) for glass in marks.glasses],
        faults={name: counts[name] for name in (*FAULTS, *RARE_FAULTS) if counts[name]},
        causes=causes,
        name=files[0] if len(files) == 1 else f"{marks.family} {marks.number}",
    )


def _shown_at(glass: GlassMarks) -> int:
    return glass.station or glass.due_station or int(np.argmax(glass.visible_pixels)) + 1


def _row(
    glass: GlassMarks,
    marks: ArrangementMarks,
    pictures: Sequence[Evidence],
    columns: Sequence[str],
    overview: Overview,
) -> Row:
    picture, close_up = pictures[_shown_at(glass) - 1], None
    if (fared := picture.fared(glass)).any():
        painted = fared * (glass.status != "ignored")
        close_up = paint.paint(picture.grey, picture.ids, painted, [], paint.close_up(fared > 0))
    result = ["outlined"] * bool(marks.counts.outlined and glass.earned) + [str(glass.status)]
    result += [name for name in ("placed", "merged", "split", "fallback") if getattr(glass, name)]
    result += [glass.pose] if glass.pose and glass.pose != "upright" else []
    figures = {COLUMNS[name]: measure_of(glass, name) for name in columns}
    remarks = [*remarks_on(glass, pictures, is_located(marks))]
    if marks.losses and overview.rules == RULES:  # or it may have lost by an older rule
        remarks += why_it_lost(glass, pictures, bool(depth_among(causes_in(marks, overview))))
    return Row(glass, close_up, result, figures, " ".join(remarks))


def _masks(picture: Evidence, marks: ArrangementMarks) -> Panel:
    """A glass is painted where it is marked and where it was due. Other reports are outlined."""
    station, ids, fared = picture.station, picture.ids, np.zeros_like(picture.ids)
    others, labels = list(picture.matches), list[Shape]()
    for glass in marks.glasses:
        style = "chosen" if glass.station == station else "other"
        if glass.status != "ignored" and station in (_shown_at(glass), glass.due_station):
            fared, deciding = np.maximum(fared, picture.fared(glass)), picture.deciding(glass)
            others = [match for match in others if match is not deciding]
            style = style if deciding else "missed"
        if glass.visible_pixels[station - 1]:
            labels.append(_label(str(glass.glass), style, ids == glass.glass, labels))
    blamed = {match: word for match in picture.matches if (word := _blame(match, picture, marks))}
    things = {
        m: thing for m in blamed if blamed[m] != "extra" and (thing := picture.object_under(m))
    }
    for match in (each for each in others if blamed.get(each, "extra") != "extra"):
        fared = np.maximum(fared, paint.SPILLED * (picture.claimed(match) & (ids == 0)))
    for match, word in list((blamed | things).items())[:_MOST_WORDS]:
        labels.append(_label(word, "fault", picture.claimed(match), labels))
    window = paint.whole_picture(ids.shape)
    image = paint.paint(picture.grey, ids, fared, map(picture.claimed, others), window)

    chosen = [glass.glass for glass in marks.glasses if glass.station == station]
    parts = [f"chosen for {glasses_named(chosen) if chosen else 'no glass'}"]
    parts = parts if len(picture.scene.views) > 1 else [counted(len(picture.matches), "report")]
    parts += [counted(count, f"{word} report") for word, count in Counter(blamed.values()).items()]
    parts += [f"took for a glass: {', '.join(sorted({*things.values()}))}"] * bool(things)
    parts += [f"{len(picture.set_aside):,} set aside"] * bool(picture.set_aside)
    caption = "the solution failed" if picture.answer.failure else "; ".join(parts)
    return Panel(f"Station {station}", caption, image, labels, bool(chosen))


def _blame(match: Match, picture: Evidence, marks: ArrangementMarks) -> str | None:
    """Why the report costs points, if the saved marks counted such: older rules counted fewer."""
    if match.glass is None:
        return "false"
    if marks.counts.stray and match.is_stray(picture.contract.stray_share):
        return "stray"
    glass = marks.glasses[match.glass - 1]
    return "extra" if glass.surplus and match is not picture.deciding(glass) else None


def _label(words: str, style: str, mask: Mask, earlier: Sequence[Shape]) -> Shape:
    """At the mask's most central pixel, or a step up or down if it would hide something there."""
    columns, rows = np.divmod(np.flatnonzero(mask.T), len(mask))
    at = np.argmin((rows - rows.mean()) ** 2 + (columns - columns.mean()) ** 2)
    across, down = WIDTH * columns[at] / mask.shape[1], HEIGHT * rows[at] / mask.shape[0]
    half = 24 if style == "fault" else 11
    small = style == "fault" and len(rows) < mask.size / 75  # no larger than the word
    steps = (22, -22) if small else (0, 11, -11, 22, -22)
    tries = [(across, down + step) for step in steps if 0 <= down + step < HEIGHT]
    inside = np.clip(tries, (half, 11), (WIDTH - half, HEIGHT - 11))
    return label(words, style, inside.tolist(), earlier, half + 11)


def given(view: View, with_depth: bool) -> Iterator[Panel]:
    """What the camera gave: the colour, if any, and the depth."""
    observed, window = view.observed, paint.whole_picture(view.shape)
    if observed.colour is not None:
        photograph = Image.fromarray(np.ascontiguousarray(observed.colour))
        photograph.thumbnail((_LONGEST_PHOTOGRAPH, _LONGEST_PHOTOGRAPH))
        yield Panel("Colour", "", photograph)
    if with_depth and (read := np.isfinite(observed.depth_mm)).any():
        near_mm, far_mm = np.percentile(observed.depth_mm[read], [0.2, 99.8]).tolist()
        caption = f"{near_mm:,.0f} (light) to {far_mm:,.0f} mm"
        caption += f"; {percent(1 - read.mean())}% unread (black)" * (not read.all())
        yield Panel("Depth", caption, paint.paint_depth(observed.depth_mm[window], near_mm, far_mm))


def _readings(picture: Evidence) -> Panel:
    """The glasses, painted by what the depth says of each of their pixels."""
    camera, shape, on_glass = picture.view.camera, picture.view.shape, picture.ids > 0
    heights_mm = camera.pose[2, 3] + pixel_rays(camera, shape)[2] * picture.view.observed.depth_mm
    reads = {
        "reads at or near the table (yellow)": (on_glass & (heights_mm <= BASE_MM), paint.LOST),
        "has no reading (red)": (on_glass & np.isnan(heights_mm), paint.SPILLED),
        "reads higher (blue)": (on_glass & (heights_mm > BASE_MM), paint.COVERED),
    }
    fared = np.max([where * colour for where, colour in reads.values()], axis=0)
    shares = [f"{percent(at[on_glass].mean(), 0)}% {w}" for w, (at, _) in reads.items() if at.any()]
    image = paint.paint(picture.grey, picture.ids, fared, [], paint.whole_picture(shape))
    return Panel("Depth on the glasses", ", ".join(shares), image)


def _plan(scene: Scene, marks: ArrangementMarks, exam: ExamIdentity) -> Panel:
    def place(x_mm: float | None, y_mm: float | None) -> Point | None:
        return None if x_mm is None or y_mm is None else (x_mm, y_mm)

    others = map(Other.model_validate, (scene.recipe or {}).get("others", ()))
    spots = [Spot(each.kind, "thing", (each.x_mm, each.y_mm), each.reach_mm) for each in others]
    entries = [glass.entry for glass in scene.glasses]
    solids = from_recipe(entries, None, "").placed(exam.cell) if exam.cell else ()
    outlines = {n: from_above(solid) for n, solid in enumerate(solids, 1) if solid.is_mesh}
    for true, glass in zip(scene.glasses, marks.glasses, strict=True):
        at, reported = place(true.x_mm, true.y_mm), place(glass.x_mm, glass.y_mm)
        if is_located(marks):
            reported = place(glass.located_x_mm, glass.located_y_mm)
        radius, outline = (true.width_mm or 0) / 2, outlines.get(glass.glass, ())
        spots.append(Spot(str(glass.glass), glass.status, at, radius, reported, outline))
    spots += [Spot("invented", "missed", None, 0, at) for at in marks.invented_mm]
    stations = [(view.camera.pose.item(0, 3), view.camera.pose.item(1, 3)) for view in scene.views]
    shapes = plan_of(stations, spots, exam.cell.zone if exam.cell else None)
    crosses = "located" if is_located(marks) else "reported"
    return Panel("From above", f"● true, × {crosses}, ▲ station", None, shapes)
