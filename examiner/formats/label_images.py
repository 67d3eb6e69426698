"""Reading STEM.png, STEM.npy, and the files of a folder STEM/."""

from collections.abc import Iterator
from io import BytesIO
from typing import Any

import numpy as np
from numpy.typing import NDArray

from examiner.answers import CodedReport, encode
from examiner.errors import Refusal
from examiner.formats.archive import PICKLE
from examiner.formats.collector import Collector
from examiner.formats.mask_pictures import read_labels, read_mask
from examiner.formats.names import PictureRef
from examiner.picture import Mask
from examiner.returned import masks_in

_SPECKS, _SPECK_PIXELS = 20, 100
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


def read_label_image(data: bytes, name: str, ref: PictureRef, collector: Collector) -> None:
    _add_labels(read_labels(data, ref.shape), name, ref, collector)


def read_one_mask(data: bytes, name: str, ref: PictureRef, collector: Collector) -> None:
    _add(iter([read_mask(data, ref.shape)]), name, ref, collector)


def read_array(data: bytes, name: str, ref: PictureRef, collector: Collector) -> None:
    """A .npy file holds whatever a plugin may return as one array."""
    try:
        array = np.lib.format.read_array(BytesIO(data), allow_pickle=False)
    except Exception as error:  # the header is Python source, and fails in as many ways
        if "allow_pickle" in str(error) or data.startswith(b"\x80"):
            raise Refusal(f"It holds pickled objects. {PICKLE}") from None
        raise Refusal(f"It is damaged ({error}). Save it again with numpy.save.") from None
    _add_labels(array, name, ref, collector)


def _add_labels(array: NDArray[Any], name: str, ref: PictureRef, collector: Collector) -> None:
    # Read as labels, the exam's own grey pictures would earn a fair score: lids are flat.
    if array.shape == ref.shape and array.dtype.kind in "iu" and array.all():
        areas = np.unique(array, return_counts=True)[1].tolist()
        if _mostly_specks(areas):
            raise Refusal(_NO_LABELS.format(count=len(areas)))
    # A blank picture says that there is no glass; a blank mask in a stack is a report.
    masks = (mask for mask in masks_in(array, ref.shape) if array.ndim > 2 or mask.any())
    _add(masks, name, ref, collector)


def _add(masks: Iterator[Mask], name: str, ref: PictureRef, collector: Collector) -> None:
    areas = []
    for mask in masks:
        if collector.wants(None):
            collector.add(ref, CodedReport(mask=encode(mask)))
            areas.append(int(np.count_nonzero(mask)))
        else:
            return
    if 2 * max(areas, default=0) > ref.shape[0] * ref.shape[1]:
        collector.warn(_BACKGROUND, name)
    if _mostly_specks(areas):
        collector.warn(_SMOOTHED, name)


def _mostly_specks(areas: list[int]) -> bool:
    return sum(area < _SPECK_PIXELS for area in areas) > max(_SPECKS, len(areas) / 2)
