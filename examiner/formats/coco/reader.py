"""Reading COCO results, BOP results (which add `scene_id`) and whole COCO files."""

import json
import reprlib
from typing import Any

import numpy as np

from examiner.answers import CodedReport, Shape, decode
from examiner.errors import Refusal
from examiner.formats.archive import unpacked
from examiner.formats.coco import masks as coco_masks
from examiner.formats.coco.exam_file import EXAM_FILE
from examiner.formats.collector import Collector
from examiner.formats.names import PictureRef, whole_number
from examiner.returned import checked_confidence, checked_parts

_SAMPLE = 40
"""How many masks are unpacked to see which way their runs go."""
_ALONG_ROWS = (
    "The runs seem to go along rows. They are marked as COCO defines them, down columns, which "
    "makes streaks of them. Encode np.asfortranarray(mask), or flatten with order='F'."
)
_OUTSIDE = (
    "A polygon reaches outside the picture, and is cut at its border. If it was made at the "
    "network's size, or with x and y swapped, correct that."
)


def parse(data: bytes) -> Any:
    data = unpacked(data)
    try:
        return json.loads(data)
    except (ValueError, RecursionError) as error:
        raise Refusal(
            f"It is not valid JSON: {error}. Write one list of records, with json.dump."
        ) from None


def is_coco(content: Any) -> bool:
    """Whether it holds masks, unlike the settings, logs and exam.json that lie beside them."""
    if isinstance(content, list):
        keys = (entry.keys() for entry in content if isinstance(entry, dict))
        return any(each & {"image_id", "segmentation"} for each in keys)
    return isinstance(content, dict) and bool(content.get("annotations"))


def read_coco(content: Any, name: str, collector: Collector) -> None:
    records = content.get("annotations") if isinstance(content, dict) else content
    if not isinstance(records, list):
        raise Refusal(
            f"It holds {reprlib.repr(content)}. COCO results are a list of records, each with "
            "image_id and segmentation, or an object with such a list under annotations."
        )
    own_images: dict[object, dict[str, Any]] = {}
    if isinstance(content, dict):
        _check_exam(content.get("exam"), collector.pictures.refs[0].exam)
        own_images = _by_id(content.get("images"), "file_name")
        for key, category in _by_id(content.get("categories"), "name").items():
            collector.category_names[str(key)] = category["name"][:60]
    coded: list[tuple[str, Shape]] = []
    for number, record in enumerate(records, 1):
        try:
            ref = _ref_of(record, own_images, collector)
            collector.claim(ref, name)
            if collector.wants(record.get("category_id")):
                report = _report(record, ref.shape, f"{name}, record {number}", collector)
                collector.add(ref, report)
                if isinstance(record["segmentation"], dict):
                    coded.append((report.mask, ref.shape))
        except Refusal as refusal:
            raise Refusal(f"record {number}: {refusal}") from None
    sample = coded[:: len(coded) // _SAMPLE + 1]
    if 4 * sum(coco_masks.runs_along_rows(*each) for each in sample) > len(sample):
        collector.warn(_ALONG_ROWS, name)


def _check_exam(named: Any, fingerprint: str | None) -> None:
    """Pictures have the same names and ids under every secret and cell: only this tells."""
    found = named.get("fingerprint") if isinstance(named, dict) else None
    if found and fingerprint and found != fingerprint:
        raise Refusal(
            f"It was made from the {EXAM_FILE} of the exam {reprlib.repr(found)}, but this exam is "
            f"{fingerprint!r}. Give --exam that export, or make the masks from these pictures."
        )


def _plain(identifier: object) -> object:
    number = whole_number(identifier)
    return str(identifier) if number is None else number


def _by_id(entries: Any, text: str) -> dict[object, dict[str, Any]]:
    """Those entries of a whole COCO file's list that have a text under this key."""
    listed = entries if isinstance(entries, list) else []
    named = [entry for entry in listed if isinstance(entry, dict) and type(entry.get(text)) is str]
    by_id = {_plain(entry.get("id")): entry for entry in named}
    if any(by_id[_plain(entry.get("id"))][text] != entry[text] for entry in named):
        raise Refusal(f"Two entries with different {text}s have one id. Give each its own.")
    return by_id


def _ref_of(
    record: Any, own_images: dict[object, dict[str, Any]], collector: Collector
) -> PictureRef:
    if not isinstance(record, dict) or "image_id" not in record:
        raise Refusal(f"Got {reprlib.repr(record)}; give an object with image_id and segmentation.")
    image_id, scene_id = record["image_id"], record.get("scene_id")
    if not own_images or scene_id is not None:
        return collector.pictures.of_record(image_id, scene_id)
    if (image := own_images.get(_plain(image_id))) is None:
        if whole_number(image_id) is None:
            return collector.pictures.of_record(image_id)
        raise Refusal(
            f"image_id {reprlib.repr(image_id)} is not among the ids in this file's images, "
            f"{reprlib.repr(list(own_images))}. List every picture there, or leave images out."
        )
    # Labelling tools number the pictures afresh, so a file's own list outranks the exam's ids.
    ref = collector.pictures.of_path(image["file_name"])
    if ref is None:
        raise Refusal(
            f"images calls its picture {image['file_name'][:200]!r}, which is none of this exam's: "
            f"{collector.pictures.some_stems()}... Keep the pictures' names, or leave images out."
        )
    size = image.get("height", ref.shape[0]), image.get("width", ref.shape[1])
    if size != ref.shape:
        raise Refusal(
            f"images gives {ref.stem} the height and width {reprlib.repr(size)}, but they are "
            f"{ref.shape}. Undo any resizing."
        )
    return ref


def _report(record: dict[str, Any], shape: Shape, where: str, collector: Collector) -> CodedReport:
    mask, asserted = _runs(record.get("segmentation"), shape, where, collector), None
    if record.get("asserted") not in (None, []):
        try:
            asserted = _runs(record["asserted"], shape, where, collector)
        except Refusal as refusal:
            raise Refusal(f"asserted: {refusal}") from None
        if checked_parts(decode(mask, shape), decode(asserted, shape), None).asserted is None:
            asserted = None
    if "confidence" in record and "score" not in record:
        collector.warn("confidence is not read. COCO's name for it is score.", where)
    confidence = checked_confidence(record.get("score"))
    return CodedReport(mask=mask, asserted=asserted, confidence=confidence)


def _runs(given: Any, shape: Shape, where: str, collector: Collector) -> str:
    if not given or not isinstance(given, dict | list):
        raise Refusal(
            f"Its segmentation is {'missing' if given is None else reprlib.repr(given)}; give "
            "runs, as {size, counts}, or polygons. Boxes are not masks."
        )
    if isinstance(given, dict):
        return coco_masks.runs_of(given, shape)
    outlines = coco_masks.outlines_of(given, shape)
    if any((points > np.add(shape[::-1], 2)).any() for points in outlines):
        collector.warn(_OUTSIDE, where)
    return coco_masks.filled(outlines, shape)
