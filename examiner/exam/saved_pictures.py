"""An export whose sensor is not exact. Its truth is drawn again, but its pictures are read.

Tracing is slow, needs a library that some machines lack, and may differ a little between them.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from examiner.errors import Refusal, reading
from examiner.exam.rendered import RenderedExam
from examiner.formats.coco.exam_file import (
    EXAM_FILE,
    ExamFile,
    SavedPicture,
    hash_bytes,
    hash_pictures,
)
from examiner.formats.images import read_depth, read_picture
from examiner.identity import ExamIdentity
from examiner.scene import Key, Observation, Scene


@dataclass(frozen=True)
class SavedPicturesExam:
    drawn: RenderedExam
    folder: Path
    header: ExamFile
    pictures: Mapping[Key, Sequence[SavedPicture]]
    has_silhouettes = True
    exported_from = None

    @classmethod
    def of(cls, drawn: RenderedExam, folder: Path, header: ExamFile) -> "SavedPicturesExam":
        saved, keys, stations = header.pictures, drawn.identity.keys(), len(drawn.cell.stations)
        if len(saved) != len(keys) * stations or hash_pictures(saved) != drawn.identity.pictures:
            raise Refusal(
                f"{folder / EXAM_FILE} has been changed: it lists other pictures than its exam "
                "was exported with. Restore it, or export again."
            )
        pictures = {key: saved[n * stations : (n + 1) * stations] for n, key in enumerate(keys)}
        return cls(drawn, folder.absolute(), header, pictures)

    @property
    def identity(self) -> ExamIdentity:
        return self.drawn.identity

    @property
    def notes(self) -> Sequence[str]:
        return self.drawn.notes

    def scene(self, key: Key) -> Scene:
        scene = self.drawn.scene(key)
        views = (
            replace(view, observe=partial(self._observe, saved))
            for view, saved in zip(scene.views, self.pictures[key], strict=True)
        )
        return replace(scene, views=tuple(views))

    def check(self) -> None:
        """Refuse now, and not midway through a run, a picture that was altered or lost."""
        for saved in self.header.pictures:
            for name in saved.hashes:
                self._read(saved, name)

    def copy_to(self, folder: Path) -> None:
        for saved in self.header.pictures:
            for name in saved.hashes:
                (folder / name).parent.mkdir(parents=True, exist_ok=True)
                (folder / name).write_bytes(self._read(saved, name))
        unlabelled = self.header.model_copy(update={"labels": None})
        (folder / EXAM_FILE).write_bytes(unlabelled.model_dump_json().encode() + b"\n")

    def _observe(self, saved: SavedPicture) -> Observation:
        depth, picture = (self._read(saved, n) for n in (saved.depth_file_name, saved.file_name))
        with reading(self.folder / saved.file_name):
            pixels = read_picture(picture, self.drawn.cell.shape)
            return Observation.of(read_depth(depth, saved.depth_scale), pixels)

    def _read(self, saved: SavedPicture, name: str) -> bytes:
        with reading(path := self.folder / name):
            data = path.read_bytes() if path.exists() else None
        if data is None or hash_bytes(data) != saved.hashes.get(name):
            raise Refusal(
                f"{path} {'is missing' if data is None else 'has been changed'}. This exam is "
                "marked on the very pictures that were exported: restore it, or export again."
            )
        return data
