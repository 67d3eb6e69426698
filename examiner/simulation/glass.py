"""A glass on the table: its sizes, its pose, and its shape, which is a formula or a mesh."""

import math
import unicodedata
from collections.abc import Callable, Sequence
from typing import Annotated, Any, Literal, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from pydantic import AfterValidator, Field, PrivateAttr, model_serializer, model_validator

from examiner.errors import Refusal
from examiner.settings import Settings
from examiner.simulation.forms import LEVELS, Doubles, Form, Triangles, lying
from examiner.simulation.glassware import closed_tube, from_profile

Pose = Literal["upright", "inverted", "lying", "stacked"]
KINDS = ("straight", "tapered", "stemmed", "short_stemmed")
"""The standard cell's. A cell may add its own."""
MIXED, UNKNOWN = "mixed", "unknown"
STEMMED = ("stemmed", "short_stemmed")
FOOT_TOP = 0.05
"""Where the foot ends, as a share of the height."""
MAX_GLASSES = 255
"""An id image holds a byte a pixel."""
HIGHEST_STACK_MM = 260
"""A family gives a stack no third glass that would take it higher."""

Coordinate = Annotated[float, Field(ge=-100_000, le=100_000)]
Length = Annotated[float, Field(ge=1, le=2000)]
_LONGEST_NAME = 40
_STEEPEST = math.sin(math.radians(60))
"""Of the axis of a glass that still counts as lying."""
_WHY_NOT = {
    "inverted": "its rim is not level, or something rises above it",
    "lying": "it would not stay on its side",
    "stacked": "only a hollow glass with a round, level rim and no stem or handle can",
}
_UNSAID = {"height_mm": 0, "width_mm": 0, "base": 0, "pose": "upright", "turn_deg": 0, "lift_mm": 0}


def _kind_name(name: str) -> str:
    name = unicodedata.normalize("NFC", name)  # editors differ in how they save an accent
    if not (0 < len(name) <= _LONGEST_NAME and name.isprintable() and name == name.strip()):
        raise ValueError(
            f"a kind's name is 1 to {_LONGEST_NAME} printable characters, with no space at its ends"
        )
    if name in (MIXED, UNKNOWN):
        raise ValueError(f"{name!r} is what a solution is told of a whole table; use another name")
    return name


Kind = Annotated[str, AfterValidator(_kind_name)]


class Glass(Settings):
    """With a `base` it has the standard shape. Without, its kind gives it a form, and any size
    that is left at 0."""

    kind: Kind
    x_mm: Coordinate
    y_mm: Coordinate
    height_mm: Length = 0
    """From base to rim, in any pose."""
    width_mm: Length = 0
    """The rim's."""
    base: Annotated[float, Field(gt=0, le=2)] = 0
    stem_mm: Annotated[float, Field(gt=0)] | None = None
    stem_top: Annotated[float, Field(gt=FOOT_TOP, lt=1)] | None = None
    pose: Pose = "upright"
    turn_deg: Annotated[float, Field(ge=-360, le=360)] = 0
    lift_mm: Annotated[float, Field(ge=0)] = 0
    """Of a stacked glass's base above the table. It follows from the glasses below."""
    _form: Form | None = PrivateAttr(None)

    @model_serializer(mode="wrap")
    def _what_is_said(self, dump: Callable[[Self], dict[str, Any]]) -> dict[str, Any]:
        return {key: value for key, value in dump(self).items() if value != _UNSAID.get(key)}

    @model_validator(mode="after")
    def _stem_suits_kind(self) -> Self:
        given = (self.stem_mm is not None, self.stem_top is not None)
        if self.base or self.kind in KINDS or any(given):
            for name in ("height_mm", "width_mm", "base"):
                if not getattr(self, name):
                    raise ValueError(f"{name} is missing")
        if self.kind in STEMMED and not all(given):
            raise ValueError(f"a {self.kind} glass needs stem_mm and stem_top")
        if self.kind in KINDS and self.kind not in STEMMED and any(given):
            raise ValueError(f"a {self.kind} glass has no stem; remove stem_mm and stem_top")
        if any(given) and not all(given):
            raise ValueError("give both stem_mm and stem_top for a stem, or neither for none")
        narrowest = self.width_mm * min(1, self.base)
        if self.stem_mm is not None and self.stem_mm >= narrowest:
            raise ValueError(
                f"stem_mm is {self.stem_mm:g}; it must be under the {narrowest:g} of rim and foot"
            )
        return self

    def with_form(self, form: Form) -> "Glass":
        """A size that is missing keeps its proportion to the other."""
        scale = self.height_mm / form.height_mm or self.width_mm / form.width_mm or 1
        sizes = {
            "height_mm": self.height_mm or round(form.height_mm * scale, 3),
            "width_mm": self.width_mm or round(form.width_mm * scale, 3),
        }
        glass = self.model_copy(update=sizes)
        glass._form = form
        return glass

    @property
    def is_mesh(self) -> bool:
        """Whether it is drawn from triangles. The upright standard shape is not."""
        return not self.base or self.pose != "upright"

    @property
    def form(self) -> Form:
        if self._form is None and not self.base:
            raise Refusal(f"A {self.kind} glass takes its shape from a cell, and has none here.")
        heights = _heights(self, 12)
        return self._form or from_profile(tuple(zip(self.radius_mm(heights), heights, strict=True)))

    @property
    def stretch(self) -> tuple[float, float, float]:
        """Of its form, along x, y and z."""
        form = self.form
        across = self.width_mm / form.width_mm
        return across, across, self.height_mm / form.height_mm

    def can_be(self, pose: Pose) -> bool:
        if pose == "lying":
            return bool(abs(lying(self.form, *self.stretch[1:])[2, 2]) < _STEEPEST)
        if pose != "upright" and self.form.above_rim_mm:
            return False
        return pose != "stacked" or self.form.is_tumbler

    def require(self, pose: Pose) -> None:
        if not self.can_be(pose):
            why = _WHY_NOT[pose]
            raise Refusal(f"a {self.kind} glass cannot be {pose}: {why}. Choose another pose.")

    def to_world(self) -> Doubles:
        """4×4: from the frame of `model_mm` to the world."""
        cos, sin = math.cos(math.radians(self.turn_deg)), math.sin(math.radians(self.turn_deg))
        matrix = np.eye(4)
        matrix[:2, :2], matrix[:3, 3] = (
            ((cos, -sin), (sin, cos)),
            (self.x_mm, self.y_mm, self.lift_mm),
        )
        if self.pose == "inverted":
            matrix[:3, 1:3] *= -1
            matrix[2, 3] = self.height_mm
        return matrix @ lying(self.form, *self.stretch[1:]) if self.pose == "lying" else matrix

    def model_mm(self, facets: int = 96) -> Triangles:
        """A closed mesh of it, upright at the origin. The upright standard shape has its lid,
        and `facets` sides, with every vertex on the true surface."""
        if self.is_mesh:
            return self.form.vertices * self.stretch, self.form.faces
        heights = _heights(self, max(facets // 4, 2))
        flat = self.radius_mm(heights)[:, None] * np.exp(2j * np.pi * np.arange(facets) / facets)
        rings = np.stack(np.broadcast_arrays(flat.real, flat.imag, heights[:, None]), axis=-1)
        return closed_tube(rings, (0, 0, 0), (0, 0, self.height_mm))

    def mesh_mm(self, facets: int = 96) -> Triangles:
        """Its model, where it is in the world: (n, 3) vertices and (m, 3) indices."""
        (vertices, faces), matrix = self.model_mm(facets), self.to_world()
        return vertices @ matrix[:3, :3].T + matrix[:3, 3], faces

    @property
    def reach_mm(self) -> float:
        """The radius of the circle round its place that holds all of it."""
        if not self.is_mesh:
            return self.width_mm / 2 * max(1, self.base)
        x, y, _ = self.mesh_mm()[0].T
        return round(math.sqrt(((x - self.x_mm) ** 2 + (y - self.y_mm) ** 2).max()), 3)

    @property
    def top_mm(self) -> float:
        """The height of its highest point."""
        if self.pose == "lying" or (self._form and self._form.above_rim_mm):
            return round(float(self.mesh_mm()[0][:, 2].max()), 3)
        return self.lift_mm + self.height_mm

    def entry(self) -> dict[str, Any]:
        """The glass as a layout file writes it."""
        return self.model_dump(exclude_none=True)

    def radius_mm(self, z_mm: ArrayLike) -> NDArray[np.float64]:
        """The body's radius at its own heights, from 0 to height_mm."""
        up, rim = np.asarray(z_mm, dtype=np.float64) / self.height_mm, self.width_mm / 2
        if self._form:
            return np.asarray(np.interp(up, LEVELS, self._form.radii.body) * self.stretch[0])
        if self.stem_mm is None or self.stem_top is None:
            return rim * (self.base + (1 - self.base) * up)
        stem = self.stem_mm / 2
        foot = (self.base * rim - stem) * np.maximum(1 - up / FOOT_TOP, 0) ** 2
        bowl = (rim - stem) * np.sqrt(np.maximum(up - self.stem_top, 0) / (1 - self.stem_top))
        return np.asarray(stem + foot + bowl)


Layout = tuple[Glass, ...]


def _heights(glass: Glass, steps: int) -> Doubles:
    """Of the rings that a standard shape needs, with so many to each of foot and bowl."""
    if glass.stem_top is None:
        return np.array([0, glass.height_mm], np.float64)
    even, top = np.arange(1, steps + 1) / steps, glass.height_mm
    foot, stem = FOOT_TOP * top, glass.stem_top * top
    # A bowl widens as the root of its height, so squares space its rings evenly in radius.
    return np.concatenate([[0], foot * even, [stem], stem + (top - stem) * even**2])


def posed(glass: Glass, pose: Pose, turns_deg: Sequence[float] = (0, 0, 0)) -> Layout:
    """The glass at the first turn; or a stack of two or three like it, one for each turn."""
    glass.require(pose)
    glasses = [glass.model_copy(update={"pose": pose, "turn_deg": turn}) for turn in turns_deg]
    if pose != "stacked":
        return (glasses[0],)
    stack = stacked(glasses)
    return stack if stack[-1].top_mm <= HIGHEST_STACK_MM else stack[:2]


def stacked(glasses: Sequence[Glass]) -> Layout:
    """The glasses, each let down into those before it until it touches. One alone is upright."""
    if len(glasses) == 1:
        return (glasses[0].model_copy(update={"pose": "upright", "lift_mm": 0}),)
    stack: list[Glass] = []
    for glass in glasses:
        glass.require("stacked")
        up, lift_mm = np.linspace(0, 1, 2001), 0.0  # a rim may catch it between two levels
        widest = np.interp(up, LEVELS, glass.form.radii.widest) * glass.stretch[0]
        for under in stack:
            # Nothing passes a narrower place higher up.
            bore = np.minimum.accumulate(under.form.radii.hollow[::-1])[::-1] * under.stretch[0]
            stops = np.interp(widest, bore, LEVELS * under.height_mm) - up * glass.height_mm
            lift_mm = max(lift_mm, under.lift_mm + float(stops.max()))
        stack.append(glass.model_copy(update={"pose": "stacked", "lift_mm": round(lift_mm, 2)}))
    return tuple(stack)
