"""An exam that someone else's simulator or camera set: a labelled folder in BOP's layout."""

import json
import shutil
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Unpack

import numpy as np
from pydantic import BaseModel, ConfigDict, Field, RootModel

from examiner.captures.bop import scene as bop
from examiner.captures.bop.arrangements import Arrangement, arrangements_of
from examiner.captures.bop.inspection import Inspection, prepared
from examiner.captures.bop.scene import BopScene
from examiner.errors import Refusal, counted, reading
from examiner.files import RECORDS_BYTES, hash_files, read_versioned
from examiner.formats.names import PictureRef
from examiner.identity import ExamIdentity, fingerprint, identify
from examiner.options import BopOptions
from examiner.scene import Key, Scene
from examiner.settings import checked, read_json
from examiner.simulation.cell import Cell

OPTIONS_FILE, OPTIONS_FORMAT = "exam_options.json", 1


class FolderOptions(BaseModel):
    """How a BOP folder is to be read. A saved run's copy of the folder records this."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    obj_id: tuple[int, ...] = ()
    """Those that are glasses."""
    sensor: str | None = None
    fit_table: bool = False
    targets: dict[int, tuple[int, ...]] | None = None
    """By scene, the images that count. None if all do."""
    targets_file: str | None = None
    tables: dict[int, Annotated[tuple[float, ...], Field(min_length=16, max_length=16)]] = {}
    """By arrangement, from 0, the fitted table. Kept so that a better fit changes no saved run."""


class _Target(BaseModel):
    scene_id: int
    im_id: int


@dataclass(frozen=True)
class BopExam:
    """Holds the folder's records. Pictures are read when a scene is asked for."""

    identity: ExamIdentity
    """Not `posed` unless the glasses' true places are known."""
    posed: bool
    """Whether the cameras have poses over the table, given or fitted."""
    has_silhouettes: bool
    """False if there is no mask/. A view's silhouettes are then only its visible masks."""
    refs: list[PictureRef]
    notes: list[str]
    arrangements: Mapping[Key, Arrangement]
    options: FolderOptions
    exported_from: ExamIdentity | None = None

    @property
    def has_meshes(self) -> bool:
        return any(each.source.facts.glasses for each in self.arrangements.values())

    def scene(self, key: Key) -> Scene:
        arrangement = self.arrangements[key]
        facts = arrangement.source.facts
        views = (facts.arm.told(arrangement.view(i), facts.seed, i.id) for i in arrangement.images)
        return Scene(
            key=key,
            kind=facts.kind,
            sizes=Cell().sizes(facts.kind) | dict(facts.sizes.items()),
            glasses=tuple(map(arrangement.glass, arrangement.instances)),
            views=tuple(views),
            posed=self.posed,
            hand_held=facts.hand_held,
            has_silhouettes=self.has_silhouettes,
            others=tuple(arrangement.source.others[n] for n in arrangement.other_ids()),
        )

    def copy_to(self, folder: Path) -> None:
        """Copy what is needed to read this same exam again, with the choices that were made."""
        for scene in {each.source.id: each.source for each in self.arrangements.values()}.values():
            target = folder / f"{scene.id:06d}"
            for kind in scene.mask_kinds:  # even when empty, these say that there are labels
                (target / bop.of_sensor(kind, scene.sensor)).mkdir(parents=True, exist_ok=True)
            cameras = scene.folder / bop.of_sensor(bop.CAMERAS, scene.sensor)
            colours = (image.colour for image in scene.images if image.colour)
            for path in (cameras, *scene.folder.glob(bop.FACTS), *scene.picture_files(), *colours):
                (copy := target / path.relative_to(scene.folder)).parent.mkdir(exist_ok=True)
                shutil.copyfile(path, copy)
            objects = {image.id: list(map(dict, image.objects)) for image in scene.images}
            (target / bop.of_sensor(bop.OBJECTS, scene.sensor)).write_text(json.dumps(objects))
        fitted = enumerate(each.to_table for each in self.arrangements.values())
        tables = {n: move.ravel().tolist() for n, move in fitted if move is not None}
        if chosen := self.options.model_dump(exclude_defaults=True):
            recorded = chosen | {"tables": tables, "format": OPTIONS_FORMAT}
            (folder / OPTIONS_FILE).write_text(json.dumps(recorded))


def choose_options(folder: Path, **asked: Unpack[BopOptions]) -> FolderOptions:
    """What was asked for, over what the folder records or its data set's targets say."""
    targets = asked.pop("targets", None)
    chosen = _recorded_options(folder).model_dump(exclude={"tables"}) | dict(asked)
    if str(targets) == "all":
        chosen |= {"targets": None, "targets_file": None}
    elif files := [Path(targets)] if targets else _targets_beside(folder):
        first, *others = map(_read_targets, files)
        if any(other != first for other in others):
            both = " and ".join(map(str, files))
            raise Refusal(f"{both} name different images. Choose one with --targets.")
        chosen |= {"targets": first, "targets_file": files[0].name}
    return checked(FolderOptions, chosen, "The options for a BOP folder")


def read_bop_exam(
    folder: Path, expect: ExamIdentity | None = None, options: FolderOptions | None = None
) -> BopExam:
    """Every picture is checked now, unless the folder is the exam `expect`, which has been."""
    options = options or (_recorded_options(folder) if expect else choose_options(folder))
    scenes, passed_over = _read_scenes(folder, options, is_new=expect is None)
    bare = [(s.id, i.id) for s in scenes for i in s.images if i.entry.cam_R_w2c is None]
    if 0 < len(bare) < sum(len(scene.images) for scene in scenes):
        raise Refusal(
            f"In {folder}, image {bare[0][1]} of scene {bare[0][0]} has no cam_R_w2c and "
            "cam_t_w2c, but others have. Give poses for all images, or for none."
        )
    separate = [scene.facts.pictures == "separate" for scene in scenes]
    placed = not (bare or any(separate)) and all(scene.is_placed for scene in scenes)
    posed = not bare or options.fit_table
    arrangements, found = _arrangements(folder, scenes, placed), Inspection(placed, posed)
    with found.scale:
        for n, (key, each) in enumerate(arrangements.items()):
            if options.fit_table:
                table = np.reshape(options.tables.get(n) or found.fit_table(each), (4, 4))
                each = arrangements[key] = each._replace(to_table=table)
            if expect is None:
                found.inspect(key, each)
    with reading(folder):
        content = fingerprint([*map(_content_of, scenes), *["fit_table"] * options.fit_table])
    identity = identify(None, arrangements, content=content)
    if expect is not None and identity.fingerprint != expect.fingerprint:
        raise Refusal(
            f"The pictures in {folder} have changed: their fingerprint is {identity.fingerprint}, "
            f"and the run's exam has {expect.fingerprint}. Restore them, or start a new run."
        )
    facts = {"posed": placed, "separate_tables": all(separate), **found.facts()}
    exam = BopExam(
        identity=expect or identity.model_copy(update=facts),
        posed=posed,
        has_silhouettes=all(bop.WHOLE in scene.mask_kinds for scene in scenes),
        refs=_refs(folder, arrangements, placed, passed_over),
        notes=[],
        arrangements=arrangements,
        options=options,
    )
    told = (note for scene in scenes for note in scene.facts.notes)
    exam.notes.extend(dict.fromkeys([*_notes(exam, scenes), *found.notes(), *told]))
    return exam


def _recorded_options(folder: Path) -> FolderOptions:
    recorded = (
        read_versioned(path, OPTIONS_FORMAT) if (path := folder / OPTIONS_FILE).exists() else {}
    )
    recorded.pop("format", None)
    return checked(FolderOptions, recorded, str(path))


def _targets_beside(folder: Path) -> list[Path]:
    """BOP keeps them at a data set's top, and they are for its test split alone."""
    for split in (scene.resolve().parent for scene in bop.scene_folders(folder)[:1]):
        places = [split.parent] * split.name.startswith("test")
        for place in places + [split] * (split == folder.resolve()):
            if found := sorted(place.glob("test_targets_bop[0-9][0-9].json")):
                return found
    return []


def _read_targets(path: Path) -> dict[int, tuple[int, ...]]:
    """The files of 2019 list an image once for each of its objects, and those of 2024 once."""
    where, images = f"{path}, which should be a list of scene_id and im_id", defaultdict(set)
    for target in checked(RootModel[list[_Target]], read_json(path, RECORDS_BYTES), where).root:
        images[target.scene_id].add(target.im_id)
    return {scene: tuple(sorted(ids)) for scene, ids in sorted(images.items())}


def _read_scenes(
    folder: Path, options: FolderOptions, is_new: bool
) -> tuple[list[BopScene], list[tuple[int, int]]]:
    """Those with images that count; and the scene and id of each image that does not."""
    folders = sorted(bop.scene_folders(folder), key=bop.scene_id)
    _require_unique(folder, "scenes", "number, such as 000001", map(bop.scene_id, folders))
    scenes, passed_over = [], []
    for each in folders:
        number, sensor = bop.scene_id(each), bop.choose_sensor(each, options.sensor)
        targets = None if options.targets is None else options.targets.get(number, ())
        if targets is not None:
            ids = sorted(bop.by_image(each, bop.CAMERAS, sensor))
            passed_over += [(number, n) for n in ids if n not in targets]
        if targets != ():
            scene = bop.read_scene(each, sensor, targets, options.obj_id)
            scenes.append(prepared(scene) if is_new else scene)
    if not scenes:
        cause = f"{options.targets_file} names no image of it. To mark them all: --targets all"
        raise Refusal(f"{folder}: {cause if folders else f'There is no {bop.CAMERAS} in it.'}")
    listed = _obj_ids(scenes)
    choose = f"Give --obj-id some of: {', '.join(map(str, sorted(listed)[:40]))}."
    if options.obj_id and listed.isdisjoint(options.obj_id):
        asked = " or ".join(map(str, options.obj_id))
        raise Refusal(f"No object in {folder} has the obj_id {asked}. {choose}")
    untold = (s for s in scenes if not s.facts.others and _obj_ids([s]) - s.facts.objects.keys())
    if is_new and not options.obj_id and len(listed) > 1 and any(untold):
        raise Refusal(f"{folder} has several obj_ids, and does not say which are glasses. {choose}")
    return scenes, passed_over


def _obj_ids(scenes: Sequence[BopScene]) -> set[int]:
    return {entry.obj_id for scene in scenes for image in scene.images for entry in image.objects}


def _arrangements(folder: Path, scenes: Sequence[BopScene], placed: bool) -> dict[Key, Arrangement]:
    found, keys = [each for scene in scenes for each in arrangements_of(scene, placed)], []
    for scene, images, _, _ in found:
        number = scene.id * bop.IMAGE_IDS + images[0].id
        if placed and len(found) == len(scenes):
            number = scene.id if scene.facts.number is None else scene.facts.number
        keys.append(Key(scene.facts.family, number))
    _require_unique(folder, "scenes", f"number in its {bop.FACTS}", map(tuple, keys))
    return dict(zip(keys, found, strict=True))


def _require_unique(folder: Path, things: str, own: str, names: Iterable[object]) -> None:
    for name, times in Counter(names).most_common(1):
        if times > 1:
            raise Refusal(f"{times} {things} in {folder} are {name}. Give each its own {own}.")


def _content_of(scene: BopScene) -> object:
    """Records count by their values, so that saving them again makes no other exam."""
    images = [
        [i.id, i.entry.model_dump(), [e.model_dump() for e in i.objects]] for i in scene.images
    ]
    ignored = [(i.id, n) for i in scene.images for n, e in enumerate(i.objects) if e.ignore]
    facts = scene.facts.model_dump(mode="json", exclude_defaults=True)
    rare = filter(None, (list(scene.others), ignored))
    return [scene.id, facts, images, hash_files(scene.picture_files()), *rare]


def _refs(
    folder: Path,
    arrangements: Mapping[Key, Arrangement],
    placed: bool,
    passed_over: Sequence[tuple[int, int]],
) -> list[PictureRef]:
    scene_ids = {each.source.id for each in arrangements.values()} | {n for n, _ in passed_over}

    def names(scene_id: int, image_id: int) -> tuple[str, int | None]:
        # With an underscore, BOP's own IMAGE_INDEX.png would pass for another picture's stem.
        return f"{scene_id:06d}-{image_id:06d}", image_id if len(scene_ids) == 1 else None

    refs = []
    for key, (scene, images, _, _) in arrangements.items():
        for station, image in enumerate(images, 1):
            stem, coco_id = names(*(at := (scene.id, image.id)))
            if image.id in scene.facts.stems:  # a labelling tool gave these other ids than ours
                stem, coco_id = scene.facts.stems[image.id], image.entry.label_id
            elif placed and scene.facts.number == key.number:
                stem = key.stem(station)
            refs.append(
                PictureRef(key, station, stem, coco_id, image.shape, at, sensor=scene.sensor)
            )
    _require_unique(folder, "pictures", "stem", (ref.stem for ref in refs))
    key, shape = refs[0].key, refs[0].shape
    return refs + [PictureRef(key, 0, *names(*at), shape, at, counts=False) for at in passed_over]


def _notes(exam: BopExam, scenes: Sequence[BopScene]) -> Iterator[str]:
    images = [image for scene in scenes for image in scene.images]
    if not exam.posed and any(image.depth for image in images):
        yield (
            "The exam has no camera poses, so each picture is marked by itself, places are null "
            "and points_mm is in the camera's frame. A solution that takes its z for a height "
            "above the table is misled: --fit-table makes it one."
        )
    elif exam.posed and not exam.identity.posed:
        yield (
            "The glasses' true places are not known, so each picture is marked by itself and "
            "place errors are null."
        )
    if not all(image.depth for image in images):
        yield "The exam has no depth, so masks are marked and depth_mm is all NaN."
    if not exam.has_silhouettes:
        yield f"The exam has no {bop.WHOLE}/, so how much of each glass is hidden is not known."
    if ignored := sum(entry.ignore for image in images for entry in image.objects):
        masks = counted(ignored, "mask")
        yield f"The exam ignores {masks} of crowds or barely seen glasses, and any reports of them."
    if exam.identity.posed and len(exam.arrangements) > len(scenes):
        yield (
            f"Glasses move within a scene, so there are {len(exam.arrangements):,} arrangements "
            f"in {counted(len(scenes), 'scene')}. If nothing moved, the poses are wrong."
        )
    if absent := sorted(set(exam.options.obj_id) - _obj_ids(scenes)):
        yield (
            f"No object has the obj_id {' or '.join(map(str, absent))}. If that is a slip, the "
            "glasses that it meant count as other objects, and their masks as false."
        )
    if left_out := sum(not ref.counts for ref in exam.refs):
        yield (
            f"Only the images in {exam.options.targets_file} count, which leaves out "
            f"{left_out:,} of {len(exam.refs):,}. To mark them all: --targets all"
        )
