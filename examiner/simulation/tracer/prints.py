"""Patterns for cloths and crockery. None is `bar`'s, and `dining`'s are held out too."""

import math
from collections.abc import Callable
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from examiner.picture import Floats
from examiner.simulation.tracer.maps import Chance, blur

Ink = NDArray[Any]
_SIDE = 128
_V, _U = np.mgrid[:_SIDE, :_SIDE].astype(np.float32) / _SIDE


def _fold(value: Floats) -> Floats:
    """Rises from 0 to 1 and falls again, once in each unit."""
    return np.asarray(2 * np.abs(value - np.rint(value)))


def _zigzag(chance: Chance) -> Ink:
    wave = _fold(_U) if chance.happens(0.5) else np.sin(2 * math.pi * _U) / 2
    return _fold(2 * _V + wave * chance.between(0.2, 1)) > chance.between(0.4, 0.8)


def _diamonds(chance: Chance) -> Ink:
    return _fold((_fold(_U) + _fold(_V)) * chance.between(0.5, 2)) > chance.between(0.4, 0.8)


def _patchwork(chance: Chance) -> Ink:
    count = chance.whole(2, 8)
    rows, columns = (_V * count).astype(int), (_U * count).astype(int)
    return np.asarray(chance.uniform(count, count)[rows, columns])


def _leaves(chance: Chance) -> Ink:
    ink = np.zeros((_SIDE, _SIDE), np.float32)
    for _ in range(chance.whole(4, 40)):
        axes, turn = (chance.whole(6, 24), chance.whole(2, 9)), chance.between(0, 180)
        cv2.ellipse(ink, (64, 64), axes, turn, 0, 360, chance.between(0.4, 1), -1)
        ink = np.roll(ink, (chance.whole(0, _SIDE), chance.whole(0, _SIDE)), (0, 1))
    return ink


def _herringbone(chance: Chance) -> Ink:
    slant = np.where(_fold(_U + 0.25) > 0.5, 1, -1).astype(np.float32)
    return _fold((_V + slant * _U) * chance.whole(3, 8))


def _damask(chance: Chance) -> Ink:
    count = chance.whole(4, 10)
    quarter = cv2.resize(chance.normal(count, count), (64, 64), interpolation=cv2.INTER_CUBIC)
    return np.pad(quarter, (0, 64), "symmetric") > chance.between(0, 0.7)


def _terrazzo(chance: Chance) -> Ink:
    return np.clip(blur(chance.normal(_SIDE, _SIDE), 2, cv2.BORDER_REFLECT) * 25 - 3, 0, 1)


_PRINTS: dict[str, tuple[Callable[[Chance], Ink], ...]] = {
    "room": (_zigzag, _diamonds, _patchwork, _leaves),
    "dining": (_herringbone, _damask, _terrazzo),
}


def printed(chance: Chance, side: int, repeats: int, surroundings: str = "room") -> Floats:
    """(side, side): how much ink, from 0 to 1. It repeats without a seam."""
    ink = chance.one_of(_PRINTS[surroundings])(chance).astype(np.float32)
    small = -(-side // repeats)
    motif = cv2.resize(ink, (small, small), interpolation=cv2.INTER_AREA)
    return np.asarray(cv2.resize(np.tile(motif, (repeats, repeats)), (side, side)))
