"""The steps from a glass's masks to its place. They see masks, depth and cameras, and no truth.

Each module here is a step, named as the module is with - for _. It has `READS_DEPTH` and
`place(masks, known)`. One that reads depth is given one mask; the others get one a picture.
"""

import math
import pkgutil
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from importlib import import_module
from typing import TYPE_CHECKING, NamedTuple, Protocol, cast

import numpy as np

from examiner.answers import Shape, box_of, decode
from examiner.picture import Camera, Floats, Mask, Picture, pixel_rays
from examiner.scene import Scene, Sizes
from examiner.simulation.cell import standard_cell
from examiner.simulation.glass import KINDS, MIXED, UNKNOWN

if TYPE_CHECKING:
    from examiner.scoring.contract import Contract

STEPS = tuple(module.name.replace("_", "-") for module in pkgutil.iter_modules(__path__))


class Location(NamedTuple):
    x_mm: float
    y_mm: float
    width_mm: float | None
    height_mm: float | None = None
    sd_mm: float | None = None
    """The place's standard error along its least certain direction, if the step knows it."""
    pose: str | None = None


@dataclass(eq=False)
class MaskInPicture:
    """A report's seen pixels, with what a step may know of their picture."""

    code: str
    shape: Shape
    camera: Camera
    depth_mm: Callable[[], Floats]
    """A function, as a sensor's picture is made only if it is needed."""
    others: frozenset[str] = frozenset()
    """The codes of the picture's reports of other glasses."""

    @property
    def seen(self) -> Mask:
        """Unpacked each time, so that a table's masks are never all held at once."""
        return decode(self.code, self.shape)

    @cached_property
    def points(self) -> Floats:
        """(3, n): the pixels that have a reading, from the camera and in the world's axes."""
        rows, columns = box_of(self.code, self.shape)
        rays = pixel_rays(self.camera, self.shape)
        every = rays.transpose(0, 2, 1)[:, columns, rows].copy().reshape(3, -1)
        every *= self.depth_mm().T[columns, rows].ravel()
        pixels = self.seen.T[columns, rows].ravel().nonzero()[0]
        points: Floats = every.take(pixels, axis=1, mode="clip")
        if len(pixels) and math.isnan(points[2, points[2].argmax()]):  # argmax finds any NaN
            points = points.compress(~np.isnan(points[2]), axis=1)
        return points


def pose_sd(camera: Camera, distance_mm: float) -> float:
    """Along any one axis, in mm: how far the pose's error moves what lies at this distance."""
    return math.hypot(camera.error_mm, math.radians(camera.error_deg) * distance_mm) / 3**0.5


class Known(NamedTuple):
    """What a step is told beside the masks."""

    contract: "Contract"
    sizes: Sizes
    told: bool = True
    """Whether the sizes are one kind's ranges, and not the widest over all kinds."""
    wary: bool = False
    """Whether the thing may be no round glass, and nothing will show up a wrong place."""
    usual: bool = True
    """Whether every glass has the shape of a standard kind, though it may be in any pose."""

    @classmethod
    def of(cls, contract: "Contract", given: Picture | Scene) -> "Known":
        """Pictures with no zone are real ones: unless a kind is told, they may show any glass."""
        kind, sizes = given.kind, given.sizes
        usual = kind in KINDS or (bool(given.zone_mm) and sizes == _standard_sizes())
        return cls(contract, sizes, kind not in (MIXED, UNKNOWN), usual=usual)


@cache
def _standard_sizes() -> Sizes:
    return standard_cell().sizes(UNKNOWN)


class Step(Protocol):
    READS_DEPTH: bool

    def place(self, masks: Sequence[MaskInPicture], known: Known) -> Location | None:
        """Where the glass stands and how large it is; None if the masks do not tell."""


@cache
def step_named(name: str) -> Step:
    return cast(Step, import_module(f"{__name__}.{name.replace('-', '_')}"))
