"""Which of the exam's pictures a record of one JSON file is about."""

import reprlib
from functools import cached_property
from typing import Any

from examiner.errors import Refusal
from examiner.formats.names import Named, PictureNames, PictureRef, whole_number
from examiner.scene import Key

Entries = dict[object, dict[str, Any]]


def by_id(entries: Any, text: str) -> Entries:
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


class Images:
    """Labelling tools number the pictures afresh, so a name outranks the exam's ids."""

    def __init__(
        self, pictures: PictureNames, own: Entries, path: str, scene: int | None = None
    ) -> None:
        """`own` is the file's list of images. `scene` is BOP's, if the file's folder gives it."""
        self._pictures, self._own, self._path, self._scene = pictures, own, path, scene
        self._own_names: dict[str, str] = {}
        self._found: dict[str, Named] = {}

    def named(self) -> Named:
        """The pictures that the file, or else its folder, is named after."""
        own, folders = self._pictures.of_path(self._path), self._path.split("/")[-2:-1]
        folder = self._pictures.of_name(folders[0]) if folders else Named()
        return own if own.refs and (own.exact or not folder.exact) else Named(folder.refs)

    def listed(self) -> list[PictureRef]:
        found = (self._of_image(image) for image in self._own.values())
        return [named.refs[0] for named in found if len(named.refs) == 1]

    def ref_of(self, record: Any) -> PictureRef:
        if not isinstance(record, dict):
            raise _no_record(record)
        image_id, scene_id = record.get("image_id"), record.get("scene_id")
        if scene_id is not None:
            return self._pictures.of_record(image_id, scene_id)
        if "image_id" in record and self._own and (image := self._own.get(_plain(image_id))):
            return self._own_ref(image)
        if self._own and whole_number(image_id) is not None:
            raise Refusal(
                f"image_id {reprlib.repr(image_id)} is not among the ids in this file's images, "
                f"{reprlib.repr(list(self._own))}. List every picture there, or leave images out."
            )
        name = record.get("file_name")
        if isinstance(name, str) and (ref := self._of_image(record).only(name)):
            return ref
        if "image_id" in record:
            return self._pictures.of_record(image_id, self._scene)
        if isinstance(name, str):
            return self._stranger("It", name)
        if ref := self.named().only(self._path):
            return ref
        raise _no_record(record)

    def _of_image(self, image: dict[str, Any]) -> Named:
        extra = image.get("extra")  # where Roboflow keeps the name that a picture came with
        name = extra.get("name") if isinstance(extra, dict) else None
        if isinstance(name, str) and (named := self._pictures.of_path(name)).exact:
            return named
        if (name := image["file_name"]) not in self._found:
            self._found[name] = self._pictures.of_path(name, self._scene)
        return self._found[name]

    def _own_ref(self, image: dict[str, Any]) -> PictureRef:
        name = image["file_name"]
        if self._is_lookalike(named := self._of_image(image)) or not (ref := named.only(name)):
            return self._stranger("images", name)
        if not ref.counts:
            return ref
        if (first := self._own_names.setdefault(ref.stem, name)) != name:
            raise Refusal(
                f"images has both {first[:200]!r} and {name[:200]!r} for the picture {ref.stem}. "
                "Export each picture once, without augmented copies."
            )
        size = image.get("height", ref.shape[0]), image.get("width", ref.shape[1])
        if size != ref.shape and size != (None, None):
            raise Refusal(
                f"images gives {ref.stem} the height and width {reprlib.repr(size)}, but they are "
                f"{ref.shape}. Undo any resizing."
            )
        return ref

    def _is_lookalike(self, named: Named) -> bool:
        """Where a file lists both, "80 (2).jpg" is another picture than 80.jpg."""
        is_loose = self._pictures.among_others and not named.exact
        return is_loose and self._named_exactly.issuperset(named.refs)

    @cached_property
    def _named_exactly(self) -> set[PictureRef]:
        found = map(self._of_image, self._own.values())
        return {ref for named in found if named.exact for ref in named.refs}

    def _stranger(self, who: str, name: str) -> PictureRef:
        if self._pictures.among_others:
            return PictureRef(Key("", -1), 1, name[:200], None, (0, 0), counts=False)
        scene = "" if self._scene is None else f" in scene {self._scene}"
        raise Refusal(
            f"{who} calls its picture {name[:200]!r}{scene}, which is none of this exam's: "
            f"{self._pictures.some_stems()}... Keep the pictures' names."
        )


def _no_record(record: Any) -> Refusal:
    return Refusal(
        f"Got {reprlib.repr(record)}; give an object with image_id and segmentation, "
        "or name the file after its picture."
    )
