"""From arrangements' marks to a family's figures: overall, by kind, by block, by visibility.

Marks are taken one at a time and only their numbers are kept, so a long exam needs little memory.
"""

import math
from array import array
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence

import numpy as np

from examiner.marking.mark import count_glasses
from examiner.scorecard import (
    ArrangementMarks,
    Breakdown,
    CocoFigures,
    Counts,
    FamilyMarks,
    GlassMarks,
    Spread,
    Summary,
    VisibilityBand,
)
from examiner.world.glass import KINDS

BLOCK = 20
BANDS = 4
MEASURES = tuple(name for name, field in Summary.model_fields.items() if field.annotation is Spread)
_HIGH_IS_GOOD = ("coverage", "iou")
_OF_PICTURES = ("false", "too_small", "doubts", "failures")


class Tally:
    def __init__(self) -> None:
        self.counts: Counter[str] = Counter()
        self.stake = 0
        self.earned = array("d")
        self.values = {name: array("d") for name in MEASURES}

    def add(self, glasses: Sequence[GlassMarks], counts: Mapping[str, int], stake: int) -> None:
        self.counts.update(counts)
        self.stake += stake
        self.earned.extend([glass.earned for glass in glasses])
        for name, values in self.values.items():
            values.extend([v for glass in glasses if (v := getattr(glass, name)) is not None])

    def add_arrangement(self, marks: ArrangementMarks) -> None:
        self.add(marks.glasses, vars(marks.counts), marks.stake)

    def summary(self) -> Summary:
        earnings, excess = math.fsum(self.earned), self.values["place_excess_mm"]
        return Summary(
            counts=Counts(**self.counts),
            score=earnings / self.stake if self.stake else None,
            earnings=earnings,
            stake=self.stake,
            mean_place_excess_mm=math.fsum(excess) / len(excess) if excess else None,
            **{name: _spread(name, values) for name, values in self.values.items()},
        )


def _spread(name: str, values: Sequence[float]) -> Spread:
    if not values:
        return Spread(median=None, worst=None)
    worst = min(values) if name in _HIGH_IS_GOOD else max(values)
    return Spread(median=float(np.median(values)), worst=worst)


def summarise(arrangements: Iterable[ArrangementMarks]) -> Summary:
    tally = Tally()
    for marks in arrangements:
        tally.add_arrangement(marks)
    return tally.summary()


class FamilyTally:
    """Give it a family's arrangements in the exam's order."""

    def __init__(self) -> None:
        self.doubt_reasons: Counter[str] = Counter()
        self._all = Tally()
        self._kinds: defaultdict[str, Tally] = defaultdict(Tally)
        self._blocks: list[Summary] = []
        self._open_block: list[ArrangementMarks] = []
        self._bands: Counter[tuple[int, str]] = Counter()

    def add(self, marks: ArrangementMarks) -> None:
        self._all.add_arrangement(marks)
        self._add_by_kind(marks)
        self.doubt_reasons.update(marks.doubt_reasons)
        self._bands.update((_band(glass), glass.status) for glass in marks.glasses)
        self._open_block.append(marks)
        if len(self._open_block) == BLOCK:
            self._blocks.append(summarise(self._open_block))
            self._open_block = []

    def _add_by_kind(self, marks: ArrangementMarks) -> None:
        kinds = {glass.kind for glass in marks.glasses}
        if kinds <= {marks.kind}:
            self._kinds[marks.kind].add_arrangement(marks)
            return
        # On a mixed table each glass goes to its own kind; what no glass owns stays "mixed".
        stake_left = marks.stake
        for kind in kinds:
            glasses = [glass for glass in marks.glasses if glass.kind == kind]
            stake = sum((glass.status != "ignored") + glass.surplus for glass in glasses)
            self._kinds[kind].add(glasses, count_glasses(glasses), stake)
            stake_left -= stake
        unowned = {name: getattr(marks.counts, name) for name in _OF_PICTURES}
        if stake_left or any(unowned.values()):
            self._kinds[marks.kind].add((), unowned, stake_left)

    def breakdown(self) -> Breakdown:
        kinds: list[str] = [kind for kind in KINDS if kind in self._kinds]
        kinds += sorted(self._kinds.keys() - set(KINDS))
        last_block = [summarise(self._open_block)] if self._open_block else []
        return Breakdown(
            **vars(self._all.summary()),
            by_kind={kind: self._kinds[kind].summary() for kind in kinds},
            blocks=(*self._blocks, *last_block),
            by_visibility=tuple(self._visibility(band) for band in range(BANDS)),
        )

    def _visibility(self, band: int) -> VisibilityBand:
        missed = self._bands[band, "missed"]
        glasses = missed + self._bands[band, "found"]
        return VisibilityBand(
            least=band / BANDS,
            most=(band + 1) / BANDS,
            glasses=glasses,
            missed=missed,
            share_missed=missed / glasses if glasses else None,
        )


def family_marks(
    marks: Iterable[ArrangementMarks],
    floor: Iterable[ArrangementMarks],
    coco: Mapping[str, CocoFigures],
) -> dict[str, FamilyMarks]:
    floors = {name: tally.breakdown() for name, tally in _tallies(floor).items()}
    return {
        name: FamilyMarks(
            **vars(tally.breakdown()),
            floor=floors[name],
            doubt_reasons=dict(sorted(tally.doubt_reasons.items())),
            coco=coco.get(name),
        )
        for name, tally in _tallies(marks).items()
    }


def _tallies(arrangements: Iterable[ArrangementMarks]) -> dict[str, FamilyTally]:
    tallies: defaultdict[str, FamilyTally] = defaultdict(FamilyTally)
    for marks in arrangements:
        tallies[marks.family].add(marks)
    return tallies


def _band(glass: GlassMarks) -> int:
    visible, whole = max(zip(glass.visible_pixels, glass.whole_pixels, strict=True))
    return min(BANDS * visible // max(whole, 1), BANDS - 1)
