"""Some of a glass's pixels, on which the tests of a cause are quick at any size."""

import math
from collections.abc import Collection
from functools import cached_property

import numpy as np

from examiner.answers import box_of, decode, union
from examiner.picture import Mask, ray_matrix
from examiner.scoring.match import PictureTruth
from examiner.scoring.places import TABLE_MM

BASE_MM = 15
"""The table, seen through a thick base, may read this high."""
_CHANCE = 4
"""So few of them prove nothing."""
_AROUND = np.array([(0, 1), (0, -1), (1, 0), (-1, 0)]).T[..., None]


class Sample:
    """Evenly spread visible pixels of one glass in one picture. Masks are given coded."""

    def __init__(self, picture: PictureTruth, number: int, posed: bool, pixels: int) -> None:
        self._picture, self._code, self._posed = picture, picture.visible[number - 1], posed
        self._step = picture.visible_pixels[number - 1] // pixels + 1
        while math.gcd(self._step, picture.shape[0]) > 1:  # or whole rows would be left out
            self._step += 1

    @cached_property
    def _at(self) -> np.ndarray:
        """(2, n): rows and columns."""
        shape = self._picture.shape
        flat = decode(self._code, shape).T.ravel()[:: self._step].nonzero()[0] * self._step
        return np.array(np.divmod(flat, shape[0])[::-1])

    def _held(self, codes: Collection[str]) -> Mask:
        mask = union(codes, self._picture.shape)
        return np.zeros(len(self._at[0]), bool) if mask is None else mask[*self._at]

    def _moved(self, code: str, steps: np.ndarray) -> Mask:
        """The mask at the pixels that lie these steps away, or as far as the picture goes."""
        shape = self._picture.shape
        rows, columns = (self._at[n] + steps[n] for n in (0, 1))
        flat = np.ravel_multi_index((columns, rows), shape[::-1], mode="clip")
        moved: Mask = decode(code, shape).T.take(flat)
        return moved

    def is_shifted(self, code: str) -> bool:
        """Whether moving the mask back onto the glass's box mends most of what it leaves out."""
        shape, step = self._picture.shape, []
        boxes = zip(box_of(code, shape), box_of(self._code, shape), shape, strict=True)
        for own, true, size in boxes:
            ends = (own.start, true.start), (own.stop, true.stop)
            moves = [a - b for a, b in ends if 0 < a < size and 0 < b < size] or [0]
            step.append(min(moves, key=abs) if moves[0] * moves[-1] > 0 else 0)
        if not any(step):
            return False
        before, after = (~self._moved(code, np.array(each)) for each in ((0, 0), step))
        return bool(2 * np.count_nonzero(after) < np.count_nonzero(before))

    @cached_property
    def _lowness(self) -> np.ndarray:
        """How far each pixel lies towards the glass's foot. Without a pose, down is down."""
        if not self._posed:
            return np.asarray(self._at[0], float)
        camera, (row, column) = self._picture.view.camera, self._at.sum(axis=1) / len(self._at[0])
        across, down, away = (camera.matrix @ -camera.pose[2, :3]).tolist()
        return np.asarray(np.dot((down - row * away, across - column * away), self._at))

    def foot_share(self, codes: Collection[str]) -> float:
        """Of what the masks leave out, the share that is the glass's lower end.

        That is what they lose below their middle, beyond what they lose along any edge.
        """
        lost = ~(held := self._held(codes))
        if not _CHANCE < (count := np.count_nonzero(lost)) < len(lost):
            return 0
        low = self._lowness > self._lowness @ held / (len(lost) - count)
        below = np.count_nonzero(lost & low)
        if below <= 2 * (count - below) + _CHANCE:
            return 0
        reach = 1 + math.isqrt(self._step)
        edge = ~self._moved(self._code, reach * _AROUND).all(axis=0)
        edge_below = np.count_nonzero(edge & low)
        edge_above = int(np.count_nonzero(edge) - edge_below)
        usual = (count - below) * edge_below / max(edge_above, 1)
        return (
            float(below - usual) / int(count) if edge_above and below > 2 * usual + _CHANCE else 0
        )

    @cached_property
    def bad(self) -> Mask | None:
        """The pixels with no reading, or one of the table. None if the glass's depth is sound."""
        view = self._picture.view
        if view.observed.colour is None:  # such a camera's glasses are opaque
            return None
        (rows, columns), depth_mm = self._at, view.observed.depth_mm
        across, down, ahead = ray_matrix(view.camera)[2]
        climb = across * columns + down * rows + ahead
        heights_mm = view.camera.pose[2, 3] + climb * depth_mm[rows, columns]
        is_sound = 2 * np.count_nonzero(heights_mm > BASE_MM) >= len(rows)
        return None if is_sound or np.isnan(depth_mm[::8, ::8]).all() else ~(heights_mm >= TABLE_MM)

    def readings(self, codes: Collection[str]) -> dict[str, int]:
        """The good and bad readings, and how many of each the masks hold."""
        bad, held = self.bad, self._held(codes)
        assert bad is not None
        parts = {"bad": bad, "bad_held": bad & held, "good": ~bad, "good_held": held & ~bad}
        return {name: int(np.count_nonzero(part)) for name, part in parts.items()}
