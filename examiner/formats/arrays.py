"""Reading .npy and .npz: a header is checked first, and a stack is unpacked a mask at a time."""

import math
from collections import defaultdict
from collections.abc import Callable, Iterator
from functools import partial
from io import BytesIO
from typing import IO, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from examiner.errors import Refusal, reading
from examiner.formats import archive
from examiner.formats.collector import Collector
from examiner.formats.labels import add_labels, add_mask, one_mask, without_void
from examiner.formats.names import PictureRef
from examiner.formats.pairing import Paired
from examiner.returned import (
    MAX_REPORTS,
    checked_confidence,
    masks_in,
    too_many_reports,
    wrong_shape,
)

_MASKS = ("masks", "mask", "pred_masks", "segmentation", "instances", "labels", "ids")
_SCORES = ("scores", "score", "confidences", "confidence", "conf")
_CLASSES = ("category_ids", "class_ids", "class_id", "pred_classes", "classes", "cls", "labels")
_LONGEST_HEADER = 10_000

Opener = Callable[[], IO[bytes]]


class Header(NamedTuple):
    shape: tuple[int, ...]
    fortran_order: bool
    dtype: np.dtype[Any]


def read_npy(paired: Paired, collector: Collector) -> None:
    """It holds whatever a plugin may return as one array."""
    with archive.unpacking("array"):
        opener = partial(BytesIO, paired.member.read())
        _add_array(opener, paired.member.name, paired.ref, collector)


def read_npz(paired: Paired, collector: Collector) -> None:
    """One picture's masks, as one array or an array each; scores and classes may lie beside."""
    name, ref = paired.member.name, paired.ref
    with archive.unpacking("array"):
        arrays = _arrays_of(paired.member)
        if len(arrays) > MAX_REPORTS:
            raise too_many_reports()
        shapes = {key: _shape(opener) for key, opener in arrays.items()}
        keys = [key for key, shape in shapes.items() if len(shape) > 1 and min(shape[-2:]) > 8]
        keys = [key for key in _MASKS if key in keys or shapes.get(key) == (0,)][:1] or keys
        if len(keys) > 1:
            for key in keys:
                with reading(f"Name the array of masks `masks`; none is, so each is a mask. {key}"):
                    if len(shapes[key]) > 2:
                        raise Refusal("It is a stack.")
                    (plane,) = _planes(arrays[key], ref)
                    add_mask(next(masks_in(_single(plane), ref.shape)), name, ref, collector)
        elif arrays:
            key = (keys or list(arrays))[0]
            count = shapes[key][0] if len(shapes[key]) > 2 else None
            scores, classes = (_column(arrays, shapes, n, count) for n in (_SCORES, _CLASSES))
            _add_array(arrays[key], name, ref, collector, scores, classes)


def read_npz_of_stems(member: archive.Member, collector: Collector) -> bool:
    """Whether its arrays are named after pictures, as by np.savez(file, **{stem: masks})."""
    if (own := collector.pictures.of_path(member.path)).exact:
        return False
    with archive.unpacking("array"):
        by_picture = defaultdict(list)
        for key, opener in _arrays_of(member).items():
            named = collector.pictures.of_name(key)
            # Where stems are plain numbers, NumPy's own arr_1 would hold one.
            is_held = len(named.refs) == 1 and not (own.refs or named.refs[0].stem.isdecimal())
            if named.exact or is_held:
                by_picture[named.refs[0]].append((f"{member.name}: {key}", key, opener))
        for ref, entries in by_picture.items():
            for name, key, opener in entries:
                with reading(key):
                    if collector.claim(ref, name):
                        _add_array(opener, name, ref, collector)
    return bool(by_picture)


def _arrays_of(member: archive.Member) -> dict[str, Opener]:
    zipped = archive.open_zip(BytesIO(member.read()))
    names = zipped.namelist()
    return {name.removesuffix(".npy"): partial(zipped.open, name) for name in names}


def _single(plane: NDArray[Any]) -> NDArray[Any]:
    return one_mask(plane) if plane.dtype.kind in "iu" else plane


def _column(
    arrays: dict[str, Opener],
    shapes: dict[str, tuple[int, ...]],
    keys: tuple[str, ...],
    count: int | None,
) -> list[Any]:
    """A value for each mask of the stack, from the first of these arrays that there is."""
    key = next((key for key in keys if len(shapes.get(key, ())) == 1), None)
    if key is None or count is None or count > MAX_REPORTS:
        return []
    if shapes[key] != (count,):
        raise Refusal(f"It has {count} masks, but {shapes[key][0]} {key}. Give one for each.")
    with arrays[key]() as file:
        return list(_values(file, _header(file), (count,)).tolist())


def _add_array(
    opener: Opener,
    name: str,
    ref: PictureRef,
    collector: Collector,
    scores: list[Any] | None = None,
    classes: list[Any] | None = None,
) -> None:
    in_stack = len(_shape(opener)) > 2
    for at, plane in enumerate(_planes(opener, ref)):
        labels = without_void(plane, name, collector)
        if not in_stack:
            add_labels(labels, name, ref, collector)
            continue
        confidence = checked_confidence(scores[at]) if scores else None
        for mask in masks_in(labels, ref.shape):
            add_mask(mask, name, ref, collector, classes[at] if classes else None, confidence)


def _planes(opener: Opener, ref: PictureRef) -> Iterator[NDArray[Any]]:
    with opener() as file:
        header = _header(file)
        shape = header.shape
        if shape == (0,):
            return
        if shape[-2:] != ref.shape or shape[1:-2] not in ((), (1,)):
            raise wrong_shape(shape, ref.shape)
        if (count := math.prod(shape[:-2])) > MAX_REPORTS:
            raise too_many_reports()
        if header.fortran_order:  # the masks are interleaved
            stack = _values(file, header, shape[::-1]).T
            yield from stack.reshape(-1, *ref.shape)
        else:
            yield from (_values(file, header, ref.shape) for _ in range(count))
        if file.read(1):  # reaching the end also checks a zip's checksum
            raise Refusal("More follows its array. Save one array: np.stack(masks).")


def _shape(opener: Opener) -> tuple[int, ...]:
    with opener() as file:
        return _header(file).shape


def _header(file: IO[bytes]) -> Header:
    start = file.read(8)
    if start.startswith(b"\x80"):
        raise Refusal(f"It is a pickle. {archive.PICKLE}")
    is_first_version = np.lib.format.read_magic(BytesIO(start)) == (1, 0)
    length = file.read(2 if is_first_version else 4)
    text = file.read(min(int.from_bytes(length, "little"), _LONGEST_HEADER))
    parse = np.lib.format.read_array_header_2_0
    header = Header(*parse(BytesIO(length.ljust(4, b"\0") + text)))
    if header.dtype.hasobject:
        raise Refusal(f"It holds pickled objects. {archive.PICKLE}")
    if min(header.shape, default=0) < 0:
        raise ValueError(f"its shape is {header.shape}")
    return header


def _values(file: IO[bytes], header: Header, shape: tuple[int, ...]) -> NDArray[Any]:
    if (size := math.prod(shape) * header.dtype.itemsize) > archive.MAX_FILE_BYTES:
        raise Refusal(
            f"An array unpacks to {size:,} bytes at once, past the limit of "
            f"{archive.MAX_FILE_BYTES >> 20} MiB. Save np.ascontiguousarray(masks, dtype=bool)."
        )
    return np.frombuffer(file.read(size), header.dtype).reshape(shape)
