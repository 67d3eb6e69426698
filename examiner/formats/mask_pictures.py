"""Pictures whose pixels are labels, or one mask: PNG, or TIFF of one page or many."""

import re
import warnings
from collections.abc import Iterator
from contextlib import AbstractContextManager
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageSequence

from examiner.answers import Shape
from examiner.errors import Refusal
from examiner.formats.archive import unpacking
from examiner.formats.images import MAX_SIDE, opened
from examiner.formats.labels import one_mask
from examiner.formats.pairing import LOSSY
from examiner.formats.tiff_strips import BITS, PLANAR, deep_planes, first_tags, is_too_deep
from examiner.picture import Mask
from examiner.returned import MAX_REPORTS, too_many_reports, wrong_shape

_TIFF_STARTS = (b"II*\0", b"MM\0*", b"II+\0", b"MM\0+")
_PHOTOMETRIC, _DESCRIPTION, _TILE_WIDTH, _TILE_HEIGHT = 262, 270, 322, 323
_DEEP_CHANNELS = "It has several channels of 16 bits. Save the labels as one channel."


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
    with unpacking("TIFF"):
        with _strictly():
            tags = first_tags(data)
        pages = _deep_pages(data, shape) if is_too_deep(tags) else _pillows_pages(data, shape)
        claimed = re.search(r"^images=(\d+)", str(tags.get(_DESCRIPTION)), re.MULTILINE)
        for count in range(MAX_REPORTS + 1):
            with _strictly():
                page = next(pages, None)
            if page is None:
                if claimed and not tags.next and int(claimed[1]) > count:
                    raise Refusal(f"It lists only one of its {claimed[1]} pages. Save it again.")
                return
            values = page.values
            if values.dtype.kind == "f" and np.array_equal(values, values.clip(0, 2**24).round()):
                page = page._replace(values=values.astype(np.int32))  # ImageJ's 32 bits are floats
            yield page
    raise too_many_reports()


def _strictly() -> AbstractContextManager[object]:
    """Of a TIFF that is cut short, Pillow only warns, and gives the pages before the cut."""
    return warnings.catch_warnings(action="error", category=UserWarning)


def _deep_pages(data: bytes, shape: Shape) -> Iterator[Page]:
    return (Page(plane, in_stack=in_stack) for plane, in_stack in deep_planes(data, shape))


def _pillows_pages(data: bytes, shape: Shape) -> Iterator[Page]:
    with opened(data, shape) as image:
        for page in ImageSequence.Iterator(image):
            yield from _tiff_page(page, shape)


def _tiff_page(image: Any, shape: Shape) -> list[Page]:
    tags = image.tag_v2
    if image.size[::-1] != shape:
        raise wrong_shape(image.size[::-1], shape)
    if "jpeg" in image.info["compression"] or "webp" in image.info["compression"]:
        raise Refusal(LOSSY)
    if max(tags.get(_TILE_WIDTH, 0), tags.get(_TILE_HEIGHT, 0)) > MAX_SIDE:
        raise Refusal(
            f"Its tiles are past the limit of {MAX_SIDE} pixels a side. Save it in strips."
        )
    if len(image.getbands()) > 1 and max(tags[BITS]) > 8:
        raise Refusal(_DEEP_CHANNELS)
    if len(image.getbands()) > 1:
        # tifffile saves a stack of three or four masks as the channels of one colour page.
        planes = [np.asarray(band) for band in image.split()]
        on = (0, 1, 255) if tags.get(PLANAR) == 2 else (0, 1) if image.mode == "RGBA" else ()
        if np.isin(planes, on).all() and (planes[0] != planes[1:]).any():
            return [Page(plane, in_stack=True) for plane in planes]
    page = _page(image)._replace(in_stack=image.is_animated)
    if tags.get(_PHOTOMETRIC) == 0 and image.mode in ("1", "L"):
        # "0 is white", as tifffile saves booleans: Pillow has turned them over.
        return [page._replace(values=~page.values)]
    return [page]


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
