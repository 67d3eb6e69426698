"""One arrangement as the examiner knows it: its pictures together with their answer key."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from examiner.picture import Camera, Floats, Mask, Picture

Sizes = Mapping[str, tuple[float, float]]


class Key(NamedTuple):
    """An arrangement's name within an exam."""

    family: str
    number: int

    def stem(self, station: int) -> str:
        """The name of one of its pictures."""
        return f"{self.family}-{self.number}-{station}"


@dataclass(frozen=True, eq=False)
class View:
    """What one station sees. Arrays are (rows, columns); stored by column they mark fastest."""

    camera: Camera
    depth_mm: Floats
    ids: NDArray[np.uint8]
    """0 for no glass, else the glass's number."""
    silhouette: Callable[[int], Mask]
    """The pixels that a glass, given by its number, would own alone."""
    grey: NDArray[np.uint8] | None = None
    """A real camera's picture; without one, the grey picture is made from the depth."""

    @property
    def shape(self) -> tuple[int, int]:
        return self.ids.shape[0], self.ids.shape[1]


@dataclass(frozen=True)
class TrueGlass:
    """What marking needs to know of a glass. An outside exam may not know its place or width."""

    kind: str
    x_mm: float | None
    y_mm: float | None
    width_mm: float | None
    entry: dict[str, Any]
    """How the exam describes it; copied into the scorecard."""


@dataclass(frozen=True, eq=False)
class Scene:
    key: Key
    kind: str
    sizes: Sizes
    glasses: tuple[TrueGlass, ...]
    """Glass n is glasses[n - 1]."""
    views: tuple[View, ...]
    """Station n is views[n - 1]."""
    posed: bool = True
    """False if the cameras' poses are unknown: they are then the identity and places are null."""

    def picture(self, station: int) -> Picture:
        """A solution's own copy of a view, without the answer key."""
        view = self.views[station - 1]
        depth_mm = view.depth_mm.copy(order="C")
        return Picture(
            grey=shade(depth_mm) if view.grey is None else view.grey.copy(order="C"),
            depth_mm=depth_mm,
            camera=Camera(view.camera.matrix.copy(), view.camera.pose.copy()),
            station=station,
            kind=self.kind,
            sizes=dict(self.sizes),
        )

    def pictures(self) -> list[Picture]:
        return [self.picture(station) for station in range(1, len(self.views) + 1)]


def shade(depth_mm: Floats) -> NDArray[np.uint8]:
    """The grey picture: nearest reading 255, farthest 32 (a flat picture too), none 0."""
    near, far = np.fmin.reduce(depth_mm, axis=None), np.fmax.reduce(depth_mm, axis=None)
    gain = 223 / (far - near) if far > near else 0
    grey: NDArray[np.uint8] = np.fmax(np.rint(32 + (far - depth_mm) * gain), 0).astype(np.uint8)
    return grey
