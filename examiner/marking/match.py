"""Setting reports aside, and matching the rest to glasses by the id image. Position plays no part.

A mask is held here as a bit a pixel, down the columns, so that 64 pixels are counted at a time.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from operator import itemgetter
from typing import Any

import numpy as np
from numpy.typing import NDArray

from examiner.marking.contract import Contract, is_under
from examiner.picture import Mask, Report
from examiner.scene import View

Bits = NDArray[np.uint64]


def _packed(mask: Mask) -> bytes:
    """In whole words."""
    return np.packbits(mask.ravel(order="F")).tobytes().ljust(-(-mask.size // 64) * 8, b"\0")


def _bits(packed: bytes) -> Bits:
    return np.frombuffer(packed, np.uint64)


def _count(bits: Bits) -> Any:
    return np.add.reduce(np.bitwise_count(bits), axis=-1, dtype=np.uint32)


def seen_part(report: Report) -> Mask:
    return report.mask if report.asserted is None else report.mask & ~report.asserted


class PictureTruth:
    """One picture's truth, laid out for counting pixels."""

    def __init__(self, view: View, station: int, glasses: int) -> None:
        self.view = view
        self.station = station
        self.numbers = range(1, glasses + 1)
        self._owners = np.array([_bits(_packed(view.truth.ids == n)) for n in range(glasses + 1)])
        self._read = ~_bits(_packed(np.isnan(view.observed.depth_mm)))
        self.visible: list[int] = _count(self._owners).tolist()
        """How many pixels each glass owns; the table's come first."""
        self.usable: list[int] = self.owned(self._read)
        """How many of those have a depth reading."""

    @cached_property
    def whole_pixels(self) -> dict[int, int]:
        return {n: int(np.count_nonzero(self.view.truth.silhouette(n))) for n in self.numbers}

    def owned(self, bits: Bits) -> list[int]:
        """How many of these pixels the table and each glass own."""
        counts: list[int] = _count(self._owners & bits).tolist()
        return counts

    def read_among(self, bits: Bits) -> int:
        return int(_count(self._read & bits))


@dataclass(frozen=True, eq=False)
class Sighting:
    """A report that was not set aside, with what the id image says of it."""

    report: Report
    rank: int
    """Its place in its picture's reports. Those are in order of content, so this settles ties."""
    key: PictureTruth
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


def _content(report: Report) -> tuple[bytes, bytes, float]:
    """For an order that owes nothing to the list's, nor to any report's quality."""
    asserted = b"" if report.asserted is None else _packed(report.asserted)
    return (
        _packed(report.mask),
        asserted,
        np.inf if report.confidence is None else report.confidence,
    )


def match(
    reports: Iterable[Report], key: PictureTruth, contract: Contract
) -> tuple[list[Sighting], int]:
    """A picture's sightings, and how many of its reports were too small."""
    sightings, too_small = [], 0
    in_order = sorted(((_content(r), r) for r in reports), key=itemgetter(0), reverse=True)
    for rank, ((mask, asserted, _), report) in enumerate(in_order):
        if is_under(report.confidence, contract.min_confidence):
            continue
        seen = _bits(mask) & ~_bits(asserted) if asserted else _bits(mask)
        if key.read_among(seen) < contract.min_pixels:
            too_small += 1
            continue
        owned = key.owned(seen)
        sightings.append(Sighting(report, rank, key, sum(owned), owned))
    return sightings, too_small
