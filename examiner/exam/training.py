"""Labelled pictures to learn from. Test numbers are refused."""

import operator
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from examiner.errors import Refusal, unknown
from examiner.exam.choose import FIRST_TEST_NUMBER, choose_exam
from examiner.exam.rendered import RenderedExam
from examiner.marking.contract import EXTENTS, Extent
from examiner.marking.floor import perfect_reports
from examiner.options import OneOrMore, Progress, no_progress, several
from examiner.picture import Picture, Report
from examiner.settings import AnyPath
from examiner.world.cell import Cell

DEFAULT_COUNT = 200
DEFAULT_FAMILIES = ("ordinary", "crowded", "packed")


@dataclass(frozen=True, eq=False)
class Example:
    """A picture with its answer."""

    picture: Picture
    labels: tuple[Report, ...]
    """The perfect answer: a report for each glass in view. Under the extent `whole` each is a
    whole silhouette with its hidden pixels asserted."""
    glasses: tuple[dict[str, Any], ...]
    """The layout entry (x_mm, y_mm, height_mm, width_mm...) of each label's glass."""
    ids: NDArray[np.uint8]
    """0 where no glass is seen, else n for the glass of labels[n - 1]."""


class Examples:
    """The training pictures: iterate, index or take `len`. Each is rendered when asked for.

    The order is by number, then family, then station, so any stretch is a fair sample.
    """

    def __init__(self, exam: RenderedExam, extent: Extent) -> None:
        self.extent = extent
        self.cell = exam.cell
        self.progress: Progress = no_progress
        """A solution calls `progress(task, done, total)`; `examine train` draws it as a bar."""
        self._exam = exam
        self._keys = sorted(exam.identity.keys(), key=lambda key: key.number)
        self._scene = lru_cache(maxsize=1)(exam.scene)
        self._order: Iterator[Example] | None = None

    def __len__(self) -> int:
        return len(self._keys) * len(self.cell.stations)

    def __getitem__(self, index: int) -> Example:
        which, view = divmod(range(len(self))[operator.index(index)], len(self.cell.stations))
        scene = self._scene(self._keys[which])
        labels = perfect_reports(scene, view + 1, self.extent)
        renumber = np.zeros(len(scene.glasses) + 1, np.uint8)
        renumber[list(labels)] = range(1, len(labels) + 1)
        return Example(
            picture=scene.picture(view + 1),
            labels=tuple(_by_row(label) for label in labels.values()),
            glasses=tuple(dict(scene.glasses[number - 1].entry) for number in labels),
            ids=np.ascontiguousarray(renumber[scene.views[view].truth.ids]),
        )

    def __iter__(self) -> Iterator[Example]:
        return (self[index] for index in range(len(self)))

    def __next__(self) -> Example:
        self._order = self._order or iter(self)
        return next(self._order)


def _by_row(report: Report) -> Report:
    """OpenCV and torch expect arrays stored by row."""
    asserted = None if report.asserted is None else np.ascontiguousarray(report.asserted)
    return Report(np.ascontiguousarray(report.mask), asserted)


def training(
    *,
    family: OneOrMore[str] = None,
    arrangement: OneOrMore[int] = None,
    first: int | None = None,
    count: int | None = None,
    cell: Cell | AnyPath | None = None,
    extent: Extent = "visible",
) -> Examples:
    """Pictures with their labels: by default, numbers 0 to 199 of ordinary, crowded and packed."""
    return Examples(training_exam(family, arrangement, first, count, cell), check_extent(extent))


def check_extent(extent: object) -> Extent:
    if extent not in EXTENTS:
        raise unknown("extent", extent, EXTENTS)
    return "whole" if extent == "whole" else "visible"


def training_exam(
    family: OneOrMore[str],
    arrangement: OneOrMore[int],
    first: int | None,
    count: int | None,
    cell: Cell | AnyPath | None,
) -> RenderedExam:
    numbers = several(arrangement)
    if not numbers:
        first, count = first or 0, DEFAULT_COUNT if count is None else count
    exam = choose_exam(several(family) or DEFAULT_FAMILIES, numbers, first, count, cell=cell)
    highest = max(span.first + span.count - 1 for span in exam.identity.arrangements)
    if highest >= FIRST_TEST_NUMBER:
        raise Refusal(
            f"Arrangement {highest} is a test number, and nothing may be trained on those. "
            f"Choose numbers under {FIRST_TEST_NUMBER}."
        )
    return exam
