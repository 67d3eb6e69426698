"""The names by which a hand-in may call a picture of the exam."""

import reprlib
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import PurePosixPath

from examiner.answers import Shape
from examiner.errors import Refusal
from examiner.scene import Key


@dataclass(frozen=True)
class PictureRef:
    """One picture of an exam."""

    key: Key
    station: int
    stem: str
    id: int | None
    """COCO's `image_id`. None in a BOP folder of several scenes, where image ids repeat."""
    shape: Shape
    bop: tuple[int, int]
    """BOP's `scene_id` and `image_id`."""
    exam: str | None = None
    """The fingerprint in the exam.json that lists it, if one does."""
    counts: bool = True
    """False for a picture that is in the exam's folder but is not marked."""


def exported_refs(keys: Iterable[Key], stations: int, shape: Shape) -> list[PictureRef]:
    """The pictures of a rendered exam, named alike in every format. All numbers start at 1."""
    return [
        PictureRef(
            key, station, key.stem(station), at * stations + station, shape, (at + 1, station)
        )
        for at, key in enumerate(keys)
        for station in range(1, stations + 1)
    ]


def whole_number(value: object) -> int | None:
    """7 for 7, 7.0, "7" and "000007"."""
    if type(value) is int:
        return value
    if isinstance(value, float) and value.is_integer():
        return int(value)
    is_digits = isinstance(value, str) and value.isdecimal() and len(value) < 30
    return int(str(value)) if is_digits else None


class PictureNames:
    """Finds the picture that a record or a file is about."""

    def __init__(self, refs: Sequence[PictureRef]) -> None:
        self.refs = refs
        self._by_id = {ref.id: ref for ref in refs if ref.id is not None}
        self._by_stem = {ref.stem.lower(): ref for ref in refs}
        self._by_bop = {ref.bop: ref for ref in refs}
        self._scenes = {ref.bop[0] for ref in refs}

    def of_record(self, image_id: object, scene_id: object = None) -> PictureRef:
        number = whole_number(image_id)
        if number is None:
            ref = self.of_path(image_id) if isinstance(image_id, str) else None
        elif scene_id is None:
            ref = self._by_id.get(number)
        else:
            scene = whole_number(scene_id)
            ref = None if scene is None else self._by_bop.get((scene, number))
        if ref is None:
            raise self._unknown(image_id, scene_id)
        return ref

    def of_path(self, path: str) -> PictureRef | None:
        """By the file's stem; or as BOP names a picture, SCENE/.../IMAGE.png."""
        *folders, name = PurePosixPath(path.replace("\\", "/").lower()).parts or ("",)
        stem = PurePosixPath(name).stem
        if stem in self._by_stem:
            return self._by_stem[stem]
        if len(stem) != 6 or not stem.isdecimal():
            return None
        scenes = [int(part) for part in folders if len(part) == 6 and part.isdecimal()]
        if not scenes and len(self._scenes) == 1:
            scenes = list(self._scenes)
        return self._by_bop.get((scenes[-1], int(stem))) if scenes else None

    def of_folder(self, path: str) -> PictureRef | None:
        """The picture whose folder, STEM/, holds the file."""
        return self._by_stem.get(PurePosixPath(path).parent.name.lower())

    def some_stems(self) -> str:
        return ", ".join(ref.stem for ref in self.refs[:3])

    def _unknown(self, image_id: object, scene_id: object) -> Refusal:
        given, first = f"image_id {reprlib.repr(image_id)}", self.refs[:3]
        if scene_id is None and self._by_id:
            valid = f"ids are {', '.join(str(s.id) for s in first)} (up to {max(self._by_id)})"
        else:
            given += f" with scene_id {reprlib.repr(scene_id)}"
            valid = f"(scene_id, image_id) are {', '.join(str(s.bop) for s in first)}"
        return Refusal(
            f"{given} is no picture of this exam. Some valid {valid}; or give a stem: "
            f"{self.some_stems()}. Check that the masks were made for this exam."
        )
