"""A hand-in of masks, in any format that we read, checked whole before anything is marked."""

import gc
import hashlib
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass, field
from itertools import pairwise
from pathlib import Path

from pydantic_core import to_json

from examiner.answers import Answers, CodedReport
from examiner.errors import Refusal, plain_text, reading
from examiner.formats import arrays
from examiner.formats.archive import Member, members_of
from examiner.formats.coco.reader import JsonReader
from examiner.formats.collector import Collector
from examiner.formats.labels import note_lone_labels
from examiner.formats.names import PictureNames, PictureRef
from examiner.formats.outlines import ONLY_SLIVERS, SLIVER
from examiner.formats.pairing import FORMS, IMAGES, NO_MASKS, Paired, pair_up
from examiner.formats.yolo.classes import CLASS_FILES, class_names
from examiner.formats.yolo.rows import read_yolo
from examiner.scene import Key

_READERS = {".npy": arrays.read_npy, ".npz": arrays.read_npz, ".txt": read_yolo}
_MOST_LISTS = 20
"""Of files that name classes. More are not read, since YAML is slow to parse."""
_OBJECTS, _CLASSES = "SegmentationObject/", "SegmentationClass/"
"""Pascal VOC's folders, and CVAT's: a label for each object, and one for each class."""


@dataclass(frozen=True)
class Submission:
    answers: dict[Key, Answers]
    """For every arrangement of the exam, with an answer for every picture that counts."""
    notes: list[str]
    hash: str
    """Of the reports, whichever format they came in."""
    answered: frozenset[str] = frozenset()
    """The stems that have a file, a record or an entry in COCO's `images`, even with no mask."""
    left_out: dict[str, tuple[CodedReport, ...]] = field(default_factory=dict)
    """By stem, the reports of the other categories, if they were asked for."""


def read_submission(
    path: Path,
    refs: Sequence[PictureRef],
    category: str | int | Sequence[str | int] | None = None,
    *,
    as_labels: bool = False,
) -> Submission:
    """`category` gives the ids or names of the categories that are glasses; by default all are.

    Read `as_labels`, the other categories are kept, and a COCO file may label other pictures too.
    """
    chosen = [category] if isinstance(category, str | int) else category or []
    collector = Collector(refs, [str(each) for each in chosen], as_labels)
    with _gc_paused() if path.suffix == ".json" else nullcontext(), reading(path), _refusing():
        with members_of(path) as members:
            _read_members(path, _with_panoptic_pictures(path, members), collector)
        notes = [plain_text(note) for note in collector.notes()]
        answers, answered = collector.answers(), frozenset({*collector.sources, *collector.listed})
        left_out = collector.left_out.by_stem()
        return Submission(answers, notes, _hash(answers.values()), answered, left_out)


@contextmanager
def _gc_paused() -> Iterator[None]:
    """JSON makes many objects and no cycles; looking for those would take a fifth of the time."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


@contextmanager
def _refusing() -> Iterator[None]:
    """Whatever a hand-in's content makes a library raise, the other hand-ins are still marked."""
    try:
        yield
    except (Refusal, OSError):
        raise
    except BaseException as error:
        kind = type(error).__name__
        if not isinstance(error, Exception) and kind != "PanicException":  # a Rust library's
            raise
        raise Refusal(f"It could not be read ({kind}: {error!s:.200}). Save it again.") from error


def _with_panoptic_pictures(path: Path, members: list[Member]) -> list[Member]:
    """COCO panoptic's NAME.json has its id pictures beside it, in NAME/."""
    folder = path.parent / path.stem
    is_beside = path.suffix == ".json" and len(members) == 1 and folder.is_dir()
    if not (is_beside and b'"segments_info"' in members[0].read()):
        return members
    with members_of(folder) as pictures:
        return [each._replace(path=f"./{each.path}") for each in (*members, *pictures)]


def _read_members(path: Path, members: list[Member], collector: Collector) -> None:
    for first, second in pairwise(members):
        if first.path == second.path:
            raise Refusal(f"It holds two files called {first.name}. Pack the folder again.")
    # JSON comes first, since it says which other files are pictures, or its own.
    json_reader = JsonReader(path, members, collector)
    for member in members:
        with member.named(), _refusing():
            if member.ending != ".npz":
                json_reader.read(member)
            elif arrays.read_npz_of_stems(member, collector):
                json_reader.taken.add(member.path)
    json_reader.finish()
    _read_by_picture([each for each in members if each.path not in json_reader.taken], collector)
    for member, ref, refusal in json_reader.unread:
        if ref.counts and ref.stem not in collector.sources:
            with member.named():
                raise refusal
        collector.warn(NO_MASKS, member.name)
    if not (json_reader.has_read or collector.sources):
        raise _nothing_belongs(members, collector.pictures)
    if collector.has_warned(SLIVER) and not collector.has_masks:
        raise Refusal(ONLY_SLIVERS)


def _read_by_picture(members: list[Member], collector: Collector) -> None:
    objects = {each.path.replace(_OBJECTS, _CLASSES) for each in members if _OBJECTS in each.path}
    classes = {each.path: each for each in members if each.path in objects}
    lists = [each for each in members if each.file_name in (*CLASS_FILES, "labelmap.txt")]
    aside = {*classes, *(each.path for each in lists)}
    colours: dict[int, str] = {}
    for member in lists if len(lists) <= _MOST_LISTS else ():
        with member.named(), _refusing():
            if member.file_name in CLASS_FILES:
                collector.name_categories(class_names(member))
            else:
                from examiner.formats.label_images import read_labelmap

                colours |= read_labelmap(member.read())
    for paired in pair_up([each for each in members if each.path not in aside], collector):
        with paired.member.named(), _refusing():
            _read_paired(paired, collector, classes, colours)
    note_lone_labels(collector)


def _read_paired(
    paired: Paired, collector: Collector, classes: dict[str, Member], colours: dict[int, str]
) -> None:
    if paired.member.ending not in IMAGES:
        _READERS[paired.member.ending](paired, collector)
        return
    from examiner.formats.label_images import read_image  # with Pillow, which JSON does without

    its_classes = classes.get(paired.member.path.replace(_OBJECTS, _CLASSES))
    read_image(paired, collector, its_classes, colours)


def _hash(all_answers: Iterable[Answers]) -> str:
    """Saved runs carry it, so its input is spelt out here, whatever becomes of the classes."""
    digest = hashlib.sha256()
    for answers in all_answers:
        pictures = [
            {
                "size": answer.size,
                "reports": [
                    {"mask": each.mask, "asserted": each.asserted, "confidence": each.confidence}
                    for each in answer.reports
                ],
                "doubts": (),
                "failure": None,
            }
            for answer in answers.pictures
        ]
        line = {"family": answers.family, "number": answers.number, "pictures": pictures}
        digest.update(to_json(line))
    return digest.hexdigest()[:16]


def _nothing_belongs(members: list[Member], pictures: PictureNames) -> Refusal:
    names = ", ".join(member.name for member in members[:3])
    found = f"None of its files ({names}) belongs to this exam" if members else "It holds no files"
    return Refusal(f"{found}. {FORMS}. The first stems are {pictures.some_stems()}.")
