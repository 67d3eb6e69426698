"""From answers to marks, and from marks to a scorecard's figures, all in memory.

Every command and every function of the Python API comes through here.
"""

import platform
from array import array
from bisect import bisect_left
from collections import Counter
from collections.abc import Iterable, Sequence
from contextlib import suppress
from functools import reduce
from importlib.metadata import PackageNotFoundError, version
from typing import NamedTuple

import hotcoco
import numpy as np

import examiner
from examiner.answers import Answer
from examiner.identity import ExamIdentity
from examiner.scene import Key
from examiner.scorecard import (
    ArrangementMarks,
    Failure,
    FamilyMarks,
    Losses,
    Overview,
    SolutionIdentity,
)
from examiner.scoring.causes import added, causes_of, depth_cause
from examiner.scoring.coco import CocoPicture, CocoTally, coco_picture
from examiner.scoring.contract import Contract, is_under
from examiner.scoring.mark import Labels, Marker
from examiner.scoring.notes import LOW_CONFIDENCE, notes_on_answers, notes_on_exam
from examiner.scoring.summary import Entry, Tally, joined

_MOST_STATIONS = 1 << 20


class MarkedScene(NamedTuple):
    """What came of one set of answers to a scene, as plain values, which workers send fastest."""

    key: Key
    marks: Entry
    floor: Entry
    doubts: dict[str, int]
    taken_for_glasses: dict[str, int]
    losses: Losses | None
    unsure: int
    """The number of reports with a low confidence."""
    coco: list[CocoPicture]
    failures: list[Failure | None]
    """For each picture."""

    # A worker adds the rest.
    lines: Sequence[bytes] = ()
    """One for each of a saved run's line files."""
    printed: str = ""
    seconds: Sequence[float] = ()
    """The solution's time on the clock, for each picture."""
    cpu_seconds: float = 0.0
    models: dict[str, str] | None = None

    @classmethod
    def of(
        cls,
        marks: ArrangementMarks,
        floor: Entry,
        answers: Sequence[Answer],
        labels: Labels,
        contract: Contract,
    ) -> "MarkedScene":
        """Without labels, it adds nothing to COCO's figures."""
        pairs = zip(answers, labels, strict=False)
        return cls(
            marks.key,
            Entry.of(marks),
            floor,
            marks.doubt_reasons,
            marks.taken_for_glasses,
            marks.losses,
            sum([is_under(r.confidence, LOW_CONFIDENCE) for a in answers for r in a.reports]),
            [coco_picture(answer, true, contract) for answer, true in pairs],
            [answer.failure for answer in answers],
        )


def mark_scene(
    marker: Marker, answers: Sequence[Answer], coco: bool = True
) -> tuple[ArrangementMarks, MarkedScene]:
    """The marks of an answer for each station: glass by glass, and as they are summed."""
    marks = marker.floor if answers is marker.floor_answers else marker.mark(answers)
    labels = marker.labels if coco else ()
    return marks, MarkedScene.of(marks, marker.floor_entry, answers, labels, marker.contract)


class _FamilySums:
    def __init__(self, numbers: Iterable[int]) -> None:
        self.numbers, self.count = array("q", sorted(numbers)), 0
        self.marks, self.floor, self.coco = Tally(), Tally(), CocoTally()
        self.doubts: Counter[str] = Counter()
        self.taken: Counter[str] = Counter()
        self.losses: Losses | None = Losses()


class Evaluation:
    """Sums an exam's marked scenes, given in its order. It keeps numbers, and no masks."""

    def __init__(self, exam: ExamIdentity, contract: Contract, coco: bool) -> None:
        self.exam, self.contract, self._coco, self._unsure = exam, contract, coco, 0
        self._families = {
            name: _FamilySums(key.number for key in exam.each_key() if key.family == name)
            for name in dict.fromkeys(span.family for span in exam.arrangements)
        }

    def add(self, marked: MarkedScene) -> None:
        family = self._families[marked.key.family]
        family.marks.add(marked.marks, family.count)
        family.floor.add(marked.floor, family.count)
        family.count += 1
        family.losses = added(family.losses, marked.losses)
        if marked.doubts or marked.taken_for_glasses:
            family.doubts.update(marked.doubts)
            family.taken.update(marked.taken_for_glasses)
        self._unsure += marked.unsure
        # By number, so that AP owes nothing to the order that was asked for.
        first = bisect_left(family.numbers, marked.key.number) * _MOST_STATIONS + 1
        for image_id, picture in enumerate(marked.coco, first):
            family.coco.add(image_id, picture)

    def overview(self, solution: SolutionIdentity, notes: Iterable[str] = ()) -> Overview:
        """Call it once, when every arrangement has been added."""
        overall = joined(family.marks for family in self._families.values()).summary()
        losses = reduce(added, (family.losses for family in self._families.values()))
        by_depth = depth_cause(losses, overall.score)
        families = {name: self._figures(f, by_depth) for name, f in self._families.items()}
        floor = joined(family.floor for family in self._families.values())
        overall_floor = floor.summary()
        notes = (
            *notes,
            *notes_on_answers(families.values(), overall.counts, self.contract, self._unsure),
            *notes_on_exam(floor, overall_floor.counts, self.contract),
        )
        return Overview(
            solution=solution,
            exam=self.exam,
            contract=self.contract,
            versions=versions(self.exam),
            overall=overall,
            overall_floor=overall_floor,
            causes=causes_of(losses, by_depth, overall.stake),
            families=families,
        ).model_copy(update={"notes": notes})  # validation would drop their types

    def _figures(self, family: _FamilySums, by_depth: str | None) -> FamilyMarks:
        own = family.marks.breakdown()
        return FamilyMarks(
            **vars(own),
            causes=causes_of(family.losses, by_depth, own.stake),
            floor=family.floor.breakdown(),
            doubt_reasons=dict(sorted(family.doubts.items())),
            taken_for_glasses=dict(sorted(family.taken.items())),
            coco=family.coco.figures() if self._coco else None,
        )


def versions(exam: ExamIdentity) -> dict[str, str]:
    """Of all that bears on the marks. A sensor's pictures depend a little on its libraries."""
    sensed = {}
    if exam.cell and exam.cell.uses("sensor"):
        import cv2

        sensed["opencv"] = cv2.__version__
    if exam.cell and exam.cell.uses("look"):
        with suppress(PackageNotFoundError):
            sensed["embreex"] = version("embreex")
    return {
        "glass-examiner": examiner.__version__,
        "python": platform.python_version(),
        "numpy": np.__version__,
        "hotcoco": hotcoco.__version__,
        **sensed,
    }
