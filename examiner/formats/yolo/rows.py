"""YOLO's segmentation text: a row a mask, as class, x y pairs from 0 to 1, and maybe a confidence.

The points are the mask's border pixels, which belong to it. COCO's are pixel corners.
"""

import reprlib

import numpy as np
from numpy.typing import NDArray

from examiner.answers import CodedReport, Shape, encode
from examiner.errors import Refusal, reading
from examiner.formats.collector import Collector
from examiner.formats.names import PictureRef
from examiner.formats.outlines import check_length
from examiner.picture import Mask
from examiner.returned import checked_confidence

_SLACK = 0.01
"""Rounding puts points a little outside 0..1."""
_ROW = "A row is a class, then x y for each point of the outline, then perhaps a confidence."

Ring = NDArray[np.int32]


def read_yolo(data: bytes, name: str, ref: PictureRef, collector: Collector) -> None:
    try:
        text = data.decode("utf-8-sig")
    except UnicodeDecodeError:
        raise Refusal("It is not UTF-8 text. Save it again as UTF-8.") from None
    for number, line in enumerate(text.splitlines(), 1):
        if words := line.split():
            with reading(f"line {number}"):
                category, *numbers = _numbers(words)
                if collector.wants(category):
                    collector.add(ref, _report(numbers, ref.shape))


def _numbers(words: list[str]) -> list[float]:
    try:
        numbers = [float(word) for word in words]
    except ValueError:
        raise Refusal(
            f"{reprlib.repr(' '.join(words))} is not numbers parted by spaces, with a point for "
            f"decimals. {_ROW}"
        ) from None
    if not numbers[0].is_integer():
        raise Refusal(f"The class is {numbers[0]:g}, not a whole number. {_ROW}")
    return numbers


def _report(numbers: list[float], shape: Shape) -> CodedReport:
    confidence = checked_confidence(numbers.pop() if len(numbers) % 2 else None)
    if len(numbers) == 4:
        raise Refusal(
            "A class and four numbers are a box, and boxes are not masks. "
            "Use a segmentation model, which writes outlines."
        )
    if outside := [value for value in numbers if not -_SLACK <= value <= 1 + _SLACK]:
        raise Refusal(
            f"The coordinate {outside[0]:g} is outside 0..1. "
            f"Divide x by {shape[1]} and y by {shape[0]}. {_ROW}"
        )
    mask = np.zeros(shape, np.uint8)
    if numbers:
        import cv2

        size = np.array(shape[::-1])
        points = np.clip(np.rint(np.reshape(numbers, (-1, 2)) * size), 0, size - 1)
        check_length([points], shape)
        cv2.fillPoly(mask, [points.astype(np.int32)], (1,))
    return CodedReport(mask=encode(mask.view(bool)), confidence=confidence)


def yolo_row(mask: Mask) -> str:
    """A row holds one outline, so pieces and holes are joined to it where they come closest."""
    import cv2

    pixels = np.ascontiguousarray(mask).view(np.uint8)
    contours, _ = cv2.findContours(pixels, cv2.RETR_LIST, cv2.CHAIN_APPROX_NONE)
    outline, *others = sorted((c.reshape(-1, 2).astype(np.int32) for c in contours), key=len)[::-1]
    for other in others:
        outline = _joined(outline, other)
    steps = np.roll(outline, -1, axis=0) - outline
    corners = outline[(steps != np.roll(steps, 1, axis=0)).any(axis=1)]
    corners = np.resize(corners if len(corners) else outline, (max(len(corners), 3), 2))
    # A quarter of a pixel in, so that a reader may round or, as Ultralytics does, truncate.
    scaled = (corners + 0.25) / mask.shape[::-1]
    return " ".join(["0", *(f"{value:.6f}" for value in scaled.ravel())])


def _joined(outline: Ring, other: Ring) -> Ring:
    gaps = ((outline[:, None] - other) ** 2).sum(axis=2)
    here, there = divmod(int(gaps.argmin()), len(other))
    return np.concatenate([outline[: here + 1], other[there:], other[: there + 1], outline[here:]])
