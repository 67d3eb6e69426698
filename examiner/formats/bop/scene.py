"""A scene in BOP's layout: its records, and where its pictures are. No picture is opened here.

Depth × `depth_scale` is mm along z. `cam_R_w2c` and `cam_t_w2c` map world to camera, and may be
absent. A mask file's index is its object's place in scene_gt.json's list, not its `obj_id`.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, Literal, Self

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel, ConfigDict, Field, StringConstraints, model_validator

from examiner.errors import Refusal
from examiner.files import read_versioned
from examiner.formats.lens_keys import distortion_keys
from examiner.formats.names import whole_number
from examiner.picture import Camera
from examiner.settings import Settings, checked, read_json
from examiner.world.cell import Range
from examiner.world.glass import MAX_GLASSES

FORMAT = 1
CAMERAS, OBJECTS, FACTS = "scene_camera.json", "scene_gt.json", "scene_exam.json"
DEPTH, GREY, COLOUR, WHOLE, VISIBLE = "depth", "gray", "rgb", "mask", "mask_visib"
IMAGE_IDS = 1_000_000
"""BOP's names have six digits."""

_Number = Annotated[float, Field(ge=-1e9, le=1e9)]
_Three = Annotated[tuple[_Number, ...], Field(min_length=3, max_length=3)]
_Nine = Annotated[tuple[_Number, ...], Field(min_length=9, max_length=9)]
_Name = Annotated[str, StringConstraints(pattern=r"^[A-Za-z0-9_]{1,40}$", to_lower=True)]
_Size = Literal["height_mm", "width_mm", "base", "stem_mm", "stem_top"]


class _Entry(BaseModel):
    model_config = ConfigDict(frozen=True, allow_inf_nan=False)


class CameraEntry(_Entry):
    cam_K: _Nine
    depth_scale: Annotated[float, Field(gt=0, le=1e6)]
    cam_R_w2c: _Nine | None = None
    cam_t_w2c: _Three | None = None

    @model_validator(mode="after")
    def _is_a_camera(self) -> Self:
        fx, _, _, below, fy, _, *last = self.cam_K
        if min(fx, fy) < 1 or [below, *last] != [0, 0, 0, 1]:
            raise ValueError(
                f"cam_K is {list(self.cam_K)}; write it by rows, in pixels: "
                "[fx, 0, cx, 0, fy, cy, 0, 0, 1]"
            )
        if (self.cam_R_w2c is None) != (self.cam_t_w2c is None):
            raise ValueError("give both cam_R_w2c and cam_t_w2c, or neither")
        if self.cam_R_w2c:
            turn = np.reshape(self.cam_R_w2c, (3, 3))
            if np.abs(turn @ turn.T - np.eye(3)).max() > 0.01 or np.linalg.det(turn) < 0:
                raise ValueError(
                    f"cam_R_w2c is {list(self.cam_R_w2c)}, which scales or mirrors; give a rotation"
                )
        return self

    def camera(self) -> Camera:
        pose: NDArray[np.float64] = np.eye(4)
        if self.cam_R_w2c and self.cam_t_w2c:
            pose[:3, :3] = np.linalg.inv(np.reshape(self.cam_R_w2c, (3, 3)))
            pose[:3, 3] = -pose[:3, :3] @ self.cam_t_w2c
        return Camera(np.reshape(self.cam_K, (3, 3)), pose)


class ObjectEntry(_Entry):
    obj_id: int
    cam_t_m2c: _Three | None = None


class ObjectFacts(BaseModel):
    """Any further keys are copied into the scorecard."""

    model_config = ConfigDict(frozen=True, extra="allow", allow_inf_nan=False)

    kind: _Name | None = None
    width_mm: Annotated[float, Field(gt=0)] | None = None


class SceneFacts(Settings):
    """scene_exam.json: what BOP has no place for. The file and each fact are optional."""

    format: int = FORMAT
    family: _Name = "bop"
    number: Annotated[int, Field(ge=0)] | None = None
    kind: _Name = "unknown"
    sizes: dict[_Size, Range] = Field(default_factory=dict)
    objects: dict[int, ObjectFacts] = Field(default_factory=dict)
    """By `obj_id`."""


@dataclass(frozen=True)
class BopImage:
    """One picture. Its files are named from the scene's folder."""

    id: int
    entry: CameraEntry
    objects: tuple[ObjectEntry, ...]
    depth: str
    grey: str | None
    distortion: str | None
    """The key of its camera's record that gives lens distortion, if one does."""

    def mask(self, folder: str, index: int) -> str:
        return f"{folder}/{mask_name(self.id, index)}"


@dataclass(frozen=True)
class BopScene:
    folder: Path
    id: int
    facts: SceneFacts
    images: tuple[BopImage, ...]
    has_silhouettes: bool

    def picture_files(self) -> Iterator[str]:
        for image in self.images:
            yield from filter(None, (image.depth, image.grey))
            for folder in (VISIBLE, WHOLE) if self.has_silhouettes else (VISIBLE,):
                yield from (image.mask(folder, index) for index in range(len(image.objects)))


def mask_name(image_id: int, index: int) -> str:
    return f"{image_id:06d}_{index:06d}.png"


def scene_folders(folder: Path) -> list[Path]:
    """The scenes of one scene's folder, of a split, or of a data set that has a single split."""
    for depth in range(3):
        if found := sorted(path.parent for path in folder.glob("*/" * depth + CAMERAS)):
            if len(splits := sorted({str(path.parent) for path in found})) > 1:
                raise Refusal(f"{folder} holds several splits. Give one: {', '.join(splits[:5])}")
            return found
    return []


def read_scene(folder: Path) -> BopScene:
    cameras = _by_image(folder / CAMERAS)
    if not (folder / OBJECTS).is_file() or not (folder / VISIBLE).is_dir():
        raise Refusal(
            f"{folder} has no labels, so it cannot be an exam: it needs {OBJECTS} and {VISIBLE}/."
        )
    objects = _by_image(folder / OBJECTS)
    if odd := cameras.keys() ^ objects.keys():
        raise Refusal(
            f"{folder}: image {min(odd)} is in only one of {CAMERAS} and {OBJECTS}. "
            "List every image in both; one without glasses has the list []."
        )
    scene = BopScene(
        folder=folder.resolve(),
        id=whole_number(folder.resolve().name) or 0,
        facts=_facts(folder / FACTS),
        images=tuple(_image(folder, n, cameras[n], objects[n]) for n in sorted(cameras)),
        has_silhouettes=(folder / WHOLE).is_dir(),
    )
    _check_masks(scene)
    return scene


def _facts(path: Path) -> SceneFacts:
    """People write this file by hand, so it need not give its format."""
    data = read_json(path) if path.exists() else {}
    if isinstance(data, dict) and "format" in data:
        data = read_versioned(path, FORMAT)
    return checked(SceneFacts, data, str(path))


def _by_image(path: Path) -> dict[int, Any]:
    data = read_json(path)
    given = data if isinstance(data, dict) else {}
    entries = {n: entry for name, entry in given.items() if (n := whole_number(name)) is not None}
    if not entries or len(entries) < len(given) or max(entries) >= IMAGE_IDS:
        raise Refusal(
            f"{path} must be an object with an entry for each image, whose keys are different "
            f'image ids under {IMAGE_IDS:,}: {{"0": ..., "1": ...}}.'
        )
    return entries


def _image(folder: Path, image_id: int, camera: Any, objects: Any) -> BopImage:
    def first(*names: str) -> str | None:
        files = (name.replace("*", f"{image_id:06d}") for name in names)
        return next((file for file in files if (folder / file).is_file()), None)

    where = f"{folder / OBJECTS}, image {image_id}"
    if not isinstance(objects, list) or len(objects) > MAX_GLASSES:
        raise Refusal(f"{where}: expected a list of at most {MAX_GLASSES} objects.")
    depth = first(f"{DEPTH}/*.png", f"{DEPTH}/*.tif")
    grey = first(f"{GREY}/*.png", f"{GREY}/*.tif", f"{COLOUR}/*.png", f"{COLOUR}/*.jpg")
    if depth is None:
        raise Refusal(f"{folder} has no {DEPTH}/{image_id:06d}.png. Every image needs its depth.")
    if grey is None and ((folder / GREY).is_dir() or (folder / COLOUR).is_dir()):
        raise Refusal(
            f"{folder} has no {image_id:06d}.png in {GREY}/ or {COLOUR}/. Give every image one, "
            "or remove both folders to have the grey pictures made from the depth."
        )
    return BopImage(
        id=image_id,
        entry=checked(CameraEntry, camera, f"{folder / CAMERAS}, image {image_id}"),
        objects=tuple(checked(ObjectEntry, entry, where) for entry in objects),
        depth=depth,
        grey=grey,
        distortion=next(distortion_keys(camera), None),
    )


def _check_masks(scene: BopScene) -> None:
    """A mask that no entry explains would turn a right answer into a false one."""
    prefixes = {f"{image.id:06d}" for image in scene.images}
    due = {mask_name(image.id, n) for image in scene.images for n in range(len(image.objects))}
    for folder in (VISIBLE, WHOLE) if scene.has_silhouettes else (VISIBLE,):
        there = {p.name for p in (scene.folder / folder).glob("*_*.png") if p.name[:6] in prefixes}
        if odd := due - there or there - due:
            fault = "is missing" if min(odd) in due else f"has no entry in {OBJECTS}"
            raise Refusal(
                f"{scene.folder / folder / min(odd)} {fault}. A mask's second number is its "
                f"object's place in the image's list in {OBJECTS}, from 0, and not its obj_id."
            )
