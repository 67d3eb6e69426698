"""What lay behind a glass's marks, and the remarks that say so in plain words.

The figures are always the saved marks'. A cause is named only if a test here bears it out.
"""

import math
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence

import numpy as np

from examiner.answers import Answer, decode, encode
from examiner.display.paint import COVERED, LOST, MERGED, SPILLED, Pixels, edge
from examiner.display.text import fixed, percent
from examiner.errors import counted
from examiner.picture import Mask, pixel_rays
from examiner.scorecard import GlassMarks
from examiner.scoring.mark import Marker
from examiner.scoring.match import EARNS_OVER_IOU, Match, touches_border

_FAULTS = {
    "fat": "too fat a mask",
    "thin": "too thin a mask",
    "foot": "the lower part left out",
    "shifted": "a shifted mask",
    "merged": "merging",
    "border": "a wrong border with another glass",
    "objects": "another object in its mask",
    "surplus": "being split",
    "hidden": "hidden parts left out",
}


class Evidence:
    """One station's picture, with its reports as the marking matches them to the glasses."""

    def __init__(self, marker: Marker, station: int, answer: Answer, matches: list[Match]) -> None:
        self.station, self.answer, self.matches = station, answer, matches
        self.scene, self.contract, self.placer = marker.scene, marker.contract, marker.placer
        self.causes = marker.causes
        self.view = self.scene.views[station - 1]
        self.ids, self.grey = self.view.truth.ids, self.view.observed.grey_picture()
        matched = {each.report for each in matches}
        self.set_aside = [report for report in answer.reports if report not in matched]

    def matched_to(self, glass: int | None) -> list[Match]:
        """The preferred first. None gives the false reports."""
        return [each for each in self.matches if each.glass == glass]

    def deciding(self, glass: GlassMarks) -> Match | None:
        """The glass's kept report if that is in this picture, else its preferred one here."""
        own, here = self.matched_to(glass.glass), glass.station == self.station
        return next((each for each in own if not here or each.rank == glass.report), None)

    def taker(self, glass: int) -> Match | None:
        """Of other glasses' reports, the one that holds most of this glass, if any holds some."""
        others = [each for each in self.matches if each.glass != glass and each.owned[glass]]
        return max(others, key=lambda each: each.owned[glass], default=None)

    def object_under(self, match: Match) -> str | None:
        """Such as "bottle", if the report lies mostly on an object that is no glass."""
        return self.scene.others[number - 1] if (number := match.other_under()) else None

    def claimed(self, match: Match) -> Mask:
        """The pixels that the contract measures."""
        whole = self.contract.extent == "whole"
        return decode(match.report.mask, self.view.shape) if whole else match.seen_mask()

    def fared(self, glass: GlassMarks) -> Pixels:
        """How each pixel of the glass, and of its deciding report, is to be painted."""
        match, visible = self.deciding(glass), self.ids == glass.glass
        claimed = self.claimed(match) if match else np.zeros_like(visible)
        whole = self.contract.extent == "whole"
        true = self.view.truth.silhouette(glass.glass) if whole else visible
        merged = claimed & ~true & (self.ids > 0)
        if taker := self.taker(glass.glass):
            merged |= visible & ~claimed & taker.seen_mask()
        fared = COVERED * (true & claimed) + LOST * (true & ~claimed) + SPILLED * (claimed & ~true)
        return np.maximum(fared, MERGED * merged)


def remarks_on(glass: GlassMarks, pictures: Sequence[Evidence], located: bool) -> Iterator[str]:
    """What happened to the glass: at its due station, where it is measured, and to its places."""
    if glass.status == "ignored":
        yield "Too little of it is in view to count."
    elif glass.due_station:
        yield from _on_due_station(glass, pictures[glass.due_station - 1])
    else:
        yield f"No station shows {pictures[0].contract.min_pixels:,} pixels of it, so it earns 0."
    if glass.station:
        yield from _on_kept_report(glass, pictures[glass.station - 1])
        if located and not glass.placed:
            off_mm = glass.located_error_mm
            how = "gave no place on it" if off_mm is None else f"is {fixed(off_mm)} mm out"
            yield f"It is not placed: locate {how}."
        yield from _on_place(glass, pictures[glass.station - 1], pictures)
    else:
        seen = [f"{n:,} at station {at}" for at, n in enumerate(glass.visible_pixels, 1) if n]
        yield f"Pixels in view: {'; '.join(seen) or 'none'}."
    if glass.surplus:
        yield f"The score is lowered by {counted(glass.surplus, 'extra report')} of it."
    if glass.misread:
        yield "Its depth looks misread: most readings lie on the table or beside it."


def why_it_lost(glass: GlassMarks, pictures: Sequence[Evidence], by_depth: bool) -> Iterator[str]:
    """The faults of the mask that it earns by, each with its share of the glass's point."""
    if by_depth and glass.earned < 1 and pictures[0].causes.has_bad_depth(glass):
        yield "Most of its depth is missing, or reads the table."
        return
    matches = [each for picture in pictures for each in picture.matches]
    parts = Counter(pictures[0].causes.of_glass(glass, matches, ())).most_common()
    faults = [f"{_FAULTS[c]} ({percent(n, 0)}%)" for c, n in parts if c in _FAULTS and n >= 0.01]
    if faults:
        yield f"It loses by {', '.join(faults)}."


def glasses_named(numbers: Iterable[int]) -> str:
    listed = [str(number) for number in sorted(numbers)]
    return f"{'glass' if len(listed) == 1 else 'glasses'} {', '.join(listed)}"


def _on_kept_report(glass: GlassMarks, picture: Evidence) -> Iterator[str]:
    own, share = picture.matched_to(glass.glass), picture.contract.merged_share
    if glass.due_station and glass.station != glass.due_station:
        yield f"It is measured at station {glass.station}."
    elif glass.fallback:
        yield "Its nearest station shows too little of it."
    for match in own:
        # The other glasses that are much of the report, or that have most of themselves in it.
        least = [min(share * match.pixels, pixels / 2) for pixels in match.truth.visible_pixels]
        held = {n for n, over in enumerate(least, 1) if match.owned[n] > over} - {glass.glass}
        if held:
            which = "Its mask" if match.rank == glass.report else "Another of its masks"
            how = "is merged" if match.is_merged(share) else "is shared"
            yield f"{which} {how} with {glasses_named(held)}."
            return


def _on_due_station(glass: GlassMarks, picture: Evidence) -> Iterator[str]:
    station, own, contract = picture.station, picture.matched_to(glass.glass), picture.contract
    if not own:
        yield f"It was due at station {station}, {_why_unreported(glass, picture)}."
        return
    if contract.keep == "by-place" and (glass.station, glass.report) != (station, own[0].rank):
        yield f"It earns by a report at station {station}, which fusing by place did not keep."
    elif glass.station != station:
        yield f"It earns by its report at station {station}, where it was due."
    if glass.earned:
        return
    if own[0].is_stray(contract.stray_share):
        off, thing = percent(own[0].owned[0] / own[0].pixels, 0), picture.object_under(own[0])
        took = f": it took the {thing} for a glass" if thing else ""
        yield f"It earns nothing, as that mask has {off}% of its pixels on no glass{took}."
    elif own[0].overlap(contract.extent)[2] <= EARNS_OVER_IOU:
        yield f"It earns nothing: the IoU must be over {EARNS_OVER_IOU:.0%}."
    else:  # today's rules would have given it something
        yield "It earned nothing under the rules that this run was marked by."


def _why_unreported(glass: GlassMarks, picture: Evidence) -> str:
    if picture.answer.failure:
        return "where the solution failed"
    visible, shape = picture.ids == glass.glass, picture.view.shape
    taker = picture.taker(glass.glass)
    if taker and (share := taker.owned[glass.glass] / np.count_nonzero(visible)) > 0.2:
        return f"where glass {taker.glass}'s mask took {percent(share, 0)}% of it"
    if any((decode(report.seen(shape), shape) & visible).any() for report in picture.set_aside):
        return "where a mask on it was set aside"
    return "which has no report of it"


def _on_place(glass: GlassMarks, picture: Evidence, pictures: Sequence[Evidence]) -> Iterator[str]:
    """Why the contract's step gives no place, or a far one, however good the mask looks."""
    contract, floor_mm = picture.contract, glass.floor_place_mm
    none = f"By {contract.step} it has no place"
    if glass.unplaced and contract.reads_depth:
        yield f"{none}: its mask holds under {contract.min_pixels:,} depth readings."
    elif glass.unplaced:
        yield f"{none}: the outlines of its masks do not fix one."
    elif glass.place_mm and glass.place_mm > contract.place_tolerance_mm:
        out = f"By {contract.step} its place is {fixed(glass.place_mm)} mm out"
        mended_mm = max(contract.place_tolerance_mm, glass.place_mm / 2)
        if unavoidable := (floor_mm or 0) > mended_mm:
            out += f", and even a perfect mask is {fixed(floor_mm)} mm out"
        own = [each for at in pictures for each in at.matched_to(glass.glass)[:1]]
        if own and not contract.reads_depth:
            iou, station = min((each.overlap("visible")[2], each.station) for each in own)
            yield f"{out}. It is fitted to {counted(len(own), 'outline')}."
            yield f"The lowest IoU is {percent(iou, 0)}%, at station {station}."
        elif unavoidable:
            yield f"{out}{_fault_of_picture(glass, picture)}."
        else:
            yield f"{out}{_fault_of_mask(glass, picture, mended_mm)}."
    elif glass.cut_off:
        yield "The mask touches the picture's edge."


def _fault_of_picture(glass: GlassMarks, picture: Evidence) -> str:
    """What is wrong with the view of the glass's highest points, from which its place is taken."""
    if glass.pose not in (None, "upright"):
        return f": the step takes every glass to be upright, and this one is {glass.pose}"
    if glass.misread and glass.station == glass.due_station:
        return ": the depth shows little of its rim"
    view, visible = picture.view, picture.ids == glass.glass
    heights = pixel_rays(view.camera, view.shape)[2] * view.observed.depth_mm
    rim = visible & (heights >= np.fmax.reduce(heights[visible]) - picture.contract.rim_band_mm)
    if touches_border(rim):
        return ": the picture's edge cuts the glass off, and its place is from the part in view"
    hidden = (rim & edge(visible | ~view.truth.silhouette(glass.glass))).any()
    return ": part of its rim is hidden" if hidden else ""


def _fault_of_mask(glass: GlassMarks, picture: Evidence, mended_mm: float) -> str:
    """Mend the mask in one way at a time, and name the first that brings its place back."""
    true, ids = picture.scene.glasses[glass.glass - 1], picture.ids
    if (kept := picture.deciding(glass)) is None or true.x_mm is None or true.y_mm is None:
        return ""
    seen, visible = kept.seen_mask(), ids == glass.glass
    mended = {
        f"takes in part of {f'glass {n}' if n else 'what is no glass'}": seen & (ids != n)
        for n, pixels in enumerate(kept.owned)
        if pixels and n != glass.glass
    }
    mended["takes in parts of several other things"] = seen & visible
    mended["leaves out part of the glass"] = seen | visible
    mended["leaves out part of the glass, and takes in other things"] = visible
    for fault, mask in mended.items():
        place = picture.placer.alone(kept.truth, encode(mask))
        if place and (off_mm := math.dist(place[:2], (true.x_mm, true.y_mm))) <= mended_mm:
            return f": the mask {fault}. With that mended it is {fixed(off_mm)} mm out"
    return ""
