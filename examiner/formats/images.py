"""Picture and depth files, through Pillow. A picture's size is checked before it is unpacked."""

import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from io import BytesIO
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray
from PIL import Image, UnidentifiedImageError
from PIL.ImageFile import ImageFile

from examiner.answers import Shape
from examiner.errors import Refusal, reading
from examiner.picture import Floats, grey_or_rgb
from examiner.returned import wrong_shape
from examiner.settings import read_bytes

Content = TypeVar("Content")

MAX_SIDE = 8192
PICTURE_BYTES = 256 << 20
DEPTH_UNITS = 65535
"""The most that 16 bits hold. Cameras and simulators write it where they have no reading."""
_FULL_SCALES = [2**bits - 1 for bits in range(10, 16)]
"""The like, from cameras with fewer bits. These can be true readings too."""
DEPTH_SCALE = 0.1
"""The mm in one unit of the depth that we write, as a rule."""
FARTHEST_MM = 20_000
"""Beyond this a depth is some other mark for no reading, such as Blender's 1e10."""
_UNREAD = {b"ftypavi": "AVIF", b"ftyphe": "HEIC", b"ftypm": "HEIC", b"WEBP": "WebP"}
_UNREAD |= {b"GIF8": "GIF", b"JXL ": "JPEG XL", b"BM": "BMP"}
"""Formats that phones and browsers save under the name .jpg, by what their first bytes hold."""


def read_with(read: Callable[..., Content], path: Path, *more: object) -> Content:
    """What `read` makes of a picture's, mask's or depth's bytes. A refusal names the file."""
    data = read_bytes(path, PICTURE_BYTES)
    with reading(path):
        return read(data, *more)


@contextmanager
def opened(data: bytes, shape: Shape | None) -> Iterator[ImageFile]:
    try:
        with warnings.catch_warnings(action="error", category=Image.DecompressionBombWarning):
            image = Image.open(BytesIO(data), formats=["PNG", "JPEG", "TIFF"])
        if max(image.size) > MAX_SIDE:
            raise Image.DecompressionBombError
        if shape and image.size[::-1] != shape:
            raise wrong_shape(image.size[::-1], shape)
        yield image
    except Refusal:
        raise
    except (Image.DecompressionBombError, Image.DecompressionBombWarning):
        raise Refusal(
            f"The picture unpacks past the limit of {MAX_SIDE} pixels a side. "
            "Save it at the size of the exam's pictures."
        ) from None
    except UnidentifiedImageError:
        if kind := next((name for mark, name in _UNREAD.items() if mark in data[:16]), None):
            raise Refusal(
                f"It is {kind}, whatever its name says. Convert it to PNG or JPEG, as "
                "ImageMagick's `magick IN OUT.png` does."
            ) from None
        raise Refusal(
            "It is not a PNG picture, nor a JPEG or TIFF that can be read. Save it again as PNG."
        ) from None
    except Exception as error:  # Pillow's decoders raise errors of many kinds
        raise Refusal(f"The picture is damaged ({error}). Save it again.") from None


def read_shape(data: bytes) -> Shape:
    with opened(data, None) as image:
        return image.height, image.width


def size_text(shape: Shape) -> str:
    return f"{shape[1]}×{shape[0]}"


def read_depth(data: bytes, scale_mm: float) -> Floats:
    with opened(data, None) as image:
        if image.mode not in ("I;16", "I;16B", "I", "F"):
            raise Refusal(f"Depth must be one channel of 16 bits, but its mode is {image.mode}.")
        return depth_in_mm(np.asarray(image), scale_mm)


def depth_in_mm(units: NDArray[Any], scale_mm: float) -> Floats:
    """NaN where there is no reading."""
    with np.errstate(all="ignore"):
        depth_mm = np.asfortranarray(units * np.float64(scale_mm), dtype=np.float32)
    depth_mm[(depth_mm <= 0) | (depth_mm > FARTHEST_MM)] = np.nan
    depth_mm[units == np.float32(DEPTH_UNITS)] = np.nan
    if (most := units.max(initial=0)) in _FULL_SCALES and most * scale_mm > 1000:
        full = units == most
        if 0 < units.max(where=~full, initial=0) < most / 2:  # so it is no surface
            depth_mm[full] = np.nan
    return depth_mm


def read_picture(data: bytes, shape: Shape | None, brightest: float = 0) -> NDArray[np.uint8]:
    """(rows, columns, 3) RGB; or (rows, columns) if it is grey, in however many channels.

    Deep values are scaled by the range that holds them and `brightest`, the most of its fellows.
    """
    with opened(data, shape) as image:
        deep = deep_values(image, data)
        pixels = np.asarray(image.convert("RGB")) if deep is None else _in_8_bits(deep, brightest)
    return grey_or_rgb(pixels)


def deep_values(image: ImageFile, data: bytes) -> NDArray[Any] | None:
    """The values of a picture that has over 8 bits a channel; None for any other."""
    if image.mode[0] in "IF":
        return np.asarray(image)
    if ";16" not in str(image.tile):
        return None
    import cv2  # of deep colour, Pillow keeps only the high bytes

    how = cv2.IMREAD_ANYDEPTH | cv2.IMREAD_COLOR | cv2.IMREAD_IGNORE_ORIENTATION
    return np.asarray(cv2.imdecode(np.frombuffer(data, np.uint8), how))[..., ::-1]


def brightest_of(values: NDArray[Any]) -> float:
    """But for a few stuck pixels, which would darken all the rest."""
    return float(np.quantile(values, 0.9999, method="lower"))


def _in_8_bits(values: NDArray[Any], brightest: float) -> NDArray[np.uint8]:
    """No file says how many of its bits the camera used, so the fewest that fit are taken."""
    least, own = values.min(), brightest_of(values)
    most, is_float = max(own, brightest), values.dtype.kind == "f"
    if not (least >= 0 and most < 2**16) or (is_float and 1 < most < 32):
        raise Refusal(
            f"Its values run from {least:g} to {most:g}, where 0 to 1, or 8 to 16 bits, are "
            "expected. Save it with 8 bits a channel."
        )
    if is_float and most <= 1:
        return np.asarray(np.rint(values.clip(max=1) * 255), np.uint8)
    if 0 < own < brightest / 15:
        raise Refusal("It seems to use fewer bits than the other pictures. Save all with 8 bits.")
    step = next(step for step in (1, 4, 16, 64, 256) if most < 256 * step)
    return np.asarray((values / step).clip(max=255), np.uint8)


def write_png(path: Path, pixels: NDArray[Any]) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("xb") as file:
        Image.fromarray(np.ascontiguousarray(pixels)).save(file, "PNG", compress_level=3)


def write_depth(path: Path, depth_mm: Floats, scale_mm: float) -> None:
    units = np.rint(depth_mm.astype(np.float64) / scale_mm)
    if (unfit := depth_mm[(units < 1) | (units >= DEPTH_UNITS)]).size:
        raise Refusal(
            f"{path.name} has a depth of {unfit[0]:g} mm, but 16 bits hold only {scale_mm:g} to "
            f"{DEPTH_UNITS * scale_mm:g} mm. Move the stations, or lower the camera's far_mm."
        )
    write_png(path, np.nan_to_num(units).astype(np.uint16))


def write_sensed_depth(path: Path, depth_mm: Floats) -> float:
    """For a camera's readings, of which a stray one may lie anywhere. Returns the mm a unit."""
    is_deep = np.fmax.reduce(depth_mm, axis=None) > (DEPTH_UNITS - 1) * DEPTH_SCALE
    scale_mm = 0.5 if is_deep else DEPTH_SCALE
    write_depth(path, np.clip(depth_mm, scale_mm, FARTHEST_MM), scale_mm)
    return scale_mm
