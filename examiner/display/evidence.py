"""An arrangement's stored reports matched to its glasses again, to see what lay behind a mark."""

import numpy as np

from examiner.answers import Answers, CodedReport, decode
from examiner.display.paint import Overlay
from examiner.marking.choose import largest_first
from examiner.marking.contract import Contract
from examiner.marking.match import PictureTruth, Sighting, match
from examiner.picture import Mask
from examiner.scene import Scene
from examiner.scorecard import GlassMarks


class Evidence:
    """One picture's part of it."""

    def __init__(self, scene: Scene, answers: Answers, station: int, contract: Contract) -> None:
        self.station, self.contract = station, contract
        self.view, answer = scene.views[station - 1], answers.pictures[station - 1]
        self.grey = self.view.observed.grey_picture()
        self.failed = answer.failure is not None
        truth = PictureTruth(self.view, station, len(scene.glasses))
        self.sightings, self.too_small = match(answer.reports, truth, contract)
        counted = {sighting.report for sighting in self.sightings}
        self.set_aside = [report for report in answer.reports if report not in counted]

    def matched_to(self, glass: int | None) -> list[Sighting]:
        """The largest first. None gives the false ones."""
        return largest_first(s for s in self.sightings if s.glass == glass)

    def deciding(self, glass: GlassMarks) -> Sighting | None:
        """The glass's kept report if that is in this picture, else its largest here."""
        own = self.matched_to(glass.glass)
        if glass.station == self.station:
            own = [sighting for sighting in own if sighting.rank == glass.report]
        return own[0] if own else None

    def claimed(self, report: CodedReport) -> Mask:
        """The pixels that the contract measures."""
        whole = self.contract.extent == "whole"
        return decode(report.mask, self.view.shape) if whole else self.seen(report)

    def seen(self, report: CodedReport) -> Mask:
        return decode(report.seen(self.view.shape), self.view.shape)

    def overlay(self, glass: int | None, sighting: Sighting | None) -> Overlay:
        nothing = np.zeros_like(self.view.truth.ids, bool)
        claimed = nothing if sighting is None else self.claimed(sighting.report)
        if glass is None:
            return Overlay(claimed, nothing)
        whole = self.contract.extent == "whole"
        return Overlay(
            claimed, self.view.truth.silhouette(glass) if whole else self.view.truth.ids == glass
        )
