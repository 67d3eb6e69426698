"""SAM's outlines, trimmed to the depth picture.

SAM draws at about a third of the picture's resolution. Its edges are a pixel or two out, and a few
pixels from a taller neighbour's rim are enough to put a glass in that neighbour's place.
"""

import cv2
import numpy as np

from .view import Floats, Mask, View, share_out

SURE_LOGIT = 4.0
LEAST_LOGIT = -2.0
REACH = 3
"""Pixels by which an outline may grow."""
STEP_MM = 3.0
ROUNDS = 8


def trimmed(logits: Floats, view: View) -> list[Mask]:
    """A mask for each layer of logits. No two overlap, and none holds what is surely table."""
    if not len(logits):
        return []
    if view.picture.colour is not None:  # the steps in clear glass's depth are not its edges
        return share_out(logits, view.possible, 0)
    stands = view.stands
    square = np.ones((2 * REACH + 1,) * 2, np.uint8)
    near = np.array([cv2.dilate((layer > 0).astype(np.uint8), square) for layer in logits], bool)
    votes = np.where(near, logits, -SURE_LOGIT).clip(-SURE_LOGIT, SURE_LOGIT)
    votes[:, stands] = _smoothed(votes[:, stands], view.height_mm, stands)
    votes[:, ~stands] += LEAST_LOGIT  # a hole is taken only if the outline itself holds it
    return share_out(votes, view.possible, LEAST_LOGIT)


def _smoothed(votes: Floats, height: Floats, stands: Mask) -> Floats:
    """Each standing pixel's votes, averaged with its neighbours' but never across a step."""
    rows, columns = np.nonzero(stands)
    own, level = np.arange(len(rows)), height[stands]
    number = np.full(np.add(stands.shape, 2), -1)
    number[rows + 1, columns + 1] = own
    beside = np.array([number[rows + r, columns + c] for r, c in [(0, 1), (2, 1), (1, 0), (1, 2)]])
    beside = np.where((beside >= 0) & (abs(level[beside] - level) < STEP_MM), beside, own)
    for _ in range(ROUNDS):
        votes = (votes + votes.take(beside, axis=1).sum(axis=1)) / 5
    return votes
