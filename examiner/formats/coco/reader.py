"""Reading JSON: COCO and BOP results, whole COCO files, and a file or a line for each picture."""

import codecs
import re
import reprlib
from collections import defaultdict
from pathlib import Path
from typing import Any

from examiner.answers import Shape
from examiner.errors import Refusal
from examiner.formats import archive
from examiner.formats.archive import Member
from examiner.formats.coco.columns import add_in_columns
from examiner.formats.coco.exam_file import EXAM_FILE
from examiner.formats.coco.images import Images, by_id
from examiner.formats.coco.json_text import parse
from examiner.formats.coco.masks import runs_along_rows
from examiner.formats.coco.records import (
    add_record,
    has_masks,
    masks_of,
    no_records,
    one_id,
    records_of,
)
from examiner.formats.collector import Collector
from examiner.formats.names import PictureRef, whole_number
from examiner.formats.pairing import NO_MASKS, PICTURE

ENDINGS = (".json", ".jsonl", ".ndjson", ".gz", ".bz2", ".xz")
_BOP_FILE = re.compile(r"scene_gt_coco(?:_(.+))?\.json")
_SAMPLE = 16
"""How many masks are unpacked to see which way their runs go."""
_ALONG_ROWS = (
    "The runs seem to go along rows. They are marked as COCO defines them, down columns, which "
    "makes streaks of them. Encode np.asfortranarray(mask), or flatten with order='F'."
)
_OTHER_VERSION = "Not read: it is another sensor's, or repeats scene_gt_coco.json."


class JsonReader:
    """Reads a hand-in's JSON files, and keeps what they say of its other files."""

    def __init__(self, path: Path, members: list[Member], collector: Collector) -> None:
        self.has_read = False
        self.taken: set[str] = set()
        """The paths of the files that are dealt with."""
        self.unread: list[tuple[Member, PictureRef, Refusal]] = []
        """Files that are named after a picture but hold no masks, and why not."""
        self._path, self._collector, self._alone = path, collector, len(members) == 1
        self._by_file_name = defaultdict(list)
        for member in members:
            self._by_file_name[member.file_name].append(member)
        self._pictures_beside: dict[str, Member] = {}
        self._coded: list[tuple[str, Shape, str]] = []
        self._bytes = 0

    def read(self, member: Member) -> None:
        """A file by itself may have any name. Among others, its ending must say that it is JSON."""
        if not self._alone and member.ending not in ENDINGS:
            return
        data = member.read()
        if data[:2] in (b"\x80\x02", b"\x80\x03", b"\x80\x04", b"\x80\x05"):
            raise Refusal(f"It is a pickle. {archive.PICKLE}")
        starts = (b"[", b"{", *archive.PACKINGS)
        if member.ending in ENDINGS or data.removeprefix(codecs.BOM_UTF8).lstrip().startswith(
            starts
        ):
            self.taken.add(member.path)
            if self._is_other_version(member):
                self._collector.warn(_OTHER_VERSION, member.name)
            else:
                self._read_data(archive.unpacked(data), member)

    def finish(self) -> None:
        if self.has_read:
            for path, member in self._pictures_beside.items():
                if path not in self.taken:
                    self.taken.add(path)
                    self._collector.warn(PICTURE, member.name)
        sample = self._coded[:: len(self._coded) // _SAMPLE + 1]
        streaked = [name for mask, shape, name in sample if runs_along_rows(mask, shape)]
        if 4 * len(streaked) > len(sample):
            self._collector.warn(_ALONG_ROWS, streaked[0])

    def _read_data(self, data: bytes, member: Member) -> None:
        self._bytes += len(data)
        if self._bytes > archive.MAX_TOTAL_BYTES:
            raise archive.too_much()
        if not self._alone and data[257:262] == b"ustar":
            self._collector.warn(NO_MASKS, member.name)
            return
        content = parse(data, in_lines=bool(re.search(r"\.(jsonl|ndjson)", member.name.lower())))
        whole, pictures = content if isinstance(content, dict) else {}, self._collector.pictures
        own = by_id(whole.get("images"), "file_name")
        images = Images(pictures, own, member.path, self._scene_of(member))
        records = records_of(content)
        self._find_pictures(member, [image["file_name"] for image in own.values()], bool(records))
        if records is None or not (self._alone or has_masks(records)):
            if self._alone:
                raise no_records(content)
            named = images.named()
            if len(named.refs) != 1 or own or not (records == [] or named.exact):
                self._collector.warn(NO_MASKS, member.name)
                return
            if records != []:
                self.unread.append((member, named.refs[0], no_records(content)))
                return
        self.has_read = True
        _check_exam(whole.get("exam"), pictures.refs[0].exam)
        categories = by_id(whole.get("categories"), "name")
        self._collector.name_categories({key: each["name"] for key, each in categories.items()})
        self._collector.listed.update(ref.stem for ref in images.listed())
        its_picture = None
        if not own and one_id(records) and len((named := images.named()).refs) == 1:
            is_chance = not named.exact and named.refs[0].stem.isdecimal()  # as in part_1.json
            its_picture = None if is_chance else named.refs[0]
            if not records:
                self._collector.claim(named.refs[0], member.name)
        self._read_records(records, member, images, its_picture)

    def _read_records(
        self, records: list[Any], member: Member, images: Images, named: PictureRef | None
    ) -> None:
        collector, name = self._collector, member.name
        if not named and (added := add_in_columns(records, name, images, collector)) is not None:
            self._coded += added
            return
        for number, record in enumerate(records, 1):
            try:
                ref = named or images.ref_of(record)
                counts = collector.claim(ref, name)
                if "segments_info" in record:
                    self._read_panoptic(record, member, ref)
                elif counts:
                    for each in masks_of(record):
                        if coded := add_record(each, ref, (name, number), collector):
                            self._coded.append((coded, ref.shape, name))
            except Refusal as refusal:
                raise Refusal(f"record {number}: {refusal}") from None

    def _read_panoptic(self, record: dict[str, Any], member: Member, ref: PictureRef) -> None:
        from examiner.formats.coco.panoptic import read_segments

        name = _last_part(str(record.get("file_name")))
        found = self._by_file_name.get(name, [])
        # By the format's custom, NAME.json has its pictures in NAME/.
        custom = [each for each in found if each.folder == member.path.rpartition(".")[0]]
        found = custom or [each for each in found if "panoptic" in each.name.lower()] or found
        if len(found) != 1:
            raise Refusal(
                f"The hand-in is COCO panoptic, and has {len(found)} files called {name[:200]!r}."
                " Hand in the folder that holds both NAME.json and its id pictures, in NAME/."
            )
        if found[0].path in self.taken:
            raise Refusal(f"An earlier record names {found[0].name} too. Give each its own.")
        self.taken.add(found[0].path)
        if ref.counts:
            read_segments(record["segments_info"], found[0], ref, self._collector)

    def _find_pictures(self, member: Member, names: list[str], has_records: bool) -> None:
        """The files that a whole COCO file lists as its images are pictures, not label images."""
        for name in names:
            for each in self._by_file_name.get(_last_part(name), ()):
                if has_records or each.path == f"{member.folder}/{name}":
                    self._pictures_beside[each.path] = each

    def _scene_of(self, member: Member) -> int | None:
        if not _BOP_FILE.fullmatch(member.file_name):
            return None
        return whole_number(member.folder.rpartition("/")[2] or self._path.resolve().parent.name)

    def _is_other_version(self, member: Member) -> bool:
        """BOP has a file for each sensor, and a copy with other boxes, NAME_modal.json."""
        bop, sensor = _BOP_FILE.fullmatch(member.file_name), self._collector.pictures.refs[0].sensor
        if not bop or not bop[1]:
            return False
        if bop[1].endswith("modal"):
            plain = self._by_file_name.get(re.sub("_a?modal", "", member.file_name), ())
            return any(each is not member and each.folder == member.folder for each in plain)
        return sensor is not None and not f"_{bop[1]}".endswith(f"_{sensor}")


def _last_part(path: str) -> str:
    return path.replace("\\", "/").rpartition("/")[2]


def _check_exam(named: Any, fingerprint: str | None) -> None:
    """Pictures have the same names and ids under every secret and cell: only this tells."""
    found = named.get("fingerprint") if isinstance(named, dict) else None
    if found and fingerprint and found != fingerprint:
        raise Refusal(
            f"It was made from the {EXAM_FILE} of the exam {reprlib.repr(found)}, but this exam is "
            f"{fingerprint!r}. Give --exam that export, or make the masks from these pictures."
        )
