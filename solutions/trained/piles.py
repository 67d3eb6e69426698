"""From votes to glasses: a pile of votes on the table is a glass."""

from collections.abc import Iterator

import cv2
import numpy as np

from .plan import Floats, Indices

BIN_MM = 3.0
APART_MM = 24.0
"""Two piles nearer than this are one. The axes of crowded glasses keep 45 mm apart."""
REACH_MM = 45.0
"""A vote farther than this from every pile belongs to no glass."""
SURE_MM = 4.0
"""A vote that expects to miss by this much counts half."""
LEAST_VOTES = 8.0
_PILE_BINS = 5


def gather(
    votes_mm: Floats, error_mm: Floats, reach: float = REACH_MM
) -> Iterator[tuple[Indices, float]]:
    """For each pile, its voters and the share of them that hit it. Votes are (2, voters)."""
    weights = 1 / (1 + (error_mm / SURE_MM) ** 2)
    nearest = np.full(len(weights), -1)
    miss_mm = np.full(len(weights), reach, np.float32)
    for pile, axis_mm in enumerate(_piles(votes_mm, weights)):
        off_mm = _distance(votes_mm, axis_mm)
        nearest[off_mm < miss_mm] = pile
        np.minimum(miss_mm, off_mm, out=miss_mm)
    for pile in range(nearest.max() + 1):
        voters = np.flatnonzero(nearest == pile)
        yield voters, float(np.mean(miss_mm[voters] < APART_MM / 2))


def _piles(votes_mm: Floats, weights: Floats) -> list[Floats]:
    """Where the votes are densest, the highest pile first."""
    bins = close_gaps(votes_mm / np.float32(BIN_MM), _PILE_BINS).astype(np.intp)
    shape = bins.max(axis=1) + 1
    cells = bins[0] * shape[1] + bins[1]
    tally = np.bincount(cells, weights, shape.prod()).reshape(shape)
    bell = np.array([1, 3, 4, 3, 1]) / 4
    heights = cv2.sepFilter2D(tally, -1, bell, bell, borderType=cv2.BORDER_CONSTANT)
    heights[tally == 0] = 0
    tops = np.flatnonzero(
        (heights >= LEAST_VOTES) & (heights == cv2.dilate(heights, np.ones((5, 5), np.uint8)))
    )
    axes_mm: list[Floats] = []
    for top in tops[np.argsort(-heights.take(tops), kind="stable")]:
        axis_mm = votes_mm[:, cells == top].mean(axis=1)
        if all(_distance(axis_mm, other_mm) > APART_MM for other_mm in axes_mm):
            axes_mm.append(axis_mm)
    return axes_mm


def _distance(a: Floats, b: Floats) -> Floats:
    apart: Floats = np.sqrt((a[0] - b[0]) ** 2 + (a[1] - b[1]) ** 2)
    return apart


def close_gaps(spots: Floats, widest: int) -> Floats:
    """Shift (2, n) spots by whole cells to start at 0, shrinking wider empty bands to `widest`.

    A stray reading far away then costs neither time nor memory.
    """
    closed = np.empty_like(spots)
    for axis, along in enumerate(spots):
        whole = np.floor(along)
        used = np.unique(whole)
        moved = np.r_[0, np.minimum(np.diff(used), widest + 1).cumsum()]
        closed[axis] = moved[np.searchsorted(used, whole)] + (along - whole)
    return closed
