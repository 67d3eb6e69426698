"""Reading a user's mesh file: STL, OBJ, PLY or GLB. No other file is ever opened for it."""

import io
import json
import re
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np

from examiner.errors import Refusal, reading, warn
from examiner.settings import as_path, read_bytes
from examiner.simulation.meshes import MAX_BYTES, Mesh

MAX_FACES = 200_000
_FORMATS = (".stl", ".obj", ".ply", ".glb")


def with_meshes_read(values: dict[str, Any], beside: Path) -> dict[str, Any]:
    """A cell's values, in which each kind's `mesh` file and `mesh_scale` have become a Mesh."""
    read = _naming_files(values)
    for name, kind in read.items():
        with reading(f"kinds {name} mesh"):
            path = beside / as_path(kind["mesh"], "a mesh")
            kind["mesh"] = read_mesh(path, kind.pop("mesh_scale", None))
    return values | {"kinds": values["kinds"] | read} if read else values


def naming_no_file(values: Any) -> Any:
    """A stored cell's values. They name a mesh by its hash, and may not have a file opened."""
    if _naming_files(values):
        raise Refusal("a stored cell cannot name a mesh's file")
    return values


def _naming_files(values: Any) -> dict[str, dict[str, Any]]:
    """A copy of each kind whose mesh is yet to be read."""
    kinds = values.get("kinds") if isinstance(values, dict) else None
    return {
        name: dict(kind)
        for name, kind in (kinds.items() if isinstance(kinds, dict) else ())
        if isinstance(kind, dict) and not isinstance(kind.get("mesh"), Mesh | dict | None)
    }


def read_mesh(path: Path, scale: Any = None) -> Mesh:
    """The glass, standing at the origin. `scale` is the millimetres in one of the file's units."""
    if (suffix := path.suffix.lower()) not in _FORMATS:
        raise Refusal(f"{path} is not an STL, OBJ, PLY or GLB file. Export it as one of those.")
    is_number = isinstance(scale, int | float) and not isinstance(scale, bool)
    if scale is not None and not (is_number and 0 < scale < np.inf):
        raise Refusal(f"mesh_scale is {scale!r}; give the mm in one unit, as 25.4 for inches.")
    content = read_bytes(path, MAX_BYTES)
    with reading(path):
        mesh, mends = _mesh_in(content, suffix[1:], scale)
    if mends:
        warn(f"The mesh {path} was mended: {'; '.join(mends)}.")
    return mesh


@lru_cache(maxsize=8)  # a command may read its cell once for each run of a batch
def _mesh_in(content: bytes, format: str, scale: float | None) -> tuple[Mesh, list[str]]:
    from examiner.simulation.mesh_mending import mended

    try:
        with np.errstate(all="ignore"):
            triangles = _triangles(content, format)
    except Refusal:
        raise
    except Exception:  # trimesh's readers raise whatever the damage happens to cause
        triangles = np.empty(0)
    if not (triangles.size and np.isfinite(triangles).all()):
        raise Refusal(
            f"no triangles can be read from it as {format.upper()}. It is cut short or damaged, "
            "is in another format, or holds only points or curves. Export it again, as triangles."
        )
    return mended(triangles, scale, may_be_y_up=format == "glb")


def _triangles(content: bytes, format: str) -> Any:
    """(m, 3, 3), of everything in the file, each part where its scene puts it."""
    import trimesh

    if format == "glb":
        _require_plain_glb(content)
    elif format == "ply":
        header, end, body = content.partition(b"end_header")
        _require_few(sum(map(int, re.findall(rb"element face +(\d+)", header))))
        content = _ascii(header) + b"\n" + end + body
    elif format == "obj":
        content = _shape_lines(_ascii(content))
    elif len(content) != 84 + 50 * int.from_bytes(content[80:84], "little"):  # STL as text
        content = _ascii(content)
    # Given a stream without a name, trimesh has no folder or address in which to look for more.
    scene: Any = trimesh.load(
        io.BytesIO(content), format, force="scene", process=False, skip_materials=True
    )
    nodes = (scene.graph[node] for node in scene.graph.nodes_geometry)
    parts = [(at, scene.geometry[name]) for at, name in nodes]
    parts = [(at, part) for at, part in parts if isinstance(part, trimesh.Trimesh)]
    _require_few(sum(len(part.faces) for _, part in parts))
    return np.vstack([trimesh.transform_points(p.vertices, at)[p.faces] for at, p in parts])


def _ascii(text: bytes) -> bytes:
    """Only names and comments hold other letters, and they may be in any encoding."""
    return b"\n".join(text.translate(None, bytes([0, *range(128, 256)])).splitlines()).lstrip()


def _shape_lines(text: bytes) -> bytes:
    """An OBJ's corners and faces alone, with each index counted from the start of the file."""
    corners, faces = list[bytes](), list[bytes]()
    _require_few(text.count(b"\nf "))
    for key, rest in re.findall(rb"(?m)^[ \t]*([vf])[ \t]([^#\n]*)", text.replace(b"\\\n", b" ")):
        if key == b"v":
            corners.append(b" ".join([key, *rest.split()[:3]]))
        else:
            indices = (int(word.partition(b"/")[0]) for word in rest.split())
            faces.append(
                key + b"".join(b" %d" % (i + (i < 0) * (len(corners) + 1)) for i in indices)
            )
    return b"\n".join(corners + faces)


def _require_plain_glb(content: bytes) -> None:
    header = json.loads(content[20 : 20 + int.from_bytes(content[12:16], "little")])
    if any(not each.get("uri", "data:").startswith("data:") for each in header["buffers"]):
        raise Refusal("its triangles are kept in another file. Export it as one GLB file.")
    if re.search("draco|meshopt|quantization", str(header.get("extensionsRequired"))):
        raise Refusal("it is compressed. Export it again without compression.")
    _require_few(max(each["count"] for each in header["accessors"]) // 3)


def _require_few(faces: int) -> None:
    if faces > MAX_FACES:
        raise Refusal(
            f"it has {faces:,} faces or more, and the limit is {MAX_FACES:,}. "
            "Export it more coarsely: 20,000 are plenty."
        )
