"""A picture as the pretrained models are shown it, and their answers as masks again."""

from dataclasses import dataclass, replace
from functools import cached_property

import cv2
import numpy as np
from numpy.typing import NDArray

from examiner import Picture

from ..depth import QUIET_MM, smoothed
from ..table import find_table

Mask = NDArray[np.bool_]
Floats = NDArray[np.float32]

TABLE_MM = 0.15
"""A foot thins to nothing at its edge, so anything clear of the table's own readings stands."""
FAR_MM, FAR_TIMES = 3000, 8
"""A reading beyond both that, and so many times the median, is a sensor's way to say "none"."""
USUAL_WIDTH = 320
"""Distances in pixels are for a picture this wide, and grow with a wider one."""


@dataclass(frozen=True, eq=False)
class View:
    picture: Picture
    """With the table at z = 0, far points dropped, and noisy depth smoothed."""
    height_mm: Floats
    """0 where there is no reading."""
    stands: Mask
    """The pixels that read above the table."""
    holes: Mask
    """Those that the sensor gave no reading for."""
    noise_mm: float

    @cached_property
    def possible(self) -> Mask:
        """The pixels that a mask may hold. Clear glass reads as the table, so with colour: all."""
        if self.picture.colour is not None:
            return np.ones_like(self.stands)
        if not self.noise_mm:
            return self.stands
        return self.stands | (self.holes & grown(self.stands, self.pixels(6) * 2 + 1))

    def image(self) -> Floats:
        """RGB, 0 to 1: the colour picture, or else one of height in which the table is black.

        In `picture.grey` a foot is the table's own shade. Here green lifts whatever stands, red
        rises with height, and blue ripples with it, which parts two lids of nearly one height.
        """
        if self.picture.colour is not None:
            return np.ascontiguousarray(self.picture.colour, np.float32) / np.float32(255)
        red = 0.3 + 0.7 * np.clip(self.height_mm / 240, 0, 1)
        blue = 0.55 + 0.35 * np.cos(self.height_mm / 12)
        colours = np.dstack([red, np.full_like(red, 0.8), blue])
        return (colours * self.stands[..., None]).astype(np.float32)

    def off_table(self) -> Mask:
        """The pixels that read above the table or, as through a glass, beneath it."""
        return self.stands | (self.height_mm < -1 - 3 * self.noise_mm)

    def edges(self) -> Floats:
        """How sharply the colour picture changes, in units of what is usual in it; else 0."""
        if self.picture.colour is None:
            return np.zeros_like(self.height_mm)
        light = np.log(self.image().mean(axis=2) + np.float32(0.05))
        change = np.abs(self.blurred(light, 0.6) - self.blurred(light, 1.6))
        return np.asarray(change / (np.median(change) + 0.001), np.float32)

    def guessed_mm(self) -> Floats:
        """Where each pixel would be if it were on a glass of the kind's middle height.

        That is the best guess for a pixel of glass that reads as the table, or not at all.
        """
        eye_mm = self.picture.camera.pose[:3, 3].astype(np.float32)
        drop_mm = max(eye_mm[2] - np.mean(self.picture.sizes["height_mm"]), eye_mm[2] / 4)
        rays = replace(self.picture, depth_mm=np.ones_like(self.height_mm)).points_mm - eye_mm
        # A ray that runs level would never get there.
        return np.asarray(eye_mm + rays * (drop_mm / np.maximum(-rays[..., 2:], 0.1)), np.float32)

    def pixels(self, usual: float) -> int:
        return max(1, round(usual * self.stands.shape[1] / USUAL_WIDTH))

    def blurred(self, plane: Floats | Mask, usual: float) -> Floats:
        spread = usual * plane.shape[1] / USUAL_WIDTH
        return np.asarray(cv2.GaussianBlur(plane.astype(np.float32), (0, 0), spread), np.float32)


def view_of(picture: Picture) -> View:
    table = find_table(picture)
    depth_mm = table.picture.depth_mm.copy()
    if (read := ~np.isnan(depth_mm)).any():
        depth_mm[depth_mm > max(FAR_MM, FAR_TIMES * float(np.median(depth_mm[read])))] = np.nan
    holes = np.isnan(depth_mm)
    noise_mm = table.noise_mm if table.noise_mm > QUIET_MM else 0.0
    picture = replace(picture, depth_mm=smoothed(depth_mm) if noise_mm else depth_mm)
    height_mm = np.nan_to_num(picture.points_mm[..., 2])
    if noise_mm:
        stands = grown(shrunk(height_mm > TABLE_MM + 2.5 * noise_mm, 3), 3)
    else:
        # Readings that fall just below the table show how it was rounded.
        rounding_mm = float(np.clip(-np.percentile(height_mm, 1), 0, 3 * QUIET_MM))
        stands = height_mm > TABLE_MM + 2 * rounding_mm
    return View(picture, height_mm, stands, holes, noise_mm)


def grown(mask: Mask, side: int) -> Mask:
    return cv2.dilate(mask.astype(np.uint8), np.ones((side, side), np.uint8)).astype(bool)


def shrunk(mask: Mask, side: int) -> Mask:
    return ~grown(~mask, side)


def filled(mask: Mask) -> Mask:
    """Without its holes."""
    whole = mask.astype(np.uint8)
    rims, _ = cv2.findContours(whole, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    cv2.drawContours(whole, rims, -1, (1,), cv2.FILLED)
    return whole.astype(bool)


def share_out(logits: Floats, possible: Mask, least: float) -> list[Mask]:
    """A mask for each layer of logits: a possible pixel goes to the surest, if over `least`."""
    if not len(logits):
        return []
    owner = np.where(possible & (logits.max(axis=0) > least), logits.argmax(axis=0), -1)
    return [owner == layer for layer in range(len(logits))]
