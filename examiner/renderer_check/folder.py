"""The probes' folder: what we write into it, and the pictures that a renderer leaves there."""

import json
from io import BytesIO
from pathlib import Path
from typing import Any

import numpy as np
from numpy.lib.format import open_memmap
from PIL import Image

from examiner.errors import Refusal
from examiner.files import new_folder, read_versioned
from examiner.renderer_check.scenes import SHAPE, Array, Frame, Shot, probes
from examiner.settings import read_bytes

FORMAT = 1
MANIFEST = "probes.json"
SUFFIXES = {"depth": (".npy", ".tiff", ".tif"), "ids": (".png", ".npy")}
_MOST_BYTES = 16 << 20
_FACETS = 256
"""Enough to keep a disc's outline within a hundredth of a pixel of its circle."""
_TABLE = (
    np.array([[-600, -1400, 0], [1600, -1400, 0], [1600, 900, 0], [-600, 900, 0]]),
    np.array([[0, 1, 2], [0, 2, 3]]),
)
_INSTRUCTIONS = [
    "Lengths are millimetres, z is up, and the meshes are in world coordinates.",
    "Build each probe as one scene and draw its frames in order, as a running simulation would.",
    "In a frame, every object (not the table) is moved by shift_mm from where its mesh puts it.",
    "camera_pose is camera-to-world; the camera's x is right, y down and z forward.",
    "Integer (column, row) is a pixel's centre. Cast one ray through it, with no anti-aliasing.",
    "Save depth along the camera's z axis, in mm, as floats: .npy or 32-bit .tiff.",
    "Save the nearest object's id, and 0 for the table, as one channel: .png or .npy.",
    "Row 0 is the top of the picture. Then run: examine check-renderer FOLDER",
]


def write_probes(folder: Path) -> int:
    """Write the manifest and its meshes into a new folder. Returns the number of frames to draw."""
    manifest = _manifest()
    with new_folder(folder) as draft:  # old pictures could pass for new ones
        (draft / "meshes").mkdir()
        (draft / "pictures").mkdir()
        _write_obj(draft / manifest["table"], *_TABLE)
        for listed, frames in zip(manifest["probes"], probes().values(), strict=True):
            for each in listed["objects"]:
                _write_obj(draft / each["mesh"], *frames[0].glasses[each["id"]].mesh_mm(_FACETS))
        (draft / MANIFEST).write_text(json.dumps(manifest, indent=1) + "\n", encoding="utf-8")
    return sum(map(len, probes().values()))


def _write_obj(path: Path, vertices: Any, triangles: Any) -> None:
    with path.open("w", encoding="ascii") as file:
        file.writelines(f"v {x:.4f} {y:.4f} {z:.4f}\n" for x, y, z in vertices.tolist())
        file.writelines(f"f {a} {b} {c}\n" for a, b, c in (triangles + 1).tolist())


def _manifest() -> dict[str, Any]:
    return {
        "format": FORMAT,
        "instructions": _INSTRUCTIONS,
        "width": SHAPE[1],
        "height": SHAPE[0],
        "camera_matrix": probes()["targets"][0].camera.matrix.round(9).tolist(),
        "table": "meshes/table.obj",
        "probes": [
            {
                "name": name,
                "objects": [{"id": n, "mesh": f"meshes/{name}-{n}.obj"} for n in frames[0].glasses],
                "frames": [_entry(frame) for frame in frames],
            }
            for name, frames in probes().items()
        ],
    }


def _entry(frame: Frame) -> dict[str, Any]:
    return {
        "camera_pose": frame.camera.pose.round(9).tolist(),
        "shift_mm": [frame.shift_mm[0] + 0.0, frame.shift_mm[1] + 0.0, 0.0],
        **{kind: f"pictures/{frame.name}-{kind}{ends[0]}" for kind, ends in SUFFIXES.items()},
    }


def read_shots(folder: Path) -> dict[str, Shot]:
    """By frame name, the pictures as saved: they may still have rows and columns swapped."""
    path = folder / MANIFEST
    again = "Write the probes into a new folder with --write, and draw them."
    if not path.exists():
        raise Refusal(f"There is no {path}. {again}")
    if read_versioned(path, FORMAT) | {"instructions": _INSTRUCTIONS} != _manifest():
        raise Refusal(f"{path} is not as --write left it, so the answers would not fit. {again}")
    return {
        frame.name: Shot(*(_read(_find(folder, frame, kind)) for kind in SUFFIXES))
        for frames in probes().values()
        for frame in frames
    }


def _find(folder: Path, frame: Frame, kind: str) -> Path:
    stem = folder / f"pictures/{frame.name}-{kind}"
    found = [path for end in SUFFIXES[kind] if (path := stem.with_suffix(end)).exists()]
    if not found:
        raise Refusal(
            f"There is no {stem}{' or '.join(SUFFIXES[kind])}. "
            f"Draw every frame that {MANIFEST} lists, then check again."
        )
    if len(found) > 1:
        raise Refusal(f"{found[0]} and {found[1].name} are the same picture. Remove one.")
    return found[0]


def _read(path: Path) -> Array:
    content, is_array = read_bytes(path, _MOST_BYTES), path.suffix == ".npy"
    try:  # neither is unpacked until its size is known
        unread: Any = open_memmap(path, "r") if is_array else Image.open(BytesIO(content))
        shape = unread.shape[:2] if is_array else unread.size[::-1]
        values = np.asarray(unread) if shape in (SHAPE, SHAPE[::-1]) else None
    except Exception as error:  # NumPy and Pillow raise errors of many kinds
        raise Refusal(f"Cannot read {path}: {error}. Save the picture again.") from None
    if values is None:
        raise Refusal(f"{path} has shape {shape}; draw it as {SHAPE[0]} rows of {SHAPE[1]}.")
    if values.dtype.kind not in "iuf":
        raise Refusal(f"{path} holds {values.dtype}; save integers or floats.")
    # Many tools save one channel as grey or RGB, with or without alpha.
    planes = values.reshape(*values.shape[:2], -1)
    colours = planes[..., :-1] if planes.shape[2] in (2, 4) else planes
    if not colours.size or not np.array_equal(colours.min(2), colours.max(2), equal_nan=True):
        raise Refusal(f"{path} has {planes.shape[2]} channels that differ; save one a pixel.")
    return np.array(planes[..., 0], np.float64, order="C")
