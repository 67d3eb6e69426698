"""Reading JSON: COCO and BOP results, whole COCO files, and a file or a line for each picture."""

import json
import re
import reprlib
from contextlib import suppress
from itertools import groupby
from typing import Any

from pydantic_core import from_json

from examiner.answers import CodedReport, decode
from examiner.errors import Refusal, advised, reading
from examiner.formats import labelme
from examiner.formats.archive import PICKLE, Member
from examiner.formats.coco import masks
from examiner.formats.collector import (
    BOX_LEFT_OUT,
    NOT_THERE,
    SLIVER,
    Collector,
    MaskFile,
)
from examiner.formats.names import PictureRef, parts_of, whole_number
from examiner.returned import checked_asserted, checked_confidence

MAX_VALUES = 16_000_000
"""A list or an object counts as four: `[]` is two bytes in a file, and sixty once parsed."""
_SHOWING = ("Label Studio", "LabelMe")
"""The tools that show a picture turned as its EXIF tag says."""
_TELLING = {"image_id", "segmentation", "segments_info", "annotations", "counts"}
_BOP_FILE = re.compile(r"scene_gt_coco(?:_(.+))?\.json")
_OUTSIDE = (
    "A polygon reaches outside the picture, and is cut at its border. If it was made at the "
    "network's size, or with x and y swapped, correct that."
)
_ALONG_ROWS = (
    "The runs seem to go along rows. They are marked as COCO defines them, down columns, which "
    "makes streaks of them. Encode np.asfortranarray(mask), or flatten with order='F'."
)


def parse(data: bytes, in_lines: bool) -> Any:
    """JSON, or JSON Lines as one list. `in_lines` if the file's ending promises those."""
    if re.match(b"\x80[\x02-\x05]", data):
        raise Refusal(f"It is a pickle. {PICKLE}")
    weights = {b",": 1, b'"': 0.5, b"[": 4, b"{": 4} if len(data) > MAX_VALUES // 4 else {}
    if sum(weight * data.count(mark) for mark, weight in weights.items()) > MAX_VALUES:
        raise Refusal(
            f"It holds more than the limit of {MAX_VALUES:,} values. Keep only the confident "
            "masks, as compressed runs, or split the file by picture."
        )
    with suppress(ValueError):  # the quick way, for one value in UTF-8
        return from_json(data)
    values: list[Any] = []
    try:
        text = data.decode(json.detect_encoding(data), "surrogatepass")
        starts, end = re.compile(r"\S"), 0
        while start := starts.search(text, end):
            value, end = json.JSONDecoder().raw_decode(text, start.start())
            values.append(value)
            if len(values) > 1 and not isinstance(value, dict | list if in_lines else dict):
                raise ValueError("more follows its first value")
        if not (values or in_lines):
            raise ValueError("it is empty")
    except (ValueError, RecursionError) as error:
        raise Refusal(
            f"It is not valid JSON: {error}. Write one list of records, with json.dump, "
            "or a record on each line."
        ) from None
    if len(values) == 1:
        return values[0]
    return [each for value in values for each in (value if isinstance(value, list) else [value])]


def _records_of(content: Any) -> list[Any] | None:
    """A record is a mask, or a picture with a list of them under `annotations`."""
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
    firsts = [each[0] for each in lists if each and isinstance(each[0], dict)]
    has_masks = any(first.keys() & _TELLING for first in firsts if "image_id" not in first)
    if has_masks and len(lists) == len(content):  # {STEM: [record, ...]}
        return [{"file_name": name, "annotations": each} for name, each in content.items()]
    return None


def _by_id(entries: Any, text: str) -> dict[object, dict[str, Any]]:
    """Those entries of a whole COCO file's list that have a text under this key."""
    listed = entries if isinstance(entries, list) else []
    named = [entry for entry in listed if isinstance(entry, dict) and type(entry.get(text)) is str]
    found = {_plain(entry.get("id")): entry for entry in named}
    if any(found[_plain(entry.get("id"))][text] != entry[text] for entry in named):
        raise Refusal(f"Two entries with different {text}s have one id. Give each its own.")
    return found


def _plain(identifier: object) -> object:
    number = whole_number(identifier)
    return str(identifier) if number is None else number


def _has_iscrowd(record: dict[str, Any]) -> bool:
    return record.get("iscrowd") in (1, "1")


class JsonFile:
    """One JSON file of a hand-in."""

    def __init__(self, member: Member, collector: Collector) -> None:
        self._member, self._collector, self._taken = member, collector, collector.taken
        self._pictures, self._number = collector.pictures, 0
        self._bop = _BOP_FILE.fullmatch(member.file_name)
        folder = member.folder.rpartition("/")[2] or collector.path.resolve().parent.name
        self._scene = whole_number(folder.partition(".")[0]) if self._bop else None
        self._images: dict[object, dict[str, Any]] = {}
        self._refs: dict[object, PictureRef | None] = {}
        self._by_number: dict[Any, PictureRef] = {}
        self._crowds_are_cocos = False
        self._stretch: dict[str, tuple[float, float]] = {}

    def read(self, data: bytes, is_alone: bool) -> None:
        """Settings and logs that lie beside the answers are left as they are."""
        member, collector = self._member, self._collector
        if self._is_other_version():
            return
        content = parse(data, bool(re.search(r"\.(jsonl|ndjson)", member.name.lower())))
        collector.check_time()
        if isinstance(content, dict):
            content = labelme.as_coco(content, member.file_name) or content
        whole, records = content if isinstance(content, dict) else {}, _records_of(content)
        if records is None and is_alone:
            raise Refusal(
                f"It holds {reprlib.repr(content)}. COCO results are a list of records, each with "
                "image_id and segmentation, or an object with such a list under annotations. "
                "From a labelling tool, export as COCO."
            )
        self._list_images(whole)
        folder = member.name.rpartition("/")[0]
        own = self._pictures.ending(member.name, True) or self._pictures.ending(folder, True)
        has_masks = any(isinstance(r, dict) and r.keys() & _TELLING for r in records or ())
        if records is None or not (is_alone or has_masks or (own and not records)):
            return
        collector.has_json = True
        self._taken.add(member.path)
        if own and not self._images and collector.is_elsewhere(own, member):
            return
        if own and not records and member.folder:
            collector.claim(own, member.name)
        found = exam.get("fingerprint") if isinstance(exam := whole.get("exam"), dict) else None
        if found and (ours := self._pictures.refs[0].exam) and found != ours:
            raise advised(
                f"It was made from the exam.json of the exam {reprlib.repr(found)}, but this exam "
                f"is {ours!r}. Make the masks from these pictures.",
                "Or give --exam that export.",
            )
        collector.names_this_exam |= bool(found)
        categories = _by_id(whole.get("categories"), "name")
        # supervision, known by this name, sets iscrowd on a mask with holes or in pieces.
        kinds = {str(each.get("supercategory")) for each in categories.values()}
        if collector.as_labels and "common-objects" not in kinds:
            self._crowds_are_cocos = any(type(r) is dict and not _has_iscrowd(r) for r in records)
        collector.name_categories({key: each["name"] for key, each in categories.items()})
        self._read_records(records, own)

    def _is_other_version(self) -> bool:
        """BOP has a file for each sensor, and a copy with other boxes, NAME_modal.json."""
        member, sensor = self._member, self._pictures.refs[0].sensor
        if not self._bop or not (kind := self._bop[1]):
            return False
        if kind.endswith("modal"):
            plain = self._collector.files.get(re.sub("_a?modal", "", member.file_name), ())
            return any(each is not member and each.folder == member.folder for each in plain)
        return sensor is not None and not f"_{kind}".endswith(f"_{sensor}")

    def _list_images(self, whole: dict[str, Any]) -> None:
        """Labelling tools number the pictures afresh, so a whole file's own names decide."""
        collector, names = self._collector, dict[str, str]()
        info, self._images = whole.get("info"), _by_id(whole.get("images"), "file_name")
        tool = info.get("contributor") if isinstance(info, dict) else None
        stretches = tool == "Label Studio" or "drawn-shown" in collector.assume
        for number, image in self._images.items():
            ref = self._refs[number] = self._named(image)
            if not ref or not ref.counts:
                continue
            name, (rows, columns) = image["file_name"], ref.shape
            if collector.as_labels and ref.stem in collector.listed:
                names.setdefault(ref.stem, "another file")
            if names.setdefault(ref.stem, name) != name:
                raise Refusal(
                    f"{name[:200]!r} and {names[ref.stem][:200]!r} both label "
                    f"the picture {ref.stem}. Export each picture once, without augmented copies, "
                    "or keep the pictures in the folders that their labels name."
                )
            collector.listed[ref.stem] = number
            size = image.get("height"), image.get("width")
            if tool in _SHOWING or (ref.quarters % 2 and size == ref.shape != ref.shape[::-1]):
                collector.as_shown.add(ref.stem)
            # Label Studio multiplies shares of the picture as shown by its size as stored.
            if stretches and size == (columns, rows):
                self._stretch[ref.stem] = columns / rows, rows / columns
            elif size not in (ref.shape, (None, None)):
                raise Refusal(
                    f"It gives {ref.stem} the height and width {reprlib.repr(size)}, but they are "
                    f"{ref.shape}. Undo any resizing."
                )

    def _named(self, image: dict[str, Any]) -> PictureRef | None:
        collector, name = self._collector, image["file_name"]
        ref, extra = self._pictures.at(name, scene=self._scene), image.get("extra")
        if not ref and isinstance(extra, dict):  # where Roboflow keeps a picture's first name
            ref = self._pictures.at(str(extra.get("name")))
        if ref and collector.is_elsewhere(ref, self._member, name):
            return None
        if not ref and collector.as_labels:
            collector.warn(NOT_THERE, name[:200])
        return ref

    def _read_records(self, records: list[Any], own: PictureRef | None) -> None:
        collector, name, coded = self._collector, self._member.name, []
        if set(map(type, records)) - {dict}:
            raise Refusal(f"Got {reprlib.repr(records)}; give an object for each mask.")
        places = [(r.get("image_id"), r.get("scene_id"), r.get("file_name")) for r in records]
        ids = {whole_number(n) for (n, scene, file), _ in groupby(places) if scene is file is None}
        numbers = {number for number in ids if number is not None}
        if own and self._member.folder and len(numbers) == 1:  # it may call its picture anything
            self._by_number = dict.fromkeys(numbers, own)
        elif numbers and not self._images:
            self._by_number = self._pictures.numbering(numbers, collector.assume)
        last = ref = None
        try:
            for self._number, (record, place) in enumerate(zip(records, places, strict=True), 1):
                if place != last:
                    ref, last = self._ref_of(record, own), place
                    ref = ref if ref and collector.claim(ref, name) else None
                if "segments_info" in record:
                    self._read_panoptic(record, ref)
                elif ref:
                    listed = None if "segmentation" in record else record.get("annotations")
                    for each in listed if isinstance(listed, list) else (record,):
                        if runs := self._add(each, ref):
                            coded.append((runs, ref.shape))
        except Refusal:
            with reading(f"record {self._number}"):
                raise
        sample = coded[:: len(coded) // (1 if own else 16) + 1]
        if 4 * sum(masks.runs_along_rows(*each) for each in sample) > len(sample):
            collector.warn(_ALONG_ROWS, name)

    def _ref_of(self, record: dict[str, Any], own: PictureRef | None) -> PictureRef | None:
        """None if it labels a picture that is not being imported."""
        image_id, scene, name = map(record.get, ("image_id", "scene_id", "file_name"))
        number, pictures = whole_number(image_id), self._pictures
        if scene is None and self._images and (image := self._images.get(_plain(image_id))):
            ref, name = self._refs[_plain(image_id)], image["file_name"]
        elif scene is None and self._images and number is not None:
            raise Refusal(
                f"image_id {reprlib.repr(image_id)} is not among the ids in this file's images, "
                f"{reprlib.repr(list(self._images))}. List every picture there."
            )
        elif scene is None and isinstance(name, str):
            ref = self._named(record)
        elif "image_id" not in record:
            if not own:
                raise Refusal("It has no image_id. Give one, or name the file after its picture.")
            return own
        else:
            scene, name = self._scene if scene is None else scene, None
            if number is None:
                ref = pictures.at(image_id) if isinstance(image_id, str) else None
            else:
                at: Any = whole_number(scene), number
                ref = self._by_number.get(number) if scene is None else pictures.by_bop.get(at)
            if ref and number is not None:
                self._collector.names_this_exam |= number == ref.id
                self._collector.is_counted |= number != ref.id and ref is not own
        if ref or (name and self._collector.as_labels):
            return ref
        scene = self._scene if scene is None else scene
        given = f"{name[:200]!r}" if name else f"image_id {reprlib.repr(image_id)}"
        given += f" in scene {reprlib.repr(scene)}" * (scene is not None)
        ids = ", ".join(str(ref.id or ref.bop) for ref in pictures.refs[:3])
        raise Refusal(
            f"{given} is no picture of this exam, whose first stems are {pictures.first_stems} "
            f"(ids {ids}). Keep the pictures' names, and check that the masks are for this exam."
        )

    def _read_panoptic(self, record: dict[str, Any], ref: PictureRef | None) -> None:
        from examiner.formats.mask_pictures import add_segments

        name = parts_of(str(record.get("file_name")))[-1]
        found = self._collector.files.get(name, [])
        # By the format's custom, NAME.json has its pictures in NAME/.
        custom = [each for each in found if each.folder == self._member.path.rpartition(".")[0]]
        found = custom or [each for each in found if "panoptic" in each.name.lower()] or found
        if len(found) != 1 or found[0].path in self._taken:
            raise Refusal(
                f"The hand-in is COCO panoptic, and needs one {name[:200]!r} for this record alone."
                " Hand in the folder that holds both NAME.json and its id pictures, in NAME/."
            )
        self._taken.add(found[0].path)
        if ref:
            add_segments(record["segments_info"], MaskFile(found[0], ref, self._collector))

    def _add(self, record: Any, ref: PictureRef) -> str | None:
        """Adds a record of one mask. Returns its runs, if it came as runs."""
        if type(record) is not dict:
            raise Refusal(f"Got {reprlib.repr(record)}; give an object with a segmentation.")
        collector = self._collector
        given = record if "counts" in record else record.get("segmentation")
        if (group := collector.group_for(ref, record.get("category_id"))) is None:
            return None
        if not given and group is collector.others:
            self._warn(BOX_LEFT_OUT)
            return None
        if (mask := self._runs(given, ref)) is None:
            return None
        asserted = None
        if "asserted" in record and record["asserted"] not in (None, []):
            with reading("asserted"):
                asserted = self._runs(record["asserted"], ref)
            hidden = decode(asserted, ref.shape) if asserted else None
            if checked_asserted(decode(mask, ref.shape), hidden) is None:
                asserted = None
        if collector.as_labels and group is collector.glasses and self._is_crowd(record):
            self._warn("iscrowd is set, so it is a region to ignore, and no glass.")
            group = collector.crowds
        score = record.get("score", record.get("confidence"))
        if score is None and isinstance(estimate := record.get("predicted_iou"), int | float):
            score = max(estimate, 0)  # Segment Anything's, which nothing holds above 0
        collector.add(group, ref, CodedReport(mask, asserted, checked_confidence(score)))
        return mask if type(given) is dict else None

    def _is_crowd(self, record: dict[str, Any]) -> bool:
        """CVAT, known by `occluded`, sets `iscrowd` on every mask that it saves as runs."""
        assume, attributes = self._collector.assume, record.get("attributes")
        if not _has_iscrowd(record):
            return False
        if assume & {"crowds-ignored", "crowds-are-glasses"}:
            return "crowds-ignored" in assume
        if isinstance(attributes, dict) and "occluded" in attributes:
            return False
        if self._crowds_are_cocos:
            return True
        raise advised(
            "It has iscrowd set, which may mean a region to ignore, as in COCO, or one glass that "
            "its tool saved as runs.",
            "Add --assume crowds-are-glasses, or --assume crowds-ignored.",
        )

    def _runs(self, given: Any, ref: PictureRef) -> str | None:
        """None if it is all slivers."""
        if given and type(given) is dict:
            return masks.runs_of(given, ref.shape)
        if not given or not isinstance(given, list):
            raise Refusal(
                f"Its segmentation is {'missing' if given is None else reprlib.repr(given)}; give "
                "runs, as {size, counts}, or polygons. Boxes are not masks; from a labelling tool, "
                "export polygons or masks as COCO."
            )
        (rows, columns), stretch = ref.shape, self._stretch.get(ref.stem)
        outlines, slivers = masks.outlines_of(given, (columns, rows) if stretch else ref.shape)
        outlines = [points * (stretch or 1) for points in outlines]
        self._collector.check_length(ref, outlines)
        if slivers:
            self._warn(SLIVER)
        if any((points > (columns + 2, rows + 2)).any() for points in outlines):
            self._warn(_OUTSIDE)
        return masks.filled(outlines, ref.shape) if outlines else None

    def _warn(self, warning: str) -> None:
        self._collector.warn(warning, f"{self._member.name}, record {self._number}")
