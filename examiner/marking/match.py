"""Setting reports aside, and matching the rest to glasses by the id image. Position plays no part.

A mask is held here as the sorted positions of its pixels, counted down the columns.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from examiner.marking.contract import Contract
from examiner.picture import Mask, Report
from examiner.scene import View

Pixels = NDArray[np.intp]


def pixels_of(mask: Mask) -> Pixels:
    return mask.ravel(order="F").nonzero()[0]


def seen_part(report: Report) -> Mask:
    return report.mask if report.asserted is None else report.mask & ~report.asserted


class AnswerKey:
    """One picture's truth, laid out for looking pixels up."""

    def __init__(self, view: View, station: int, glasses: int) -> None:
        self.view = view
        self.station = station
        self.ids = view.ids.ravel(order="F")
        self.depth_mm = view.depth_mm.ravel(order="F")
        self.numbers = range(1, glasses + 1)
        self._read_everywhere = not np.isnan(self.depth_mm.min())

    @cached_property
    def visible(self) -> dict[int, Pixels]:
        """Each glass's pixels."""
        return {number: (self.ids == number).nonzero()[0] for number in self.numbers}

    @cached_property
    def whole_pixels(self) -> dict[int, int]:
        return {n: int(np.count_nonzero(self.view.silhouette(n))) for n in self.numbers}

    def usable(self, seen: Pixels) -> Pixels:
        return seen if self._read_everywhere else seen[~np.isnan(self.depth_mm[seen])]


@dataclass(frozen=True, eq=False)
class Sighting:
    """A report that was not set aside, with what the id image says of it."""

    report: Report
    rank: int
    """Its place in its picture's reports. Those are in order of content, so this settles ties."""
    key: AnswerKey
    pixels: int
    """How many are seen."""
    owned: list[int]
    """Of those, how many each glass owns; the table's come first."""

    @property
    def station(self) -> int:
        return self.key.station

    @cached_property
    def glass(self) -> int | None:
        """The glass that owns most of its pixels, the lower number in a tie; None if false."""
        most = max(self.owned[1:], default=0)
        return self.owned.index(most, 1) if most else None

    def is_merged(self, merged_share: float) -> bool:
        return sum(own / self.pixels > merged_share for own in self.owned[1:]) >= 2


def in_order_of_content(reports: Iterable[Report]) -> list[Report]:
    """An order that owes nothing to the list's, nor to any report's quality."""

    def content(report: Report) -> tuple[bytes, bytes, float]:
        mask, asserted = (
            b"" if part is None else np.packbits(part.ravel(order="F")).tobytes()
            for part in (report.mask, report.asserted)
        )
        return mask, asserted, np.inf if report.confidence is None else report.confidence

    return sorted(reports, key=content, reverse=True)


def match(
    reports: Iterable[Report], key: AnswerKey, contract: Contract
) -> tuple[list[Sighting], int]:
    """A picture's sightings, and how many of its reports were too small."""
    sightings, too_small = [], 0
    for rank, report in enumerate(in_order_of_content(reports)):
        if report.confidence is not None and report.confidence < contract.min_confidence:
            continue
        seen = pixels_of(seen_part(report))
        if len(key.usable(seen)) < contract.min_pixels:
            too_small += 1
            continue
        owned = np.bincount(key.ids[seen], minlength=len(key.numbers) + 1)
        sightings.append(Sighting(report, rank, key, len(seen), owned.tolist()))
    return sightings, too_small
