"""A BOP scene's truth: which images show one arrangement, and which glass lies at each pixel."""

import math
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import cache
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from examiner.answers import decode, encode
from examiner.captures.bop.scene import OBJECTS, VISIBLE, WHOLE, BopImage, BopScene, ObjectEntry
from examiner.errors import Refusal
from examiner.picture import Camera, Floats, Mask
from examiner.scene import TrueGlass, Truth, View
from examiner.simulation.glass import MAX_GLASSES

SAME_PLACE_MM = 10
"""Entries of two images, with one obj_id and this close in the world, are one glass."""
NUDGE_MM = 40
"""Less than any glass's width, so two glasses cannot stand this close."""
_FLAT_MM = 25
"""An object whose middle is lower is a plate or a tray: glasses stand on it, not behind it."""
NEARER, LOWER = "nearer", "one with the lower number"
"""Who gets a pixel that several visible masks claim."""


class Instance(NamedTuple):
    """A glass of an arrangement."""

    obj_id: int
    origin_mm: Sequence[float]
    """Its model's origin in the folder's world. Empty if that is not known."""
    indices: dict[int, int]
    """By image id, its place in that image's list."""


class Arrangement(NamedTuple):
    """Images of one table, between which nothing moved."""

    source: BopScene
    images: Sequence[BopImage]
    instances: Sequence[Instance]
    to_table: NDArray[np.float64] | None = None
    """From the folder's world to the one whose z = 0 is the fitted table."""

    def camera(self, image: BopImage) -> Camera:
        given = image.entry.camera()
        return given if self.to_table is None else Camera(given.matrix, self.to_table @ given.pose)

    def other_ids(self) -> list[int]:
        listed = {e.obj_id for image in self.images for e in image.objects if not e.ignore}
        return sorted(listed & self.source.others.keys())[:MAX_GLASSES]

    def glass(self, instance: Instance) -> TrueGlass:
        told, at = self.source.facts, instance.origin_mm
        facts, index = told.objects.get(instance.obj_id), min(instance.indices.values())
        if index < len(told.glasses):
            facts = own = told.glasses[index]
            at = at and (own.x_mm, own.y_mm, 0)
        x_mm, y_mm, _ = _moved(self.to_table, at) if at else (None, None, None)
        kind = facts.kind if facts and facts.kind else told.kind
        # An export leaves out the pose "upright". Anyone else's glass may stand in any way.
        entry: dict[str, Any] = {"obj_id": instance.obj_id}
        entry |= {} if self.source.is_export else {"pose": None}
        entry |= facts.model_dump(exclude_none=True) if facts else {}
        entry |= {"kind": kind, "x_mm": x_mm, "y_mm": y_mm}
        if stem := told.stems.get(min(instance.indices)):
            entry["picture"] = stem
        return TrueGlass(kind, x_mm, y_mm, facts.width_mm if facts else None, entry)

    def view(self, image: BopImage, shared: Counter[str] | None = None) -> View:
        """`shared` counts the pixels that several masks claim, by who got them."""
        indices, other_ids = (
            [each.indices.get(image.id) for each in self.instances],
            self.other_ids(),
        )
        glasses = {index: number for number, index in enumerate(indices, 1) if index is not None}
        others, ignored = {}, np.zeros(image.shape, bool, order="F")
        for index, entry in enumerate(image.objects):
            if entry.ignore:
                ignored |= image.mask(VISIBLE, index)
            elif entry.obj_id in other_ids:
                others[index] = other_ids.index(entry.obj_id) + 1
        owners = _owners(self, image, [*glasses, *others], Counter() if shared is None else shared)

        def numbered(numbers: dict[int, int]) -> NDArray[np.uint8]:
            by_owner = [0, *(numbers.get(index, 0) for index in range(len(image.objects)))]
            return np.asarray(np.array(by_owner, np.uint8).take(owners.T).T)

        ids, coded = numbered(glasses), cache(lambda index: encode(image.mask(WHOLE, index)))

        def silhouette(number: int) -> Mask:
            if (index := indices[number - 1]) is None or WHOLE not in self.source.mask_kinds:
                return np.asarray(ids == number)
            return decode(coded(index), image.shape)

        regions = [ignored & (ids == 0)] if ignored.any() else []
        truth = Truth(ids, silhouette, numbered(others) if other_ids else None, ignored=regions)
        return View(self.camera(image), truth, image.observe)


def arrangements_of(scene: BopScene, placed: bool) -> Iterator[Arrangement]:
    """With true places, each stretch in which nothing moves. Without, each picture by itself."""
    alone = [
        Arrangement(scene, [image], list(_glasses(scene, image, placed))) for image in scene.images
    ]
    for each in _unmoved(alone) if placed else alone:
        lists = {image.id: image.objects for image in each.images}
        counting = (
            glass._replace(
                indices={i: n for i, n in glass.indices.items() if not lists[i][n].ignore}
            )
            for glass in each.instances
        )
        yield each._replace(instances=[glass for glass in counting if glass.indices])


def _glasses(scene: BopScene, image: BopImage, placed: bool) -> Iterator[Instance]:
    for index, entry in enumerate(image.objects):
        at = _origin(entry) if placed else ()
        if entry.obj_id in scene.others or (placed and entry.ignore and not at):
            continue
        if placed and not at:
            raise Refusal(
                f"{scene.folder / OBJECTS}, image {image.id}: cam_t_m2c is {entry.cam_t_m2c}; it "
                "must be the glass's place from the camera, in mm. If places are not known, leave "
                "out every cam_t_m2c, and each picture is marked by itself."
            )
        yield Instance(
            entry.obj_id, at and _moved(image.entry.camera().pose, at), {image.id: index}
        )


def _origin(entry: ObjectEntry) -> Sequence[float]:
    """In the camera's frame, or empty. Folders without true places often hold zeros instead."""
    at = entry.cam_t_m2c or ()
    return at if math.hypot(*at) >= 2 * SAME_PLACE_MM else ()


def _moved(move: NDArray[np.float64] | None, point: Sequence[float]) -> Sequence[float]:
    return point if move is None else [round(float(n), 9) for n in (move @ (*point, 1))[:3]]


def _unmoved(pictures: Sequence[Arrangement]) -> Iterator[Arrangement]:
    """The whole scene; or its stretches, where a simulator has appended several arrangements."""
    stretches = list(pictures[:1])
    for alone in pictures[1:]:
        both = _joined(stretches[-1], alone)
        if len(both.instances) == len(stretches[-1].instances) == len(alone.instances):
            stretches[-1] = both
        else:
            stretches.append(alone)
    # An image may leave out a glass that it cannot show, so other lists need not mean a move.
    so_far = stretches[0]
    for stretch in stretches[1:]:
        both = _joined(so_far, stretch)
        if len(both.instances) > MAX_GLASSES or _has_moved(both, so_far):
            yield so_far
            both = stretch
        so_far = both
    yield so_far


def _joined(first: Arrangement, second: Arrangement) -> Arrangement:
    """BOP has no name for a glass: each image lists its own, in any order. Places tell them."""
    known, free = list(first.instances), dict(enumerate(first.instances))
    for new in second.instances:
        alike = (n for n, old in free.items() if old.obj_id == new.obj_id)
        gaps = [(math.dist(new.origin_mm, free[n].origin_mm), n) for n in alike]
        if gaps and min(gaps)[0] <= SAME_PLACE_MM:
            old = free.pop(n := min(gaps)[1])
            known[n] = old._replace(indices=old.indices | new.indices)
        else:
            known.append(new)
    return Arrangement(first.source, [*first.images, *second.images], known)


def _has_moved(both: Arrangement, earlier: Arrangement) -> bool:
    """Whether an image shows the place of a glass that it does not list."""
    fresh, first_new = both.instances[len(earlier.instances) :], earlier.images[-1].id + 1
    for image in both.images:
        due = both.instances if image.id >= first_new else fresh
        if unlisted := [each for each in due if image.id not in each.indices]:
            depth_mm = image.depth_mm()
            if any(_shows(image, depth_mm, each, both.instances) for each in unlisted):
                return True
    return False


def _shows(image: BopImage, depth_mm: Floats, glass: Instance, others: Sequence[Instance]) -> bool:
    camera = image.entry.camera()
    u, v, away_mm = camera.matrix @ np.linalg.solve(camera.pose, [*glass.origin_mm, 1])[:3]
    row, column = (round(each / max(away_mm, 1)) for each in (v, u))
    if away_mm < 1 or not (0 <= row < image.shape[0] and 0 <= column < image.shape[1]):
        return False
    # A glass that has moved only a little still covers its first place.
    near = (each for each in others if math.dist(glass.origin_mm, each.origin_mm) < NUDGE_MM)
    nudged = any(glass.indices.keys().isdisjoint(each.indices) for each in near)
    return nudged or not image.depth or bool(depth_mm[row, column] > away_mm - SAME_PLACE_MM)


def _owners(
    arrangement: Arrangement, image: BopImage, indices: list[int], shared: Counter[str]
) -> NDArray[np.uint8]:
    """For each pixel, 1 + the index of the object seen there, or 0.

    BOP calls an object visible wherever the depth is missing or lies behind it, so clear glasses
    that overlap both claim the pixels. They go to the nearer; failing that, to the first.
    """
    owners, origins = np.zeros(image.shape, np.uint8, order="F"), None
    contested = np.zeros_like(owners, bool)
    for index in indices:
        visible = image.mask(VISIBLE, index)
        if (clash := visible & (owners != 0)).any():
            contested |= clash
            origins = _level_origins(arrangement, image) if origins is None else origins
            rows, columns = np.nonzero(clash)
            pixels = np.column_stack([columns, rows, np.ones(len(rows))])
            rays = pixels @ np.linalg.inv(arrangement.camera(image).matrix).T
            lead = origins[owners[rows, columns] - 1] - origins[index]
            visible[rows, columns] = (lead * rays).sum(axis=1) > 0
        np.copyto(owners, np.uint8(index + 1), where=visible)
    if origins is not None:
        shared[LOWER if np.isnan(origins[indices]).any() else NEARER] += int(contested.sum())
    return owners


def _level_origins(arrangement: Arrangement, image: BopImage) -> NDArray[np.float64]:
    """Each object's place in the camera's frame, without its height. NaN where it is unknown.

    A ray meets upright glasses in the order in which it passes their axes, whatever their heights:
    a tall one's middle can be the nearer to a camera above, though it stands behind.
    """
    origins = np.array([_origin(entry) or [np.nan] * 3 for entry in image.objects])
    is_other = np.array([entry.obj_id in arrangement.source.others for entry in image.objects])
    up = np.zeros(3)
    if arrangement.to_table is not None or image.entry.cam_R_w2c:
        *up[:], above_mm = arrangement.camera(image).pose[2]
        origins[is_other & ~(origins @ up + above_mm > _FLAT_MM)] = np.inf
    else:
        with suppress(TypeError, ValueError, OverflowError):
            turns = [e.cam_R_m2c for e, no in zip(image.objects, is_other, strict=True) if not no]
            mean = np.array(turns or [np.zeros(9)], float).reshape(-1, 3, 3)[..., 2].mean(axis=0)
            # Unless they are not all upright, or their turns are placeholders.
            if 0.98 < np.linalg.norm(mean) < 1.02 and (origins[~is_other] @ mean < 0).all():
                up = mean
    with np.errstate(invalid="ignore"):
        level = origins - np.outer(origins @ up, up)
    level[is_other & ~np.isfinite(level).all(axis=1)] = 0, 0, 1e9  # behind every glass
    return np.asarray(level)
