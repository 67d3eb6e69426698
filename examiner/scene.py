"""One arrangement: its truth and, apart from that, what was observed."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from examiner.picture import Camera, Floats, Mask, Picture, Zone

Sizes = Mapping[str, tuple[float, float]]


class Key(NamedTuple):
    """An arrangement's name within an exam."""

    family: str
    number: int

    def stem(self, station: int) -> str:
        """The name of one of its pictures."""
        return f"{self.family}-{self.number}-{station}"


@dataclass(frozen=True, eq=False)
class Truth:
    """What really lies at each pixel of one station's picture. No solution sees it.

    Arrays are (rows, columns); stored by column they mark fastest.
    """

    ids: NDArray[np.uint8]
    """0 for no glass, else the glass's number."""
    silhouette: Callable[[int], Mask]
    """The pixels that a glass, given by its number, would own alone."""
    others: NDArray[np.uint8] | None = None
    """n where `Scene.others[n - 1]` is seen, else 0. None if there are no such objects."""
    whole_pixels: Sequence[int] | None = None
    """The size of each silhouette, where that is known without making them."""
    ignored: Sequence[Mask] = ()
    """Regions such as crowds and slivers. A report that lies mostly in them counts for nothing."""


@dataclass(frozen=True, eq=False)
class Observation:
    """What the camera made of it."""

    depth_mm: Floats
    grey: NDArray[np.uint8] | None = None
    """Without one, the grey picture is the colour's brightness, or else is made from the depth."""
    colour: NDArray[np.uint8] | None = None
    """(rows, columns, 3) RGB."""

    @classmethod
    def of(cls, depth_mm: Floats, picture: NDArray[np.uint8]) -> "Observation":
        """With a picture that may be grey or colour."""
        return cls(depth_mm, picture) if picture.ndim == 2 else cls(depth_mm, colour=picture)

    def grey_picture(self) -> NDArray[np.uint8]:
        if self.grey is not None:
            return self.grey
        return shade(self.depth_mm) if self.colour is None else brightness(self.colour)

    def pixels(self) -> NDArray[np.uint8]:
        """The picture to save or show: colour if there is one, else grey."""
        return self.grey_picture() if self.colour is None else self.colour

    def picture(self, camera: Camera, station: int, kind: str, sizes: Sizes) -> Picture:
        """A solution's own copy, stored by row as OpenCV and torch expect."""
        return Picture(
            grey=self.grey_picture().copy(order="C"),
            depth_mm=self.depth_mm.copy(order="C"),
            camera=replace(
                camera, matrix=np.array(camera.matrix, float), pose=np.array(camera.pose, float)
            ),
            station=station,
            kind=kind,
            sizes=dict(sizes),
            colour=None if self.colour is None else self.colour.copy(order="C"),
        )


@dataclass(frozen=True, eq=False)
class View:
    """One station's share of a scene."""

    camera: Camera
    truth: Truth
    observe: Callable[[], Observation]
    """Called on first need: a sensor can cost a hundred times what the truth does."""

    true_camera: Camera | None = None
    """Where it really stood, if `camera`, which is what everyone is told, is off."""

    @cached_property
    def observed(self) -> Observation:
        return self.observe()

    @property
    def shape(self) -> tuple[int, int]:
        return self.truth.ids.shape[0], self.truth.ids.shape[1]


@dataclass(frozen=True)
class TrueGlass:
    """What marking needs to know of a glass. An outside exam may not know its place or width."""

    kind: str
    x_mm: float | None
    y_mm: float | None
    width_mm: float | None
    entry: dict[str, Any]
    """How the exam describes it; copied into the scorecard."""

    @property
    def pose(self) -> str | None:
        """None if the exam does not know it. A layout leaves out "upright"."""
        pose: str | None = self.entry.get("pose", "upright")
        return pose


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
    others: tuple[str, ...] = ()
    """What each object that is no glass is called, such as "plate"."""
    recipe: dict[str, Any] | None = None
    """JSON that, with the glasses' entries, draws it again. None if the entries are enough."""
    zone_mm: Zone | None = None
    has_silhouettes: bool = True
    """False if only the visible part of each glass is known."""
    hand_held: bool = False
    """Whether its camera is aimed by chance, so that a glass that it does not show is ignored."""

    def picture(self, station: int) -> Picture:
        view = self.views[station - 1]
        picture = view.observed.picture(view.camera, station, self.kind, self.sizes)
        return replace(picture, zone_mm=self.zone_mm)

    def pictures(self) -> list[Picture]:
        return [self.picture(station) for station in range(1, len(self.views) + 1)]


def shade(depth_mm: Floats) -> NDArray[np.uint8]:
    """The grey picture: nearest reading 255, farthest 32 (a flat picture too), none 0."""
    near, far = np.fmin.reduce(depth_mm, axis=None), np.fmax.reduce(depth_mm, axis=None)
    gain = 223 / (far - near) if far > near else 0
    grey: NDArray[np.uint8] = np.fmax(np.rint(32 + (far - depth_mm) * gain), 0).astype(np.uint8)
    return grey


def brightness(colour: NDArray[np.uint8]) -> NDArray[np.uint8]:
    """ITU-R 601 luma, in whole numbers so that every machine agrees."""
    weights = np.array([299, 587, 114], np.uint32)
    return ((colour @ weights + 500) // 1000).astype(np.uint8)
