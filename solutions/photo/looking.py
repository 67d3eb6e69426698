"""Looking twice: at the whole photograph, and then closely at each thing that may be a glass."""

import math
from collections.abc import Callable
from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from examiner import Report

from . import THRESHOLD, Colour

Floats = NDArray[np.float32]
Mask = NDArray[np.bool_]
Window = tuple[slice, slice]
Look = Callable[[Colour], tuple[Floats, Floats]]
"""From an image in whole patches to each query's mask, as log-odds, and the IoU it expects."""

PATCH_PX = 14
CLOSE_PATCHES = 220
MARGIN = 0.25
"""Round a thing that is looked at closely, as a share of its longer side."""
WORTH_A_LOOK = 0.1
_WORKING_PX = 1024
"""The longer side at which masks are put together."""
_LEAST_PATCHES, _MOST_PATCHES = 5, 96


class Guess(NamedTuple):
    odds: Floats
    quality: float

    @property
    def mask(self) -> Mask:
        return self.odds > 0


def working_shape(colour: Colour) -> tuple[int, int]:
    """That of a `Guess`."""
    rows, columns = colour.shape[:2]
    scale = min(1, _WORKING_PX / max(rows, columns))
    return max(1, round(rows * scale)), max(1, round(columns * scale))


def guesses_in(colour: Colour, look: Look, patches: int, close_looks: int) -> list[Guess]:
    """The first look has about so many `patches`. A guess has the mean quality of its two looks."""
    (odds, qualities), small = look(in_patches(colour, patches)), working_shape(colour)
    first = [Guess(_resized(a, small), b) for a, b in zip(odds, qualities.tolist(), strict=True)]
    likely = _distinct(first, WORTH_A_LOOK)
    for number, guess in enumerate(likely[:close_looks]):
        again = look_closely(colour, look, guess)
        likely[number] = Guess(again.odds, (guess.quality + again.quality) / 2)
    return likely


def reports_of(
    guesses: list[Guess], shape: tuple[int, ...], threshold: float = THRESHOLD
) -> list[Report]:
    kept = _distinct(guesses, threshold)
    if not kept:
        return []
    # Where two overlap, the pixel goes to the surer.
    owner = np.argmax([guess.odds for guess in kept], axis=0)
    own = (np.where(owner == n, each.odds, -abs(each.odds)) for n, each in enumerate(kept))
    masks = zip((_resized(each, shape) > 0 for each in own), kept, strict=True)
    return [Report(mask, confidence=guess.quality) for mask, guess in masks if mask.any()]


def in_patches(colour: Colour, patches: int) -> Colour:
    """The image resized to about that many whole patches."""
    rows, columns = colour.shape[:2]
    step = math.sqrt(rows * columns / patches)
    down, across = (
        PATCH_PX * int(np.clip(round(side / step), _LEAST_PATCHES, _MOST_PATCHES))
        for side in (rows, columns)
    )
    how = cv2.INTER_AREA if step > PATCH_PX else cv2.INTER_CUBIC
    return np.asarray(cv2.resize(colour, (across, down), interpolation=how), np.uint8)


def window_round(mask: Mask, margin: float = MARGIN) -> Window:
    """The part of the picture that a close look takes in."""
    left, top, width, height = cv2.boundingRect(mask.astype(np.uint8))
    extra = math.ceil(margin * max(width, height, 0.05 * max(mask.shape)))
    return (
        slice(max(top - extra, 0), min(top + height + extra, mask.shape[0])),
        slice(max(left - extra, 0), min(left + width + extra, mask.shape[1])),
    )


def look_closely(colour: Colour, look: Look, guess: Guess) -> Guess:
    window = window_round(guess.mask)
    rows, columns = (
        slice(part.start * full // small, -(-part.stop * full // small))
        for part, full, small in zip(window, colour.shape, guess.odds.shape, strict=False)
    )
    odds, qualities = look(in_patches(colour[rows, columns], CLOSE_PATCHES))
    before = _resized(guess.odds[window], odds.shape[1:]) > 0
    agreement = ((odds > 0) & before).sum((1, 2)) / (((odds > 0) | before).sum((1, 2)) + 1)
    best = int((agreement * qualities).argmax())
    whole = np.full_like(guess.odds, -10)
    whole[window] = _resized(odds[best], whole[window].shape)
    # A close look that finds only a neighbour says nothing for this guess.
    return Guess(whole, float(qualities[best] * (agreement[best] > 0.2)))


def iou(one: Guess, other: Guess) -> float:
    return float((one.mask & other.mask).sum() / max((one.mask | other.mask).sum(), 1))


def _distinct(guesses: list[Guess], least: float) -> list[Guess]:
    """The likeliest first, without those that share half of the smaller mask with a likelier."""
    kept: list[Guess] = []
    for guess in sorted(guesses, key=lambda each: -each.quality):
        if guess.quality >= least and (mask := guess.mask).any():
            others = (each.mask for each in kept)
            if all(2 * (mask & other).sum() < min(mask.sum(), other.sum()) for other in others):
                kept.append(guess)
    return kept


def _resized(odds: Floats, shape: tuple[int, ...]) -> Floats:
    return np.asarray(cv2.resize(odds, (shape[1], shape[0])), np.float32)
