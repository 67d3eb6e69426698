"""The two U-Nets' batches: crops of pictures. Each depends only on the seed and the step."""

from dataclasses import replace
from typing import NamedTuple

import cv2
import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from examiner import Camera, Example, Examples, Refusal

from ..table import find_table
from .faults import between, spoil_clear_depth, spoil_colour, spoil_depth
from .plan import CLEAN_MM, Floats
from .planes import Colour, T, colour_planes, depth_planes, resized, to_scale
from .scenes import vary_cell
from .stream import Stream, meeting

CROPS = 8
CROP = (160, 192)
MOST_GLASSES = 16
"""In one crop. Any more still count as glass, but their votes are not marked."""
MOST_KEPT = 300_000_000
"""The pixels of colour pictures that are held in memory, at 6 bytes each."""


class Lesson(NamedTuple):
    colour: Colour | None
    height_mm: NDArray[np.floating]
    noise_mm: float
    camera: Camera
    ids: NDArray[np.uint8]


class Batch(NamedTuple):
    """The first axis runs over crops. From `owner` on they are at half size."""

    planes: Floats
    is_glass: Floats
    glass_weight: Floats
    middles: Floats
    """(crops, MOST_GLASSES, 2): the middle of each glass's mask."""
    owner: NDArray[np.int64]
    vote_weight: Floats
    meets: Floats


class DepthLessons:
    def __init__(self, examples: Examples, seed: int) -> None:
        self._seed = seed
        self._stream = Stream(examples, vary_cell, seed + 1, _with_faults)

    def batch(self, step: int) -> Batch:
        random = np.random.default_rng([self._seed, step])
        crops = [crop(self._stream.draw(step, random), random) for _ in range(CROPS)]
        return _stack(
            [
                (depth_planes(np.float32(1) * c.height_mm, c.noise_mm, c.camera), c.ids)
                for c in crops
            ]
        )


class ColourLessons:
    """Tracing is slow, so every picture is kept, and seen many times in other disguises."""

    def __init__(self, examples: Examples, seed: int) -> None:
        self._seed = seed
        self._lessons: list[Lesson] = []
        arrangements, pixels = examples.arrangements(vary_cell, colour=True), 0
        for number in range(len(arrangements)):
            for example in arrangements[number]:
                lesson = _lesson(example)
                height_mm = np.clip(lesson.height_mm, -1e3, 1e3).astype(np.float16)
                self._lessons.append(lesson._replace(height_mm=height_mm))
                pixels += height_mm.size
            if pixels > MOST_KEPT:
                raise Refusal(
                    f"trained holds its colour pictures in memory, and has room for about {number} "
                    f"arrangements of these {len(arrangements)}. Give a lower --count."
                )
            examples.progress("Reading colour pictures", number + 1, len(arrangements))
        odds = np.array([_odds(lesson) for lesson in self._lessons])
        self._odds = odds / odds.sum()

    def batch(self, step: int) -> Batch:
        random = np.random.default_rng([self._seed, step])
        marked = []
        for number in random.choice(len(self._lessons), CROPS, p=self._odds):
            colour, height_mm, _, camera, ids = crop(self._lessons[number], random)
            assert colour is not None
            height_mm = spoil_clear_depth(height_mm.astype(np.float32), ids, random)
            marked.append(
                (colour_planes(spoil_colour(colour, ids, random), height_mm, camera), ids)
            )
        return _stack(marked)


def _lesson(example: Example) -> Lesson:
    table = find_table(to_scale(example.picture))
    rows, columns = table.height_mm.shape
    ids = resized(example.ids, (columns, rows))
    return Lesson(table.picture.colour, table.height_mm, table.noise_mm, table.picture.camera, ids)


def _odds(lesson: Lesson) -> float:
    """Overlaps are the hard part, so they come more often. From the side all glasses overlap."""
    overlap = min(np.count_nonzero(meeting(lesson.ids, 3)) / 100, 1.5)
    return float(1 + overlap * lesson.camera.pose[2, 2] ** 8)


def _with_faults(example: Example, random: Generator) -> Lesson:
    """Clean depth never reaches the U-Net, so it is always spoilt."""
    if random.random() > 0.15 and (lesson := _lesson(example)).noise_mm >= CLEAN_MM:
        return lesson
    depth_mm = spoil_depth(example.picture.depth_mm, random)
    return _lesson(replace(example, picture=replace(example.picture, depth_mm=depth_mm)))


def crop(lesson: Lesson, random: Generator) -> Lesson:
    """A part of the picture, mostly about a glass, at times resized or mirrored."""
    rows, columns = lesson.ids.shape
    size, wanted = np.array([columns, rows]), np.array(CROP[::-1])
    zoom = between(random, 0.75, 1.35) if random.random() < 0.4 else 1
    taken = np.minimum(np.rint(wanted / zoom).astype(int), size)
    taken = np.maximum(np.rint(wanted * (taken / wanted).min()).astype(int), 1)
    middle = random.uniform(0, size)
    if random.random() < 0.75 and len(glass := np.flatnonzero(lesson.ids[::4, ::4])):
        at = np.divmod(random.choice(glass), (columns + 3) // 4)
        middle = 4 * np.array(at[::-1]) + random.uniform(-0.3, 0.3, 2) * taken
    left, top = np.clip(middle - taken / 2, 0, size - taken).astype(int)
    # A stereo camera's shadows fall to the left, which is worth knowing: so that is mirrored less.
    across, down = (-1 if random.random() < odds else 1 for odds in (0.12, 0.4))

    def cut(image: NDArray[T], how: int = cv2.INTER_NEAREST_EXACT) -> NDArray[T]:
        part = image[top : top + taken[1], left : left + taken[0]][::down, ::across]
        return resized(part, CROP[::-1], how)

    x, y = wanted / taken
    move = np.array([[x, 0, (0.5 - left) * x - 0.5], [0, y, (0.5 - top) * y - 0.5], [0, 0, 1]])
    mirror = np.diag([across, down, 1])
    mirror[:2, 2] = (wanted - 1) * (np.array([across, down]) < 0)
    return Lesson(
        None if lesson.colour is None else cut(lesson.colour, cv2.INTER_CUBIC),
        cut(lesson.height_mm.astype(np.float32)),
        lesson.noise_mm,
        Camera(mirror @ move @ lesson.camera.matrix, lesson.camera.pose),
        cut(lesson.ids),
    )


def _stack(marked: list[tuple[Floats, NDArray[np.uint8]]]) -> Batch:
    rows = [(planes, *answers(ids)) for planes, ids in marked]
    return Batch(*(np.stack(column) for column in zip(*rows, strict=True)))


def answers(ids: NDArray[np.uint8]) -> tuple[NDArray[np.generic], ...]:
    """A crop's part of a `Batch`, after its planes."""
    is_glass = (ids > 0).astype(np.float32)
    near = cv2.blur(is_glass, (7, 7))
    glass_weight = 1 + np.float32(2) * ((near > 0.01) & (near < 0.99))

    half = ids[::2, ::2]
    numbers, sizes = np.unique(half[half > 0], return_counts=True)
    middles = np.full((MOST_GLASSES, 2), 1e4, np.float32)
    slots, weights = np.zeros(256, np.int64), np.zeros(256, np.float32)
    for slot, (number, size) in enumerate(zip(numbers[:MOST_GLASSES], sizes, strict=False)):
        middles[slot] = 2 * np.mean(np.nonzero(half == number), axis=1)[::-1] + 0.5
        # A small glass counts as much in the score as a large one.
        slots[number], weights[number] = slot, np.sqrt(800 / (size + 100))
    meets = meeting(ids, 3)[::2, ::2].astype(np.float32)
    # Each of these pixels stands for four; where those disagree, it is not asked.
    agreed = (half == ids[1::2, 1::2]) & (half == ids[::2, 1::2]) & (half == ids[1::2, ::2])
    return is_glass, glass_weight, middles, slots[half], weights[half] * agreed, meets
