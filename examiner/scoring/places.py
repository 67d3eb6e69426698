"""A glass's place by the contract's step, beside the place that its perfect masks give."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple

from examiner.scene import Scene, TrueGlass
from examiner.scoring.contract import Contract
from examiner.scoring.locate import Located, locate_masks
from examiner.scoring.match import Match, PictureTruth
from examiner.scoring.steps import Known, Location, MaskInPicture, step_named

TABLE_MM = 5
"""A reading no higher than this is of the table, or of a foot."""
_WIDEST_MM, _USUAL_MM, _SLACK_MM = 150, 70, 15
_SAMPLE = 32


class _Source(NamedTuple):
    """One picture's part in a place. Masks are coded, so that it can be a key."""

    picture: PictureTruth
    seen: str
    others: frozenset[str] = frozenset()

    def without_truth(self) -> MaskInPicture:
        view = self.picture.view
        return MaskInPicture(
            self.seen, view.shape, view.camera, lambda: view.observed.depth_mm, self.others
        )


class Placer:
    """Locates glasses in one scene. It remembers the floor's places, which every answer needs."""

    def __init__(self, scene: Scene, pictures: Sequence[PictureTruth], contract: Contract) -> None:
        self._glasses, self._pictures, self._contract = scene.glasses, pictures, contract
        self.reads_depth = contract.reads_depth
        unchecked = any(glass.x_mm is None for glass in scene.glasses)
        self._known = Known.of(contract, scene)._replace(wary=unchecked)
        self._floor: dict[tuple[_Source, ...], Location | None] = {}
        self._latest: tuple[tuple[_Source, ...], list[Located]] = (), []

    def marks(self, number: int, kept: Match, matches: Sequence[Match]) -> dict[str, Any]:
        """The marks of a found glass that come from its place."""
        if self.reads_depth:
            given: tuple[_Source, ...] = (_Source(kept.truth, kept.seen),)
            perfect: tuple[_Source, ...] = (_Source(kept.truth, kept.truth.visible[number - 1]),)
        else:
            given = _outlines(number, [(each.truth, each.glass, each.seen) for each in matches])
            shown = [
                (at, n, code)
                for at in self._pictures
                for n, code in enumerate(at.visible, 1)
                if at.visible_pixels[n - 1] >= self._contract.min_pixels
            ]
            perfect = _outlines(number, shown)
        if perfect not in self._floor:
            self._floor[perfect] = self._place([each.without_truth() for each in perfect])
        found = floor = self._floor[perfect]
        if given != perfect:
            found = self._place([each.without_truth() for each in given])
        if found is None:
            return {"unplaced": True}
        marks: dict[str, Any] = {"unplaced": False}
        marks["x_mm"], marks["y_mm"], marks["width_mm"], marks["height_mm"] = found[:4]
        true = self._glasses[number - 1]
        if true.x_mm is not None and true.y_mm is not None:
            marks["place_mm"] = math.hypot(found.x_mm - true.x_mm, found.y_mm - true.y_mm)
            if floor:
                marks["floor_place_mm"] = math.hypot(floor.x_mm - true.x_mm, floor.y_mm - true.y_mm)
        if found.width_mm is not None and true.width_mm is not None:
            marks["width_error_mm"] = abs(found.width_mm - true.width_mm)
        if found.height_mm is not None and type(true.entry.get("height_mm")) in (int, float):
            marks["height_error_mm"] = abs(found.height_mm - true.entry["height_mm"])
        return marks

    def is_misread(self, number: int, due: PictureTruth) -> bool:
        """Whether the depth on a glass looks wrong. The floor's place comes of the same points."""
        source = _Source(due, due.visible[number - 1])
        mask = source.without_truth()
        self._floor[source,] = self._place([mask])
        if true_camera := due.view.true_camera:
            mask = replace(mask, camera=true_camera)
        return _is_misread(mask, self._glasses[number - 1])

    def locate(self, matches: Sequence[Match]) -> list[tuple[list[Match], Location | None]]:
        """The glasses that a robot would make of these masks. The matching has no part in it."""
        ordered = sorted(matches, key=lambda each: (each.station, each.rank))
        sources = tuple(_Source(each.truth, each.seen) for each in ordered)
        if sources != self._latest[0]:  # perfect answers come just before or after the floor's
            masks, stations = [s.without_truth() for s in sources], [m.station for m in ordered]
            self._latest = sources, locate_masks(masks, stations, self._known._replace(wary=False))
        return [([ordered[n] for n in each.masks], each.location) for each in self._latest[1]]

    def judge(self, places: Sequence[Location]) -> tuple[dict[int, dict[str, Any]], list[Location]]:
        """By glass, the marks of the nearest place in its footprint; and the invented places."""
        marks: dict[int, dict[str, Any]] = {}
        invented, tolerance_mm = dict(enumerate(places)), self._contract.place_tolerance_mm
        pairs = (
            (math.dist(place[:2], (glass.x_mm or 0, glass.y_mm or 0)), index, number)
            for index, place in enumerate(places)
            for number, glass in enumerate(self._glasses, 1)
        )
        for error_mm, index, number in sorted(pairs):
            reach_mm = max(_reach_mm(self._glasses[number - 1], _USUAL_MM), tolerance_mm)
            if error_mm <= reach_mm and index in invented and number not in marks:
                place = invented.pop(index)
                marks[number] = {
                    "placed": error_mm <= tolerance_mm,
                    "located_x_mm": place.x_mm,
                    "located_y_mm": place.y_mm,
                    "located_error_mm": error_mm,
                    "located_sd_mm": place.sd_mm,
                    "located_pose": place.pose,
                }
        return marks, list(invented.values())

    def alone(self, picture: PictureTruth, seen: str) -> Location | None:
        """From one coded mask."""
        return self._place([_Source(picture, seen).without_truth()])

    def _place(self, masks: Sequence[MaskInPicture]) -> Location | None:
        return step_named(self._contract.step).place(masks, self._known)


def _outlines(
    number: int, masks: Sequence[tuple[PictureTruth, int | None, str]]
) -> tuple[_Source, ...]:
    """Of masks with their picture and glass, this glass's first in each picture."""
    own = {at: code for at, glass, code in reversed(masks) if glass == number}
    return tuple(
        _Source(at, own[at], frozenset(c for p, glass, c in masks if p is at and glass != number))
        for at in sorted(own, key=lambda picture: picture.station)
    )


def _reach_mm(glass: TrueGlass, unknown_width_mm: float) -> float:
    """How far its footprint goes from its place."""
    length_mm = glass.entry.get("height_mm", 0) if glass.pose == "lying" else 0
    return math.hypot(glass.width_mm or unknown_width_mm, length_mm) / 2


def _is_misread(mask: MaskInPicture, glass: TrueGlass) -> bool:
    """Whether half of a glass's readings cannot be of it: they lie on the table, or beside it."""
    every = len(mask.points[0]) // _SAMPLE + 1
    at_x, at_y, at_z = mask.camera.pose[:3, 3].tolist()
    sample = mask.points[:, ::every].T.tolist()
    if glass.x_mm is None or glass.y_mm is None:
        return 2 * sum([z + at_z < TABLE_MM for _, _, z in sample]) > len(sample)
    reach_mm = _reach_mm(glass, _WIDEST_MM) + _SLACK_MM
    at_x, at_y = at_x - glass.x_mm, at_y - glass.y_mm
    lowest_mm = -TABLE_MM if "stem_mm" in glass.entry else TABLE_MM  # a foot may be all that shows
    wrong = [
        z + at_z < lowest_mm or math.hypot(x + at_x, y + at_y) > reach_mm for x, y, z in sample
    ]
    return 2 * sum(wrong) > len(sample)
