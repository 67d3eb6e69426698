"""What each lost point of a score is due to. Every cause is a test on the pixels.

A glass loses what it does not earn, and that is shared among its wrong pixels. A needless report
loses a whole point. So the causes and the score add up to a full score.
"""

import math
from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from typing import Any

import numpy as np

from examiner.scene import Scene
from examiner.scorecard import GlassMarks, Losses
from examiner.scoring.contract import Contract
from examiner.scoring.match import Match, PictureTruth, areas, shared_pixels
from examiner.scoring.samples import Sample

CAUSES = {
    "depth": "Glass left out where its depth is missing or reads the table",
    "maybe_depth": "Glasses missed, perhaps because their depth is missing or reads the table",
    "missed": "Glasses missed",
    "elsewhere": "Glasses missed at the nearest station, though found at another",
    "merged": "Glasses merged into one mask",
    "border": "Masks that take part of a neighbouring glass",
    "fat": "Masks too fat: they spill beyond the glass",
    "thin": "Masks too thin: they leave out part of the glass",
    "foot": "Masks that leave out the foot or lower part",
    "shifted": "Masks shifted to one side",
    "hidden": "Masks that leave out what is hidden",
    "objects": "Other objects taken for glass",
    "false": "Masks on no glass, or mostly beside one",
    "surplus": "Several masks for one glass",
    "failed": "Pictures that the solution failed on",
    "unseen": "Glasses that no picture shows enough of",
}
_LEFT_OUT = ("missed", "elsewhere", "thin", "foot", "shifted", "surplus", "false")
"""What wrong depth can do to a glass."""
_FEW, _MANY = 400, 3000
"""Pixels in a sample. A small loss needs the larger one, to show where it lies."""

Parts = dict[str, float]


class Causes:
    """Finds the causes for any answers to one scene."""

    def __init__(
        self, scene: Scene, pictures: Sequence[PictureTruth], contract: Contract, locate: bool
    ) -> None:
        self._posed, self._pictures, self._contract = scene.posed, pictures, contract
        self._may_read = scene.posed and (locate or contract.reads_depth)
        self._is_read = contract.reads_depth or all(g.x_mm is not None for g in scene.glasses)
        self._samples: dict[tuple[int, int], Sample] = {}

    def losses(
        self,
        glasses: Sequence[GlassMarks],
        matches: Sequence[Match],
        needless: Mapping[Match, int | None],
        failed: Collection[int],
    ) -> Losses:
        """`needless` has the object under each report that costs a point; `failed`, stations."""
        parts = {g.glass: self.of_glass(g, matches, failed) for g in glasses}
        unowned: Parts = {}
        for match, other in needless.items():
            cause, whose = self._of_needless(match, other), parts.get(match.glass or 0, unowned)
            whose[cause] = whose.get(cause, 0) + 1
        lost, on_bad_depth, readings = Counter[str](unowned), Counter[str](), Counter[str]()
        # Depth is slow to fetch. If no place needed it, it is fetched only to explain a poor score.
        reads = self._may_read and (
            self._is_read or 2 * sum(glass.earned for glass in glasses) < len(glasses)
        )
        for glass in glasses:
            lost.update(own := parts[glass.glass])
            if reads and self.has_bad_depth(glass):
                codes = [each.seen for each in matches if each.station == glass.due_station]
                on_bad_depth.update({cause: own[cause] for cause in _LEFT_OUT if cause in own})
                readings.update(self._sample(glass).readings(codes))
        return Losses(by_cause=lost, on_bad_depth=on_bad_depth, readings=readings)

    def of_glass(
        self, glass: GlassMarks, matches: Sequence[Match], failed: Collection[int]
    ) -> Parts:
        """By cause, the part of its point that the glass did not earn."""
        if glass.status == "ignored" or glass.earned == 1:
            return {}
        if glass.due_station is None or glass.due_station in failed:
            return {"failed" if glass.due_station else "unseen": 1}
        here = [each for each in matches if each.station == glass.due_station]
        if own := [each for each in here if each.glass == glass.glass]:
            wrong = self._wrong_pixels(glass, own, here)
            each_pixel = (1 - glass.earned) / (sum(wrong.values()) or 1)
            return {cause: n * each_pixel for cause, n in wrong.items() if n} or {"fat": 1}
        if any(glass.glass in _held(each) for each in here):
            return {"merged": 1}
        is_reported = any(each.glass == glass.glass for each in matches)
        return {"elsewhere" if is_reported else "missed": 1}

    def has_bad_depth(self, glass: GlassMarks) -> bool:
        """Whether over half of it, at its due station, has no reading or one near the table."""
        return bool(glass.due_station) and self._sample(glass).bad is not None

    def _wrong_pixels(self, glass: GlassMarks, own: list[Match], here: list[Match]) -> Parts:
        """Of the report that it earns by: the pixels left out and those taken in, by cause."""
        kept, number, reported = own[0], glass.glass, {each.glass for each in here}
        truth, wrong = kept.truth, dict[str, float]()
        lost = truth.visible_pixels[number - 1] - kept.owned[number]
        spill = kept.pixels - kept.owned[number]
        wrong["merged"] = sum(
            pixels
            for n, pixels in enumerate(kept.owned)
            if n not in (0, number) and _is_swallowed(n, kept, reported)
        )
        # A fat mask laps its neighbours too, but has as much on the table round them.
        beside = spill - kept.owned[0] - wrong["merged"]
        wrong["border"] = beside * (beside > 4 * kept.owned[0])
        if (others := truth.view.truth.others) is not None and kept.owned[0]:
            on_objects = int(np.count_nonzero(others.T[kept.seen_mask().T]))
            wrong["objects"] = on_objects * (2 * on_objects > kept.owned[0])
        spill -= int(sum(wrong.values()))
        if lost:
            wrong["surplus"] = min(lost, sum(each.owned[number] for each in own[1:]))
            takers = (m for m in here if m.glass != number and m.owned[number] > 4 * m.owned[0])
            taken = min(lost - wrong["surplus"], sum(each.owned[number] for each in takers))
            wrong["border"] += taken
            lost -= int(wrong["surplus"] + taken)
        is_even = 3 * min(lost, spill) > max(lost, spill)
        if is_even and self._sample(glass).is_shifted(kept.seen):
            wrong["shifted"], lost, spill = lost + spill, 0, 0
        if lost:
            sample = self._sample(glass, _FEW if 25 * lost > kept.owned[number] else _MANY)
            wrong["foot"] = lost * sample.foot_share([each.seen for each in own])
        wrong |= {"thin": lost - wrong.get("foot", 0), "fat": spill}
        if self._contract.extent == "whole":
            codes = [kept.report.mask], [truth.whole[number - 1]]
            [[shared]] = shared_pixels(*codes, truth.shape)
            hidden = truth.whole_pixels[number - 1] - truth.visible_pixels[number - 1]
            right = shared - kept.owned[number]
            wrong["hidden"] = max(hidden - right, 0)
            wrong["fat"] = max(spill + areas(codes[0], truth.shape)[0] - kept.pixels - right, 0)
        return wrong

    def _of_needless(self, match: Match, other: int | None) -> str:
        held = _held(match)
        if other:
            return "objects"
        if len(held) > 1 and 5 * sorted(match.owned[1:])[-2] > sum(match.owned[1:]):
            return "merged"
        if match.glass and not match.is_stray(self._contract.stray_share):
            return "surplus"
        return "fat" if held else "false"

    def _sample(self, glass: GlassMarks, pixels: int = _FEW) -> Sample:
        if (key := (glass.glass, pixels)) not in self._samples:
            picture = self._pictures[(glass.due_station or 0) - 1]
            self._samples[key] = Sample(picture, glass.glass, self._posed, pixels)
        return self._samples[key]


def _held(match: Match) -> list[int]:
    """The glasses that have over half of their visible pixels in the report."""
    sizes = enumerate(match.truth.visible_pixels, 1)
    return [number for number, pixels in sizes if 2 * match.owned[number] > pixels]


def _is_swallowed(number: int, match: Match, reported: set[int | None]) -> bool:
    """Whether the report holds nearly all of another glass, or some of one that has no report."""
    share = match.owned[number] / (match.truth.visible_pixels[number - 1] or 1)
    return share > (0.9 if number in reported else 0.3)


def added(one: Losses | None, other: Losses | None) -> Losses | None:
    """None if either is: a run that was saved without causes gets none."""
    if not (one and other):
        return None
    sums: dict[str, Any] = {}
    for name, own in one:
        sums[name] = Counter(own)
        sums[name].update(getattr(other, name))
    return Losses.model_construct(None, **sums)


def depth_cause(losses: Losses | None, score: float | None) -> str | None:
    """The cause for what a whole run lost on bad depth. None if the depth is not to blame.

    Masks made from colour hold a glass's bad readings as often as its good ones. Where there are
    no masks, nothing shows whether the solution went by the depth at all.
    """
    n = Counter(losses.readings if losses else {})
    if 2 * n["bad_held"] * n["good"] < n["good_held"] * n["bad"]:
        return "depth"
    return "maybe_depth" if n["bad"] > n["bad_held"] == 0 and (score or 0) < 0.1 else None


def depth_among(causes: Collection[str] | None) -> str | None:
    """Which `depth_cause` gave, if any."""
    return next((each for each in ("depth", "maybe_depth") if each in (causes or ())), None)


def causes_of(losses: Losses | None, by_depth: str | None, stake: float = 1) -> Parts | None:
    """Each cause's share of the stake, the largest first. `by_depth` is the run's `depth_cause`."""
    if losses is None:
        return None
    lost = Counter[str](losses.by_cause)
    if by_depth:
        lost.subtract(losses.on_bad_depth)
        lost.update({by_depth: math.fsum(losses.on_bad_depth.values())})
    return {cause: part / stake for cause, part in lost.most_common() if part > 1e-9}
