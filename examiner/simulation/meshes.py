"""A glass's surface as triangles, and how runs and exports keep it.

In JSON a mesh is only its hash and size. Its triangles are kept once, in meshes/HASH.ply.
"""

import hashlib
import re
from collections.abc import Iterable
from functools import cached_property
from pathlib import Path
from typing import Annotated, Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from pydantic import Field, SerializationInfo
from pydantic_core import CoreSchema, core_schema

from examiner.errors import Refusal
from examiner.settings import Settings, read_bytes

FOLDER = "meshes"
MAX_BYTES = 64 << 20
_HEADER = (
    "ply\nformat binary_little_endian 1.0\nelement vertex {}\n"
    "property float x\nproperty float y\nproperty float z\n"
    "element face {}\nproperty list uchar int vertex_indices\nend_header\n"
)
_FACE = np.dtype([("count", "u1"), ("corners", "<i4", 3)])


class _Stored(Settings):
    content: Annotated[str, Field(pattern="^[0-9a-f]{16}$")]
    size_mm: tuple[float, float, float]


class Mesh:
    """A closed surface in mm, with z up. Meshes with the same triangles are equal.

    `content` is the hash of `ply`. One read from JSON has no `ply` until `load_meshes` finds it.
    """

    def __init__(self, content: str, size_mm: tuple[float, float, float], ply: bytes = b"") -> None:
        self.content, self.size_mm, self.ply = content, size_mm, ply

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Mesh) and self.content == other.content

    def __hash__(self) -> int:
        return hash(self.content)

    def __repr__(self) -> str:
        return f"Mesh({self.content!r}, {self.size_mm})"

    @classmethod
    def of(cls, vertices: ArrayLike, faces: ArrayLike) -> Self:
        points, corners = np.asarray(vertices, "<f4"), np.asarray(faces)
        rows = np.empty(len(corners), _FACE)
        rows["count"], rows["corners"] = 3, corners
        ply = _HEADER.format(len(points), len(rows)).encode() + points.tobytes() + rows.tobytes()
        x, y, z = (round(float(side), 3) for side in np.ptp(points, axis=0))
        return cls(_hash(ply), (x, y, z), ply)

    @cached_property
    def vertices(self) -> NDArray[np.float64]:
        """(n, 3), read-only."""
        points = np.frombuffer(self._sections()[0], "<f4").reshape(-1, 3).astype(np.float64)
        points.flags.writeable = False
        return points

    @cached_property
    def faces(self) -> NDArray[np.int32]:
        """(m, 3) indices, anticlockwise from outside."""
        return np.frombuffer(self._sections()[1], _FACE)["corners"].astype(np.int32)

    def file(self) -> bytes:
        if not self.ply:
            raise Refusal(
                f"This cell names the mesh {self.content} but does not hold it. "
                "Give the cell file, or open the run or export that it came from."
            )
        return self.ply

    def _sections(self) -> tuple[bytes, bytes]:
        header, _, body = self.file().partition(b"end_header\n")
        size = 12 * int(re.findall(rb"vertex (\d+)", header)[0])
        return body[:size], body[size:]

    @classmethod
    def __get_pydantic_core_schema__(cls, *_: Any) -> CoreSchema:
        def read(value: Any) -> Mesh:
            return value if isinstance(value, Mesh) else cls(**dict(_Stored.model_validate(value)))

        def write(mesh: Mesh, info: SerializationInfo) -> Any:
            return mesh.stored() if info.mode_is_json() else mesh

        written = core_schema.plain_serializer_function_ser_schema(write, info_arg=True)
        return core_schema.no_info_plain_validator_function(read, serialization=written)

    def stored(self) -> dict[str, Any]:
        return {"content": self.content, "size_mm": list(self.size_mm)}


def save_meshes(meshes: Iterable[Mesh], folder: Path) -> None:
    for mesh in meshes:
        (folder / FOLDER).mkdir(parents=True, exist_ok=True)
        (folder / FOLDER / f"{mesh.content}.ply").write_bytes(mesh.file())


def load_meshes(meshes: Iterable[Mesh], folder: Path) -> None:
    """Give each its triangles, from where `save_meshes` put them."""
    for mesh in meshes:
        path = folder / FOLDER / f"{mesh.content}.ply"
        ply = read_bytes(path, MAX_BYTES) if path.is_file() else None
        if ply is None or _hash(ply) != mesh.content:
            fault = "is missing" if ply is None else "has been changed"
            raise Refusal(f"{path}, the mesh of one of the glasses, {fault}. Restore it.")
        mesh.ply = ply


def _hash(ply: bytes) -> str:
    return hashlib.sha256(ply).hexdigest()[:16]
