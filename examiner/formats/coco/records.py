"""COCO's records: where a JSON file keeps them, and the report that each one makes."""

import reprlib
from collections.abc import Sequence
from typing import Any

from examiner.answers import CodedReport, Shape
from examiner.errors import Refusal
from examiner.formats.coco import masks
from examiner.formats.collector import Collector
from examiner.formats.names import PictureRef, whole_number
from examiner.formats.outlines import BOX_LEFT_OUT, SLIVER
from examiner.returned import checked_confidence

Place = tuple[str, int]
"""A file's name and a record's number, joined only if a note needs them."""

_OUTSIDE = (
    "A polygon reaches outside the picture, and is cut at its border. If it was made at the "
    "network's size, or with x and y swapped, correct that."
)


def records_of(content: Any) -> list[Any] | None:
    if not isinstance(content, dict):
        return content if isinstance(content, list) else None
    if isinstance(image := content.get("image"), dict) and "annotations" in content:  # as SA-1B
        return [{"file_name": image.get("file_name"), "annotations": content["annotations"]}]
    if content.keys() & {"segmentation", "segments_info"} or (
        "annotations" in content and content.keys() & {"image_id", "file_name"}
    ):
        return [content]
    if isinstance(content.get("annotations"), list):
        return list(content["annotations"])
    lists = [each for each in content.values() if isinstance(each, list)]
    if len(lists) == len(content) and any(_is_mask(each[0]) for each in lists if each):
        return [{"file_name": name, "annotations": each} for name, each in content.items()]
    return None


def _is_runs(record: Any) -> bool:
    return isinstance(record, dict) and record.keys() == {"size", "counts"}


def _is_mask(record: Any) -> bool:
    """One that does not say which picture it is of."""
    keys = record.keys() if isinstance(record, dict) else ()
    return _is_runs(record) or ("segmentation" in keys and "image_id" not in keys)


def has_masks(records: list[Any]) -> bool:
    """Unlike the settings, logs and exam.json that lie beside them."""
    keys = (record.keys() for record in records if isinstance(record, dict))
    telling = {"image_id", "segmentation", "segments_info", "annotations"}
    return any(each & telling for each in keys) or any(map(_is_runs, records))


def masks_of(record: dict[str, Any]) -> Sequence[Any]:
    """A record is a mask, or a picture with a list of them, as Detectron2's are."""
    if "segmentation" not in record and isinstance(record.get("annotations"), list):
        return list(record["annotations"])
    return (record,)


def one_id(records: list[Any]) -> bool:
    """Whether they all give one number, which a file named after a picture may choose freely."""
    numbers = (
        whole_number(each.get("image_id"))
        if type(each) is dict and "scene_id" not in each
        else None
        for each in records
    )
    first = next(numbers, 0)
    return first is not None and all(number == first for number in numbers)


def no_records(content: Any) -> Refusal:
    return Refusal(
        f"It holds {reprlib.repr(content)}. COCO results are a list of records, each with "
        "image_id and segmentation, or an object with such a list under annotations. "
        "From a labelling tool, export as COCO."
    )


def add_record(record: Any, ref: PictureRef, place: Place, collector: Collector) -> str | None:
    """Returns its mask, if that came as runs and was read."""
    if not isinstance(record, dict):
        raise Refusal(f"Got {reprlib.repr(record)}; give an object with a segmentation.")
    if _is_runs(record):
        record = {"segmentation": record}
    if (group := collector.group_for(record.get("category_id"))) is None:
        return None
    given = record.get("segmentation")
    if not given and group is collector.left_out:
        _warn(BOX_LEFT_OUT, place, collector)
        return None
    if (mask := _runs(given, ref.shape, place, collector)) is None:
        return None
    asserted = None
    if record.get("asserted") not in (None, []):
        try:
            asserted = _runs(record["asserted"], ref.shape, place, collector)
        except Refusal as refusal:
            raise Refusal(f"asserted: {refusal}") from None
        asserted = asserted and masks.checked_asserted(mask, asserted, ref.shape)
    confidence = checked_confidence(_score(record, place, collector))
    collector.add(group, ref, CodedReport(mask=mask, asserted=asserted, confidence=confidence))
    return mask if isinstance(given, dict) else None


def _score(record: dict[str, Any], place: Place, collector: Collector) -> Any:
    if "score" in record:
        return record["score"]
    if "confidence" in record:
        _warn("confidence is not read. COCO's name for it is score.", place, collector)
    estimate = record.get("predicted_iou")  # Segment Anything's, which nothing holds above 0
    return max(estimate, 0) if isinstance(estimate, int | float) else estimate


def _runs(given: Any, shape: Shape, place: Place, collector: Collector) -> str | None:
    """None if it is all slivers."""
    if given and isinstance(given, dict):
        return masks.runs_of(given, shape)
    if not given or not isinstance(given, list):
        raise Refusal(
            f"Its segmentation is {'missing' if given is None else reprlib.repr(given)}; give "
            "runs, as {size, counts}, or polygons. Boxes are not masks; from a labelling tool, "
            "export polygons or masks as COCO."
        )
    outlines, slivers = masks.outlines_of(given, shape)
    if slivers:
        _warn(SLIVER, place, collector)
    if any((points > (shape[1] + 2, shape[0] + 2)).any() for points in outlines):
        _warn(_OUTSIDE, place, collector)
    return masks.filled(outlines, shape) if outlines else None


def _warn(warning: str, place: Place, collector: Collector) -> None:
    collector.warn(warning, f"{place[0]}, record {place[1]}")
