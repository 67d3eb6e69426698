"""Every rule behind a score that could honestly be set another way, each as a named clause."""

from typing import Annotated, Any, Literal, get_args

from pydantic import Field

from examiner.errors import Refusal, unknown
from examiner.options import Pairs, as_pairs
from examiner.settings import AnyPath, Settings, checked, read_toml

Extent = Literal["visible", "whole"]
EXTENTS: tuple[Extent, ...] = get_args(Extent)


class Contract(Settings):
    """`Contract()` is the standard one. docs/marking.md explains each clause."""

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
    step: Literal["rim-mean", "fitted"] = "rim-mean"


def is_under(confidence: float | None, least: float) -> bool:
    """Networks give float32, whose 0.7 is 0.69999999: that much rounding is not "under 0.7"."""
    return confidence is not None and confidence < least * (1 - 2**-24)


def as_contract(contract: Contract | AnyPath | None, changes: Pairs) -> Contract:
    """The contract, or the one in a TOML file, or the standard one, with the changes made."""
    if contract is not None and not isinstance(contract, Contract):
        contract = _checked(read_toml(contract), f"Contract file {contract}")
    return _checked(vars(contract or Contract()) | as_pairs(changes, "--set"), "--set")


def _checked(clauses: dict[str, Any], where: str) -> Contract:
    for name in clauses:
        if name not in Contract.model_fields:
            raise Refusal(f"{where}: {unknown('clause', name, Contract.model_fields)}")
    return checked(Contract, clauses, where)
