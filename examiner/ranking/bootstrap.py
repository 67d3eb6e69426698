"""Intervals from a seeded bootstrap that draws whole arrangements.

Glasses on one table hide and touch each other, so the arrangement is the unit of chance. A
resample is a row of weights: how often each arrangement was drawn. Every statistic is given the
same rows, so the difference of two is paired.
"""

import math
from collections import defaultdict
from collections.abc import Callable, Collection, Hashable, Iterable, Sequence

import numpy as np
from numpy.typing import NDArray

LEVEL = 0.95
RESAMPLES = 2000
SEED = 0
_LEAST_IN_STRATUM = 5
_WEIGHTS_AT_ONCE = 400_000

Values = NDArray[np.float64]
Weights = NDArray[np.int32]
Statistic = Callable[[Weights], Values]
"""From (rows, arrangements) weights to a figure a row; NaN where there is nothing to measure."""


def ratio(tops: Values, bottoms: Values) -> Statistic:
    """One sum over another. Each has a term for every arrangement."""

    def statistic(weights: Weights) -> Values:
        top, bottom = weights @ tops, weights @ bottoms
        return np.asarray(top / np.where(bottom > 0, bottom, np.nan))

    return statistic


def median(values: Values, arrangement: NDArray[np.intp]) -> Statistic:
    """The median over glasses, each with its arrangement's index. NaN values take no part."""
    order = np.argsort(values)[: np.count_nonzero(~np.isnan(values))]
    rising, owners = values[order], arrangement[order]

    def statistic(weights: Weights) -> Values:
        if not len(rising):
            return np.full(len(weights), np.nan)
        so_far = weights.take(owners, axis=1).cumsum(axis=1, dtype=np.int32)
        total = so_far[:, -1:]
        middles = ((total + 1) // 2, total // 2 + 1)
        low, high = (rising[(so_far >= middle).argmax(axis=1)] for middle in middles)
        return np.where(total[:, 0] > 0, (low + high) / 2, np.nan)

    return statistic


class Bootstrap:
    def __init__(
        self,
        families: Sequence[str],
        kinds: Sequence[Hashable],
        tables: Sequence[Hashable] = (),
        groups: Sequence[Hashable] = (),
    ) -> None:
        """Takes each arrangement's family and kind; and its table, if some show the same one.

        Where exams hold different arrangements, an arrangement's group says which exams hold it.
        """
        self.size = len(families)
        firsts: dict[Hashable, int] = {}
        self._first = [firsts.setdefault(t, n) for n, t in enumerate(tables or range(self.size))]
        """For each arrangement, the first on its table. Only those are drawn."""
        self.tables = len(firsts)
        self._strata: list[NDArray[np.intp]] = []
        # An exam fixes how many it has of each family and kind, so a resample does too, unless
        # that leaves a stratum too few to show its spread.
        for drawn in _split(firsts.values(), groups or [""] * self.size):
            choices = (_split(drawn, by) for by in ([*zip(families, kinds, strict=True)], families))
            enough = (c for c in choices if min(map(len, c)) >= _LEAST_IN_STRATUM)
            self._strata += map(np.array, next(enough, [drawn]))

    def measure(self, statistics: Sequence[Statistic], arrangements: Sequence[int]) -> Values:
        """Each statistic over those arrangements, taken once each."""
        weights = np.zeros((1, self.size), np.int32)
        weights[0, arrangements] = 1
        return np.concatenate([statistic(weights) for statistic in statistics])

    def resample(self, statistics: Sequence[Statistic]) -> Values:
        """(statistics, RESAMPLES) figures."""
        random = np.random.RandomState(SEED)  # unlike Generator's, its streams never change
        at_once = max(1, _WEIGHTS_AT_ONCE // self.size)
        figures = np.empty((len(statistics), RESAMPLES))
        for start in range(0, RESAMPLES, at_once):
            weights = self._draw(random, min(at_once, RESAMPLES - start))
            figures[:, start : start + at_once] = [statistic(weights) for statistic in statistics]
        return figures

    def _draw(self, random: np.random.RandomState, rows: int) -> Weights:
        drawn = np.hstack([random.choice(s, (rows, len(s))) for s in self._strata])
        drawn += self.size * np.arange(rows)[:, None]
        times = np.bincount(drawn.ravel(), minlength=rows * self.size)
        return times.reshape(rows, self.size).astype(np.int32).take(self._first, axis=1)

    def tables_of(self, arrangements: Iterable[int]) -> int:
        return len({self._first[n] for n in arrangements})

    def widening(self, arrangements: Collection[int]) -> float:
        """Resamples of few tables stray too little: by this factor, as Student's t has it.

        It is for a figure of these arrangements, and is NaN if they show no spread at all.
        """
        tables, tail = self.tables_of(arrangements), (1 - LEVEL) / 2
        if (freedom := tables - sum(each[0] in arrangements for each in self._strata)) < 1:
            return math.nan
        from scipy.special import ndtri, stdtrit  # slow to import, and most commands rank nothing

        return math.sqrt(tables / freedom) * float(stdtrit(freedom, tail) / ndtri(tail))


def interval(widened: Values) -> tuple[float, float] | None:
    """The percentile interval of resamples that have been widened about their estimate.

    None if the figure rests on so few arrangements that many resamples hold none of them.
    """
    known, tail = widened[~np.isnan(widened)], (1 - LEVEL) / 2
    if len(known) < LEVEL * len(widened):
        return None
    low, high = np.quantile(known, [tail, 1 - tail])
    return float(low), float(high)


def _split(indices: Iterable[int], labels: Sequence[Hashable]) -> list[list[int]]:
    members = defaultdict(list)
    for index in indices:
        members[labels[index]].append(index)
    return list(members.values())
