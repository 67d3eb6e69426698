"""What a report says of each family beyond its figures: the masks' fit, and two scatter charts.

The charts have square-root scales: most glasses lie close to perfect, where the detail is wanted.
"""

import math
from array import array
from collections import Counter
from itertools import count

import numpy as np

from examiner.display.scorecard import with_glasses
from examiner.display.text import percent
from examiner.ranking.bootstrap import Values
from examiner.runs.saved import SavedRun
from examiner.scorecard import ArrangementMarks, Breakdown, FamilyMarks

SIDE = 260
"""Of a chart's plotted square, in the page's SVG units."""
CLOSE = 0.1
"""A mask fits closely if it loses and spills no more than this share."""
_SLIGHT = 0.01
"""Of the score. A fault that costs less is not worth a word."""
_CHARTED = ("coverage", "spill", "floor_place_mm", "place_mm")

Dots = list[tuple[int, int, float]]
"""Each one's distances from a chart's two axes, and its opacity."""


class Verdict:
    """What the report says of one family, beyond the scorecard's own figures."""

    def __init__(self) -> None:
        self.failures: Counter[str] = Counter()
        self.misread = 0
        self._measures = array("d")

    def add(self, marks: ArrangementMarks) -> None:
        self.failures.update(failure.reason for failure in marks.failures)
        for glass in marks.glasses:
            self.misread += bool(glass.misread)
            if glass.status == "found":
                values = (getattr(glass, name) for name in _CHARTED)
                self._measures.extend(math.nan if value is None else value for value in values)

    def fit(self) -> tuple[Dots, Counter[tuple[bool, bool]]]:
        """Spill against what is lost, and the glasses by whether they lose and spill too much."""
        coverage, spill, _, _ = np.reshape(self._measures, (-1, 4)).T
        regions = Counter(zip(coverage < 1 - CLOSE, spill > CLOSE, strict=True))
        return _dots(np.column_stack([spill, 1 - coverage])), regions

    def places(self) -> tuple[Dots, float, int, float, float] | None:
        """Paired floor against place error: the dots, the scale's end, the glasses and the means.

        Means are used because they add up, as medians do not. None if no glass has both errors.
        """
        errors = np.reshape(self._measures, (-1, 4))[:, 2:]
        if not len(errors := errors[~np.isnan(errors).any(axis=1)]):
            return None
        top = next(mm * 10**n for n in count() for mm in (1, 2, 5) if mm * 10**n >= errors.max())
        return _dots(errors / top), top, len(errors), errors[:, 0].mean(), errors[:, 1].mean()


def verdicts_of(run: SavedRun) -> dict[str, Verdict]:
    """By family."""
    verdicts = {family: Verdict() for family in run.overview.families}
    for marks in run.marks():
        verdicts[marks.family].add(marks)
    return verdicts


def leaning(family: FamilyMarks) -> str:
    """Such as "too fat". It goes by the causes, as merging too brings spill. Empty if unclear."""
    if family.causes is None:
        return ""
    causes = Counter(family.causes)
    fat, thin = causes["fat"], causes["thin"] + causes["foot"]
    lost, spill = 1 - (family.coverage.median or 0), family.spill.median or 0
    if max(fat, thin) < _SLIGHT:
        return "neither too fat nor too thin" * (max(lost, spill) < _SLIGHT)
    if 2 * min(fat, thin) > max(fat, thin) or (fat > thin and lost > spill):
        return "too fat in places and too thin in others" * (thin > _SLIGHT / 2)
    return "too fat" if fat > thin else "too thin" + " at the foot" * (2 * causes["foot"] > thin)


def worst_kind(family: Breakdown) -> str | None:
    """The kind of glass with the lowest score. None if all show the same score."""
    scores = {kind: each.score or 0 for kind, each in with_glasses(family.by_kind).items()}
    differ = len(set(map(percent, scores.values()))) > 1
    return min(scores, key=scores.__getitem__) if differ else None


def _dots(shares: Values) -> Dots:
    """From pairs of shares of the scale. Near glasses share a dot, which bounds the page's size."""
    cells = 2 * np.rint(SIDE / 2 * np.sqrt(shares)).astype(int)
    spots, counts = np.unique(cells, axis=0, return_counts=True)
    opacities = 1 - (1 - np.clip(8 / math.sqrt(len(shares) or 1), 0.15, 0.7)) ** counts
    return list(zip(*spots.T.tolist(), opacities.round(2).tolist(), strict=True))
