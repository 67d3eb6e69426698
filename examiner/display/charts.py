"""The report's two scatter charts, laid out on a sheet for the page to draw as SVG.

Both use square-root scales: most glasses lie close to perfect, and that is where to see detail.
"""

import math
from collections import Counter
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from examiner.ranking.bootstrap import Values

SIDE = 260
"""Of the plotted square."""
CLOSE = 0.1
"""A mask fits closely if it loses and spills no more than this share."""
_GRID = 2
"""Glasses this near on the sheet share a dot, which bounds the page's size for any run."""


class Dot(NamedTuple):
    across: int
    down: int
    opacity: float


class Tick(NamedTuple):
    label: str
    at: float


class FitChart(NamedTuple):
    dots: list[Dot]
    across: list[Tick]
    down: list[Tick]
    divide: float
    regions: Counter[tuple[bool, bool]]
    """How many glasses, by whether the mask claims too little and whether it claims too much."""


class PlaceChart(NamedTuple):
    dots: list[Dot]
    across: list[Tick]
    down: list[Tick]
    glasses: int
    mean_mm: float
    floor_mean_mm: float

    @property
    def masks_share(self) -> float:
        """Of the mean error. Means are used because they add up, as medians do not."""
        return max(0, 1 - self.floor_mean_mm / self.mean_mm) if self.mean_mm else 0


def fit_chart(coverage: Values, spill: Values) -> FitChart | None:
    if not len(coverage):
        return None
    place, steps = _scale(1), (0, 1, 5, 10, 25, 50, 100)
    return FitChart(
        dots=_dots(place(spill), place(1 - coverage)),
        across=[Tick(str(step), _at(place, step / 100)) for step in steps],
        down=[Tick(str(100 - step), _at(place, step / 100)) for step in steps],
        divide=_at(place, CLOSE),
        regions=Counter(
            zip((coverage < 1 - CLOSE).tolist(), (spill > CLOSE).tolist(), strict=True)
        ),
    )


def place_chart(place_mm: Values, floor_place_mm: Values) -> PlaceChart | None:
    """Of the glasses that have both errors."""
    paired = ~np.isnan(place_mm + floor_place_mm)
    if not paired.any():
        return None
    own, floor = place_mm[paired], floor_place_mm[paired]
    most = max(own.max(), floor.max(), 1)
    decade = 10 ** math.floor(math.log10(most))
    top = next(step * decade for step in (1, 2, 5, 10) if step * decade >= most)
    place = _scale(top)
    ticks = [Tick(f"{top * s:g}", _at(place, top * s)) for s in (0, 0.02, 0.1, 0.2, 0.5, 1)]
    return PlaceChart(
        dots=_dots(place(floor), SIDE - place(own)),
        across=ticks,
        down=[Tick(tick.label, round(SIDE - tick.at, 1)) for tick in ticks],
        glasses=len(own),
        mean_mm=float(own.mean()),
        floor_mean_mm=float(floor.mean()),
    )


def _scale(top: float) -> Callable[[Values], Values]:
    return lambda values: SIDE * np.sqrt(values / top)


def _at(place: Callable[[Values], Values], value: float) -> float:
    return round(float(place(np.array(value))), 1)


def _dots(across: Values, down: Values) -> list[Dot]:
    cells = np.rint(np.column_stack([across, down]) / _GRID).astype(int) * _GRID
    spots, counts = np.unique(cells, axis=0, return_counts=True)
    each = min(0.7, max(0.15, 8 / math.sqrt(len(across))))
    return [
        Dot(x, y, round(1 - (1 - each) ** count, 2))
        for (x, y), count in zip(spots.tolist(), counts.tolist(), strict=True)
    ]
