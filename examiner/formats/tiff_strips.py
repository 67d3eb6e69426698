"""The TIFFs that tifffile writes from NumPy's arrays, and Pillow cannot open.

Those are labels of 64 bits, NumPy's default, and stacks of three or four planes of over 8 bits.
"""

import zlib
from collections.abc import Iterator
from io import BytesIO
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL.TiffImagePlugin import ImageFileDirectory_v2 as Tags

from examiner.answers import Shape
from examiner.errors import Refusal
from examiner.returned import wrong_shape

BITS, PLANAR = 258, 284
_WIDTH, _HEIGHT, _COMPRESSION, _OFFSETS, _SAMPLES, _SIZES = 256, 257, 259, 273, 277, 279
_PREDICTOR, _KIND = 317, 339
_DEFLATE = (8, 32946)


def first_tags(data: bytes) -> Tags:
    tags = Tags(data[:16] if 43 in data[2:4] else data[:8])  # 43 is BigTIFF
    _load_next(tags, data)
    return tags


def _load_next(tags: Tags, data: bytes) -> None:
    file = BytesIO(data)
    file.seek(tags.next)
    tags.load(file)


def is_too_deep(tags: Tags) -> bool:
    bits = tags.get(BITS, (1,))
    return bool(bits[0] == 64 or (bits[0] > 8 and len(bits) > 1 and tags.get(PLANAR) == 2))


def deep_planes(data: bytes, shape: Shape) -> Iterator[tuple[NDArray[Any], bool]]:
    """Each with whether it is one of several. Pages may run in a ring: the caller counts them."""
    tags = first_tags(data)
    in_stack = bool(tags.next) or tags.get(_SAMPLES, 1) > 1
    while True:
        yield from ((plane, in_stack) for plane in _planes(tags, data, shape))
        if not tags.next:
            return
        _load_next(tags, data)


def _planes(tags: Tags, data: bytes, shape: Shape) -> Iterator[NDArray[Any]]:
    if (size := (tags[_HEIGHT], tags[_WIDTH])) != shape:
        raise wrong_shape(size, shape)
    samples, compression = tags.get(_SAMPLES, 1), tags.get(_COMPRESSION, 1)
    is_plain = _OFFSETS in tags and compression in (1, *_DEFLATE) and tags.get(_PREDICTOR, 1) == 1
    if not is_plain or samples < 1 or (samples > 1 and tags.get(PLANAR) != 2):
        raise Refusal("This kind of TIFF is not read. Save it with 8, 16 or 32 bits a pixel.")
    order, kind = "<" if data.startswith(b"II") else ">", "uif"[tags.get(_KIND, (1,))[0] - 1]
    dtype = np.dtype(f"{order}{kind}{tags[BITS][0] // 8}")
    strips = list(zip(tags[_OFFSETS], tags[_SIZES], strict=True))
    each, needed = len(strips) // samples, shape[0] * shape[1] * dtype.itemsize
    if each > shape[0]:
        raise ValueError("it has more strips than rows")
    for sample in range(samples):
        plane = bytearray()
        for start, length in strips[sample * each : (sample + 1) * each]:
            room = needed + 1 - len(plane)
            strip = data[start : start + min(length, 2 * needed)]
            plane += zlib.decompressobj().decompress(strip, room) if compression != 1 else strip
            if len(plane) > needed:
                break
        yield np.frombuffer(plane, dtype).reshape(shape)
