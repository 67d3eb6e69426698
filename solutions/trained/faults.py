"""Spoiling training pictures in ways that the examiner's sensors do not."""

import math

import cv2
import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from .plan import Floats
from .planes import Colour, resized

Shape = tuple[int, ...]


def between(random: Generator, least: float, most: float) -> float:
    """A number whose logarithm is uniform."""
    return math.exp(random.uniform(math.log(least), math.log(most)))


def clouds(random: Generator, shape: Shape, across_px: float, down_px: float = 0) -> Floats:
    """Smooth noise of about unit size, in blobs of about this width and height."""
    coarse = int(shape[0] / (down_px or across_px)) + 2, int(shape[1] / across_px) + 2
    return resized(
        random.standard_normal(coarse, np.float32), (shape[1], shape[0]), cv2.INTER_CUBIC
    )


def _grain(random: Generator, shape: Shape) -> Floats:
    """Noise with an RMS of about 1, from single pixels to blotches as wide as a glass's foot."""
    width_px = max(between(random, 0.6, 50), 1)
    if random.random() < 0.5:
        return clouds(random, shape, width_px, max(width_px * between(random, 0.7, 1.4), 1))
    blurred = cv2.GaussianBlur(random.standard_normal(shape, np.float32), (0, 0), width_px / 3)
    return np.asarray(blurred / (blurred.std() or 1), np.float32)


def spoil_depth(depth_mm: Floats, random: Generator) -> Floats:
    """Noise of any grain, a wavy table, smeared edges, holes and coarse steps."""
    shape = depth_mm.shape
    noise_mm = between(random, 0.05 if random.random() < 0.4 else 0.5, 2.5)
    depth_mm = depth_mm + noise_mm * _grain(random, shape)
    if random.random() < 0.3:
        depth_mm += between(random, 0.1, 1) * noise_mm * _grain(random, shape)
    if random.random() < 0.4:
        depth_mm += between(random, 0.1, 2) * clouds(random, shape, random.uniform(120, 400))
    if random.random() < 0.15:
        depth_mm = np.asarray(
            cv2.GaussianBlur(depth_mm, (3, 3), random.uniform(0.4, 1)), np.float32
        )
    if random.random() < 0.3:
        depth_mm[clouds(random, shape, between(random, 1, 8)) > random.uniform(0.9, 2.3)] = np.nan
    if random.random() < 0.3:
        step_mm = between(random, 0.1, 3)
        depth_mm = np.rint(depth_mm / step_mm) * step_mm
    return depth_mm


def spoil_clear_depth(height_mm: Floats, ids: NDArray[np.uint8], random: Generator) -> Floats:
    """What other cameras make of clear glass: nothing, the table, its true wall, or more holes."""
    how, shape = random.random(), height_mm.shape
    if how < 0.15:
        return np.full_like(height_mm, np.nan)
    if how < 0.22:
        glass = (
            cv2.blur((ids > 0).astype(np.float32), (7, 7)) + 0.2 * clouds(random, shape, 8) > 0.4
        )
        read_mm = [np.array(np.nan), np.array(0.0), random.uniform(40, 200, 256)[ids]]
        return np.where(glass, read_mm[random.integers(3)], height_mm).astype(np.float32)
    if how < 0.35:
        height_mm = np.roll(height_mm, tuple(random.integers(-3, 4, 2)), (0, 1))
        height_mm = height_mm + between(random, 0.3, 4) * clouds(
            random, shape, between(random, 2, 40)
        )
        height_mm[clouds(random, shape, between(random, 3, 30)) > random.uniform(1, 2.5)] = np.nan
    return height_mm


def spoil_colour(colour: Colour, ids: NDArray[np.uint8], random: Generator) -> Colour:
    """Another camera's colour, at times with markings on the table."""
    shape = ids.shape
    light = colour[..., random.permutation(3)] / np.float32(255)
    if random.random() < 0.25:
        light *= _markings(ids, random)
    if random.random() < 0.5:
        light = light ** between(random, 0.7, 1.4) * np.float32(between(random, 0.6, 1.3))
        light *= np.exp(random.uniform(0, 0.25) * clouds(random, shape, 70))[..., None]
    if random.random() < 0.1:
        light = np.asarray(cv2.GaussianBlur(light, (5, 5), random.uniform(0.4, 1.1)), np.float32)
    if random.random() < 0.15:
        light += between(random, 0.003, 0.02) * random.standard_normal(light.shape, np.float32)
    if random.random() < 0.04:
        light = light[..., [1, 1, 1]]
    return np.ascontiguousarray(np.clip(light * 255 + 0.5, 0, 255), np.uint8)


def _markings(ids: NDArray[np.uint8], random: Generator) -> Floats:
    """Irregular blots and scraps, as a factor on the light. None is round, and none repeats.

    Most of a clear glass's light has come from the table, so the factor darkens the glass too:
    a little less, and bent near its edge.
    """
    rows, columns = shape = ids.shape
    strength = between(random, 0.08, 0.6)
    marks = np.zeros((rows, columns, 3), np.float32)

    def tone() -> list[float]:
        return list(strength * (random.normal(0, 0.8) + random.normal(0, 0.35, 3)))

    for _ in range(random.integers(3)):
        blots = clouds(random, shape, between(random, 4, 60), between(random, 4, 60))
        marks[blots > random.uniform(0, 1.3)] = tone()
    for _ in range(int(between(random, 1, 25))):
        corners = random.normal(0, between(random, 6, 90), (random.integers(2, 6), 2))
        corners += random.uniform(0, (columns, rows))
        cv2.fillPoly(marks, [corners.astype(np.int32)], tone())
    inside = cv2.blur((ids > 0).astype(np.float32), (9, 9))
    bend = np.float32(random.uniform(-40, 40)) * (ids > 0)
    x, y = np.meshgrid(np.arange(columns, dtype=np.float32), np.arange(rows, dtype=np.float32))
    x += bend * cv2.Sobel(inside, -1, 1, 0, scale=1 / 8)
    y += bend * cv2.Sobel(inside, -1, 0, 1, scale=1 / 8)
    seen = cv2.remap(
        cv2.GaussianBlur(marks, (3, 3), 0.7), x, y, cv2.INTER_LINEAR, None, cv2.BORDER_REFLECT
    )
    return np.exp(seen * np.where(ids > 0, random.uniform(0.75, 1), 1)[..., None], dtype=np.float32)
