"""Setting reports aside, and matching the rest to glasses by the id image. Position plays no part.

Pixels are counted on the run-length codes, so an answer's masks are never all unpacked.
"""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from hotcoco import mask as rle

from examiner.answers import CodedReport, Shape, as_coco, decode, encode
from examiner.marking.contract import Contract, Extent, is_under
from examiner.picture import Mask
from examiner.scene import View


class PictureTruth:
    """One picture's truth, coded for counting pixels. Lists by glass start with glass 1."""

    def __init__(self, view: View, station: int, glasses: int) -> None:
        self.view, self.station, self.shape = view, station, view.shape
        numbers = range(1, glasses + 1)
        self.visible = [encode(view.truth.ids == number) for number in numbers]
        self.whole = [encode(view.truth.silhouette(number)) for number in numbers]
        self.visible_pixels = areas(self.visible, self.shape)
        self.whole_pixels = areas(self.whole, self.shape)

    def compact(self) -> None:
        view = self.view
        truth = replace(view.truth, silhouette=partial(_silhouette, self.whole, self.shape))
        observed = replace(view.observed, grey=view.observed.grey_picture())
        self.view = View(view.camera, truth, partial(replace, observed))

    @property
    def nbytes(self) -> int:
        held = (*vars(self.view.truth).values(), *vars(self.view.observed).values())
        codes = sum(map(len, self.visible + self.whole))
        return sum(each.nbytes for each in held if isinstance(each, np.ndarray)) + 3 * codes + 8000

    def perfect(self, extent: Extent) -> dict[int, CodedReport]:
        """By glass number, the floor's report of each glass that has any pixel in the picture."""
        if extent == "visible":
            shown = zip(self.visible, self.visible_pixels, strict=True)
            return {n: CodedReport(code) for n, (code, pixels) in enumerate(shown, 1) if pixels}
        return {
            n: CodedReport(code, encode(decode(code, self.shape) & (self.view.truth.ids != n)))
            for n, code in enumerate(self.whole, 1)
            if self.whole_pixels[n - 1]
        }


def _silhouette(codes: Sequence[str], shape: Shape, number: int) -> Mask:
    return decode(codes[number - 1], shape)


def areas(codes: Sequence[str], shape: Shape) -> list[int]:
    return list(rle.area(as_coco(codes, shape)).tolist()) if codes else []


def shared_pixels(codes: Sequence[str], others: Sequence[str], shape: Shape) -> list[list[int]]:
    """For each mask, how many of its pixels lie in each of the others."""
    if not (codes and others):
        return [[] for _ in codes]
    masks = as_coco(codes, shape)
    # Against a "crowd", COCO's IoU is the share of the first mask that the second covers.
    shares = rle.iou(masks, as_coco(others, shape), [1] * len(others))
    return list((shares * rle.area(masks)[:, None] + 0.5).astype(np.int64).tolist())


@dataclass(eq=False, slots=True)
class Sighting:
    """A report that was not set aside, with what the id image says of it."""

    report: CodedReport
    seen: str
    """Its seen pixels, coded."""
    rank: int
    """Its place in its picture's reports. Those are in order of content, so this settles ties."""
    truth: PictureTruth
    pixels: int
    """How many are seen."""
    owned: list[int]
    """Of those, how many are no glass's; then how many each glass owns."""
    glass: int | None
    """The glass that owns most of them, the lower number in a tie; None if it is false."""

    @property
    def station(self) -> int:
        return self.truth.station

    def seen_mask(self) -> Mask:
        return decode(self.seen, self.truth.shape)

    def is_merged(self, merged_share: float) -> bool:
        return sum(own / self.pixels > merged_share for own in self.owned[1:]) >= 2

    def is_stray(self, stray_share: float) -> bool:
        return self.glass is not None and self.owned[0] / self.pixels > stray_share


def match(
    reports: Sequence[CodedReport], truth: PictureTruth, contract: Contract
) -> tuple[list[Sighting], int]:
    """A picture's sightings, and how many of its reports were too small."""
    confident = [
        (rank, report)
        for rank, report in enumerate(in_order_of_content(reports, truth.shape))
        if not is_under(report.confidence, contract.min_confidence)
    ]
    seen = [report.seen(truth.shape) for _, report in confident]
    counted = areas(seen, truth.shape), shared_pixels(seen, truth.visible, truth.shape)
    sightings = []
    for (rank, report), code, pixels, owned in zip(confident, seen, *counted, strict=True):
        if pixels >= contract.min_pixels:
            most = max(owned, default=0)
            glass = owned.index(most) + 1 if most else None
            owned = [pixels - sum(owned), *owned]
            sightings.append(Sighting(report, code, rank, truth, pixels, owned, glass))
    return sightings, len(confident) - len(sightings)


def in_order_of_content(reports: Sequence[CodedReport], shape: Shape) -> Sequence[CodedReport]:
    """An order that owes nothing to the list's, nor to any report's quality.

    Down the columns, of two masks the first is that which holds the first pixel where they differ.
    """
    if len(reports) < 2:
        return reports
    boxes = rle.to_bbox(as_coco((report.mask for report in reports), shape)).tolist()
    columns = [left if width else math.inf for left, _, width, _ in boxes]
    times = Counter(columns)

    def content(index: int) -> tuple[object, ...]:
        if times[columns[index]] == 1:
            return (columns[index],)
        mask, asserted, confidence = reports[index]
        return (
            columns[index],
            _edges(mask, shape),
            b"\xff" * 8 if asserted is None else _edges(asserted, shape),
            -math.inf if confidence is None else -confidence,
        )

    return [reports[index] for index in sorted(range(len(reports)), key=content)]


def _edges(code: str, shape: Shape) -> bytes:
    """Bytes that sort an earlier start first, and then a later end."""
    changes = np.diff(decode(code, shape).ravel(order="F"), prepend=False, append=False)
    edges = np.flatnonzero(changes).astype(">u4")
    edges[1::2] = ~edges[1::2]
    return edges.tobytes() + b"\xff" * 4
