"""What a solution returns, checked and made into runs and doubts. Needs only NumPy.

Nothing is ever resized or thresholded on a guess: a wrong guess would give a believable mark.
"""

from __future__ import annotations

import math
import reprlib
from collections.abc import Iterable, Iterator, Mapping
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from examiner.errors import Refusal, plain_text
from examiner.mistakes import BY_DTYPE_KIND, IN_PLACE_OF_AN_ARRAY, Malformed, Mistake
from examiner.picture import Doubt, Mask, Report
from examiner.void import mask_values

MAX_REPORTS = 1000
"""In one picture; and as many doubts."""
MAX_REASON = 200
_EXPECTED = "Return boolean masks, examiner.Report or examiner.Doubt, in a list."


Runs = NDArray[np.uint32]
"""A mask as the lengths of its stretches, down each column in turn: off, on, off and so on."""


class ReportRuns(NamedTuple):
    mask: Runs
    asserted: Runs | None = None
    confidence: float | None = None


def read_returned(returned: Any, shape: tuple[int, ...]) -> tuple[list[ReportRuns], list[str]]:
    """One picture's reports and the reasons of its doubts."""
    reports: list[ReportRuns] = []
    doubts: list[str] = []
    size = 0  # a run takes a byte at the least
    for item in _items(returned, shape):  # one mask is held at a time
        if isinstance(item, Doubt):
            doubts.append(_reason(item))
        else:
            asserted = None if item.asserted is None else as_runs(item.asserted)
            reports.append(ReportRuns(as_runs(item.mask), asserted, item.confidence))
            size += len(reports[-1].mask) + (0 if asserted is None else len(asserted))
        require_room(max(len(reports), len(doubts)), size, shape)
    return reports, doubts


def as_runs(mask: Mask) -> Runs:
    rows, columns = mask.shape
    changes = np.empty(mask.size, bool)
    if mask.flags.f_contiguous:
        pixels = mask.ravel(order="F")
        np.not_equal(pixels[1:], pixels[:-1], out=changes[1:])
        changes[0] = pixels[0]
        starts = changes.nonzero()[0]
    else:  # finding the changes and then sorting them is quicker than turning the mask
        plane = changes.reshape(rows, columns)
        np.not_equal(mask[1:], mask[:-1], out=plane[1:])
        np.not_equal(mask[0, 1:], mask[-1, :-1], out=plane[0, 1:])
        changes[0] = mask[0, 0]
        row, column = np.divmod(changes.nonzero()[0], columns)
        starts = column * rows + row
        starts.sort()
    edges = np.empty(len(starts) + 2, np.uint32)
    edges[0], edges[1:-1], edges[-1] = 0, starts, mask.size
    return edges[1:] - edges[:-1]


def are_sound(report: ReportRuns, shape: tuple[int, ...]) -> bool:
    """Whether runs from a stranger are such as `read_returned` gives."""
    for runs in (report.mask, report.asserted):
        if runs is not None and not (
            runs.sum(dtype=np.uint64) == shape[0] * shape[1] and runs[1:].all()
        ):
            return False
    if report.asserted is None:
        return True
    outer, inner = np.cumsum(report.mask), np.cumsum(report.asserted)
    # Each asserted stretch must begin and end in one and the same of the mask's, which is on.
    first = np.searchsorted(outer, inner[:-1:2], side="right")
    last = np.searchsorted(outer, inner[1::2], side="left")
    return len(inner) > 1 and bool(((first == last) & (first % 2 == 1)).all())


def require_room(count: int, coded_bytes: int = 0, shape: tuple[int, ...] = (0, 0)) -> None:
    """Refuses one picture's reports if they are too many, or too long as compressed runs."""
    if count > MAX_REPORTS:
        raise Malformed(
            f"More than {MAX_REPORTS} reports in one picture. Keep the confident ones.",
            Mistake.TOO_MANY,
        )
    if coded_bytes > 1_000_000 and coded_bytes > (most := most_coded_bytes(shape)):
        raise Malformed(
            f"One picture's masks take over {most:,} bytes as compressed runs, so they are "
            "mostly specks or stripes. Keep only the confident ones, and smooth them.",
            Mistake.RAGGED,
        )


def most_coded_bytes(shape: tuple[int, ...]) -> int:
    """Of one picture's masks together, as COCO's compressed runs."""
    return max(1_000_000, shape[0] * shape[1])


def _items(returned: Any, shape: tuple[int, ...]) -> Iterator[Report | Doubt]:
    if returned is None:
        return
    alone = isinstance(returned, (str, bytes, Mapping, Report, Doubt)) or hasattr(
        returned, "__array__"
    )
    alone = alone or not isinstance(returned, Iterable) or _detections(returned) is not None
    for item in [returned] if alone else returned:
        if isinstance(item, Doubt):
            yield item
        elif isinstance(item, Report):
            yield _checked_report(item, shape)
        elif (reports := _detections(item)) is not None:
            yield from (_checked_report(report, shape) for report in reports)
        else:
            yield from map(Report, masks_in(item, shape))


def _detections(item: Any) -> Iterator[Report] | None:
    """The reports in torchvision's dict, Ultralytics' Results or supervision's Detections."""
    if isinstance(item, Mapping) and "masks" in item and "scores" in item:
        return _scored(item["masks"], item["scores"], are_soft=True)
    if hasattr(item, "masks") and hasattr(item, "boxes"):
        return _scored(getattr(item.masks, "data", None), getattr(item.boxes, "conf", None))
    if hasattr(item, "mask") and hasattr(item, "confidence"):
        boxes = getattr(item, "xyxy", None) if item.mask is None else None
        return _scored(item.mask, item.confidence if boxes is None else boxes)
    return None


def _scored(masks: Any, scores: Any, are_soft: bool = False) -> Iterator[Report]:
    masks = () if masks is None else masks
    scores = [None] * len(masks) if scores is None else scores
    scores = scores.detach() if hasattr(scores, "detach") else scores
    if len(masks) != len(scores):
        raise Malformed(
            f"Got {len(masks)} masks for {len(scores)} detections. Boxes are not masks: "
            "use a segmentation model, and give a confidence for each mask.",
            Mistake.DETECTIONS,
        )
    for at, mask in enumerate(map(_as_array, masks)):
        # torchvision's masks are probabilities, and its documentation cuts them at a half.
        is_soft = are_soft and mask.dtype.kind == "f" and ((mask >= 0) & (mask <= 1)).all()
        yield Report(mask >= 0.5 if is_soft else mask, None, scores[at])


def _as_array(value: Any) -> NDArray[Any]:
    if not hasattr(value, "__array__"):
        raise Malformed(
            f"Got {reprlib.repr(value)} ({type(value).__name__}), no array. {_EXPECTED}",
            IN_PLACE_OF_AN_ARRAY.get(type(value), Mistake.NO_ARRAY),
        )
    if hasattr(value, "detach"):  # a torch tensor: on any device, of any number type
        value = value.detach().cpu()
        value = value.float() if value.is_floating_point() else value
    return np.asarray(value)


def masks_in(value: Any, shape: tuple[int, ...]) -> Iterator[Mask]:
    """The masks of one mask, of a stack of them, or of a label image."""
    array = _as_array(value)
    if array.shape == (0,):
        return
    if array.shape[-2:] != shape or array.shape[1:-2] not in ((), (1,)):
        raise wrong_shape(array.shape, shape)
    # Each mask is a copy, as a generator may fill the same buffer again.
    for plane in [array] if array.ndim == 2 else array.reshape(-1, *shape):
        if plane.dtype.kind == "b":
            yield plane.view(np.uint8) != 0
        elif plane.dtype.kind not in "iuf":
            mistake = BY_DTYPE_KIND.get(plane.dtype.kind, Mistake.DTYPE)
            raise Malformed(f"Got an array of {plane.dtype}. {_EXPECTED}", mistake)
        elif np.count_nonzero(mask := plane == 1) == np.count_nonzero(plane):
            yield mask
        else:
            yield from (plane == label for label in mask_values(plane))


def wrong_shape(got: tuple[int, ...], shape: tuple[int, ...]) -> Refusal:
    if got[-2:] == shape[::-1]:
        mistake = Mistake.TRANSPOSED
        cause = "It looks transposed: rows come first, then columns."
    elif len(got) >= 3 and got[-3:-1] == shape:
        mistake = Mistake.LAST_AXIS
        cause = (
            "It looks like a colour picture, or masks stacked on the last axis: stack them first."
        )
    elif got[-2:] == shape:
        mistake = Mistake.AXES
        cause = "Stack masks as (N, rows, columns) or (N, 1, rows, columns)."
    elif len(got) < 2 or min(got[-2:]) < 8:
        mistake = Mistake.NARROW
        cause = "Boxes, points and outlines are not masks."
    else:
        mistake = Mistake.SIZE
        cause = "It may be at the network's size: undo any resizing and padding yourself."
        cause += " Ultralytics does so with retina_masks=True."
    return Malformed(f"A mask has shape {got}, but the picture's is {shape}. {cause}", mistake, got)


def _checked_report(report: Report, shape: tuple[int, ...]) -> Report:
    mask = _one_mask(report.mask, shape, "mask")
    asserted = None if report.asserted is None else _one_mask(report.asserted, shape, "asserted")
    return Report(mask, checked_asserted(mask, asserted), checked_confidence(report.confidence))


def checked_asserted(mask: Mask, asserted: Mask | None) -> Mask | None:
    """None if it is empty."""
    if asserted is not None and (outside := np.count_nonzero(asserted & ~mask)):
        raise Malformed(
            f"{outside} asserted pixels lie outside their mask. The mask must hold both the seen "
            "and the asserted pixels: give mask | asserted.",
            Mistake.ASSERTED,
        )
    return asserted if asserted is not None and asserted.any() else None


def _one_mask(value: Any, shape: tuple[int, ...], part: str) -> Mask:
    if type(value) is np.ndarray and value.dtype == bool and value.shape == shape:
        return np.not_equal(value.view(np.uint8), 0)
    masks = masks_in(value, shape)
    first = next(masks, None)
    if first is None or next(masks, None) is not None:
        raise Malformed(
            f"A Report's {part} must be exactly one mask. Make a Report for each glass.",
            Mistake.REPORT,
        )
    return first


def checked_confidence(confidence: Any) -> float | None:
    if confidence is None or (type(confidence) is float and 0 <= confidence <= 1):
        return confidence
    try:
        number = math.nan if isinstance(confidence, (str, bytes)) else float(confidence)
    except (TypeError, ValueError, OverflowError):
        number = math.nan
    # A negative one would be set aside by the default min_confidence, without anyone asking.
    if not 0 <= number < math.inf:
        raise Malformed(
            f"A confidence is {reprlib.repr(confidence)}; it must be a finite number, 0 or more. "
            "Pass logits through a sigmoid, or leave the confidence out.",
            Mistake.CONFIDENCE,
        )
    return number


def _reason(doubt: Doubt) -> str:
    if not isinstance(doubt.reason, str):
        raise Malformed(
            f"A Doubt's reason is {reprlib.repr(doubt.reason)}; give a short text.", Mistake.DOUBT
        )
    return plain_text(doubt.reason[:MAX_REASON])
