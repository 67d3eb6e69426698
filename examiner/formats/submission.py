"""A hand-in of masks, in any format that we read, checked whole before anything is marked."""

import codecs
import hashlib
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path, PurePosixPath

from examiner.answers import Answers
from examiner.errors import Refusal, plain_text, reading
from examiner.formats.archive import GZIP_START, PICKLE, Member, members_of
from examiner.formats.coco import reader as coco
from examiner.formats.collector import Collector
from examiner.formats.label_images import read_array, read_label_image, read_one_mask
from examiner.formats.mask_pictures import LOSSY
from examiner.formats.names import PictureNames, PictureRef
from examiner.formats.yolo.rows import read_yolo
from examiner.scene import Key

Reader = Callable[[bytes, str, PictureRef, Collector], None]

_READERS: dict[str, Reader] = {".png": read_label_image, ".npy": read_array, ".txt": read_yolo}
_FOLDER_READERS: dict[str, Reader] = {".png": read_one_mask, ".npy": read_array}
_JPEG, _JSON = (".jpg", ".jpeg"), (".json", ".gz")
_REMARKS = (".csv", ".md")
"""Tools write these among a picture's masks, as Segment Anything does metadata.csv."""
_FORMS = (
    "Hand in COCO results (JSON), or for each picture STEM.png, STEM.npy, STEM.txt or a folder "
    "STEM/ with a PNG for each mask"
)
_PASSED_OVER = "Not read: no masks for a picture of this exam."


@dataclass(frozen=True)
class Submission:
    answers: dict[Key, Answers]
    """For every arrangement of the exam, with an answer at every station."""
    notes: list[str]
    hash: str
    """Of the reports, whichever format they came in."""


def read_submission(
    path: Path, refs: Sequence[PictureRef], category: str | None = None
) -> Submission:
    collector = Collector(refs, None if category is None else str(category))
    with reading(path), members_of(path) as members:
        _read_members(members, collector)
        notes = [plain_text(note) for note in collector.notes()]
    answers, digest = collector.answers(), hashlib.sha256()
    for each in answers.values():
        digest.update(each.model_dump_json().encode())
    return Submission(answers, notes, digest.hexdigest()[:16])


def _read_members(members: list[Member], collector: Collector) -> None:
    for first, second in pairwise(members):
        if first.path == second.path:
            raise Refusal(f"It holds two files called {first.name}. Zip the folder again.")
    per_picture, used = _per_picture(members, collector), 0
    for member in members:
        with _within(member):
            if member.path in per_picture:
                reader, ref = per_picture[member.path]
                reader(member.read(), member.name, ref, collector)
            elif not _read_if_coco(member, collector, alone=len(members) == 1):
                collector.warn(_PASSED_OVER, member.name)
                continue
        used += 1
    if not used:
        raise _nothing_belongs(members, collector.pictures)


def _within(member: Member) -> AbstractContextManager[None]:
    """A hand-in of one file is already named in every refusal."""
    return nullcontext() if member.name == member.path else reading(member.name)


def _per_picture(
    members: list[Member], collector: Collector
) -> dict[str, tuple[Reader, PictureRef]]:
    """The files that are named after a picture. Clashes are refused before any is opened."""
    pictures, found = collector.pictures, {}
    # Ultralytics saves its drawings as STEM.jpg, beside labels/STEM.txt.
    has_yolo = any(each.ending == ".txt" and pictures.of_path(each.path) for each in members)
    for member in members:
        inside, ending = pictures.of_folder(member.path), member.ending
        ref = inside or pictures.of_path(member.path)
        is_aside = (has_yolo and ending in _JPEG) or (inside and ending in _REMARKS)
        if ref is None or ending in _JSON or is_aside:
            continue
        with _within(member):
            reader = (_FOLDER_READERS if inside else _READERS).get(ending)
            if reader is None:
                raise Refusal(LOSSY if ending in _JPEG else f"Its ending is not read. {_FORMS}.")
            collector.claim(ref, f"{PurePosixPath(member.name).parent}/" if inside else member.name)
        found[member.path] = reader, ref
    return found


def _read_if_coco(member: Member, collector: Collector, alone: bool) -> bool:
    """A file by itself may have any name. Among others, its ending must say that it is JSON."""
    if not alone and member.ending not in _JSON:
        return False
    data = member.read()
    if data[:2] in (b"\x80\x02", b"\x80\x03", b"\x80\x04", b"\x80\x05"):
        raise Refusal(f"It is a pickle. {PICKLE}")
    start = data.removeprefix(codecs.BOM_UTF8).lstrip()
    if member.ending not in _JSON and not start.startswith((b"[", b"{", GZIP_START)):
        return False
    content = coco.parse(data)
    ref = collector.pictures.of_path(member.path)
    if not (alone or ref or coco.is_coco(content)):
        return False
    if ref and content == []:
        collector.claim(ref, member.name)
    coco.read_coco(content, member.name, collector)
    return True


def _nothing_belongs(members: list[Member], pictures: PictureNames) -> Refusal:
    names = ", ".join(member.name for member in members[:3])
    found = f"None of its files ({names}) belongs to this exam" if members else "It holds no files"
    return Refusal(f"{found}. {_FORMS}. The first stems are {pictures.some_stems()}.")
