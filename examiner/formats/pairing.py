"""Which of a hand-in's files hold a picture's masks, and which only lie beside them.

Labelling tools export pictures, drawings and class maps under the same stems as the masks. This
is decided from the names alone, before any of those files is opened.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from examiner.errors import Refusal
from examiner.formats.archive import Member
from examiner.formats.collector import Collector
from examiner.formats.names import Named, PictureNames, PictureRef, words_of

IMAGES, ARRAYS, JPEGS = (".png", ".tif", ".tiff"), (".npy", ".npz"), (".jpg", ".jpeg")
READ = (*IMAGES, *ARRAYS, ".txt")
FORMS = (
    "Hand in COCO results (JSON), or for each picture STEM.png, .tif, .npy, .npz, .json, .txt or "
    "a folder STEM/ with a PNG for each mask"
)
LOSSY = (
    "JPEG is lossy: it blurs a mask's edge into values that were never labels. "
    "Save the masks again, from the originals, as PNG."
)
NO_MASKS = "Not read: no masks for a picture of this exam."
PICTURE = "Not read: taken for a picture, since the masks are in other files."
_OUTRANKED = "Not read: a file with a plainer name answers the same picture."
_PICTURE_WORDS = {"image", "images", "img", "imgs", "jpegimages", "pictures", "rgb", "color"}
_PICTURE_WORDS |= {"colour", "grey", "gray", "depth"}
_MASK_WORDS = {"mask", "masks", "label", "labels", "seg", "ids", "instance", "instances"}
_NUMBERED = re.compile(r"(?<=[_-])((?:mask|instance|obj|object)?)\d{1,6}(?=\.\w+$)")
_REMARKS = (".csv", ".md", ".txt")
"""Tools write these among a picture's masks, as Segment Anything does metadata.csv."""


class Paired(NamedTuple):
    member: Member
    ref: PictureRef
    exact: bool
    shared_source: str | None = None
    """If it is one of a picture's several files, each of one mask: what they are called."""

    @property
    def rank(self) -> int:
        return 2 if self.exact else int(not _MASK_WORDS.isdisjoint(words_of(self.member.file_name)))

    @property
    def pattern(self) -> str:
        """Its path without the stem and any numbers: alike for the files of one kind."""
        return re.sub(r"[0-9a-f]{6,}|\d+", "", self.member.path.replace(self.ref.stem, "").lower())


def pair_up(members: list[Member], collector: Collector) -> list[Paired]:
    """The files to read. A picture's claim is made, so a clash is refused here."""
    pictures, found, unclear = collector.pictures, [], []
    named = {member.path: pictures.of_path(member.path) for member in members}
    folders = _picture_folders(members, named, pictures)
    for member in members:
        own, folder = named[member.path], folders.get(member.folder)
        if folder and member.ending not in _REMARKS:
            source = f"{member.name.rpartition('/')[0] or member.folder}/"
            found.append(Paired(member, folder.refs[0], folder.exact, source))
        elif len(own.refs) == 1 and (own.exact or (not folder and member.ending in READ + JPEGS)):
            found.append(Paired(member, own.refs[0], own.exact))
        elif own.refs and not folder and member.ending in READ:
            unclear.append(member)
        else:
            collector.warn(NO_MASKS, member.name)
    found = _numbered(_plainest(_without_pictures(found, collector), collector))
    for each in found:
        if each.member.ending in READ:
            with each.member.named():
                collector.claim(each.ref, each.shared_source or each.member.name)
    for each in found:
        if each.member.ending not in READ:
            _pass_over_unread(each, collector)
    for member in unclear:
        if any(ref.stem not in collector.sources for ref in named[member.path].refs):
            named[member.path].only(member.name)
        collector.warn(_OUTRANKED, member.name)
    return [each for each in found if each.member.ending in READ and each.ref.counts]


def _pass_over_unread(paired: Paired, collector: Collector) -> None:
    """Such a file may be the only answer to its picture, which must not be lost in silence."""
    member, ref = paired.member, paired.ref
    is_jpeg = member.ending in JPEGS
    if ref.counts and (paired.shared_source or ref.stem not in collector.sources):
        with member.named():
            raise Refusal(LOSSY if is_jpeg else f"Its ending is not read. {FORMS}.")
    collector.warn(PICTURE if is_jpeg else NO_MASKS, member.name)


def _picture_folders(
    members: list[Member], named: dict[str, Named], pictures: PictureNames
) -> dict[str, Named]:
    """The folders that hold one picture's masks.

    Where stems are plain numbers, 130/1.png may be a mask of 130, and run_1/130.png its labels.
    A file name that recurs in several pictures' folders only counts masks.
    """
    inside = defaultdict(list)
    for member in members:
        if member.folder and member.ending in READ + JPEGS:
            inside[member.folder].append(member)
    folders = {folder: pictures.of_name(folder.rpartition("/")[2]) for folder in inside}
    folders = {folder: name for folder, name in folders.items() if name.refs}
    uses = Counter(member.file_name for folder in folders for member in inside[folder])
    for folder, name in list(folders.items()):
        files = inside[folder]
        own = {each.name: named[each.path].refs for each in files}
        others = [file for file, refs in own.items() if refs and refs != name.refs]
        if not name.exact:
            names_others = bool(others) and 2 * sum(map(bool, own.values())) > len(files)
            is_pictures = not names_others and not (len(files) == 1 and any(own.values()))
        else:
            is_pictures = bool(others) or len(files) > 1 or not any(own.values())
            if 2 * len(others) > len(files) and all(uses[each.file_name] == 1 for each in files):
                Named((*name.refs, *own[others[0]])).only(others[0])
        if is_pictures:
            name.only(folder)
        else:
            del folders[folder]
    return folders


def _without_pictures(found: list[Paired], collector: Collector) -> list[Paired]:
    has_text = bool(collector.sources) or any(each.member.ending == ".txt" for each in found)
    paths = {each.member.path.rpartition(".")[0] for each in found}
    beside_masks = {
        each.member.folder for each in found if _has_mask_file(each.member, paths)
    }  # as STEM.png lies beside STEM_mask.png

    def is_picture(each: Paired) -> bool:
        member = each.member
        if each.shared_source or member.ending not in (*IMAGES, *JPEGS, ".npy"):
            return False
        if member.folder in beside_masks:
            return _MASK_WORDS.isdisjoint(words_of(member.file_name))
        return (has_text and member.ending in JPEGS) or _in_folder_of_pictures(member)

    verdicts = list(map(is_picture, found))
    if all(verdicts) and not collector.sources:
        return found
    for each in (each for each, verdict in zip(found, verdicts, strict=True) if verdict):
        collector.warn(PICTURE, each.member.name)
    return [each for each, verdict in zip(found, verdicts, strict=True) if not verdict]


def _has_mask_file(member: Member, paths: set[str]) -> bool:
    bare = member.path.rpartition(".")[0]
    return any(f"{bare}{dash}{word}" in paths for word in _MASK_WORDS for dash in "_-")


def _in_folder_of_pictures(member: Member) -> bool:
    """The nearest folder that says either decides."""
    for folder in member.name.split("/")[-2::-1]:
        words = set(words_of(folder))
        if words & (_MASK_WORDS | _PICTURE_WORDS):
            return not words & _MASK_WORDS
    return False


def _plainest(found: list[Paired], collector: Collector) -> list[Paired]:
    """STEM.png outranks STEM_overlay.png; then no picture's _overlay.png is read."""
    best = dict.fromkeys(collector.sources, 2)
    for each in found:
        if each.member.ending in READ:
            best[each.ref.stem] = max(each.rank, best.get(each.ref.stem, 0))
    loose = [each for each in found if not each.exact and not each.shared_source]
    outranked = {each.pattern for each in loose if each.rank < best.get(each.ref.stem, 0)}
    dropped = {each.member.path: each.member for each in loose if each.pattern in outranked}
    for member in dropped.values():
        collector.warn(_OUTRANKED, member.name)
    return [each for each in found if each.member.path not in dropped]


def _numbered(found: list[Paired]) -> list[Paired]:
    """STEM_0.png and STEM_1.png are a picture's masks, as if they lay in STEM/."""

    def sources() -> Iterator[tuple[str, str]]:
        for each in found:
            yield each.ref.stem, _NUMBERED.sub(r"\1*", each.member.name)

    counts = Counter(sources())
    return [
        each._replace(shared_source=source[1])
        if counts[source] > 1 and not each.shared_source and each.member.ending in IMAGES + ARRAYS
        else each
        for each, source in zip(found, sources(), strict=True)
    ]
