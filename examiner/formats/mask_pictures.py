"""Pictures whose pixels are labels, or one mask."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from examiner.answers import Shape
from examiner.errors import Refusal
from examiner.formats.images import opened
from examiner.picture import Mask

LOSSY = (
    "JPEG is lossy: it blurs a mask's edge into values that were never labels. "
    "Save the masks again, from the originals, as PNG."
)


def read_labels(data: bytes, shape: Shape) -> NDArray[Any]:
    """A whole number for each pixel, 0 for background: its value, palette index or colour."""
    with opened(data, shape) as image:
        if image.format != "PNG":
            raise Refusal("It is a TIFF. Save it as PNG." if image.format == "TIFF" else LOSSY)
        if getattr(image, "n_frames", 1) > 1:
            raise Refusal("It is an animated PNG. Save a file for each mask, in a folder STEM/.")
        image.verify()  # the checksums, which decoding passes over
    with opened(data, shape) as image:
        if len(image.getbands()) == 1:
            return np.asarray(image)
        if data[24] == 16:  # the header's bit depth: Pillow would drop each value's low byte
            raise Refusal("It has several channels of 16 bits. Save the labels as one channel.")
        pixels = np.asarray(image.convert("RGBA")).view("<u4")[..., 0]
    clear = pixels >> 24 == 0
    return np.where(clear if clear.any() else pixels & 0xFFFFFF == 0, 0, pixels)


def read_mask(data: bytes, shape: Shape) -> Mask:
    """A picture of one mask."""
    labels = read_labels(data, shape)
    mask: Mask = np.asfortranarray(labels != 0)
    if (inside := labels[labels != 0]).size and inside.min() != inside.max():
        raise Refusal(
            f"A picture of one mask must hold 0 and one other value, but this has "
            f"{len(np.unique(inside))} others. Threshold it, and do not smooth or resize it."
        )
    return mask
