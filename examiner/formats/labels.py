"""From a picture's plane of labels to its reports, with notes on what looks mistaken."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from examiner.answers import CodedReport, encode
from examiner.errors import Refusal
from examiner.formats.collector import Collector
from examiner.formats.names import PictureRef
from examiner.picture import Mask
from examiner.returned import masks_in
from examiner.void import SPECK_PIXELS, mostly_specks, void_of

_SMOOTHED = (
    "Most labels are specks, and each is marked as a report. If the picture holds probabilities, "
    "or was smoothed or resized, threshold it and save flat labels."
)
_BACKGROUND = (
    "One mask covers over half the picture, and is marked as a report. "
    "If it is the background, make that 0: black, clear, or the palette's first entry."
)
_NO_LABELS = (
    "It looks like a picture or a map of probabilities, not labels: no pixel is 0, and most of "
    "its {count} values are specks. Save 0 for no glass, and one flat value for each mask."
)
_VOID = "The value that surrounds the masks is taken for void, as 255 is in Pascal VOC: no report."
_NOT_VOID = "255 is marked as a report, since it is no outline. If it means void, make it 0."
_MERGED = (
    "The picture holds one value, so it is marked as one report, however many glasses that covers. "
    "Give each glass its own value, or its own file in a folder STEM/."
)


def add_labels(
    labels: NDArray[Any],
    name: str,
    ref: PictureRef,
    collector: Collector,
    category_of: Callable[[Mask], object] = lambda _: None,
) -> None:
    """A blank picture says that there is no glass."""
    # Read as labels, the exam's own grey pictures would earn a fair score: lids are flat.
    if labels.dtype.kind in "iu" and labels.all():
        areas = np.unique(labels, return_counts=True)[1].tolist()
        if mostly_specks(areas):
            raise Refusal(_NO_LABELS.format(count=len(areas)))
    areas = []
    for mask in masks_in(labels, ref.shape):
        if mask.any():
            areas.append(add_mask(mask, name, ref, collector, category_of(mask)))
    if mostly_specks(areas):
        collector.warn(_SMOOTHED, name)
    if len(areas) > 1:
        collector.has_several_labels = True
        if labels.max() == 255 and labels[labels != 255].max() < 50:
            collector.warn(_NOT_VOID, name)
    elif areas and _in_pieces(labels != 0):
        collector.warn(_MERGED, name)
    elif areas:
        collector.lone_labels.append(name)


def note_lone_labels(collector: Collector) -> None:
    """Glasses that touch make one piece; but then no picture of the hand-in has a second label."""
    several = len(collector.lone_labels) > 1 or collector.has_warned(_MERGED)
    if several and not collector.has_several_labels:
        for name in collector.lone_labels:
            collector.warn(_MERGED, name)


def add_mask(
    mask: Mask,
    name: str,
    ref: PictureRef,
    collector: Collector,
    category: object = None,
    confidence: float | None = None,
) -> int:
    """Returns its area."""
    area, group = int(np.count_nonzero(mask)), collector.group_for(category)
    if group:
        collector.add(group, ref, CodedReport(mask=encode(mask), confidence=confidence))
    if group is collector.marked and 2 * area > mask.size:
        collector.warn(_BACKGROUND, name)
    return area


def one_mask(labels: NDArray[Any]) -> Mask:
    mask: Mask = np.asfortranarray(labels != 0)
    if (inside := labels[labels != 0]).size and inside.min() != inside.max():
        raise Refusal(
            f"A picture of one mask must hold 0 and one other value, but this has "
            f"{len(np.unique(inside))} others. Threshold it, and do not smooth or resize it."
        )
    return mask


def without_void(
    labels: NDArray[Any], name: str, collector: Collector, has_voc_palette: bool = False
) -> NDArray[Any]:
    if labels.dtype.kind not in "iu" or (void := void_of(labels, has_voc_palette)) is None:
        return labels
    collector.warn(_VOID, name)
    return np.where(void, 0, labels)


def _in_pieces(mask: Mask) -> bool:
    import cv2

    areas = cv2.connectedComponentsWithStats(np.ascontiguousarray(mask).view(np.uint8))[2][1:, -1]
    return bool(np.count_nonzero(areas >= SPECK_PIXELS) > 1)
