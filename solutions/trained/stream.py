"""A stream of varied arrangements without colour, of which each serves several training steps."""

from collections.abc import Callable
from functools import lru_cache
from typing import Any, Generic, TypeVar

import cv2
import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from examiner import Cell, Example, Examples

Lesson = TypeVar("Lesson")

_STEPS_EACH = 2
_RECENT = 120


class Stream(Generic[Lesson]):
    """Drawing costs as much as learning, so a new arrangement joins only every other step.

    What a step may draw follows from its number, so a resumed run sees the same lessons.
    """

    def __init__(
        self,
        examples: Examples,
        vary: Callable[[Cell, Generator], dict[str, Any]],
        seed: int,
        prepare: Callable[[Example, Generator], Lesson],
    ) -> None:
        arrangements = examples.arrangements(vary, colour=False)
        order = np.random.default_rng(seed).permutation(len(arrangements))

        @lru_cache(2 * _RECENT)
        def lessons(number: int) -> list[Lesson]:
            random = np.random.default_rng([seed, number, 1])
            return [prepare(each, random) for each in arrangements[order[number % len(order)]]]

        self._lessons = lessons

    def draw(self, step: int, random: Generator) -> Lesson:
        newest = step // _STEPS_EACH + 3
        lessons = self._lessons(int(random.integers(max(newest - _RECENT, 0), newest)))
        return lessons[random.integers(len(lessons))]


def meeting(ids: NDArray[np.uint8], width: int) -> NDArray[np.bool_]:
    """Where a square of this width holds two glasses."""
    square = np.ones((width, width), np.uint8)
    ids = np.ascontiguousarray(ids)
    # Less 1, the table wraps round to 255 and so is never the lowest.
    return cv2.dilate(ids, square).astype(np.int16) - 1 > cv2.erode(ids - np.uint8(1), square)
