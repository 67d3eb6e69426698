"""Reading STEM.png and STEM.tif, with the class pictures of Pascal VOC and CVAT."""

import re
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from examiner.formats.archive import Member
from examiner.formats.collector import Collector
from examiner.formats.labels import add_labels, add_mask, one_mask, without_void
from examiner.formats.mask_pictures import Page, pages_of, read_page
from examiner.formats.pairing import Paired
from examiner.picture import Mask
from examiner.returned import masks_in
from examiner.void import VOC_VOID

_LABELMAP_ROW = re.compile(r"(?!#)([^:]+):\s*(\d{1,3})\s*,\s*(\d{1,3})\s*,\s*(\d{1,3})")


def read_image(
    paired: Paired, collector: Collector, classes: Member | None, colours: dict[int, str]
) -> None:
    """`classes` is the picture that gives each label's class, and `colours` their names."""
    name, ref = paired.member.name, paired.ref
    for page in pages_of(paired.member.read(), ref.shape):
        labels = without_void(page.labels(), name, collector, page.palette[255:] == (VOC_VOID,))
        if page.in_stack:
            for mask in masks_in(labels, ref.shape):
                add_mask(mask, name, ref, collector)
        elif paired.shared_source:
            add_mask(one_mask(labels), name, ref, collector)
        elif classes:
            with classes.named():
                category_of = _classifier(read_page(classes.read(), ref.shape), colours)
            add_labels(labels, name, ref, collector, category_of)
        else:
            add_labels(labels, name, ref, collector)


def read_labelmap(data: bytes) -> dict[int, str]:
    """CVAT's labelmap.txt has rows such as `glass:250,50,83::`."""
    lines = data[: 2**20].decode("utf-8-sig", errors="replace").splitlines()
    rows = (row.groups() for row in map(_LABELMAP_ROW.match, lines) if row)
    return {int(r) + 256 * int(g) + 256**2 * int(b): name.strip() for name, r, g, b in rows}


def _classifier(classes: Page, colours: dict[int, str]) -> Callable[[Mask], object]:
    def category_of(mask: Mask) -> object:
        value = _commonest(classes.values[mask])
        if classes.in_colour:
            red, green, blue, _ = value.to_bytes(4, "little")
            return colours.get(value & 0xFFFFFF, f"{red}-{green}-{blue}")
        return colours.get(classes.palette[value], value) if classes.palette[value:] else value

    return category_of


def _commonest(values: NDArray[Any]) -> int:
    found, counts = np.unique(values, return_counts=True)
    return int(found[counts.argmax()])
