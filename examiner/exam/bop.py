"""An exam that someone else's simulator or camera set: a labelled folder in BOP's layout."""

import shutil
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from examiner.errors import Refusal, counted, reading
from examiner.exam import bop_checks, plausible
from examiner.exam.bop_views import (
    Instance,
    instances_across,
    instances_alone,
    read_view,
    true_glass,
)
from examiner.files import hash_files
from examiner.formats.bop import scene as bop
from examiner.formats.bop.scene import BopImage, BopScene
from examiner.formats.images import read_shape
from examiner.formats.names import PictureRef
from examiner.identity import ExamIdentity, fingerprint, identify
from examiner.scene import Key, Scene
from examiner.world.cell import Cell


class _Arrangement(NamedTuple):
    source: BopScene
    images: Sequence[BopImage]
    instances: Sequence[Instance]


@dataclass
class _Findings:
    disputed: int = 0
    off_centre: str | None = None
    scale: plausible.Scale = field(default_factory=plausible.Scale)


@dataclass(frozen=True)
class BopExam:
    """Holds the folder's records. Pictures are read when a scene is asked for."""

    identity: ExamIdentity
    posed: bool
    """Without poses, each picture is an arrangement of its own, and places are null."""
    has_silhouettes: bool
    """False if there is no mask/. A view's silhouettes are then only its visible masks."""
    refs: list[PictureRef]
    notes: list[str]
    arrangements: Mapping[Key, _Arrangement]
    exported_from: ExamIdentity | None = None

    def scene(self, key: Key) -> Scene:
        source, images, instances = self.arrangements[key]
        return Scene(
            key=key,
            kind=source.facts.kind,
            sizes=Cell().sizes(source.facts.kind) | dict(source.facts.sizes.items()),
            glasses=tuple(true_glass(source, instance) for instance in instances),
            views=tuple(read_view(source, image, instances)[0] for image in images),
            posed=self.posed,
        )

    def copy_to(self, folder: Path) -> None:
        """Copy what is needed to read this same exam again, and nothing else."""
        for scene in {each.source.id: each.source for each in self.arrangements.values()}.values():
            target = folder / f"{scene.id:06d}"
            # Even when empty, these say that there are labels.
            for name in (bop.VISIBLE, bop.WHOLE)[: 1 + scene.has_silhouettes]:
                (target / name).mkdir(parents=True)
            records = [
                n for n in (bop.CAMERAS, bop.OBJECTS, bop.FACTS) if (scene.folder / n).exists()
            ]
            for name in (*records, *scene.picture_files()):
                (target / name).parent.mkdir(exist_ok=True)
                shutil.copyfile(scene.folder / name, target / name)


def read_bop_exam(folder: Path, expect: ExamIdentity | None = None) -> BopExam:
    """Every picture is checked now, unless the folder is the exam `expect`, which has been."""
    scenes = _read_scenes(folder)
    posed = _is_posed(folder, scenes)
    pairs = [pair for scene in scenes for pair in _arrangements(scene, posed)]
    for key, times in Counter(key for key, _ in pairs).most_common(1):
        if times > 1:
            raise Refusal(
                f"{times} scenes in {folder} are {key.family} {key.number}. "
                f"Give each its own number in its {bop.FACTS}."
            )
    arrangements = dict(pairs)
    with reading(folder):
        identity = identify(None, arrangements, content=fingerprint(list(map(_content, scenes))))
    identity = identity.model_copy(update={"posed": posed})
    if expect is not None and identity.fingerprint != expect.fingerprint:
        raise Refusal(
            f"The pictures in {folder} have changed: their fingerprint is {identity.fingerprint}, "
            f"and the run's exam has {expect.fingerprint}. Restore them, or start a new run."
        )
    found = _Findings()
    if expect is None:
        for each in arrangements.values():
            _check(each, posed, found)
        with reading(folder):
            found.scale.check("depth_scale, the millimetres in one unit of the depth pictures")
    has_silhouettes = all(scene.has_silhouettes for scene in scenes)
    return BopExam(
        identity=identity,
        posed=posed,
        has_silhouettes=has_silhouettes,
        refs=list(_refs(arrangements, posed, one_scene=len(scenes) == 1)),
        notes=list(_notes(posed, has_silhouettes, found)),
        arrangements=arrangements,
    )


def _read_scenes(folder: Path) -> list[BopScene]:
    scenes = sorted(map(bop.read_scene, bop.scene_folders(folder)), key=lambda scene: scene.id)
    if not scenes:
        raise Refusal(f"{folder} holds no BOP scene: there is no {bop.CAMERAS} in it.")
    if len({scene.id for scene in scenes}) < len(scenes):
        raise Refusal(
            f"The scenes in {folder} must be named by different numbers, such as 000001; "
            f"they are {', '.join(scene.folder.name for scene in scenes[:5])}."
        )
    return scenes


def _is_posed(folder: Path, scenes: Sequence[BopScene]) -> bool:
    bare = [(s.id, i.id) for s in scenes for i in s.images if i.entry.cam_R_w2c is None]
    if 0 < len(bare) < sum(len(scene.images) for scene in scenes):
        raise Refusal(
            f"In {folder}, image {bare[0][1]} of scene {bare[0][0]} has no cam_R_w2c and "
            "cam_t_w2c, but others have. Give poses for all images, or for none."
        )
    return not bare


def _arrangements(scene: BopScene, posed: bool) -> Iterator[tuple[Key, _Arrangement]]:
    family, number = scene.facts.family, scene.facts.number
    if posed:
        key = Key(family, scene.id if number is None else number)
        yield key, _Arrangement(scene, scene.images, instances_across(scene))
        return
    for image in scene.images:
        key = Key(family, scene.id * bop.IMAGE_IDS + image.id)
        yield key, _Arrangement(scene, [image], instances_alone(image))


def _content(scene: BopScene) -> object:
    """Records count by their values, so that saving them again makes no other exam."""
    images = [
        [image.id, image.entry.model_dump(), [entry.model_dump() for entry in image.objects]]
        for image in scene.images
    ]
    pictures = hash_files(scene.folder / name for name in scene.picture_files())
    return [scene.id, scene.facts.model_dump(mode="json", exclude_defaults=True), images, pictures]


def _check(arrangement: _Arrangement, posed: bool, found: _Findings) -> None:
    source, images, instances = arrangement
    for image in images:
        where = f"{source.folder}, image {image.id}"
        with reading(where):
            bop_checks.check_lens(image)
            bop_checks.check_sizes(source, image)
        view, disputed = read_view(source, image, instances)
        found.disputed += disputed
        off_centre = plausible.off_centre(view.camera.matrix, view.shape, "cam_K")
        found.off_centre = found.off_centre or off_centre
        with reading(where):
            bop_checks.check_masks(view, image, instances, disputed)
            if not posed:
                found.scale.add(view.observed.depth_mm, view.truth.ids, view.camera.matrix)
                plausible.check_centre(view.camera.matrix, view.shape, "cam_K")
                continue
            try:
                bop_checks.check_table(view, instances)
                bop_checks.check_nothing_moved(view, image, instances)
                widths_mm = [true_glass(source, each).width_mm for each in instances]
                bop_checks.check_places(view, image, instances, widths_mm)
            except Refusal:
                if off_centre:
                    raise Refusal(f"Its depth, masks and poses disagree. {off_centre}") from None
                raise


def _refs(
    arrangements: Mapping[Key, _Arrangement], posed: bool, one_scene: bool
) -> Iterator[PictureRef]:
    for key, (source, images, _) in arrangements.items():
        for station, image in enumerate(images, 1):
            with reading(path := source.folder / image.depth):
                shape = read_shape(path.read_bytes())
            named = posed and source.facts.number is not None
            # With an underscore, BOP's own IMAGE_INDEX.png would pass for another picture's stem.
            stem = key.stem(station) if named else f"{source.id:06d}-{image.id:06d}"
            coco_id = image.id if one_scene else None
            yield PictureRef(key, station, stem, coco_id, shape, (source.id, image.id))


def _notes(posed: bool, has_silhouettes: bool, found: _Findings) -> Iterator[str]:
    if found.off_centre:
        yield found.off_centre
    if not posed:
        yield (
            "The exam has no camera poses, so each picture is marked by itself, places are null "
            "and points_mm is in the camera's frame. A solution that takes its z for a height "
            "above the table is misled."
        )
    if not has_silhouettes:
        yield f"The exam has no {bop.WHOLE}/, so how much of each glass is hidden is not known."
    if found.disputed:
        yield (
            f"The exam's visible masks overlap in {counted(found.disputed, 'pixel')}; "
            "each went to the glass with the lower number."
        )
