"""Whether a BOP picture's depth, poses and masks tell one story. If not, every mark would lie."""

import math
from collections import Counter
from collections.abc import Sequence

import numpy as np

from examiner.errors import Refusal, reading
from examiner.exam import plausible
from examiner.exam.bop_views import SAME_PLACE_MM, Instance
from examiner.formats.bop.scene import OBJECTS, VISIBLE, WHOLE, BopImage, BopScene
from examiner.formats.images import read_shape
from examiner.picture import pixel_rays
from examiner.scene import View

TABLE_REACH_MM = 150
"""The table is looked for this near the glasses, so that floors and walls do not count."""
TABLE_MM, TABLE_SHARE_OF_DEPTH = 5, 0.01
"""How far from z = 0 its median point may lie: the larger of the two."""
MOST_DISPUTED = 0.1
"""BOP's own tools give a few pixels, where objects touch, to both."""
NUDGE_MM = 40
"""Less than any glass's width, so two glasses cannot stand this close."""
REACH_MM = 75
"""More than any glass's radius. Where the folder gives a greater width, that is used."""


def check_lens(image: BopImage) -> None:
    """Masks that are handed in could be of the bent pictures or of straightened ones."""
    if image.distortion:
        raise Refusal(
            f"Its camera has lens distortion ({image.distortion}), but an exam's pictures must "
            "be a pinhole's. Undistort pictures, depth and masks alike, as `examine import` "
            f"does; if that has been done, remove {image.distortion}."
        )


def check_sizes(scene: BopScene, image: BopImage) -> None:
    masks = [image.mask(VISIBLE, index) for index in range(len(image.objects))]
    shapes = {}
    for name in filter(None, (*masks, image.grey, image.depth)):
        with reading(name):
            shapes[name] = read_shape((scene.folder / name).read_bytes())
    usual = Counter(shapes.values()).most_common(1)[0][0]
    like = next(name for name in reversed(shapes) if shapes[name] == usual)
    for name, shape in shapes.items():
        plausible.check_size(name, shape, like, usual, is_depth=image.depth in (name, like))


def check_masks(view: View, image: BopImage, instances: Sequence[Instance], disputed: int) -> None:
    if disputed > MOST_DISPUTED * (owned := np.count_nonzero(view.truth.ids)):
        raise Refusal(
            f"{disputed} of the {owned} pixels in {VISIBLE}/ belong to more than one glass. "
            f"It must hold only the visible parts; whole silhouettes go in {WHOLE}/."
        )
    for number, instance in enumerate(instances, 1):
        if outside := np.count_nonzero((view.truth.ids == number) & ~view.truth.silhouette(number)):
            visible, whole = (image.mask(f, instance.indices[image.id]) for f in (VISIBLE, WHOLE))
            raise Refusal(
                f"{outside} pixels of {visible} lie outside the whole silhouette, {whole}. "
                "Check that the folders are not swapped, and that both use the same index."
            )


def check_table(view: View, instances: Sequence[Instance]) -> None:
    bare = (view.truth.ids == 0) & ~np.isnan(view.observed.depth_mm)
    if not bare.any():
        return
    x, y, z = (ray[bare] for ray in pixel_rays(view.camera, bare.shape))
    depth_mm, at = view.observed.depth_mm[bare], view.camera.pose[:3, 3].tolist()
    near = np.zeros(len(z), bool)
    with np.errstate(all="ignore"):
        to_table = np.where(at[2] * z < 0, -at[2] / z, np.nan)
        x, y = at[0] + x * to_table, at[1] + y * to_table
        for origin in filter(None, (instance.origin_mm for instance in instances)):
            near |= (x - origin[0]) ** 2 + (y - origin[1]) ** 2 < TABLE_REACH_MM**2
        if near.any():
            z, depth_mm = z[near], depth_mm[near]
        heights = at[2] + z * depth_mm
        off_mm, away_mm = float(np.median(np.abs(heights))), float(np.median(depth_mm))
    if at[2] <= 0 or not off_mm <= max(TABLE_MM, TABLE_SHARE_OF_DEPTH * away_mm):
        raise Refusal(
            f"The table does not land on z = 0 below the camera: its median point is {off_mm:.1f} "
            f"mm off, at a depth of {away_mm:.1f} mm, and the camera is at z = {at[2]:.1f} mm. "
            "Likely causes: depth × depth_scale or cam_t_w2c is not in mm; cam_R_w2c and "
            "cam_t_w2c map camera to world instead of world to camera; the camera's axes are "
            "OpenGL's instead of x right, y down, z forward; depth is along the ray instead of "
            "along z; the world's origin is not on the table top with z up. Correct it, or leave "
            "out both poses to have each picture marked by itself."
        )


def check_places(
    view: View, image: BopImage, instances: Sequence[Instance], widths_mm: Sequence[float | None]
) -> None:
    """A mask must lie where its glass stands. No depth is used: a camera may see through glass."""
    rays, at = pixel_rays(view.camera, view.truth.ids.shape), view.camera.pose[:3, 3]
    for number, (instance, width_mm) in enumerate(zip(instances, widths_mm, strict=True), 1):
        if instance.origin_mm is None or not (own := view.truth.ids == number).any():
            continue
        x, y, z = (ray[own] for ray in rays)
        to_x, to_y, _ = instance.origin_mm - at
        # Seen from above, how near each pixel's ray comes to the axis before it meets the table.
        along = (to_x * x + to_y * y) / np.maximum(x * x + y * y, 1e-12)
        along = np.clip(along, 0, at[2] / np.maximum(-z, 1e-12))
        gap_mm = np.hypot(along * x - to_x, along * y - to_y).min()
        if gap_mm > max(REACH_MM, width_mm or 0):
            raise Refusal(
                f"{image.mask(VISIBLE, instance.indices[image.id])} lies {gap_mm:.0f} mm or more "
                f"from where {OBJECTS} puts its glass. A mask's second number is its object's "
                "place in the image's list, from 0, and not its obj_id; cam_t_m2c is in the "
                "camera's frame; cam_K must be for pictures of this size. Correct that, "
                "or leave out the cameras' poses."
            )


def check_nothing_moved(view: View, image: BopImage, instances: Sequence[Instance]) -> None:
    """An image may leave out a glass that it cannot show, but not one whose place is in view."""
    to_camera = np.linalg.inv(view.camera.pose)
    for instance in instances:
        if image.id in instance.indices or instance.origin_mm is None:
            continue
        u, v, depth_mm = view.camera.matrix @ (to_camera @ (*instance.origin_mm, 1))[:3]
        if depth_mm < 1:
            continue
        row, column = round(v / depth_mm), round(u / depth_mm)
        if not (0 <= row < view.truth.ids.shape[0] and 0 <= column < view.truth.ids.shape[1]):
            continue
        nudged = any(_is_nudged(instance, other) for other in instances)
        if nudged or view.observed.depth_mm[row, column] > depth_mm - SAME_PLACE_MM:
            x_mm, y_mm, _ = instance.origin_mm
            raise Refusal(
                f"Image {min(instance.indices)} puts a glass (obj_id {instance.obj_id}) at "
                f"({x_mm:.0f}, {y_mm:.0f}) mm. This image shows that place, but {OBJECTS} lists "
                f"no such glass within {SAME_PLACE_MM} mm of it. Nothing may move within a "
                "scene: give each arrangement its own, and check the poses."
            )


def _is_nudged(one: Instance, other: Instance) -> bool:
    """Whether they are one glass that has moved too little to leave its first place bare."""
    if (
        one.origin_mm is None
        or other.origin_mm is None
        or one.indices.keys() & other.indices.keys()
    ):
        return False
    return math.dist(one.origin_mm, other.origin_mm) < NUDGE_MM
