"""From a BOP scene's files to views and glasses."""

import math
from collections.abc import Sequence
from functools import cache
from typing import NamedTuple

import numpy as np

from examiner.answers import Shape
from examiner.errors import Refusal, reading
from examiner.formats.bop.scene import OBJECTS, VISIBLE, WHOLE, BopImage, BopScene
from examiner.formats.images import read_depth, read_grey
from examiner.formats.mask_pictures import read_mask
from examiner.picture import Mask
from examiner.scene import Observation, TrueGlass, Truth, View
from examiner.world.glass import MAX_GLASSES

SAME_PLACE_MM = 10
"""Entries of two images, with one obj_id and this close in the world, are one glass."""

Point = tuple[float, float, float]


class Instance(NamedTuple):
    """A glass of a scene."""

    obj_id: int
    origin_mm: Point | None
    """Its model's origin, in the world."""
    indices: dict[int, int]
    """By image id, its place in that image's list."""


def instances_alone(image: BopImage) -> list[Instance]:
    return [Instance(each.obj_id, None, {image.id: n}) for n, each in enumerate(image.objects)]


def instances_across(scene: BopScene) -> list[Instance]:
    """BOP has no name for a glass: each image lists its own, in any order. Places tell them."""
    known: list[Instance] = []
    for image in scene.images:
        for index, origin in enumerate(_origins(scene, image)):
            obj_id = image.objects[index].obj_id
            gaps = [
                (math.dist(origin, other.origin_mm), n)
                for n, other in enumerate(known)
                if other.origin_mm and other.obj_id == obj_id and image.id not in other.indices
            ]
            if gaps and min(gaps)[0] <= SAME_PLACE_MM:
                known[min(gaps)[1]].indices[image.id] = index
            else:
                known.append(Instance(obj_id, origin, {image.id: index}))
        if len(known) > MAX_GLASSES:
            raise Refusal(
                f"{scene.folder} has more than {MAX_GLASSES} glasses, told apart by place. "
                "Give each arrangement a scene of its own."
            )
    return known


def _origins(scene: BopScene, image: BopImage) -> list[Point]:
    pose, origins = image.entry.camera().pose, []
    for entry in image.objects:
        if entry.cam_t_m2c is None or math.hypot(*entry.cam_t_m2c) < 2 * SAME_PLACE_MM:
            raise Refusal(
                f"{scene.folder / OBJECTS}, image {image.id}: cam_t_m2c is {entry.cam_t_m2c}; it "
                "must be the glass's place from the camera, in mm. If places are not known, "
                "leave out cam_R_w2c and cam_t_w2c, and each picture is marked by itself."
            )
        x, y, z, _ = (round(float(value), 9) for value in pose @ (*entry.cam_t_m2c, 1))
        origins.append((x, y, z))
    return origins


def true_glass(scene: BopScene, instance: Instance) -> TrueGlass:
    entry: dict[str, object] = {"obj_id": instance.obj_id}
    facts = scene.facts.objects.get(instance.obj_id)
    entry |= facts.model_dump(exclude_none=True) if facts else {}
    x_mm, y_mm, _ = instance.origin_mm or (None, None, None)
    kind = facts.kind if facts and facts.kind else scene.facts.kind
    entry |= {"kind": kind, "x_mm": x_mm, "y_mm": y_mm}
    return TrueGlass(kind, x_mm, y_mm, facts.width_mm if facts else None, entry)


def read_view(scene: BopScene, image: BopImage, instances: Sequence[Instance]) -> tuple[View, int]:
    """The view, and how many of its pixels more than one visible mask claims."""
    with reading(path := scene.folder / image.depth):
        depth_mm = read_depth(path.read_bytes(), image.entry.depth_scale)
    shape: Shape = (depth_mm.shape[0], depth_mm.shape[1])
    grey = None
    if image.grey:
        with reading(path := scene.folder / image.grey):
            grey = read_grey(path.read_bytes(), shape)

    def mask(folder: str, number: int) -> Mask:
        index = instances[number - 1].indices.get(image.id)
        if index is None:
            return np.zeros(shape, bool, order="F")
        with reading(path := scene.folder / image.mask(folder, index)):
            return read_mask(path.read_bytes(), shape)

    ids, disputed = np.zeros(shape, np.uint8, order="F"), np.zeros(shape, bool, order="F")
    for number in range(len(instances), 0, -1):  # so the lower number keeps a disputed pixel
        visible = mask(VISIBLE, number)
        disputed |= visible & (ids != 0)
        ids[visible] = number

    @cache
    def silhouette(number: int) -> Mask:
        visible: Mask = ids == number
        return mask(WHOLE, number) if scene.has_silhouettes else visible

    view = View(image.entry.camera(), Truth(ids, silhouette), lambda: Observation(depth_mm, grey))
    return view, int(np.count_nonzero(disputed))
