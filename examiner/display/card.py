"""An arrangement's card: all that is shown of it, whether on the report's page or as a picture."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from PIL.Image import Image

from examiner.answers import Answers
from examiner.display import paint
from examiner.display.evidence import Evidence
from examiner.display.panel import Panel, make_panel, shown_at
from examiner.display.plan import Plan, plan_of
from examiner.display.remarks import remarks_on
from examiner.display.text import NOTHING, fixed, percent
from examiner.identity import ExamIdentity
from examiner.runs.saved import RunSettings
from examiner.scene import Scene
from examiner.scorecard import ArrangementMarks, GlassMarks

FAULTS = ("missed", "merged", "split", "false", "fallback", "failures")
"""Counts that a card is tagged with and filtered by."""
RARE_FAULTS = {
    "stray": "stray",
    "objects": "on other objects",
    "unplaced": "without a place",
    "far": "too far out",
}
"""And their words. These have a filter only where some card has them."""
_COLUMNS = {
    "station": "Station",
    "earned": "Earned %",
    "coverage": "Coverage %",
    "spill": "Spill %",
    "place_mm": "Place error mm",
    "floor_place_mm": "Floor's error mm",
    "width_error_mm": "Width error mm",
    "height_error_mm": "Height error mm",
}


class Row(NamedTuple):
    glass: GlassMarks
    close_up: Image | None
    result: list[str]
    figures: list[str]
    """One for each of the card's columns."""
    remarks: list[str]


@dataclass(frozen=True)
class Card:
    marks: ArrangementMarks
    panels: list[Panel]
    plan: Plan | None
    columns: list[str]
    rows: list[Row]
    faults: dict[str, int]

    @property
    def score(self) -> float | None:
        return score_of(self.marks)

    @property
    def kinds(self) -> list[str]:
        return sorted({self.marks.kind, *(glass.kind for glass in self.marks.glasses)})


def score_of(marks: ArrangementMarks) -> float | None:
    return marks.earnings / marks.stake if marks.stake else None


def is_sensed(exam: ExamIdentity) -> bool:
    return exam.cell is None or exam.cell.uses("sensor")


def make_card(
    scene: Scene, marks: ArrangementMarks, answers: Answers, settings: RunSettings
) -> Card:
    cell, contract = settings.exam.cell, settings.contract
    stations, sensed = range(1, len(scene.views) + 1), is_sensed(settings.exam)
    pictures = [Evidence(scene, answers, station, contract, sensed) for station in stations]
    columns = [
        name
        for name in _COLUMNS
        if (scene.posed or not name.endswith("_mm"))
        and (contract.step == "outline" or name != "height_error_mm")
    ]
    return Card(
        marks=marks,
        panels=[make_panel(each, marks) for each in pictures],
        plan=plan_of(scene, marks, cell.zone if cell else None),
        columns=[_COLUMNS[name] for name in columns],
        rows=[_row(glass, pictures, columns, marks.counts.stray > 0) for glass in marks.glasses],
        faults=_faults(marks, contract.place_tolerance_mm),
    )


def _faults(marks: ArrangementMarks, tolerance_mm: float) -> dict[str, int]:
    counts = vars(marks.counts) | {
        "objects": sum(marks.taken_for_glasses.values()),
        "far": sum(g.placed is False and (g.place_mm or 0) > tolerance_mm for g in marks.glasses),
    }
    return {name: counts[name] for name in (*FAULTS, *RARE_FAULTS) if counts[name]}


def _row(
    glass: GlassMarks, pictures: Sequence[Evidence], columns: Sequence[str], strays: bool
) -> Row:
    picture = pictures[shown_at(glass) - 1]
    overlay = picture.overlay(glass.glass, picture.deciding(glass))
    close_up = None
    if overlay.true.any():
        painted = [] if glass.status == "ignored" else [overlay]
        close_up = paint.paint(picture.grey, painted, [], paint.close_up(overlay))
    flags = [name for name in ("placed", "merged", "split", "fallback") if getattr(glass, name)]
    figures = [_figure(glass, name) for name in columns]
    remarks = remarks_on(glass, pictures, strays)
    return Row(glass, close_up, [glass.status, *flags], figures, remarks)


def _figure(glass: GlassMarks, name: str) -> str:
    value = getattr(glass, name)
    if value is None or glass.status == "ignored":
        return NOTHING
    if name == "station":
        return str(value)
    return fixed(value) if name.endswith("_mm") else percent(value)
