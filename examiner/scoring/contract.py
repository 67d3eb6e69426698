"""Every rule behind a score that could honestly be set another way, each as a named clause."""

from typing import Annotated, Any, Literal, get_args

from pydantic import AfterValidator, Field

from examiner.errors import Refusal, unknown
from examiner.options import Pairs, as_pairs
from examiner.settings import AnyPath, Settings, checked, read_toml, refusing

Extent = Literal["visible", "whole"]
EXTENTS: tuple[Extent, ...] = get_args(Extent)


def _a_step(name: str) -> str:
    from examiner.scoring.steps import STEPS  # steps need answers, which need this module

    if name not in STEPS:
        raise unknown("step", name, STEPS)
    return name


class Contract(Settings):
    """The rules of the marking. `Contract()` is the standard one; docs/marking.md has more.

    Args:
        keep: which station's report a glass is measured by.
        extent: whether masks are held against visible pixels, or whole silhouettes.
        min_visible_pixels, min_visible_fraction: a glass that no picture shows so much of is
            ignored.
        min_confidence, min_pixels: a report under either is set aside.
        merged_share: a report is merged if two glasses each own more of it than this.
        stray_share: a report is stray if more of it than this is no glass.
        place_tolerance_mm: a glass is placed only if its place is this close.
        rim_band_mm, width_percentile: the settings of the step `rim-mean`.
        step: how masks become a place. If it is not given, it is `rim-mean` for perfect depth
            and `outline` under a condition, for meshes and poses, or for unsound depth on glass.

    Example:
        >>> contract = examiner.Contract(min_pixels=1000)
        >>> examiner.run("floor", arrangement=10038, contract=contract).contract.min_pixels
        1000
    """

    keep: Literal["nearest-reporting", "nearest-only", "by-place"] = "nearest-reporting"
    extent: Extent = "visible"
    min_visible_pixels: Annotated[int, Field(ge=0)] = 0
    min_visible_fraction: Annotated[float, Field(ge=0, le=1)] = 0.0
    min_confidence: Annotated[float, Field(ge=0)] = 0.0
    min_pixels: Annotated[int, Field(ge=1)] = 100
    merged_share: Annotated[float, Field(ge=0, lt=0.5)] = 0.2
    stray_share: Annotated[float, Field(ge=0, le=1)] = 0.5
    place_tolerance_mm: Annotated[float, Field(ge=0)] = 5.0
    rim_band_mm: Annotated[float, Field(ge=0)] = 8.0
    width_percentile: Annotated[float, Field(ge=0, le=100)] = 95.0
    step: Annotated[str, AfterValidator(_a_step)] = "rim-mean"

    def __init__(self, /, **clauses: Any) -> None:
        with refusing():
            super().__init__(**clauses)

    @property
    def reads_depth(self) -> bool:
        """Whether the step needs true depth on the glass."""
        from examiner.scoring.steps import step_named

        return step_named(self.step).READS_DEPTH


def is_under(confidence: float | None, least: float) -> bool:
    """Networks give float32, whose 0.7 is 0.69999999: that much rounding is not "under 0.7"."""
    return confidence is not None and confidence < least * (1 - 2**-24)


def as_contract(
    contract: Contract | AnyPath | None, changes: Pairs, by_outline: bool = False
) -> Contract:
    """The contract, or the one in a TOML file, or the standard one, with the changes made."""
    clauses: dict[str, Any] = {"step": "outline"} if by_outline else {}
    changed = as_pairs(changes, "--set")
    if isinstance(contract, Contract):
        clauses |= contract.model_dump(exclude_unset=True)
    elif contract is not None:
        clauses |= _checked(read_toml(contract), f"Contract file {contract}")
    return checked(Contract, clauses | _checked(changed, "--set"), "The contract")


def _checked(clauses: dict[str, Any], where: str) -> dict[str, Any]:
    for name in clauses:
        if name not in Contract.model_fields:
            raise Refusal(f"{where}: {unknown('clause', name, Contract.model_fields)}")
    checked(Contract, clauses, where)
    return clauses
