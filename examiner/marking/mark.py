"""Marking one arrangement: match, choose the station, count, measure, score."""

import math
from collections import Counter
from collections.abc import Sequence
from typing import Any

from examiner.marking import choose, measure
from examiner.marking.contract import Contract
from examiner.marking.floor import perfect_reports
from examiner.marking.locate import Location, is_cut_off, locate
from examiner.marking.match import PictureTruth, Sighting, match, seen_part
from examiner.picture import Report
from examiner.scene import Scene, TrueGlass
from examiner.scorecard import ArrangementMarks, Counts, Failure, GlassMarks


class Marker:
    """Marks any answers to one scene. The floor's masks take the same road as a solution's."""

    def __init__(self, scene: Scene, contract: Contract) -> None:
        self.scene, self.contract = scene, contract
        stations = range(1, len(scene.views) + 1)
        self.keys = [PictureTruth(scene.views[n - 1], n, len(scene.glasses)) for n in stations]
        self.perfect = [perfect_reports(scene, station, contract.extent) for station in stations]
        """For each station, the floor's report of each glass."""
        self.ignored = {
            number
            for number in range(1, len(scene.glasses) + 1)
            if measure.is_ignored(number, self.keys, contract)
        }
        self._located: dict[tuple[Report, PictureTruth], Location] = {}

    def floor(self) -> ArrangementMarks:
        return self.mark([list(reports.values()) for reports in self.perfect])

    def mark(
        self,
        reports: Sequence[Sequence[Report]],
        failures: Sequence[Failure] = (),
        doubts: Sequence[str] = (),
    ) -> ArrangementMarks:
        """`reports` holds a list for each station."""
        matched = [match(*pair, self.contract) for pair in zip(reports, self.keys, strict=True)]
        sightings = [sighting for found, _ in matched for sighting in found]
        counted = sightings
        if self.contract.keep == "by-place":
            least_width_mm = self.scene.sizes["width_mm"][0]
            counted = choose.fuse_by_place(
                sightings, lambda s: self._locate(s.report, s.key), least_width_mm
            )
        glasses = [
            self._mark_glass(number, glass, sightings, counted)
            for number, glass in enumerate(self.scene.glasses, 1)
        ]
        counts = Counts(
            **count_glasses(glasses),
            false=sum(sighting.glass is None for sighting in counted),
            too_small=sum(too_small for _, too_small in matched),
            doubts=len(doubts),
            failures=len(failures),
        )
        # The score is the same whatever `keep` is, so it takes false reports before any fusing.
        false = sum(sighting.glass is None for sighting in sightings)
        return ArrangementMarks(
            family=self.scene.key.family,
            number=self.scene.key.number,
            kind=self.scene.kind,
            counts=counts,
            earnings=math.fsum(glass.earned for glass in glasses),
            stake=counts.put_out - counts.ignored + false + counts.surplus,
            failures=tuple(failures),
            doubt_reasons=dict(sorted(Counter(doubts).items())),
            glasses=tuple(glasses),
        )

    def _mark_glass(
        self, number: int, glass: TrueGlass, sightings: list[Sighting], counted: list[Sighting]
    ) -> GlassMarks:
        marks: dict[str, Any] = {
            "glass": number,
            "kind": glass.kind,
            "truth": glass.entry,
            "visible_pixels": [key.visible[number] for key in self.keys],
            "whole_pixels": [key.whole_pixels[number] for key in self.keys],
        }
        if number in self.ignored:
            return GlassMarks(status="ignored", **marks)
        order = choose.nearest_first(glass, self.keys)
        due = choose.due_station(number, order, self.contract.min_pixels)
        own = [sighting for sighting in sightings if sighting.glass == number]
        at_due = choose.at_station(own, due)
        marks["due_station"] = due.station if due else None
        if at_due:
            marks["earned"] = measure.earnings(at_due[0], number, self.contract.extent)
            marks["surplus"] = len(at_due) - 1
        if self.contract.keep == "nearest-only":
            chosen, expected = at_due, due
        elif self.contract.keep == "by-place":
            chosen, expected = [s for s in counted if s.glass == number], order[0]
        else:
            chosen, expected = choose.nearest_reporting(own, order), order[0]
        if not chosen:
            return GlassMarks(status="missed", **marks)
        merged = sum(sighting.is_merged(self.contract.merged_share) for sighting in chosen)
        return GlassMarks(
            status="found",
            fallback=chosen[0].key is not expected,
            merged=merged > 0,
            merged_reports=merged,
            split=len(chosen) > 1,
            **marks,
            **self._measure(chosen[0], number, glass),
        )

    def _measure(self, kept: Sighting, number: int, glass: TrueGlass) -> dict[str, Any]:
        measures = {
            "station": kept.station,
            "report": kept.rank,
            "pixels": kept.pixels,
            "cut_off": is_cut_off(seen_part(kept.report)),
            **measure.overlap(kept, number, self.contract.extent)._asdict(),
        }
        if not self.scene.posed:
            return measures
        found, key = self._locate(kept.report, kept.key), kept.key
        measures |= found._asdict() | {"place_mm": _place_error(found, glass)}
        if glass.width_mm is not None:
            measures["width_error_mm"] = abs(found.width_mm - glass.width_mm)
        if key.usable[number] >= self.contract.min_pixels:
            perfect = self._locate(self.perfect[key.station - 1][number], key)
            measures["floor_place_mm"] = _place_error(perfect, glass)
        return measures

    def _locate(self, report: Report, key: PictureTruth) -> Location:
        if (report, key) not in self._located:
            view = key.view
            found = locate(seen_part(report), view.observed.depth_mm, view.camera, self.contract)
            self._located[report, key] = found
        return self._located[report, key]


def _place_error(found: Location, glass: TrueGlass) -> float | None:
    if glass.x_mm is None or glass.y_mm is None:
        return None
    return math.hypot(found.x_mm - glass.x_mm, found.y_mm - glass.y_mm)


def count_glasses(glasses: Sequence[GlassMarks]) -> dict[str, int]:
    """The counts that belong to glasses, as against pictures."""
    return {
        "put_out": len(glasses),
        **Counter(glass.status for glass in glasses),
        "merged": sum(glass.merged_reports for glass in glasses),
        "split": sum(bool(glass.split) for glass in glasses),
        "surplus": sum(glass.surplus for glass in glasses),
        "fallback": sum(bool(glass.fallback) for glass in glasses),
    }
