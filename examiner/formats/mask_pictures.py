"""Pictures whose pixels are labels, or one mask: PNG, or TIFF of one page or many."""

import warnings
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from examiner.answers import Shape
from examiner.errors import Refusal
from examiner.formats.images import MAX_SIDE, opened
from examiner.formats.labels import one_mask
from examiner.formats.pairing import LOSSY
from examiner.picture import Mask
from examiner.returned import MAX_REPORTS, too_many_reports, wrong_shape

_TIFF_STARTS = (b"II*\0", b"MM\0*", b"II+\0", b"MM\0+")
_BITS, _PHOTOMETRIC, _PLANAR, _TILE_WIDTH, _TILE_HEIGHT = 258, 262, 284, 322, 323
_DEEP_CHANNELS = "It has several channels of 16 bits. Save the labels as one channel."
_ODD_TIFF = "Save it as a TIFF of 1, 8, 16 or 32 bits, or as PNG."


class Page(NamedTuple):
    values: NDArray[Any]
    """Each pixel's value or palette index, or its colour as R + 256 G + 256² B + 256³ A."""
    in_colour: bool = False
    palette: tuple[int, ...] = ()
    """Each index's colour, without A."""
    in_stack: bool = False

    def labels(self) -> NDArray[Any]:
        """A whole number for each pixel, 0 for background."""
        if not self.in_colour:
            return self.values
        clear = self.values >> 24 == 0
        return np.where(clear if clear.any() else self.values & 0xFFFFFF == 0, 0, self.values)


def pages_of(data: bytes, shape: Shape) -> Iterator[Page]:
    """One at a time, each checked before it is unpacked."""
    if data.startswith(_TIFF_STARTS):
        yield from _tiff_pages(data, shape)
        return
    with opened(data, shape) as image:
        if image.format != "PNG":
            raise Refusal(LOSSY)
        if getattr(image, "n_frames", 1) > 1:
            raise Refusal("It is an animated PNG. Save a file for each mask, in a folder STEM/.")
        image.verify()  # the checksums, which decoding passes over
    with opened(data, shape) as image:
        if len(image.getbands()) > 1 and data[24] == 16:  # Pillow would drop the low bytes
            raise Refusal(_DEEP_CHANNELS)
        page = _page(image)
    yield page


def _page(image: Image.Image) -> Page:
    if len(image.getbands()) > 1:
        return Page(np.asarray(image.convert("RGBA")).view("<u4")[..., 0], in_colour=True)
    palette = np.reshape(image.getpalette() or [], (-1, 3)) @ (1, 256, 256**2)
    return Page(np.asarray(image), palette=tuple(palette.tolist()))


def _tiff_pages(data: bytes, shape: Shape) -> Iterator[Page]:
    try:
        with warnings.catch_warnings(action="error"), opened(data, None):
            pass
    except Refusal:
        raise Refusal(f"The TIFF is damaged, or of a kind that is not read. {_ODD_TIFF}") from None
    with opened(data, shape) as image:
        for number in range(MAX_REPORTS + 1):
            # Of a file that is cut short, Pillow only warns, and gives the pages before the cut.
            with warnings.catch_warnings(action="error", category=UserWarning):
                try:
                    image.seek(number)
                except EOFError:
                    return
                pages = _tiff_page(image, shape)
            yield from pages
    raise too_many_reports()


def _tiff_page(image: Any, shape: Shape) -> list[Page]:
    tags = image.tag_v2
    if image.size[::-1] != shape:
        raise wrong_shape(image.size[::-1], shape)
    if "jpeg" in image.info["compression"] or "webp" in image.info["compression"]:
        raise Refusal(LOSSY)
    if max(tags.get(_TILE_WIDTH, 0), tags.get(_TILE_HEIGHT, 0)) > MAX_SIDE:
        raise Refusal(f"Its tiles are past the limit of {MAX_SIDE} pixels a side. {_ODD_TIFF}")
    if len(image.getbands()) > 1 and max(tags[_BITS]) > 8:
        raise Refusal(_DEEP_CHANNELS)
    if len(image.getbands()) > 1 and tags.get(_PLANAR) == 2:
        # tifffile saves a stack of three or four masks as the separate planes of one colour page.
        planes = [np.asarray(band) for band in image.split()]
        if all(np.isin(plane, (0, plane.max())).all() for plane in planes):
            return [Page(plane, in_stack=True) for plane in planes]
    page = _page(image)
    values = page.values
    if tags.get(_PHOTOMETRIC) == 0 and image.mode in ("1", "L"):
        values = ~values  # "0 is white", as tifffile saves booleans: Pillow has turned them over
    elif values.dtype.kind == "f" and np.array_equal(values, np.rint(values.clip(0, 2**24))):
        values = values.astype(np.int32)  # ImageJ's only 32 bits are floats
    return [page._replace(values=values, in_stack=image.is_animated)]


def read_page(data: bytes, shape: Shape) -> Page:
    pages = pages_of(data, shape)
    if (page := next(pages)).in_stack:
        raise Refusal("It is a stack, where one picture is expected. Save a file for each page.")
    return page


def read_labels(data: bytes, shape: Shape) -> NDArray[Any]:
    """A whole number for each pixel, 0 for background: its value, palette index or colour."""
    return read_page(data, shape).labels()


def read_mask(data: bytes, shape: Shape) -> Mask:
    """A picture of one mask."""
    return one_mask(read_labels(data, shape))
