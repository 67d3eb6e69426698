"""Marking one arrangement: match, choose the station, count, measure, score."""

import math
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any, NamedTuple

from examiner.answers import Answer, CodedReport
from examiner.scene import Scene, TrueGlass
from examiner.scorecard import ArrangementMarks, Counts, GlassMarks
from examiner.scoring.causes import Causes
from examiner.scoring.contract import Contract
from examiner.scoring.match import Match, PictureMatches, PictureTruth, match
from examiner.scoring.places import Placer
from examiner.scoring.steps import Location
from examiner.scoring.summary import Entry

_SUMMED = ("surplus", "split", "fallback", "unplaced")
Labels = tuple[tuple[tuple[str, bool], ...], ...]
"""For each station, each true mask and whether its glass is ignored: what AP is measured on."""


class _Glass(NamedTuple):
    """What is settled of a glass before any answer is read."""

    number: int
    order: list[PictureTruth]
    """The stations, nearest first."""
    due: PictureTruth | None
    ignored: bool
    facts: dict[str, Any]
    """Its marks that no answer changes."""


class Marker:
    """Marks any answers to one scene. The floor's masks take the same road as a solution's."""

    def __init__(self, scene: Scene, contract: Contract, locate: bool = True) -> None:
        self.scene, self.contract = scene, contract
        self._has_places = locate and scene.posed and all(g.x_mm is not None for g in scene.glasses)
        """Whether `placed` and `right` are marked."""
        count = len(scene.glasses)
        self.pictures = [PictureTruth(view, n, count) for n, view in enumerate(scene.views, 1)]
        self.placer = Placer(scene, self.pictures, contract)
        self.causes = Causes(scene, self.pictures, contract, locate)

    @cached_property
    def perfect(self) -> list[dict[int, CodedReport]]:
        """For each station, the floor's report of each glass."""
        return [picture.perfect(self.contract.extent) for picture in self.pictures]

    @cached_property
    def _glasses(self) -> list[_Glass]:
        return [self._settle(n, glass) for n, glass in enumerate(self.scene.glasses, 1)]

    @cached_property
    def floor_answers(self) -> tuple[Answer, ...]:
        pairs = zip(self.pictures, self.perfect, strict=True)
        return tuple(Answer(size=p.shape, reports=tuple(each.values())) for p, each in pairs)

    @cached_property
    def floor(self) -> ArrangementMarks:
        return self.mark(self.floor_answers)

    @cached_property
    def floor_entry(self) -> Entry:
        return Entry.of(self.floor)

    @cached_property
    def labels(self) -> Labels:
        return tuple(
            tuple([(report.mask, self._glasses[n - 1].ignored) for n, report in perfect.items()])
            + tuple([(region, True) for region in picture.ignored])
            for perfect, picture in zip(self.perfect, self.pictures, strict=True)
        )

    def matches(self, answers: Sequence[Answer]) -> list[PictureMatches]:
        """For each station, its answer's reports matched to the glasses."""
        pairs = zip(answers, self.pictures, strict=True)
        return [match(answer.reports, picture, self.contract) for answer, picture in pairs]

    def mark(self, answers: Sequence[Answer]) -> ArrangementMarks:
        """`answers` has one for each station."""
        contract = self.contract
        matched = self.matches(answers)
        matches = [each for found, _ in matched for each in found]
        own: defaultdict[int | None, dict[PictureTruth, list[Match]]] = defaultdict(dict)
        for each in matches:
            own[each.glass].setdefault(each.truth, []).append(each)
        by_place = contract.keep == "by-place"
        located = self.placer.locate(matches) if by_place or self._has_places else []
        fused, unplaced = _one_for_each(located) if by_place else (None, [])
        given = [place for _, place in located if place and self._has_places]
        places, invented = self.placer.judge(given) if given else ({}, [])
        glasses = [
            self._mark_glass(glass, own[glass.number], matches, fused, unplaced, places)
            for glass in self._glasses
        ]

        false = [each for each in matches if each.glass is None]
        strays = {each for each in matches if each.is_stray(contract.stray_share)}
        surplus = {
            each
            for glass in self._glasses
            if not glass.ignored
            for in_picture in own[glass.number].values()
            for each in in_picture[1:]
        }
        doubts = [reason for answer in answers for reason in answer.doubts]
        failures = tuple(answer.failure for answer in answers if answer.failure)
        counted = [glass for glass in glasses if glass.status != "ignored"]
        # The score is the same whatever `keep` is, so it takes false reports before any fusing.
        amiss = {*false, *strays}
        needless = {
            each: each.other_under() if each in amiss else None
            for each in matches
            if each in amiss or each in surplus
        }
        taken = Counter(self.scene.others[n - 1] for n in needless.values() if n)
        return ArrangementMarks(
            family=self.scene.key.family,
            number=self.scene.key.number,
            kind=self.scene.kind,
            counts=Counts(
                **_count_glasses(glasses),
                false=len(false if fused is None else {*fused, *unplaced}.intersection(false)),
                stray=len(strays),
                invented=len(invented) if self._has_places else None,
                too_small=sum(too_small for _, too_small in matched),
                doubts=len(doubts),
                failures=len(failures),
            ),
            earnings=math.fsum(glass.earned for glass in glasses),
            stake=len(counted) + len(needless),
            strays_in_stake=len(strays - surplus),
            right=not invented and all(g.placed for g in counted) if self._has_places else None,
            invented_mm=tuple(place[:2] for place in invented),
            taken_for_glasses=dict(sorted(taken.items())),
            losses=self.causes.losses(glasses, matches, needless, {f.station for f in failures}),
            failures=failures,
            doubt_reasons=dict(sorted(Counter(doubts).items())) if doubts else {},
            glasses=tuple(glasses),
        )

    def compact(self) -> int:
        """Observe now and drop what drawing left, to be kept or pickled. Returns its bytes."""
        for picture in self.pictures:
            picture.compact()
        self.scene = replace(self.scene, views=tuple(picture.view for picture in self.pictures))
        return sum(picture.nbytes for picture in self.pictures)

    def _settle(self, number: int, glass: TrueGlass) -> _Glass:
        contract, order, x_mm, y_mm = self.contract, self.pictures, glass.x_mm, glass.y_mm
        if x_mm is not None and y_mm is not None:
            order = sorted(order, key=lambda picture: picture.distance_mm(x_mm, y_mm))
        shown = [(at.visible_pixels[number - 1], at.whole_pixels[number - 1], at) for at in order]
        due = next((at for visible, _, at in shown if visible >= contract.min_pixels), None)
        ignored = not any(
            visible >= contract.min_visible_pixels
            and visible / max(whole, 1) >= contract.min_visible_fraction
            for visible, whole, _ in shown
        ) or (self.scene.hand_held and due is None)
        wholes = self.pictures if self.scene.has_silhouettes else []
        facts = {
            "glass": number,
            "kind": glass.kind,
            "pose": glass.pose,
            "truth": glass.entry,
            "visible_pixels": tuple(each.visible_pixels[number - 1] for each in self.pictures),
            "whole_pixels": tuple(each.whole_pixels[number - 1] for each in wholes),
        }
        if due and not ignored:
            facts["due_station"] = due.station
            if self.scene.posed and self.placer.reads_depth:
                facts["misread"] = self.placer.is_misread(number, due)
        return _Glass(number, order, due, ignored, facts)

    def _mark_glass(
        self,
        glass: _Glass,
        own: dict[PictureTruth, list[Match]],
        matches: list[Match],
        fused: list[Match] | None,
        unplaced: list[Match],
        places: dict[int, dict[str, Any]],
    ) -> GlassMarks:
        if glass.ignored:
            return GlassMarks(status="ignored", **glass.facts)
        contract, marks = self.contract, dict(glass.facts)
        if self._has_places:
            marks |= places.get(glass.number, {"placed": False})
        if at_due := own.get(glass.due, []) if glass.due else []:
            marks["earned"] = at_due[0].earnings(contract)
        marks["surplus"] = sum(len(in_picture) - 1 for in_picture in own.values())
        expected = glass.due if contract.keep == "nearest-only" else glass.order[0]
        if contract.keep == "nearest-only":
            chosen = at_due
        elif fused is None:
            chosen = next((own[picture] for picture in glass.order if picture in own), [])
        elif not (chosen := [each for each in fused if each.glass == glass.number]):
            left = ([s for s in own.get(picture, ()) if s in unplaced] for picture in glass.order)
            chosen = next(filter(None, left), [])
        if not chosen:
            return GlassMarks(status="missed", **marks)
        kept, merged = chosen[0], sum(each.is_merged(contract.merged_share) for each in chosen)
        marks["coverage"], marks["spill"], marks["iou"] = kept.overlap(contract.extent)
        if self.scene.posed:
            marks |= self.placer.marks(glass.number, kept, matches)
        return GlassMarks(
            status="found",
            station=kept.station,
            report=kept.rank,
            pixels=kept.pixels,
            cut_off=kept.is_cut_off(),
            fallback=kept.truth is not expected,
            merged=merged > 0,
            merged_reports=merged,
            split=len(chosen) > 1,
            **marks,
        )


def _one_for_each(
    located: Sequence[tuple[list[Match], Location | None]],
) -> tuple[list[Match], list[Match]]:
    """Of each located glass, the largest report at its nearest station; and those with no place."""
    fused = [
        min(own, key=lambda each: (each.truth.distance_mm(*place[:2]), each.station, -each.pixels))
        for own, place in located
        if place
    ]
    return fused, [each for own, place in located if not place for each in own]


def _count_glasses(glasses: Sequence[GlassMarks]) -> dict[str, int]:
    """The counts that belong to glasses, as against pictures."""
    return {
        "put_out": len(glasses),
        **Counter(glass.status for glass in glasses),
        "outlined": sum(glass.earned > 0 for glass in glasses),
        "merged": sum(glass.merged_reports for glass in glasses),
        **{name: sum(getattr(glass, name) or 0 for glass in glasses) for name in _SUMMED},
    }
