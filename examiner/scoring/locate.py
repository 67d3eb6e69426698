"""From all the masks of one table to its glasses, knowing no truth: for a robot and for the exam.

The largest free mask gives a solid. That claims the other pictures' masks whose rays pass through
it, and is fitted again to them all. Where the depth shows a clean rim, it gives the solid at once.
"""

import math
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cache
from typing import NamedTuple

import numpy as np

from examiner.picture import ray_matrix
from examiner.scoring.match import shared_pixels
from examiner.scoring.rays import Rays, Which
from examiner.scoring.steps import Known, Location, MaskInPicture, fitted, outline, pose_sd
from examiner.scoring.steps.outline.edges import Doubles
from examiner.scoring.steps.outline.fit import Hull
from examiner.scoring.steps.outline.pose import by_ends

LEAST_SD_MM = 0.15
"""Pixels' errors are not independent, so no fit is credited with less."""
_ROUGH_SLACK_MM = 8
_MOSTLY, _PARTLY = 0.7, 0.35
"""The share of a mask that a solid must hold to claim it; and that a rough solid must."""
_MISFIT = 0.25
"""The doubt, as a share of the radius, that is added in step with the edge that fits no solid."""
_ALONE_SHARE = 0.8
"""So much of a lone mask's edge must fit, as a poor fit may be of another shape."""
_LYING_SHARE = 0.5
"""So much of the edge must fit to say that a glass lies, where it gets no place."""
_STACK_SD_MM = 4
_FOOT, _LID = 0.15, 0.95
"""As shares of the height: a mask below the one, or above the other, is no glass of a stack."""
_ROUNDS = 3
_MOST_TRIES, _MOST_MISSES = 100, 12
"""Of one picture's masks, how many are tried by each way; and how many outlines may be in vain."""
_SAME_VIEW_MM = 10
"""Cameras this close show nothing new of a glass, and their poses err alike."""
_TABLE_MM, _TABLE_SHARE = 1, 0.15
"""Depth is believed only if it puts this share of its readings so near z = 0."""


class Located(NamedTuple):
    """A glass with the indices of its masks, or masks with the reason that they have no place."""

    masks: list[int]
    location: Location | None
    reason: str | None = None
    pose: str | None = None


def locate_masks(
    masks: Sequence[MaskInPicture], pictures: Sequence[int], known: Known
) -> list[Located]:
    """`pictures` numbers each mask's picture. Each mask is in exactly one of the results."""
    with np.errstate(all="ignore"):  # pixels with no reading, and level rays
        return _Search(masks, pictures, known).glasses() if masks else []


class _Search:
    def __init__(
        self, masks: Sequence[MaskInPicture], pictures: Sequence[int], known: Known
    ) -> None:
        self.masks, self.pictures, self.known = masks, np.array(pictures), known
        self.rays, self.free = Rays(masks), np.ones(len(masks), bool)
        self.found: list[tuple[Hull, Located, Callable[[], Which]]] = []
        """Each glass, with its solid and the masks that lie within that."""
        self.tries, self.misses = Counter[int](), Counter[int]()
        one_of = dict(zip(pictures, masks, strict=True))
        eyes = {at: mask.camera.pose[:3, 3].tolist() for at, mask in one_of.items()}
        view = {
            at: next(first for first in eyes if math.dist(eyes[first], eye) < _SAME_VIEW_MM)
            for at, eye in eyes.items()
        }
        self.views = np.array([view[at] for at in pictures])
        self.among = cache(self._with_others)
        self.shows_table = cache(lambda at: _shows_table(one_of[at]))

    def glasses(self) -> list[Located]:
        order, raised = self.rays.best_first, self.rays.share_above_table()
        for seed in order:
            at = self.pictures.item(seed)
            if self.free[seed] and raised[seed] > 0.9 and self.tries[at] < _MOST_TRIES:
                self.tries[at] += 1
                self._by_depth(seed)
        self.tries.clear()
        reasons = {seed: self._by_outlines(seed) for seed in order if self.free[seed]}
        for _, glass, within in self.found if self.free.any() else ():
            self._claim(glass, within())
        left = [Located([n], None, why) for n, why in reasons.items() if self.free[n]]
        stacks = (self._unstacked(hull, glass) for hull, glass, _ in self.found)
        return [glass for stack in stacks for glass in stack] + left

    def _unstacked(self, hull: Hull, glass: Located) -> list[Located]:
        """Masks that lie one above another on a solid, in two pictures, are of stacked glasses."""
        pictures = self.pictures[glass.masks].tolist()
        if glass.location is None or hull.stand_up or len(set(pictures)) == len(pictures):
            return [glass]
        if self.known.told and "stem_mm" in self.known.sizes:
            return [glass]
        levels, level, above = Counter[int](), dict[int, int](), dict[int, float]()
        bands = zip(self.rays.bands(hull, glass.masks), pictures, glass.masks, strict=True)
        for (middle, low, high), at, n in sorted(bands, reverse=True):
            if at not in above or (_FOOT < middle < above[at] and high < _LID):
                levels[at], above[at] = levels[at] + 1, low
            level[n] = levels[at]
        count = min(sorted(levels.values())[-2:])
        if count == 1:  # the pieces of one glass, or a stack that only one picture shows
            return [glass if max(levels.values()) == 1 else _posed(glass, None)]
        stacked = _posed(glass, "stacked")
        if (glass.location.sd_mm or 0) > _STACK_SD_MM + self.rays.slack_mm[glass.masks[0]]:
            stacked = Located([], None, "it is in a stack that fits no round glass", "stacked")
        return [
            stacked._replace(masks=[n for n in glass.masks if min(level[n], count) == each])
            for each in range(1, count + 1)
        ]

    def _by_rim(self, n: int) -> Location | None:
        is_sound = self.shows_table(self.pictures.item(n))
        return fitted.by_rim_alone(self.masks[n], self.known) if is_sound else None

    def _by_depth(self, seed: int) -> None:
        found = self._by_rim(seed)
        if found is None:
            return
        width_mm, height_mm = found.width_mm or 0, found.height_mm or 0
        if not outline.has_sizes_of(self.known.sizes, width_mm, height_mm):
            return
        hull = Hull(found.x_mm, found.y_mm, [0, height_mm], [width_mm / 2] * 2)
        held = self.rays.read_within(hull)
        if held[seed] <= 0.9:
            return
        own = self.free & (held >= _MOSTLY)
        ratio = self.rays.taper(hull, own)
        pose = None if ratio is None else by_ends(ratio, self.known)
        if pose == "inverted" or not (pose or self.known.usual or len(set(self.views)) == 1):
            return  # the lid may be its base or its foot
        if self.rays.slack_mm[seed] > 0:  # each pose errs in its own way, so more of them help
            others = (n for n in self._partners(seed, held, _MOSTLY) if n != seed)
            found = _mean([found, *filter(None, map(self._by_rim, others))])
        self._add(hull, found._replace(pose=pose), own)

    def _by_outlines(self, seed: int) -> str | None:
        """Returns why the mask gives no glass, if it gives none."""
        for _, glass, within in self.found:
            if within()[seed] and not self._outgrows(seed, glass):
                self._claim(glass, self._only([seed]))
                return None
        at, before = self.pictures.item(seed), len(self.found)
        if self.tries[at] >= _MOST_TRIES or self.misses[at] >= _MOST_MISSES:
            return "it was not tried, as its picture has too many other masks"
        why = self._fit(seed)
        self.tries[at] += 1
        self.misses[at] += len(self.found) == before
        return why

    def _outgrows(self, seed: int, glass: Located) -> bool:
        """Whether the glass has a smaller mask in that picture: this one may be stacked on it."""
        beside = [n for n in glass.masks if self.pictures[n] == self.pictures[seed]]
        return bool(beside) and bool(self.rays.pixels[beside].max() < self.rays.pixels[seed])

    def _fit(self, seed: int) -> str | None:
        if (solved := outline.solve([self.among(seed)], self.known, rough=True)) is None:
            return "too little of its edge is in view"
        tried: dict[tuple[int, ...], outline.Solved] = {}
        group = self._partners(seed, self.rays.through(solved.hull, _ROUGH_SLACK_MM), _PARTLY)
        while group not in tried and len(tried) < _ROUNDS:
            solved = tried[group] = outline.solve([*map(self.among, group)], self.known) or solved
            group = self._partners(seed, self.rays.through(solved.hull), _MOSTLY)
        group = max(tried, key=lambda g: (bool(tried[g].location), tried[g].share * len(g) ** 0.5))
        hull, share, found = tried[group]
        if found is None and hull.stand_up and len(group) > 1 and share >= _LYING_SHARE:
            self._add(hull, None, self._only(group))
            return None
        if found is None or (len(group) == 1 and share < _ALONE_SHARE):
            return "its outline fixes no round glass"
        # The fit lets each picture shift, but a wrong pose also rolls it and moves its eye.
        camera = self.masks[seed].camera
        by_poses = pose_sd(
            camera, math.dist(camera.pose[:3, 3], (*found[:2], hull.heights_mm[-1] / 2))
        )
        by_misfit = _MISFIT * max(hull.radii_mm) * (1 - share)
        sd_mm = math.hypot(found.sd_mm or 0, by_poses / len(group) ** 0.5, by_misfit)
        self._add(hull, found._replace(sd_mm=sd_mm), self._only(group))
        return None

    def _partners(self, seed: int, held: Doubles, least: float) -> tuple[int, ...]:
        """The seed and, of each other view, the free mask that is most within the solid."""
        fits = self.free & (held >= least) & (self.views != self.views[seed])
        worth = held**2 * self.rays.pixels
        best = {self.views[n]: n for n in sorted(np.flatnonzero(fits).tolist(), key=worth.item)}
        return tuple(sorted([seed, *best.values()]))

    def _with_others(self, n: int) -> MaskInPicture:
        """With the masks behind which its glass may go on: not the background's, nor any on it."""
        mask, pixels, (first, last) = self.masks[n], self.rays.pixels, self.rays.corners
        gap = np.maximum(first - last[n], first[n] - last).max(axis=1)
        near = (self.pictures == self.pictures[n]) & (gap < 10 + pixels[n] ** 0.5 / 10)
        near &= 2 * pixels < math.prod(mask.shape)
        codes = [self.masks[m].code for m in np.flatnonzero(near).tolist() if m != n]
        [shared] = shared_pixels([mask.code], codes, mask.shape) if codes else [[]]
        others = (code for code, both in zip(codes, shared, strict=True) if 2 * both < pixels[n])
        return replace(mask, others=frozenset(others))

    def _only(self, group: Sequence[int]) -> Which:
        return np.isin(np.arange(len(self.masks)), group)

    def _add(self, hull: Hull, found: Location | None, masks: Which) -> None:
        """Two glasses cannot stand in one place, so a second one there is the first again."""
        for at, (other, glass, within) in enumerate(self.found):
            if math.dist(hull[:2], other[:2]) < 0.3 * (max(hull.radii_mm) + max(other.radii_mm)):
                if hull.heights_mm[-1] > other.heights_mm[-1]:  # it may be higher up a stack
                    self.found[at] = hull, glass, within
                return self._claim(glass, masks)
        glass = Located([], None, "it lies, and the masks do not fix both of its ends", "lying")
        if found:
            sd_mm = math.hypot(found.sd_mm or 0, LEAST_SD_MM)
            glass = Located([], found._replace(sd_mm=sd_mm), None, found.pose)
        self.found.append((hull, glass, cache(lambda: self.rays.through(hull) >= _MOSTLY)))
        return self._claim(glass, masks)

    def _claim(self, glass: Located, masks: Which) -> None:
        glass.masks.extend(np.flatnonzero(self.free & masks).tolist())
        self.free &= ~masks


def _posed(glass: Located, pose: str | None) -> Located:
    """Of a glass that is or may be stacked, whose own height is then not known."""
    location = glass.location and glass.location._replace(height_mm=None, pose=pose)
    return glass._replace(location=location, pose=pose)


def _shows_table(mask: MaskInPicture) -> bool:
    """Depth that is a little long or short still shows clean rims, but in the wrong places."""
    camera, step = mask.camera, max(mask.shape) // 16 + 1
    depth, (across, down, ahead) = mask.depth_mm()[::step, ::step], ray_matrix(camera)[2]
    rows, columns = (np.arange(0, side, step) for side in mask.shape)
    z_mm = camera.pose[2, 3] + depth * (across * columns + (down * rows + ahead)[:, None])
    on_table = np.abs(z_mm) < _TABLE_MM + 2 * pose_sd(camera, camera.pose[2, 3])
    return bool(np.count_nonzero(on_table) > _TABLE_SHARE * np.count_nonzero(depth > 0))


def _mean(locations: Sequence[Location]) -> Location:
    """Of independent ones, each weighted by how sure it is."""
    values = np.array([each[:5] for each in locations], float)
    weights = values[:, -1] ** -2
    means = weights @ values[:, :-1] / weights.sum()
    return Location(*np.append(means, weights.sum() ** -0.5).tolist())
