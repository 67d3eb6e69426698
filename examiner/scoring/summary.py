"""From arrangements' marks to their figures: overall, by family, kind, pose, block, visibility.

Marks are taken in any order and kept as columns of numbers, so a long exam needs little memory.
"""

import math
from array import array
from collections.abc import Iterable
from operator import attrgetter
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from examiner.scorecard import ArrangementMarks, Breakdown, Counts, Spread, Summary, VisibilityBand
from examiner.scoring.figures import FIGURES, MEDIANS, Figure
from examiner.simulation.glass import KINDS

BLOCK = 20
BANDS = 4
POSES = ("upright", "inverted", "lying", "stacked")
COUNTED = ("found", "missed")
STAKE = (*COUNTED, "surplus", "unowned")
"""The columns that add up to the score's divisor. "unowned" is what belongs to no glass."""
_COPIED = (
    *("glass", "earned", "placed", "pose_told", "pose_right", "misread"),
    *("split", "surplus", "fallback", "unplaced"),
)
_STATUSES = {"found": (1.0, 0.0, 0.0), "missed": (0.0, 1.0, 0.0), "ignored": (0.0, 0.0, 1.0)}
_OF_PICTURES = ("false", "stray", "invented", "too_small", "doubts", "failures")
_glass_values, _picture_counts = attrgetter(*_COPIED, *MEDIANS), attrgetter(*_OF_PICTURES)
_GLASS = ("at", "kind", "pose", "band", *_STATUSES, "outlined", "merged", *_COPIED, *MEDIANS)
_TABLE = ("at", "kind", "right", "unowned", *_OF_PICTURES)

Rows = NDArray[np.void]


class Part(NamedTuple):
    """Some arrangements' marks: a row for each glass and for each table. The unknown is NaN."""

    glasses: Rows
    tables: Rows

    def having(self, column: str) -> Rows:
        return self.tables if column in _TABLE else self.glasses

    def between(self, start: int, stop: int) -> "Part":
        """The arrangements at these places in the order."""
        return Part(*(rows[slice(*np.searchsorted(rows["at"], [start, stop]))] for rows in self))

    def summary(self) -> Summary:
        counts: dict[str, int] = {}
        for rows, names in zip(self, (_GLASS, _TABLE), strict=True):
            totals = np.fmax(rows.view(float).reshape(-1, len(names)), 0).sum(axis=0)
            counts.update(zip(names, totals.astype(int).tolist(), strict=True))
        earnings = math.fsum(self.glasses["earned"].tolist())
        stake = sum(counts[name] for name in STAKE)
        if np.isnan(self.tables["invented"]).all():
            del counts["invented"]
        return Summary(
            counts=Counts(put_out=len(self.glasses), **counts),
            score=earnings / stake if stake else None,
            earnings=earnings,
            stake=stake,
            **{
                f.name: self._average(f) for f in FIGURES.values() if f.summed in ("mean", "median")
            },
        )

    def _average(self, figure: Figure) -> Any:
        values = self.having(figure.mark)[figure.mark]
        known = np.sort(values[values == values])
        count = len(known)
        if figure.summed == "mean":
            return math.fsum(known.tolist()) / count if count else None
        if not count:
            return Spread(median=None, worst=None)
        median = (known.item((count - 1) // 2) + known.item(count // 2)) / 2
        return Spread(median=median, worst=known.item(0 if figure.high_is_good else -1))

    def by_pose(self) -> dict[str, Summary]:
        """A table has no pose, so its own figures are left out."""
        poses = self.glasses["pose"]
        if not (poses > 0).any():
            return {}
        own = {name: self.glasses[poses == at] for at, name in enumerate(POSES)}
        return {n: Part(rows, self.tables[:0]).summary() for n, rows in own.items() if len(rows)}

    def band(self, band: int) -> VisibilityBand:
        within = self.glasses["band"] == band
        found, missed = (int(self.glasses[name][within].sum()) for name in COUNTED)
        return VisibilityBand(
            least=band / BANDS,
            most=(band + 1) / BANDS,
            glasses=found + missed,
            missed=missed,
            share_missed=missed / (found + missed) if found + missed else None,
        )


class Entry(NamedTuple):
    """One arrangement's rows of a `Part`, less their places: cheap to keep and to pass on."""

    kinds: list[str]
    """Each glass's, and then the table's."""
    glasses: bytes
    table: tuple[float, ...]

    @classmethod
    def of(cls, marks: ArrangementMarks) -> "Entry":
        values: list[float | None] = []
        for glass in marks.glasses:
            sizes = zip(glass.visible_pixels, glass.whole_pixels, strict=False)
            visible, whole = max([(-1, 1), *sizes])  # in no band, if it has no silhouette
            band = BANDS - 1 if visible >= whole > 0 else BANDS * visible // (whole or 1)
            values += POSES.index(glass.pose) if glass.pose in POSES else None, band
            values += _STATUSES[glass.status]
            values += glass.earned > 0, glass.merged_reports, *_glass_values(glass)
        counts = marks.counts
        unowned = marks.stake - (counts.put_out - counts.ignored + counts.surplus)
        table = marks.right, unowned, *_picture_counts(counts)
        return cls(
            [*[glass.kind for glass in marks.glasses], marks.kind],
            array("d", [math.nan if value is None else value for value in values]).tobytes(),
            tuple([math.nan if value is None else value for value in table]),
        )


class Tally:
    """Gathers the marks of one family, or of any arrangements that are to be summed."""

    def __init__(self) -> None:
        self._whose, self._glasses, self._tables = array("d"), array("d"), array("d")
        self._kinds: dict[str, int] = {}

    def add(self, entry: Entry, at: int) -> None:
        """`at` is the arrangement's place in the order, from 0."""
        *of_glasses, kind = [self._kinds.setdefault(each, len(self._kinds)) for each in entry.kinds]
        for each in of_glasses:
            self._whose.extend((at, each))
        self._glasses.frombytes(entry.glasses)
        self._tables.extend((at, kind, *entry.table))

    def rows(self) -> Part:
        whose = np.frombuffer(self._whose).reshape(-1, 2)
        values = np.frombuffer(self._glasses).reshape(-1, len(_GLASS) - 2)
        glasses = np.hstack([whose, values]).ravel().view([(name, float) for name in _GLASS])
        tables = np.frombuffer(self._tables, [(name, float) for name in _TABLE])
        return Part(*(rows[np.argsort(rows["at"], kind="stable")] for rows in (glasses, tables)))

    def breakdown(self) -> Breakdown:
        part, by_kind = self.rows(), {}
        # On a mixed table each glass goes to its own kind; what no glass owns stays "mixed".
        standard: list[str] = [kind for kind in KINDS if kind in self._kinds]
        for name in standard + sorted(self._kinds.keys() - set(standard)):
            own = Part(*(rows[rows["kind"] == self._kinds[name]] for rows in part))
            has_figures = len(own.glasses) or any(own.tables[n].any() for n in _OF_PICTURES)
            if has_figures or not np.isin(own.tables["at"], part.glasses["at"]).all():
                by_kind[name] = own.summary()
        blocks = sorted({int(at) // BLOCK for at in part.tables["at"].tolist()})
        bands = range(BANDS if (part.glasses["band"] >= 0).any() else 0)
        return Breakdown(
            **vars(part.summary()),
            by_kind=by_kind,
            by_pose=part.by_pose(),
            blocks=tuple(part.between(n * BLOCK, (n + 1) * BLOCK).summary() for n in blocks),
            by_visibility=tuple(map(part.band, bands)),
        )


def joined(tallies: Iterable[Tally]) -> Part:
    parts = [tally.rows() for tally in tallies]
    return Part(*(np.concatenate(rows) for rows in zip(*parts, strict=True)))


def summarise(arrangements: Iterable[ArrangementMarks]) -> Summary:
    tally = Tally()
    for at, marks in enumerate(arrangements):
        tally.add(Entry.of(marks), at)
    return tally.rows().summary()
