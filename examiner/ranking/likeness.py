"""Which drawn condition orders the solutions most as imported pictures do."""

import math
from collections.abc import Iterator, Sequence
from itertools import combinations

import numpy as np

from examiner.ranking import ConditionOrder, Likeness
from examiner.ranking.bootstrap import Values
from examiner.ranking.comparable import Layout
from examiner.ranking.ranker import ROUNDING, Ranker
from examiner.scoring.figures import FIGURES


def likenesses(layout: Layout, ranker: Ranker) -> Iterator[Likeness]:
    """One for each column of imported pictures, if it has conditions and solutions to compare."""
    drawn = [n for n, column in enumerate(layout.columns) if column.is_drawn]
    for own in (n for n in range(len(layout.columns)) if drawn and n not in drawn):
        rows = [
            row
            for row in layout.rows
            if row not in layout.floors
            and not any(math.isnan(ranker.badness(row, n)) for n in (own, *drawn))
        ]
        if len(rows) > 1:
            rows.sort(key=lambda row: ranker.badness(row, own))
            yield _likeness(layout, ranker, rows, own, drawn)


def _likeness(
    layout: Layout, ranker: Ranker, rows: Sequence[str], own: int, drawn: Sequence[int]
) -> Likeness:
    pairs = list(combinations(rows, 2))
    gaps = tuple(ranker.gap(layout.by, *pair, own) for pair in pairs)
    signs = {n: _signs(ranker, layout.by, pairs, n) for n in (own, *drawn)}
    taus = {n: _tau(signs[own], signs[n]) for n in drawn}
    best, *_ = ranked = sorted(drawn, key=lambda n: -taus[n][0].round(12))
    orders = []
    for n in ranked if signs[own][:, 0].any() else ():
        names = layout.columns[best].name, layout.columns[n].name
        sure = {
            p: s for p, s, gap in zip(pairs, signs[n][:, 0], gaps, strict=True) if gap.separated
        }
        orders.append(
            ConditionOrder(
                column=names[1],
                tau=ranker.estimate(taus[n], -1, 1),
                behind=ranker.gap_of(taus[best] - taus[n], 2, "tau", *names),
                turned_round=tuple(pair for pair in sure if sure[pair] < 0),
                tied=tuple(pair for pair in sure if sure[pair] == 0),
            )
        )
    name = layout.columns[own].name
    return Likeness(pictures=name, order=tuple(rows), gaps=gaps, conditions=tuple(orders))


def _signs(ranker: Ranker, by: str, pairs: Sequence[tuple[str, str]], column: int) -> Values:
    """(pairs, draws): 1 where the first of the pair is better, -1 where it is worse, else 0."""
    gaps = np.array([ranker.values(a, by, column) - ranker.values(b, by, column) for a, b in pairs])
    better = 1 if FIGURES[by].high_is_good else -1
    return np.asarray(better * np.sign(gaps) * (np.abs(gaps) > ROUNDING))


def _tau(ours: Values, theirs: Values) -> Values:
    """Kendall's tau-b in each draw. It is 0 where one side gives no order at all."""
    untied = np.abs(ours).sum(axis=0) * np.abs(theirs).sum(axis=0)
    return np.asarray((ours * theirs).sum(axis=0) / np.sqrt(np.maximum(untied, 1)))
