"""An arrangement's card: all that is shown of it, whether on the report's page or as a picture."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

from PIL.Image import Image

from examiner.answers import Answers
from examiner.display import paint
from examiner.display.evidence import Evidence
from examiner.display.plan import Plan, plan_of
from examiner.display.remarks import glasses_named, remarks_on
from examiner.display.text import NOTHING, fixed, percent, plural
from examiner.runs.saved import RunSettings
from examiner.scene import Scene
from examiner.scorecard import ArrangementMarks, GlassMarks

FAULTS = ("missed", "merged", "split", "false", "fallback", "failures")
COLUMNS = {
    "station": "Station",
    "earned": "Earned %",
    "coverage": "Coverage %",
    "spill": "Spill %",
    "place_mm": "Place error mm",
    "floor_place_mm": "Floor's error mm",
    "width_error_mm": "Width error mm",
}
_MOST_WORDS = 6
"""Labels such as "false" in one picture; more would hide it."""
_DISC, _WORD, _LINE = 0.07, 0.15, 0.09
"""A number's width, a word's, and their height, as shares of the picture's."""


Style = Literal["chosen", "missed", "other", "fault"]


class Label(NamedTuple):
    text: str
    style: Style
    across: float
    down: float


class Panel(NamedTuple):
    station: int
    image: Image
    labels: list[Label]
    caption: str
    chosen: bool
    """Whether some glass is marked here."""


class Row(NamedTuple):
    glass: GlassMarks
    close_up: Image | None
    result: list[str]
    figures: list[str]
    """One for each of COLUMNS."""
    remarks: list[str]


@dataclass(frozen=True)
class Card:
    marks: ArrangementMarks
    panels: list[Panel]
    plan: Plan | None
    rows: list[Row]

    @property
    def score(self) -> float | None:
        return score_of(self.marks)

    @property
    def faults(self) -> dict[str, int]:
        return {name: count for name in FAULTS if (count := getattr(self.marks.counts, name))}


def score_of(marks: ArrangementMarks) -> float | None:
    return marks.earnings / marks.stake if marks.stake else None


def make_card(
    scene: Scene, marks: ArrangementMarks, answers: Answers, settings: RunSettings
) -> Card:
    stations = range(1, len(scene.views) + 1)
    pictures = [Evidence(scene, answers, station, settings.contract) for station in stations]
    return Card(
        marks=marks,
        panels=[_panel(picture, marks.glasses) for picture in pictures],
        plan=plan_of(scene, marks, settings.exam.cell.zone if settings.exam.cell else None),
        rows=[_row(glass, pictures) for glass in marks.glasses],
    )


def _shown_at(glass: GlassMarks) -> int:
    fullest = glass.visible_pixels.index(max(glass.visible_pixels)) + 1
    return glass.station or glass.due_station or fullest


def _panel(picture: Evidence, glasses: Sequence[GlassMarks]) -> Panel:
    """A glass is painted where it is marked and where it was due. Other reports are outlined."""
    station = picture.station
    counted = [glass for glass in glasses if glass.status != "ignored"]
    here = [glass for glass in counted if station in (_shown_at(glass), glass.due_station)]
    deciding = {glass.glass: picture.deciding(glass) for glass in here}
    overlays = [picture.overlay(*pair) for pair in deciding.items()]
    overlays += [picture.overlay(None, sighting) for sighting in picture.matched_to(None)]
    others = [sighting for sighting in picture.sightings if sighting not in deciding.values()]
    outlined = [picture.claimed(sighting.report) for sighting in others]
    image = paint.paint(picture.grey, overlays, outlined, paint.whole_picture(picture.grey.shape))

    labels = []
    for glass in glasses:
        if (visible := picture.view.truth.ids == glass.glass).any():
            unreported = glass in here and deciding[glass.glass] is None
            elsewhere: Style = "missed" if unreported else "other"
            style = "chosen" if glass.station == station else elsewhere
            labels.append(Label(str(glass.glass), style, *paint.middle(visible)))
    for sighting in [s for s in others if s.glass is None or s.glass in deciding][:_MOST_WORDS]:
        mask = picture.claimed(sighting.report)
        across, down = paint.middle(mask)
        if mask.mean() < _WORD * _LINE:  # the word would hide it
            down += _LINE if down < 0.5 else -_LINE
        labels.append(Label("extra" if sighting.glass else "false", "fault", across, down))
    chosen = [glass.glass for glass in glasses if glass.station == station]
    return Panel(station, image, _spread(labels), _caption(picture, chosen), bool(chosen))


def _spread(labels: Sequence[Label]) -> list[Label]:
    """Each label inside the picture and, if a small step can do it, clear of the earlier ones."""

    def reach(label: Label) -> float:
        return (_WORD if label.style == "fault" else _DISC) / 2

    def overlaps(label: Label) -> int:
        return sum(
            abs(label.across - other.across) < reach(label) + reach(other)
            and abs(label.down - other.down) < _LINE
            for other in placed
        )

    placed: list[Label] = []
    for label in labels:
        tries = [
            label._replace(
                across=min(max(label.across + right * _DISC, reach(label)), 1 - reach(label)),
                down=min(max(label.down + down * _LINE, _LINE / 2), 1 - _LINE / 2),
            )
            for right, down in ((0, 0), (0, 0.5), (0, -0.5), (0, 1), (0, -1), (1, 0), (-1, 0))
        ]
        placed.append(min(tries, key=overlaps))
    return placed


def _caption(picture: Evidence, chosen: Sequence[int]) -> str:
    if picture.failed:
        return "the solution failed"
    parts = [f"chosen for {glasses_named(chosen)}" if chosen else "chosen for no glass"]
    if false := len(picture.matched_to(None)):
        parts.append(plural(false, "false report"))
    if picture.set_aside:
        parts.append(f"{len(picture.set_aside):,} set aside")
    return "; ".join(parts)


def _row(glass: GlassMarks, pictures: Sequence[Evidence]) -> Row:
    picture = pictures[_shown_at(glass) - 1]
    overlay = picture.overlay(glass.glass, picture.deciding(glass))
    close_up = None
    if overlay.true.any():
        painted = [] if glass.status == "ignored" else [overlay]
        close_up = paint.paint(picture.grey, painted, [], paint.close_up(overlay))
    flags = [name for name in ("merged", "split", "fallback") if getattr(glass, name)]
    figures = [_figure(glass, name) for name in COLUMNS]
    return Row(glass, close_up, [glass.status, *flags], figures, remarks_on(glass, pictures))


def _figure(glass: GlassMarks, name: str) -> str:
    value = getattr(glass, name)
    if value is None or glass.status == "ignored":
        return NOTHING
    if name == "station":
        return str(value)
    return fixed(value) if name.endswith("_mm") else percent(value)
