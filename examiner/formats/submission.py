"""A hand-in of masks, in any format that we read, checked whole before anything is marked."""

import codecs
import hashlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from examiner.errors import Refusal
from examiner.formats import coco
from examiner.formats.answers import Answers
from examiner.formats.archive import GZIP_START, PICKLE, Member, members_of
from examiner.formats.images import LOSSY
from examiner.formats.label_images import read_array, read_label_image, read_one_mask
from examiner.formats.pile import Pile
from examiner.formats.sheet import Register, Sheet
from examiner.formats.where import reading
from examiner.formats.yolo import read_yolo
from examiner.returned import plain_text
from examiner.scene import Key

Reader = Callable[[bytes, str, Sheet, Pile], None]

_READERS: dict[str, Reader] = {".png": read_label_image, ".npy": read_array, ".txt": read_yolo}
_FOLDER_READERS: dict[str, Reader] = {".png": read_one_mask, ".npy": read_array}
_JPEG, _JSON = (".jpg", ".jpeg"), (".json", ".gz")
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


def read_submission(path: Path, sheets: Sequence[Sheet], category: str | None = None) -> Submission:
    pile = Pile(sheets, None if category is None else str(category))
    with reading(path), members_of(path) as members:
        _read_members(members, pile)
        notes = [plain_text(note) for note in pile.notes()]
    answers, digest = pile.answers(), hashlib.sha256()
    for each in answers.values():
        digest.update(each.model_dump_json().encode())
    return Submission(answers, notes, digest.hexdigest()[:16])


def _read_members(members: list[Member], pile: Pile) -> None:
    register, alone, used = pile.register, len(members) == 1, 0
    # Ultralytics saves its drawings as STEM.jpg, beside labels/STEM.txt.
    has_yolo = any(each.ending == ".txt" and register.of_path(each.name) for each in members)
    for at, member in enumerate(members):
        if at and member.name == members[at - 1].name:
            raise Refusal(f"It holds two files called {member.name}. Zip the folder again.")
        with reading(member.name if "/" in member.name else None):
            is_drawing = has_yolo and member.ending in _JPEG
            if not is_drawing and _read_member(member, pile, alone):
                used += 1
            else:
                pile.warn(_PASSED_OVER, member.name)
    if not used:
        raise _nothing_belongs(members, register)


def _read_member(member: Member, pile: Pile, alone: bool) -> bool:
    """Returns whether the file had anything to do with the exam."""
    inside = pile.register.of_folder(member.name)
    sheet = inside or pile.register.of_path(member.name)
    if sheet and member.ending not in _JSON:
        reader = (_FOLDER_READERS if inside else _READERS).get(member.ending)
        if reader is None:
            if inside and member.ending in (".csv", ".md"):  # SAM writes metadata.csv there
                return False
            cause = LOSSY if member.ending in _JPEG else f"Its kind is not read. {_FORMS}."
            raise Refusal(cause)
        pile.claim(sheet, member.name.rpartition("/")[0] if inside else member.name)
        reader(member.read(), member.name, sheet, pile)
        return True
    if not alone and member.ending not in _JSON:
        return False
    data = member.read()
    if data[:2] in (b"\x80\x02", b"\x80\x03", b"\x80\x04", b"\x80\x05"):
        raise Refusal(f"It is a pickle. {PICKLE}")
    start = data.removeprefix(codecs.BOM_UTF8).lstrip()
    if member.ending not in _JSON and not start.startswith((b"[", b"{", GZIP_START)):
        return False
    content = coco.parse(data)
    if not (alone or sheet or coco.is_coco(content)):
        return False
    coco.read_coco(content, member.name, pile)
    return True


def _nothing_belongs(members: list[Member], register: Register) -> Refusal:
    names = ", ".join(member.name for member in members[:3])
    found = f"None of its files ({names}) belongs to this exam" if members else "It holds no files"
    return Refusal(f"{found}. {_FORMS}. The first stems are {register.some_stems()}.")
