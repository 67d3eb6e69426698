"""Writing an arrangement as a BOP scene. Image ids are stations, and `obj_id`s glass numbers."""

import json
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from examiner.formats.bop import scene as bop
from examiner.formats.coco.writer import Files
from examiner.formats.images import DEPTH_UNITS, write_depth, write_png
from examiner.formats.names import PictureRef
from examiner.marking.contract import Contract, Extent
from examiner.picture import Floats, pixel_rays
from examiner.scene import Scene, View, shade

_BAND_MM = Contract().rim_band_mm
_CLEAR_MM = 2e-4
"""More than float32 loses in a height."""
_MOST_UNITS = 3


def write_bop(folder: Path, scene: Scene, ref: PictureRef, labels: Extent | None) -> Files:
    """BOP holds both extents, so either asks for the same files."""
    scene_id, image_id = ref.bop
    view, name = scene.views[ref.station - 1], f"{scene_id:06d}"
    grey, depth = (f"{name}/{kind}/{image_id:06d}.png" for kind in (bop.GREY, bop.DEPTH))
    write_png(folder / grey, shade(view.observed.depth_mm))
    write_depth(folder / depth, _rounded(view), _depth_scale(view))
    if ref.station == 1:
        _write_records(folder / name, scene, labelled=labels is not None)
    for index in range(len(scene.glasses) if labels else 0):
        masks = {
            bop.VISIBLE: view.truth.ids == index + 1,
            bop.WHOLE: view.truth.silhouette(index + 1),
        }
        for kind, mask in masks.items():
            write_png(folder / name / kind / bop.mask_name(image_id, index), mask * np.uint8(255))
    return {
        "file_name": grey,
        "depth_file_name": depth,
        "depth_scale": _depth_scale(view),
        "scene_id": scene_id,
    }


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


def _write_records(folder: Path, scene: Scene, labelled: bool) -> None:
    glasses = scene.glasses if labelled else ()
    cameras, objects = {}, {}
    for station, view in enumerate(scene.views, 1):
        to_camera = np.linalg.inv(view.camera.pose) + 0.0
        turn = to_camera[:3, :3].ravel().tolist()
        cameras[station] = {
            "cam_K": view.camera.matrix.ravel().tolist(),
            "depth_scale": _depth_scale(view),
            "cam_R_w2c": turn,
            "cam_t_w2c": to_camera[:3, 3].tolist(),
        }
        # As in BOP's own models, the origin is the middle of the bounding box.
        middles = ([g.x_mm, g.y_mm, g.entry["height_mm"] / 2, 1] for g in glasses)
        objects[station] = [
            {"obj_id": n, "cam_R_m2c": turn, "cam_t_m2c": (to_camera[:3] @ middle).tolist()}
            for n, middle in enumerate(np.array(list(middles)), 1)
        ]
    facts = {
        "format": 1,
        **scene.key._asdict(),
        "kind": scene.kind,
        "sizes": dict(scene.sizes),
        "objects": {number: glass.entry for number, glass in enumerate(glasses, 1)},
    }
    records: dict[str, Any] = {bop.CAMERAS: cameras, bop.OBJECTS: objects, bop.FACTS: facts}
    for name, content in records.items():
        (folder / name).write_bytes(json.dumps(content, indent=1).encode() + b"\n")
    for kind in (bop.VISIBLE, bop.WHOLE) if labelled else ():
        (folder / kind).mkdir()
