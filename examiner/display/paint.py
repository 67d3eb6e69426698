"""Painting masks over a grey picture. Pictures are kept as palette indices, which pack small."""

import math
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageColor

from examiner.picture import Floats, Mask

# They differ in lightness as well as hue, so they stay apart for colour-blind readers.
COLOURS = {"covered": "#3f9bea", "lost": "#ffe45e", "spilled": "#e0480e", "merged": "#7a1fa8"}
LONGEST_SIDE = 640
CLOSE_UP_SIDE = 240

_SHADES = 32
_LOST, _SPILLED, _MERGED, _OUTLINE, _SEAM, _MERGED_EDGE = range(2 * _SHADES, 2 * _SHADES + 6)
_PALETTE = np.vstack(
    [
        np.linspace((18, 21, 26), (178, 182, 188), _SHADES),
        np.linspace(0.7, 1, _SHADES)[:, None] * ImageColor.getrgb(COLOURS["covered"]),
        *(ImageColor.getrgb(COLOURS[name]) for name in ("lost", "spilled", "merged")),
        (255, 255, 255),
        0.6 * np.array(ImageColor.getrgb(COLOURS["lost"])),
        (190, 140, 220),
    ]
).astype(np.uint8)
_FAR_TO_NEAR = np.array([(38, 84, 96), (86, 150, 140), (200, 214, 170), (255, 250, 232)])

Window = tuple[slice, slice]


class Overlay(NamedTuple):
    """A mask, and the pixels that it should have had. Either may be empty."""

    claimed: Mask
    true: Mask
    merged: Mask
    """Of those two, the pixels of one glass that are in another's mask."""


def paint(
    grey: NDArray[np.uint8], overlays: Iterable[Overlay], outlined: Iterable[Mask], window: Window
) -> Image.Image:
    """Where overlays meet, a fault hides a success: merged is on top, then spilled, then lost."""
    shades = grey[window] // (256 // _SHADES)
    covered, lost, spilled, merged, edges, outlines = np.zeros((6, *shades.shape), bool)
    for overlay in overlays:
        claimed, true = overlay.claimed[window], overlay.true[window]
        covered |= claimed & true
        lost |= true & ~claimed
        spilled |= claimed & ~true
        merged |= overlay.merged[window]
        edges |= _edge(true)
    for mask in outlined:
        outlines |= _edge(mask[window])
    # Covered glasses keep their shading and a dark edge, so that neighbours can be told apart.
    indices = np.where(covered, _SHADES + shades * ~edges, shades).astype(np.uint8)
    indices[lost] = _LOST
    indices[lost & edges & ~_edge(covered | lost)] = _SEAM  # where one glass meets another
    indices[spilled], indices[merged] = _SPILLED, _MERGED
    indices[merged & edges], indices[outlines] = _MERGED_EDGE, _OUTLINE
    image = Image.fromarray(np.ascontiguousarray(indices))
    image.putpalette(_PALETTE.tobytes())
    return image


def paint_depth(depth_mm: Floats, near_mm: float, far_mm: float) -> Image.Image:
    """Near is light, far is dark green, and no reading is black."""
    nearness = (far_mm - depth_mm) / max(far_mm - near_mm, 1)
    stops = np.linspace(0, 1, len(_FAR_TO_NEAR))
    channels = [np.interp(nearness, stops, channel) for channel in _FAR_TO_NEAR.T]
    return Image.fromarray(np.nan_to_num(np.dstack(channels)).astype(np.uint8))


def whole_picture(shape: tuple[int, ...]) -> Window:
    every = slice(None, None, math.ceil(max(shape) / LONGEST_SIDE))
    return every, every


def close_up(overlay: Overlay) -> Window:
    """A 4:3 window round the mask and its glass, as far as the picture allows."""
    both = overlay.claimed | overlay.true
    rows, columns = (np.flatnonzero(both.any(axis=axis)) for axis in (1, 0))
    height = max(int(np.ptp(rows)) + 9, 0.75 * (int(np.ptp(columns)) + 9), 48)
    sides = [min(math.ceil(height * r), n) for r, n in zip((1, 4 / 3), both.shape, strict=True)]
    window = []
    for used, side, size in zip((rows, columns), sides, both.shape, strict=True):
        start = min(max((used[0] + used[-1] + 1 - side) // 2, 0), size - side)
        window.append(slice(start, start + side, math.ceil(max(sides) / CLOSE_UP_SIDE)))
    return window[0], window[1]


def middle(mask: Mask) -> tuple[float, float]:
    """The mask's most central pixel, as shares of the picture's width and height."""
    rows, columns = np.unravel_index(np.flatnonzero(mask.ravel(order="F")), mask.shape, order="F")
    nearest = np.argmin((rows - rows.mean()) ** 2 + (columns - columns.mean()) ** 2)
    return (columns[nearest] + 0.5) / mask.shape[1], (rows[nearest] + 0.5) / mask.shape[0]


def _edge(mask: Mask) -> Mask:
    inner = mask.copy(order="K")
    inner[1:] &= mask[:-1]
    inner[:-1] &= mask[1:]
    inner[:, 1:] &= mask[:, :-1]
    inner[:, :-1] &= mask[:, 1:]
    return mask & ~inner
