"""What the top of the report says of a family, beyond the scorecard's own figures."""

from array import array
from collections import Counter, defaultdict
from typing import NamedTuple

import numpy as np

from examiner.display.charts import FitChart, PlaceChart, fit_chart, place_chart
from examiner.scorecard import ArrangementMarks, GlassMarks

CAUSES = {
    "missed": "Glasses missed",
    "poor": "Masks too poor to earn anything",
    "elsewhere": "Found, but not at the due station",
    "inexact": "Masks that do not fit exactly",
    "false": "False reports, on no glass",
    "surplus": "Extra reports of one glass",
    "failed": "Pictures the solution failed on",
    "unseen": "Glasses that no picture shows enough of",
}
_CHARTED = ("coverage", "spill", "place_mm", "floor_place_mm")


class Loss(NamedTuple):
    cause: str
    share: float
    """Of a full score. A family's losses and its score add up to 1."""


class Verdict:
    """Give it a family's arrangements, one at a time."""

    def __init__(self) -> None:
        self._stake = 0
        self._lost: defaultdict[str, float] = defaultdict(float)
        self._measures = {name: array("d") for name in _CHARTED}
        self.failures: Counter[str] = Counter()

    def add(self, marks: ArrangementMarks) -> None:
        counted = [glass for glass in marks.glasses if glass.status != "ignored"]
        failed_at = {failure.station for failure in marks.failures}
        for glass in counted:
            self._lost[_cause(glass, failed_at)] += 1 - glass.earned
            if glass.status == "found":
                for name, values in self._measures.items():
                    values.append(np.nan if (value := getattr(glass, name)) is None else value)
        self._stake += marks.stake
        self._lost["surplus"] += marks.counts.surplus
        # Not counts.false, which under keep=by-place leaves out some that the score takes.
        self._lost["false"] += marks.stake - len(counted) - marks.counts.surplus
        self.failures.update(failure.reason for failure in marks.failures)

    def losses(self) -> list[Loss]:
        """The largest first."""
        lost = [Loss(CAUSES[name], part / self._stake) for name, part in self._lost.items() if part]
        return sorted(lost, key=lambda loss: -loss.share)

    def fit(self) -> FitChart | None:
        return fit_chart(*(np.array(self._measures[name]) for name in _CHARTED[:2]))

    def places(self) -> PlaceChart | None:
        return place_chart(*(np.array(self._measures[name]) for name in _CHARTED[2:]))


def _cause(glass: GlassMarks, failed_at: set[int]) -> str:
    if glass.earned:
        return "inexact"
    if glass.due_station is None:
        return "unseen"
    if glass.due_station in failed_at:
        return "failed"
    if glass.status == "missed":
        return "missed"
    return "poor" if glass.station == glass.due_station else "elsewhere"
