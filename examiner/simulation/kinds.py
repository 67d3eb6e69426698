"""A kind of glass in a cell: its shape, its ranges of size and its poses."""

from collections.abc import Callable
from functools import lru_cache
from itertools import pairwise
from typing import Annotated, Any, Self

from pydantic import AfterValidator, Field, model_serializer

from examiner.errors import Refusal, reading
from examiner.settings import Between, Settings, checked
from examiner.simulation.forms import Form
from examiner.simulation.glass import KINDS, Coordinate, Glass, Pose
from examiner.simulation.glassware import BUILT_IN, Profile, built_in, from_profile
from examiner.simulation.meshes import Mesh

Range = Between[Coordinate]
Spans = dict[str, tuple[float, float]]
_SIZES = ("height_mm", "width_mm", "base", "stem_mm", "stem_top")
_VARIETY = 0.08
"""By which a built-in kind's height and width vary, each way."""
_ANY_GLASS = Glass(kind="any", x_mm=0, y_mm=0)


def _rises(profile: Profile) -> Profile:
    radii, heights = zip(*profile, strict=True)
    if heights[0] != 0 or heights[-1] == heights[-2] or any(a > b for a, b in pairwise(heights)):
        raise ValueError("give [radius, height] up the outside, from height 0 to the rim")
    if min(radii) < 0.5 or max(radii) > 1000 or not 25 <= heights[-1] <= 2000:  # as in cm
        raise ValueError("in mm, radii are from 0.5 to 1000, and the rim is 25 to 2000 high")
    return profile


class Ranges(Settings):
    """The shape is the `mesh`, the profile, the standard one if it has a `base`, or built in."""

    height_mm: Range | None = None
    width_mm: Range | None = None
    base: Range | None = None
    stem_mm: Range | None = None
    stem_top: Range | None = None
    mesh: Mesh | None = None
    profile_mm: (
        Annotated[Profile, Field(min_length=2, max_length=200), AfterValidator(_rises)] | None
    ) = None
    poses: Annotated[tuple[Pose, ...], Field(min_length=1, max_length=64)] | None = None

    @model_serializer(mode="wrap")
    def _what_is_used(self, dump: Callable[[Self], dict[str, Any]]) -> Any:
        return {k: value for k, value in dump(self).items() if k in _SIZES or value is not None}

    @property
    def is_plain(self) -> bool:
        """Whether its glasses are all upright and of the standard shape."""
        return bool(self.base) and set(self.poses or ()) <= {"upright"}

    def given(self) -> Spans:
        return {name: span for name in _SIZES if (span := getattr(self, name))}

    def check(self, name: str) -> None:
        """Refuse a kind of which some draw would be no glass."""
        shapes = [key for key in ("base", "mesh", "profile_mm") if getattr(self, key) is not None]
        if len(shapes) > 1:
            advice = "give this kind a name of its own" if name in KINDS else "keep one"
            raise Refusal(f"kinds {name}: {' and '.join(shapes)} each give a shape; {advice}")
        if not shapes and name not in BUILT_IN:
            raise Refusal(
                f"kinds {name}: give its shape: a mesh, a profile_mm, or height_mm, width_mm and "
                f"base. The built-in kinds are {', '.join(BUILT_IN)}"
            )
        if not self.base and (self.stem_mm or self.stem_top):
            raise Refusal(f"kinds {name}: stem_mm and stem_top go with base; remove them")
        for end in (0, 1):
            sizes = {key: span[end] for key, span in self.given().items()}
            if self.stem_mm:  # the thickest stem must suit the narrowest glass
                sizes["stem_mm"] = self.stem_mm[1 - end]
            checked(Glass, {"kind": name, "x_mm": 0, "y_mm": 0, **sizes}, f"kinds {name}")

    def form(self, name: str) -> Form | None:
        """None for the standard shape."""
        if self.mesh is not None:
            with reading(f"kinds {name}"):
                return _form_of(self.mesh)
        if self.profile_mm:
            return from_profile(self.profile_mm)
        return None if self.base else built_in(name)

    def drawn(self, name: str) -> Spans:
        """The ranges that a glass's sizes are drawn from."""
        if (given := self.given()) or self.mesh is not None or self.profile_mm:
            return given
        form = built_in(name)
        return {
            key: (round(size * (1 - _VARIETY), 1), round(size * (1 + _VARIETY), 1))
            for key, size in (("height_mm", form.height_mm), ("width_mm", form.width_mm))
        }

    def glass(self, name: str, sizes: dict[str, float]) -> Glass:
        """Upright at the origin. Not checked again: `check` has passed all of its sizes."""
        glass, form = _ANY_GLASS.model_copy(update={"kind": name, **sizes}), self.form(name)
        return glass.with_form(form) if form else glass

    def told(self, name: str) -> Spans:
        """The ranges that a solution is told. A form's base and stem are measured."""
        drawn, form = self.drawn(name), self.form(name)
        if form is None:
            return drawn
        ends = []
        for end in (0, 1):
            glass = self.glass(name, {key: span[end] for key, span in drawn.items()})
            sizes = {"height_mm": glass.height_mm, "width_mm": glass.width_mm, **form.proportions}
            if "stem_mm" in sizes:
                sizes["stem_mm"] = round(sizes["stem_mm"] * glass.stretch[0], 3)
            ends.append(sizes)
        return {key: (ends[0][key], ends[1][key]) for key in ends[0]}


@lru_cache(maxsize=32)
def _form_of(mesh: Mesh) -> Form:
    return Form.of(mesh.vertices, mesh.faces)
