"""YOLO's segmentation text: a row a mask, as class, x y pairs from 0 to 1, and maybe a confidence.

The points are the mask's border pixels, which belong to it. COCO's are pixel corners.
"""

import re
import reprlib

import numpy as np
from numpy.typing import NDArray

from examiner.answers import CodedReport, Shape, encode
from examiner.errors import Refusal, reading
from examiner.formats.collector import Collector
from examiner.formats.outlines import BOX_LEFT_OUT, SLIVER, check_length
from examiner.formats.pairing import Paired
from examiner.picture import Mask
from examiner.returned import checked_confidence

MAX_BYTES = 16 * 2**20
"""Of one picture's rows."""
_SLACK = 0.01
"""Rounding puts points a little outside 0..1."""
_ROW = "A row is a class, then x y for each point of the outline, then perhaps a confidence."

Ring = NDArray[np.int32]


def read_yolo(paired: Paired, collector: Collector) -> None:
    member, ref = paired.member, paired.ref
    if member.size > MAX_BYTES:
        raise Refusal(f"It is past the limit of {MAX_BYTES >> 20} MiB for one picture's rows.")
    try:
        text = member.read().decode("utf-8-sig")
    except UnicodeDecodeError:
        raise Refusal("It is not UTF-8 text. Save it again as UTF-8.") from None
    decimals = next((n for n in range(7, 0, -1) if re.search(rf"\.\d{{{n}}}", text)), 0)
    for number, line in enumerate(text.splitlines(), 1):
        if words := line.split():
            with reading(f"line {number}"):
                category, *numbers = _numbers(words)
                if (group := collector.group_for(category)) is None:
                    continue
                if _is_sliver(numbers, ref.shape):
                    collector.warn(SLIVER, f"{member.name}, line {number}")
                elif len(numbers) in (4, 5) and group is collector.left_out:
                    collector.warn(BOX_LEFT_OUT, f"{member.name}, line {number}")
                else:
                    collector.add(group, ref, _report(numbers, ref.shape, decimals))


def _is_sliver(numbers: list[float], shape: Shape) -> bool:
    """Two points, unlike a box's four numbers, if they lie as a traced line of pixels does."""
    if len(numbers) not in (4, 5):
        return False
    across, down = abs(numbers[2] - numbers[0]) * shape[1], abs(numbers[3] - numbers[1]) * shape[0]
    return min(across, down, abs(across - down)) < 0.01 and max(across, down) < max(shape) / 8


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


def _report(numbers: list[float], shape: Shape, decimals: int) -> CodedReport:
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
        # A point is in the pixel that it falls in, as Ultralytics reads and writes it: 49.5 is in
        # pixel 49. But 50 may have been written as 49.998, so allow for rounded decimals.
        allowance = np.clip(0.51 * size / 10**decimals, 0.01, 0.49)
        points = np.clip(np.floor(np.reshape(numbers, (-1, 2)) * size + allowance), 0, size - 1)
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
