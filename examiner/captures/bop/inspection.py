"""Checking a BOP folder's pictures. If depth, poses and masks disagreed, every mark would lie."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel, RootModel

from examiner.captures import checks, table_plane
from examiner.captures.bop.arrangements import LOWER, Arrangement
from examiner.captures.bop.scene import INFO, OBJECTS, VISIBLE, WHOLE, BopImage, BopScene, of_sensor
from examiner.captures.lens import off_centre
from examiner.errors import Refusal, counted, reading
from examiner.files import RECORDS_BYTES
from examiner.formats.images import read_shape, read_with
from examiner.scene import Key, View
from examiner.settings import checked, read_json

LEAST_VISIBLE = 0.1
"""BOP leaves out an object that shows less of itself."""
MOST_SHARED = 0.1
"""Of the visible pixels, where nothing says which object is the nearer."""
REACH_MM = 75
"""More than any glass's radius. Where the folder gives a greater width, that is used."""
_MOST_UNSOUND = 0.1
"""The share of arrangements whose depth may fail on glass before places come from outlines."""
_MOST_FITTED = 9
"""So many of an arrangement's images are enough to find its table."""


class _Visibility(BaseModel):
    """What is read of an entry of scene_gt_info.json."""

    px_count_visib: float | None = None
    visib_fract: float | None = None


class Inspection:
    """Refuses arrangements that are at fault, and keeps what it learns of the rest."""

    def __init__(self, placed: bool, posed: bool) -> None:
        """Whether the glasses' true places are known, and whether the cameras are over a table."""
        self._placed, self._posed = placed, posed
        self.scale = checks.Scale("depth_scale", is_stated=True)
        self._shared, self._off_centre = Counter[str](), ""
        self._unsound: list[bool] = []
        self._likenesses: dict[Key, NDArray[np.float32]] = {}

    def fit_table(self, arrangement: Arrangement) -> NDArray[np.float64]:
        planes, refusals, images = [], [], arrangement.images
        for image in images[:: len(images) // (_MOST_FITTED + 1) + 1]:
            try:
                with reading(f"{image.folder}, image {image.id}"):
                    view = arrangement.view(image)
                    self._check_camera(arrangement, image, view)
                    planes.append(table_plane.fit_plane(view))
            except Refusal as refusal:
                refusals.append(refusal)
        if not planes:
            raise refusals[0]
        return table_plane.to_table(planes, posed=bool(images[0].entry.cam_R_w2c))

    def inspect(self, key: Key, arrangement: Arrangement) -> None:
        scene, unsound = arrangement.source, []
        is_table = self._placed or scene.facts.pictures == "separate"
        table = key if is_table else Key(key.family, scene.id)
        for image in arrangement.images:
            view = arrangement.view(image, shared := Counter[str]())
            _ = view.observed  # so that a damaged picture is refused now
            with reading(f"{image.folder}, image {image.id}"):
                doubt = self._check_camera(arrangement, image, view)
                _check_masks(view, arrangement, image, shared)
                try:
                    off_mm = table_plane.check_on_table(view, self._placed) if self._posed else 0
                    if self._placed:
                        _check_places(view, arrangement, image)
                except Refusal:
                    if doubt:
                        raise Refusal(f"Its depth, masks and poses disagree. {doubt}") from None
                    raise
            self._shared += shared
            self._off_centre = self._off_centre or doubt
            if self._posed and view.truth.ids.any():
                unsound.append(checks.is_unsound(view, off_mm))
            if table not in self._likenesses:
                self._likenesses[table] = checks.likeness(view)
        if unsound:
            self._unsound.append(2 * sum(unsound) > len(unsound))

    def facts(self) -> dict[str, Any]:
        """For the exam's identity."""
        unsound = sum(self._unsound) > _MOST_UNSOUND * len(self._unsound)
        return {"unsound_depth": unsound, "repeats": checks.repeats(self._likenesses)}

    def notes(self) -> Iterator[str]:
        for winner, count in self._shared.items():
            pixels = counted(count, "pixel")
            yield f"The exam's visible masks overlap in {pixels}; each went to the {winner}."
        yield from filter(None, [self._off_centre])

    def _check_camera(self, arrangement: Arrangement, image: BopImage, view: View) -> str:
        """Returns any doubt about its centre. An import has had these checks already."""
        doubt, is_sure = off_centre(view.camera.matrix, view.shape, "cam_K")
        if not (self._placed or arrangement.source.facts.family == "captured"):
            if is_sure and arrangement.source.facts.pictures != "separate":
                raise Refusal(doubt)
            if image.depth:
                self.scale.add(view)
        return doubt


def prepared(scene: BopScene) -> BopScene:
    """The scene, once its files are seen to fit together, with its barely seen glasses ignored."""
    for image in scene.images:
        with reading(f"{scene.folder}, image {image.id}"):
            _check_files(image)
    if scene.is_export:
        return scene  # an export's glasses all count, as they do when it is drawn
    path = scene.folder / of_sensor(INFO, scene.sensor)
    given = read_json(path, RECORDS_BYTES) if path.exists() else {}
    info = checked(RootModel[dict[int, list[_Visibility]]], given, str(path)).root
    images = (_without_slivers(scene, each, info.get(each.id, [])) for each in scene.images)
    return replace(scene, images=tuple(images))


def _check_files(image: BopImage) -> None:
    if key := image.distortion:  # a hand-in could be of the bent pictures or of straight ones
        raise Refusal(
            f"Its camera has lens distortion ({key}), but an exam's pictures must be a pinhole's. "
            "Undistort pictures, depth and masks alike, as `examine import` does; if that has "
            f"been done, remove {key}."
        )
    files = (image.objects and image.mask_file(VISIBLE, 0), image.picture, image.depth)
    shapes = {p.relative_to(image.folder): read_with(read_shape, p) for p in files if p}
    for like, name in pairwise(shapes):
        if shapes[name] != shapes[like]:
            is_depth = image.folder / name == image.depth
            raise Refusal(checks.size_fault(name, shapes[name], like, shapes[like], is_depth))


def _without_slivers(scene: BopScene, image: BopImage, info: list[_Visibility]) -> BopImage:
    """BOP's own figures are used if it gives them, since they know what lies outside the frame."""
    objects, has_whole = list(image.objects), WHOLE in scene.mask_kinds
    has_stations = image.entry.cam_R_w2c and scene.is_placed
    least = 1 if has_stations else checks.SLIVER_PIXELS  # other stations may show more
    for n, entry in enumerate(objects):
        told = info[n] if len(info) == len(objects) else _Visibility()
        seen = told.px_count_visib or int(np.count_nonzero(image.mask(VISIBLE, n)))
        if (share := told.visib_fract) is None:
            share = seen / max(int(np.count_nonzero(image.mask(WHOLE, n))), 1) if has_whole else 1
        if entry.obj_id not in scene.others and (share < LEAST_VISIBLE or seen < least):
            objects[n] = entry.model_copy(update={"ignore": True})
    return replace(image, objects=tuple(objects))


def _check_masks(
    view: View, arrangement: Arrangement, image: BopImage, shared: Counter[str]
) -> None:
    if shared[LOWER] > MOST_SHARED * (owned := np.count_nonzero(view.truth.ids)):
        raise Refusal(
            f"{shared[LOWER]} of the {owned} pixels in {VISIBLE}/ belong to more than one "
            f"glass. Give each its cam_t_m2c in {OBJECTS}, so that the nearer gets them."
        )
    whole = arrangement.instances if WHOLE in arrangement.source.mask_kinds else ()
    for number, instance in enumerate(whole, 1):
        if (index := instance.indices.get(image.id)) is None:
            continue
        claimed = image.mask(VISIBLE, index) if shared else view.truth.ids == number
        if outside := np.count_nonzero(claimed & ~image.mask(WHOLE, index)):
            raise Refusal(
                f"{outside} pixels of {image.mask_file(VISIBLE, index).relative_to(image.folder)} "
                f"lie outside the whole silhouette in {WHOLE}/. {VISIBLE}/ holds only the visible "
                "parts: check that the folders are not swapped, and that both use the same index."
            )


def _check_places(view: View, arrangement: Arrangement, image: BopImage) -> None:
    """A mask must lie where its glass stands. No depth is used: a camera may see through glass."""
    for number, rows, columns in checks.glass_pixels(view):
        glass = arrangement.glass(instance := arrangement.instances[number - 1])
        gap_mm = checks.axis_gaps_mm(view, rows, columns, np.array([glass.x_mm, glass.y_mm])).min()
        # A lying glass, or a handle, reaches further than the rim does.
        further_mm = glass.entry.get("height_mm") if arrangement.source.facts.glasses else 0
        if gap_mm > max(REACH_MM, glass.width_mm or 0) + (further_mm or 0):
            mask = image.mask_file(VISIBLE, instance.indices[image.id]).relative_to(image.folder)
            raise Refusal(
                f"{mask} lies {gap_mm:.0f} mm or more from where {OBJECTS} puts its glass. A "
                "mask's second number is its object's place in the image's list, from 0, and not "
                "its obj_id; cam_t_m2c is in the camera's frame; cam_K must be for pictures of "
                "this size. Correct that, or leave out the cameras' poses."
            )
