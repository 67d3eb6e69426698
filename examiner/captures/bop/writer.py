"""Writing an arrangement as a BOP scene.

Image ids are stations. `obj_id`s name the export's models, or where it has none are glass numbers.
"""

import json
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from examiner.captures.bop import scene as bop
from examiner.captures.bop.models import Models
from examiner.formats.images import DEPTH_UNITS, write_depth, write_png
from examiner.formats.names import PictureRef
from examiner.picture import Camera, Floats, Mask, pixel_rays
from examiner.scene import Scene, View
from examiner.scoring.contract import Contract
from examiner.simulation.glass import Layout

_BAND_MM = Contract().rim_band_mm
_CLEAR_MM = 2e-4
"""More than float32 loses in a height."""
_MOST_UNITS = 3
_OTHER_IDS = 1000
"""The `obj_id`s of objects that are no glasses start after this, or after the models'."""


def write_pictures(folder: Path, scene: Scene, ref: PictureRef, is_sensed: bool) -> dict[str, Any]:
    """One station's. Returns the keys of its entry in exam.json that say where they are."""
    scene_id, image_id = ref.bop
    view, name = scene.views[ref.station - 1], f"{scene_id:06d}"
    observed = view.observed
    grey, colour, depth = (
        f"{name}/{kind}/{image_id:06d}.png" for kind in (bop.GREY, bop.COLOUR, bop.DEPTH)
    )
    if observed.colour is None:
        write_png(folder / grey, observed.grey_picture())
    # BOP's loaders open rgb/ unless told otherwise, so it is there even when it is grey.
    write_png(folder / colour, np.atleast_3d(observed.pixels()) * np.ones(3, np.uint8))
    scale_mm = _depth_scale(view)
    write_depth(folder / depth, np.maximum(_rounded(view), scale_mm * is_sensed), scale_mm)
    return {
        "file_name": grey if observed.colour is None else colour,
        "depth_file_name": depth,
        "depth_scale": scale_mm,
        "scene_id": scene_id,
    }


def camera_entry(camera: Camera, scale_mm: float | None, posed: bool = True) -> dict[str, Any]:
    to_camera = np.linalg.inv(camera.pose) + 0.0
    entry = {
        "cam_K": camera.matrix.ravel().tolist(),
        "depth_scale": scale_mm,
        "cam_R_w2c": posed and to_camera[:3, :3].ravel().tolist(),
        "cam_t_w2c": posed and to_camera[:3, 3].tolist(),
    }
    return {name: value for name, value in entry.items() if value}


def write_mask(
    folder: Path, image_id: int, index: int, view: View, visible: Mask, whole: Mask | None = None
) -> dict[str, Any]:
    """Returns its entry for scene_gt_info.json, which counts only what is within the frame."""
    for kind, mask in ((bop.VISIBLE, visible), (bop.WHOLE, whole)):
        if mask is not None:
            write_png(folder / kind / bop.mask_name(image_id, index), mask * np.uint8(255))
    whole = visible if whole is None else whole
    seen, every = int(visible.sum()), int(whole.sum())
    return {
        "bbox_obj": _box(whole) if seen else [-1] * 4,
        "bbox_visib": _box(visible) if seen else [-1] * 4,
        "px_count_all": every,
        "px_count_valid": int((~np.isnan(view.observed.depth_mm[whole])).sum()),
        "px_count_visib": seen,
        "visib_fract": seen / max(every, 1),
    }


def write_records(folder: Path, cameras: Any, objects: Any, info: Any, facts: Any) -> None:
    records = {bop.CAMERAS: cameras, bop.OBJECTS: objects, bop.INFO: info, bop.FACTS: facts}
    for name, content in records.items():
        (folder / name).write_bytes(json.dumps(content, indent=1).encode() + b"\n")


def _box(mask: Mask) -> list[int]:
    """Left, top, width and height, as BOP's toolkit has them: from first pixel to last."""
    rows, columns = (np.flatnonzero(mask.any(axis=axis)).tolist() for axis in (1, 0))
    return [columns[0], rows[0], columns[-1] - columns[0], rows[-1] - rows[0]]


def _depth_scale(view: View) -> float:
    """The finest that 16 bits hold."""
    far_mm = float(np.fmax.reduce(view.observed.depth_mm, axis=None, initial=1))
    return far_mm / (DEPTH_UNITS - _MOST_UNITS)


def _rounded(view: View) -> Floats:
    """The depth in whole units, with every pixel on its true side of its glass's rim band.

    These pictures are marked, and one pixel that rounding takes into or out of the band can move
    a place by 0.2 mm. Such a pixel is moved back, by a unit or two.
    """
    scale = _depth_scale(view)
    units = np.rint(view.observed.depth_mm.astype(np.float64) / scale)
    rise = pixel_rays(view.camera, units.shape)[2]
    for number in range(1, int(view.truth.ids.max()) + 1):
        if not (own := (view.truth.ids == number) & ~np.isnan(units)).any():
            continue
        mine, up = units[own], rise[own].astype(np.float64)
        side = np.where(_over_band_mm(view.observed.depth_mm[own] * up) >= 0, 1, -1)
        for _ in range(_MOST_UNITS):
            mine += (side * _over_band_mm(mine * scale * up) < _CLEAR_MM) * side * np.sign(up)
        units[own] = mine
    return (np.minimum(units, DEPTH_UNITS - 1) * scale).astype(np.float32)


def _over_band_mm(heights_mm: NDArray[Any]) -> NDArray[Any]:
    return np.asarray(heights_mm - heights_mm.max() + _BAND_MM)


def write_labels(folder: Path, scene: Scene, layout: Layout | None, models: Models) -> None:
    """The scene's records, and masks of both extents. Without a layout its lists are empty."""
    labelled, glasses = layout is not None, layout or ()
    recipe = scene.recipe if labelled else None
    others = dict(enumerate(recipe["others"], max(_OTHER_IDS, len(models)) + 1)) if recipe else {}
    listed = [
        models.placed(glass) if models else (number, _upright(glass.entry()))
        for number, glass in enumerate(glasses, 1)
    ]
    entries = {obj_id: glass.entry() for (obj_id, _), glass in zip(listed, glasses, strict=True)}
    listed += [(obj_id, _upright(entry)) for obj_id, entry in others.items()]
    for kind in (bop.VISIBLE, bop.WHOLE) if labelled else ():
        (folder / kind).mkdir()
    cameras, objects, info = {}, dict[int, list[Any]](), dict[int, list[Any]]()
    for station, view in enumerate(scene.views, 1):
        camera = view.true_camera if labelled and view.true_camera else view.camera
        cameras[station] = camera_entry(camera, _depth_scale(view))
        to_camera = np.linalg.inv(camera.pose)[:3] + 0.0
        objects[station], info[station] = [], []
        for number, (obj_id, to_world) in enumerate(listed, 1):
            turn, at = to_camera[:, :3] @ to_world[:3, :3] + 0.0, to_camera @ to_world[:, 3].copy()
            pose = {"cam_R_m2c": turn.ravel().tolist(), "cam_t_m2c": at.tolist()}
            objects[station].append({"obj_id": obj_id, **pose})
            if number <= len(glasses):
                masks = view.truth.ids == number, view.truth.silhouette(number)
            else:  # their hidden parts are not drawn
                masks = (seen := np.asarray(view.truth.others == number - len(glasses))), seen
            info[station].append(write_mask(folder, station, number - 1, view, *masks))
    facts: dict[str, Any] = {
        "format": 2 if others else 1,
        **scene.key._asdict(),
        "kind": scene.kind,
        "sizes": dict(scene.sizes),
        "objects": entries,
        **({"others": {n: entry["kind"] for n, entry in others.items()}} if others else {}),
    }
    if models:  # several glasses may share one
        facts["objects"] = {obj_id: {"kind": entry["kind"]} for obj_id, entry in entries.items()}
        facts |= {"format": bop.FORMAT, "glasses": [glass.entry() for glass in glasses]}
    if scene.hand_held:
        facts |= {"format": bop.FORMAT, "hand_held": True}
    if recipe and scene.views[0].true_camera:
        told = scene.views[0].camera
        facts["arm"] = {"error_deg": told.error_deg, "error_mm": told.error_mm}
        facts["seed"] = recipe["seed"]
    write_records(folder, cameras, objects, info, facts)


def _upright(entry: dict[str, Any]) -> NDArray[np.float64]:
    """From the middle of a round thing's bounding box to the world."""
    return np.column_stack(
        [np.eye(4, 3), [entry["x_mm"], entry["y_mm"], entry["height_mm"] / 2, 1]]
    )
