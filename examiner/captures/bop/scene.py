"""One scene in BOP's layout: its records, and its images' files.

A mask file's index is its object's place in scene_gt.json's list, not its `obj_id`.
"""

import re
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Annotated, Any, Literal, Self

import numpy as np
from pydantic import AfterValidator, BaseModel, ConfigDict, Field, RootModel, model_validator
from pydantic import StringConstraints as Text

from examiner.answers import Shape
from examiner.captures.lens import distortion_key
from examiner.errors import Refusal, unknown
from examiner.files import RECORDS_BYTES, read_versioned
from examiner.formats.images import read_depth, read_picture, read_shape, read_with
from examiner.formats.mask_pictures import read_mask
from examiner.formats.names import whole_number
from examiner.picture import Camera, Floats, Mask
from examiner.scene import Observation, brightness
from examiner.settings import Settings, checked, read_json
from examiner.simulation.arm import Arm
from examiner.simulation.cell import Range
from examiner.simulation.glass import MAX_GLASSES

FORMAT = 3
"""Of scene_exam.json."""
CAMERAS, OBJECTS, FACTS = "scene_camera.json", "scene_gt.json", "scene_exam.json"
INFO = "scene_gt_info.json"
DEPTH, GREY, COLOUR, WHOLE, VISIBLE = "depth", "gray", "rgb", "mask", "mask_visib"
IMAGE_IDS = 1_000_000
"""BOP's names have six digits."""

_Number = Annotated[float, Field(ge=-1e9, le=1e9)]
_Three = Annotated[tuple[_Number, ...], Field(min_length=3, max_length=3)]
_Nine = Annotated[tuple[_Number, ...], Field(min_length=9, max_length=9)]
_Line = Annotated[str, Text(min_length=1, max_length=400)]
_Kind = Annotated[
    str,
    Text(min_length=1, max_length=40),
    AfterValidator(lambda name: name.lower() if re.fullmatch(r"\w+", name, re.ASCII) else name),
]
_Size = Literal["height_mm", "width_mm", "base", "stem_mm", "stem_top"]


class _Entry(BaseModel):
    """Part of one of BOP's files. What is excluded from its dump is no part of a fingerprint."""

    model_config = ConfigDict(frozen=True, allow_inf_nan=False)


class CameraEntry(_Entry):
    """Depth × `depth_scale` is mm along z. The pose maps world to camera."""

    cam_K: _Nine
    depth_scale: Annotated[float, Field(gt=0, le=1e6)] | None = None
    cam_R_w2c: _Nine | None = None
    cam_t_w2c: _Three | None = None
    label_id: int | None = Field(None, exclude=True)
    """In an import, the `image_id` that the labels' COCO file gave the picture."""

    @model_validator(mode="after")
    def _is_a_camera(self) -> Self:
        fx, _, _, below, fy, _, *last = self.cam_K
        if min(fx, fy) < 1 or [below, *last] != [0, 0, 0, 1]:
            form = "[fx, 0, cx, 0, fy, cy, 0, 0, 1]"
            raise ValueError(f"cam_K is {list(self.cam_K)}; write it by rows, in pixels: {form}")
        if (self.cam_R_w2c is None) != (self.cam_t_w2c is None):
            raise ValueError("give both cam_R_w2c and cam_t_w2c, or neither")
        turn = np.reshape(self.cam_R_w2c or np.eye(3), (3, 3))
        if np.abs(turn @ turn.T - np.eye(3)).max() > 0.01 or np.linalg.det(turn) < 0:
            raise ValueError(
                f"cam_R_w2c is {turn.tolist()}, which scales or mirrors; give a rotation"
            )
        return self

    def camera(self) -> Camera:
        pose = np.eye(4)
        if self.cam_R_w2c and self.cam_t_w2c:
            pose[:3, :3] = np.linalg.inv(np.reshape(self.cam_R_w2c, (3, 3)))
            pose[:3, 3] = -pose[:3, :3] @ self.cam_t_w2c
        return Camera(np.reshape(self.cam_K, (3, 3)), pose)


class ObjectEntry(_Entry):
    """One object in one image."""

    obj_id: int
    cam_t_m2c: _Three | None = None
    cam_R_m2c: Any = Field(None, exclude=True)
    """Only a hint of which way is up, so it may hold anything."""
    ignore: bool = Field(False, exclude=True)
    """True if it need not be found, and a report of it counts for nothing."""


_Objects = RootModel[Annotated[tuple[ObjectEntry, ...], Field(max_length=MAX_GLASSES)]]


class ObjectFacts(BaseModel):
    """What scene_exam.json tells of a glass. Any further keys are copied into the scorecard."""

    model_config = ConfigDict(frozen=True, extra="allow", allow_inf_nan=False)

    kind: _Kind | None = None
    width_mm: Annotated[float, Field(gt=0)] | None = None


class GlassFacts(ObjectFacts):
    """Of one glass, where several share an `obj_id`. Its model's origin need not be its place."""

    x_mm: _Number
    y_mm: _Number
    height_mm: _Number | None = None


class SceneFacts(Settings):
    """scene_exam.json: what BOP has no place for. The file and each fact are optional."""

    format: int = 1
    family: Annotated[str, Text(pattern=r"^[A-Za-z0-9_]{1,40}$", to_lower=True)] = "bop"
    number: Annotated[int, Field(ge=0)] | None = None
    kind: _Kind = "unknown"
    sizes: dict[_Size, Range] = Field(default_factory=dict)
    objects: dict[int, ObjectFacts] = Field(default_factory=dict)
    """By `obj_id`."""
    glasses: tuple[GlassFacts, ...] = ()
    """In the order of every image's list, which they begin. They take the place of `objects`."""
    hand_held: bool = False
    """If so, a glass that the pictures hardly show is ignored."""
    others: dict[int, _Line] = Field(default_factory=dict)
    """By `obj_id`, what each object that is no glass is called."""
    pictures: Literal["stations", "separate"] = "stations"
    """If separate, each shows a table of its own. Its pose then says only where that table is."""
    stems: dict[int, _Line] = Field(default_factory=dict)
    """By image id, the name that a hand-in may call it by."""
    notes: tuple[_Line, ...] = ()
    arm: Arm = Arm()
    """By how much the poses that are told are off. The folder's own are the true ones."""
    seed: int = 0
    """Fixes the directions of those errors."""


@dataclass(frozen=True)
class BopImage:
    """One picture's records and files."""

    folder: Path
    sensor: str | None
    id: int
    entry: CameraEntry
    objects: tuple[ObjectEntry, ...]
    depth: Path | None
    picture: Path | None
    """Grey or colour."""
    colour: Path | None
    """Only where `picture` is grey, and there is a colour one too."""
    distortion: str | None
    """The key of its camera's record that gives lens distortion, if one does."""

    @cached_property
    def shape(self) -> Shape:
        return read_with(read_shape, self.depth or self.picture or self.folder)

    def mask_file(self, kind: str, index: int) -> Path:
        return self.folder / of_sensor(kind, self.sensor) / mask_name(self.id, index)

    def mask(self, kind: str, index: int) -> Mask:
        return read_with(read_mask, self.mask_file(kind, index), self.shape)

    def depth_mm(self) -> Floats:
        if self.depth is None:
            return np.full(self.shape, np.nan, np.float32, order="F")
        return read_with(read_depth, self.depth, self.entry.depth_scale)

    def observe(self) -> Observation:
        if self.picture is None:
            return Observation(self.depth_mm())
        picture = read_with(read_picture, self.picture, self.shape)
        if self.colour is None:
            return Observation.of(self.depth_mm(), picture)
        # Beside gray/, an rgb/ of another size is another camera's.
        colour = read_with(read_picture, self.colour, None)
        grey = picture if picture.ndim == 2 else brightness(picture)
        return Observation(
            self.depth_mm(), grey, colour if colour.shape == (*self.shape, 3) else None
        )


@dataclass(frozen=True)
class BopScene:
    """A scene's folder, with the images that count."""

    folder: Path
    id: int
    sensor: str | None
    facts: SceneFacts
    images: tuple[BopImage, ...]
    others: Mapping[int, str]
    """By `obj_id`, the names of its objects that are no glasses."""
    mask_kinds: tuple[str, ...]
    """`VISIBLE`, and `WHOLE` if it has the silhouettes."""

    @cached_property
    def is_placed(self) -> bool:
        """False if no glass has a true place. Folders without them often hold zeros instead."""
        glasses = [e for image in self.images for e in image.objects if e.obj_id not in self.others]
        return not glasses or any(any(entry.cam_t_m2c or ()) for entry in glasses)

    @property
    def is_export(self) -> bool:
        """Whether `examine export` wrote it."""
        facts = self.facts
        return "format" in facts.model_fields_set and facts.number is not None and self.is_placed

    def picture_files(self) -> Iterator[Path]:
        """Those that make its fingerprint."""
        for image in self.images:
            yield from filter(None, (image.depth, image.picture))
            for kind in self.mask_kinds:
                yield from (image.mask_file(kind, n) for n in range(len(image.objects)))


def of_sensor(name: str, sensor: str | None) -> str:
    """Where there are several, each has its own: scene_gt_cam1.json, depth_cam1."""
    stem, dot, ending = name.partition(".")
    return f"{stem}_{sensor}{dot}{ending}" if sensor else name


def mask_name(image_id: int, index: int) -> str:
    return f"{image_id:06d}_{index:06d}.png"


def scene_folders(folder: Path) -> list[Path]:
    """The scenes of one scene's folder, of a split, or of a data set that has a single split."""
    for depth in range(3):
        patterns = ("*/" * depth + of_sensor(CAMERAS, each) for each in (None, "*"))
        if found := sorted({path.parent for each in patterns for path in folder.glob(each)}):
            if len(splits := sorted({str(path.parent) for path in found})) > 1:
                raise Refusal(f"{folder} holds several splits. Give one: {', '.join(splits[:5])}")
            return found
    return []


def scene_id(folder: Path) -> int:
    return whole_number(folder.resolve().name) or 0


def choose_sensor(folder: Path, wanted: str | None) -> str | None:
    """None for the files that have no sensor in their names."""
    files = folder.glob(of_sensor(CAMERAS, "*"))
    sensors = sorted(path.stem.removeprefix("scene_camera_") for path in files)
    if wanted is not None and wanted not in sensors:
        raise unknown("sensor", wanted, sensors or ["none, so leave out --sensor"])
    if wanted is not None or (folder / CAMERAS).exists():
        return wanted
    if len(sensors) > 1:
        raise Refusal(f"{folder} has the sensors {', '.join(sensors)}. Choose one with --sensor.")
    return sensors[0]


def by_image(folder: Path, name: str, sensor: str | None) -> dict[int, Any]:
    """The entries of one of the scene's JSON files."""
    data = read_json(path := folder / of_sensor(name, sensor), RECORDS_BYTES)
    given = data if isinstance(data, dict) else {}
    entries = {n: entry for key, entry in given.items() if (n := whole_number(key)) is not None}
    if not entries or len(entries) < len(given) or max(entries) >= IMAGE_IDS:
        raise Refusal(
            f"{path} must be an object with an entry for each image, whose keys are different "
            f'image ids under {IMAGE_IDS:,}: {{"0": ..., "1": ...}}.'
        )
    return entries


def read_scene(
    folder: Path, sensor: str | None, targets: Collection[int] | None, glass_ids: Collection[int]
) -> BopScene:
    """`targets` are the images that count, and `glass_ids` the `obj_id`s of glasses, if given."""
    camera_file, object_file, visible = (of_sensor(n, sensor) for n in (CAMERAS, OBJECTS, VISIBLE))
    cameras = by_image(folder, CAMERAS, sensor)
    if not (folder / object_file).is_file() or not (folder / visible).is_dir():
        needs = f"it needs {object_file} and {visible}/"
        raise Refusal(f"{folder} has no labels, so it cannot be an exam: {needs}.")
    objects = by_image(folder, OBJECTS, sensor)
    counting = sorted(cameras.keys() | objects.keys() if targets is None else targets)
    if odd := [n for n in counting if n not in cameras or n not in objects]:
        raise Refusal(
            f"{folder}: the records or the targets name image {odd[0]}, so both {camera_file} and "
            f"{object_file} must list it. One without glasses has the list []."
        )
    # People write this file by hand, so it need not give its format.
    told = read_json(folder / FACTS, RECORDS_BYTES) if (folder / FACTS).exists() else {}
    if isinstance(told, dict) and "format" in told:
        read_versioned(folder / FACTS, FORMAT)
    facts = checked(SceneFacts, told, str(folder / FACTS))
    folder = folder.resolve()
    found = [_image(folder, sensor, n, cameras[n], objects[n]) for n in counting]
    listed = {entry.obj_id for image in found for entry in image.objects}
    others = listed - set(glass_ids) if glass_ids else listed & facts.others.keys()
    kinds = (VISIBLE, WHOLE) if (folder / of_sensor(WHOLE, sensor)).is_dir() else (VISIBLE,)
    _check_masks(found, kinds)
    names = {n: facts.others.get(n, f"object {n}") for n in sorted(others)}
    return BopScene(folder, scene_id(folder), sensor, facts, tuple(found), names, kinds)


def _image(folder: Path, sensor: str | None, image_id: int, camera: Any, objects: Any) -> BopImage:
    depths, greys, colours = (of_sensor(name, sensor) for name in (DEPTH, GREY, COLOUR))

    def first(inside: str, *endings: str) -> Path | None:
        files = (folder / inside / f"{image_id:06d}.{ending}" for ending in endings)
        return next(filter(Path.is_file, files), None)

    depth = first(depths, "png", "tif", "tiff")
    colour = first(colours, "png", "jpg", "jpeg", "tif", "tiff")
    picture = first(greys, "png", "tif") or colour or first(greys, "tiff", "jpg", "jpeg")
    for file, kinds in ((depth, [depths]), (picture, [colours, greys])):
        if not file and (not (depth or picture) or any((folder / k).is_dir() for k in kinds)):
            raise Refusal(
                f"{folder} has no {image_id:06d}.png in {'/ or '.join(kinds)}/. Every image needs "
                "a depth or a picture, and a folder that is there must hold every image's."
            )
    where = f"{folder}, image {image_id}"
    entry, listed = checked(CameraEntry, camera, where), checked(_Objects, objects, where).root
    if depth and entry.depth_scale is None:
        raise Refusal(f"{where}: depth_scale: is missing")
    files = (depth, picture, None if colour == picture else colour)
    return BopImage(folder, sensor, image_id, entry, listed, *files, distortion_key(camera))


def _check_masks(found: list[BopImage], kinds: tuple[str, ...]) -> None:
    """A mask that no entry explains would turn a right answer into a false one."""
    prefixes = {f"{image.id:06d}" for image in found}
    due = {mask_name(image.id, n) for image in found for n in range(len(image.objects))}
    for folder in (found[0].mask_file(kind, 0).parent for kind in kinds):
        there = {path.name for path in folder.glob("*_*.png") if path.name[:6] in prefixes}
        if odd := due - there or there - due:
            fault = "is missing" if min(odd) in due else f"has no entry in {OBJECTS}"
            raise Refusal(
                f"{folder / min(odd)} {fault}. A mask's second number is its object's place in "
                f"the image's list in {OBJECTS}, from 0, and not its obj_id."
            )
