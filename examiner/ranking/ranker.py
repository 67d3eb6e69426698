"""The one ranker, which also says which gaps are more than the luck of the draw.

It takes a table of runs, and ranks the rows by their means. Runs of one exam are a table of one
column. Columns that hold an arrangement in common are resampled together, and the rest apart.
"""

import math
from collections.abc import Iterable, Mapping, Sequence
from itertools import pairwise

import numpy as np

from examiner.errors import cannot_sit
from examiner.ranking import Estimate, Gap
from examiner.ranking.bootstrap import Bootstrap, Statistic, Values, interval, median, ratio
from examiner.ranking.comparable import Layout
from examiner.scene import Key
from examiner.scoring.figures import FIGURES, Figure
from examiner.scoring.summary import BLOCK, COUNTED, STAKE, Part

ROUNDING = 1e-9
"""A difference under this is the arithmetic's, not the runs'."""

Marks = Mapping[tuple[str, int], Part]
"""By row and column. Arrangements are in sorted order, so runs agree glass for glass."""


class Ranker:
    """Some figures of every run, on one family or on all: as marked, by block, and resampled."""

    def __init__(
        self, layout: Layout, marks: Marks, figures: Sequence[str], family: str | None = None
    ) -> None:
        self._layout, self._figures = layout, figures
        at = [n for n, key in enumerate(layout.keys) if family in (None, key.family)]
        keys = [layout.keys[n] for n in at]
        parts = {cell: part.between(at[0], at[-1] + 1) for cell, part in marks.items()}
        self.located = max(np.count_nonzero(p.glasses["place_mm"] >= 0) for p in parts.values())
        # A run that was not told the kinds does not record them, so the fullest record counts.
        kinds = np.zeros(len(keys))
        for part in sorted(parts.values(), key=lambda part: len(set(part.tables["kind"].tolist()))):
            kinds[part.tables["at"].astype(int) - at[0]] = part.tables["kind"]
        held = [{n - at[0] for n in set(own.values()).intersection(at)} for own in layout.places]
        groups = [tuple(n in own for own in held) for n in range(len(keys))]
        tables = [layout.tables[n] for n in at]
        self.bootstrap = Bootstrap([key.family for key in keys], kinds.tolist(), tables, groups)
        blocks = _blocks(keys) if len(set(groups)) == 1 else []
        self.blocks = len(blocks)
        # One that did not sit made no mistakes, and must not come first for that.
        cells = [
            (row, n, name)
            for row, n in parts
            for name in figures
            if FIGURES[name].high_is_good or not cannot_sit(layout.rows[row][n].notes)
        ]
        statistics = [_statistic(parts[row, n], FIGURES[name], at) for row, n, name in cells]
        measured = [self.bootstrap.measure(statistics, b) for b in (range(len(keys)), *blocks)]
        # Each column by its own factor: eight photographs are no surer beside 200 drawn tables.
        widening = np.array([*map(self.bootstrap.widening, held)])[[n for _, n, _ in cells], None]
        value = measured[0][:, None]
        resampled = value + widening * (self.bootstrap.resample(statistics) - value)
        table = np.column_stack([*measured, resampled])
        self._values = dict(zip(cells, table, strict=True))
        self._absent = np.full(table.shape[1], np.nan)

    def figures(self, row: str, column: int | None = None) -> dict[str, Estimate]:
        """One run's figures; or, with no column, the row's means."""
        return {
            f.name: self.estimate(self.values(row, f.name, column), f.least, f.most)
            for f in map(FIGURES.__getitem__, self._figures)
        }

    def gap(self, figure: str, run: str, other: str, column: int | None = None) -> Gap:
        ours, theirs = (self.values(row, figure, column) for row in (run, other))
        return self.gap_of(ours - theirs, FIGURES[figure].most, figure, run, other)

    def gap_of(self, values: Values, most: float, figure: str, run: str, other: str) -> Gap:
        gap = self.estimate(values, -most, most)
        separated = (gap.low or 0) > ROUNDING or (gap.high or 0) < -ROUNDING
        return Gap(**vars(gap), figure=figure, run=run, other=other, separated=separated)

    def badness(self, row: str, column: int | None = None) -> float:
        """The figure that is ranked by, signed so that lower is better. NaN if there is none."""
        value = round(float(self.values(row, self._layout.by, column)[0]), 12)
        return -value if FIGURES[self._layout.by].high_is_good else value

    def rank(self, rows: Iterable[str]) -> tuple[dict[str, int | None], tuple[Gap, ...]]:
        """Each row's rank, best first, and the gap from each to the next."""
        bad = {row: self.badness(row) for row in rows}
        ranked = sorted((row for row in bad if not math.isnan(bad[row])), key=bad.__getitem__)
        ranks = {row: 1 + sum(bad[other] < bad[row] for other in ranked) for row in ranked}
        gaps = tuple(self.gap(self._layout.by, *pair) for pair in pairwise(ranked))
        return {row: ranks.get(row) for row in (*ranked, *bad)}, gaps

    def values(self, row: str, figure: str, column: int | None = None) -> Values:
        """As marked, then of each block, then in each resample. With no column, the row's mean."""
        columns = range(len(self._layout.columns)) if column is None else [column]
        each = [self._values.get((row, n, figure), self._absent) for n in columns]
        return np.asarray(np.mean(each, axis=0))

    def estimate(self, values: Values, least: float, most: float) -> Estimate:
        value, of_blocks, resampled = np.split(values, [1, 1 + self.blocks])
        ends = interval(resampled)
        known = of_blocks[~np.isnan(of_blocks)].tolist()
        return Estimate(
            value=None if np.isnan(value) else value.item(),
            low=max(ends[0], least) if ends else None,
            high=min(ends[1], most) if ends else None,
            lowest_block=min(known, default=None),
            highest_block=max(known, default=None),
        )


def _statistic(part: Part, figure: Figure, at: Sequence[int]) -> Statistic:
    """The figure as `Part.summary` sums it, but with a weight for each arrangement."""

    def sums(mark: str, counting: bool = False) -> Values:
        rows = part.having(mark)
        terms = ~np.isnan(rows[mark]) if counting else np.nan_to_num(rows[mark])
        return np.bincount(rows["at"].astype(int) - at[0], terms, len(at)).astype(float)

    if figure.summed == "median":
        return median(part.glasses[figure.mark], part.glasses["at"].astype(np.intp) - at[0])
    if figure.summed == "mean":
        return ratio(sums(figure.mark), sums(figure.mark, counting=True))
    divisor = STAKE if figure.summed == "score" else COUNTED
    return ratio(sums(figure.mark), np.sum([*map(sums, divisor)], axis=0))


def _blocks(keys: Sequence[Key]) -> list[list[int]]:
    """Each holds BLOCK of every family, or the range would show how families differ, not luck.

    The last few arrangements make no block: they would nearly always be an extreme.
    """
    families: dict[str, list[int]] = {}
    for at, key in enumerate(keys):
        families.setdefault(key.family, []).append(at)
    starts = range(0, min(map(len, families.values())) - BLOCK + 1, BLOCK)
    return [[at for each in families.values() for at in each[n : n + BLOCK]] for n in starts]
