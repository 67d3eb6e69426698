"""Prompting SAM 2 only where there may be something that no outline covers yet."""

from collections.abc import Callable
from dataclasses import dataclass

import cv2
import numpy as np

from ..pretrained.view import Floats, Mask, View, filled, grown, shrunk

MOST_PROMPTS = 20
LEAST_ROOM = 2.5
"""Pixels between a prompt and the nearest crease or outline."""
LEAST_PIXELS = 30
CREASE_MM = 1.5
EDGE = 5
"""A change of colour that is this many times the picture's usual one may be a rim."""


@dataclass(frozen=True, eq=False)
class Outline:
    logits: Floats
    mask: Mask
    estimate: float
    """SAM's own estimate of the outline's IoU with whatever it meant."""


def creases(view: View) -> Mask:
    """Where the surface steps or bends sharply."""
    bend = np.array([[1, -2, 1]], np.float32)
    across, down = (np.abs(cv2.filter2D(view.height_mm, -1, kernel)) for kernel in (bend, bend.T))
    sharp: Mask = np.maximum(across, down) > CREASE_MM + 2 * view.noise_mm
    return sharp


def promising(view: View) -> Mask:
    """Where a prompt is worth its cost: on a smooth standing surface, or on signs of clear glass.

    Those are holes in the depth, readings off the table, and edges in the colour picture.
    """
    if view.picture.colour is None:
        return view.stands & ~creases(view)
    signs = view.holes | view.off_table() | (view.blurred(view.edges(), 1) > EDGE)
    side = 2 * view.pixels(3) + 1
    return filled(shrunk(grown(signs, side), side))


def outlines_of(worth: Mask, prompt: Callable[[int, int], tuple[Floats, Floats]]) -> list[Outline]:
    """`prompt(column, row)` gives logits and estimates. The roomiest bare spot goes first."""
    bare = worth.copy()
    _, surfaces = cv2.connectedComponents(bare.astype(np.uint8), connectivity=4)
    found: list[Outline] = []
    for _ in range(MOST_PROMPTS):
        room = cv2.distanceTransform(np.pad(bare, 1).astype(np.uint8), cv2.DIST_L2, 3)[1:-1, 1:-1]
        row, column = divmod(int(room.argmax()), room.shape[1])
        if room[row, column] < LEAST_ROOM:
            break
        answers = zip(*prompt(column, row), strict=True)
        fresh = [Outline(logits, logits > 0, float(estimate)) for logits, estimate in answers]
        fresh = [outline for outline in fresh if outline.mask.sum() >= LEAST_PIXELS]
        # An outline may swallow a neighbour, so it covers only the surface that it was asked about.
        covered = surfaces == surfaces[row, column]
        holding = [outline.mask for outline in fresh if outline.mask[row, column]]
        bare &= ~(covered & min(holding, key=np.sum, default=covered))
        found += fresh
    return found
