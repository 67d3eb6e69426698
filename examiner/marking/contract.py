"""Every rule behind a score that could honestly be set another way, each as a named clause."""

from typing import Annotated, Literal, get_args

from pydantic import Field

from examiner.settings import Settings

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
    rim_band_mm: Annotated[float, Field(ge=0)] = 8.0
    width_percentile: Annotated[float, Field(ge=0, le=100)] = 95.0
    step: Literal["rim-mean", "fitted"] = "rim-mean"


def is_under(confidence: float | None, least: float) -> bool:
    """Networks give float32, whose 0.7 is 0.69999999: that much rounding is not "under 0.7"."""
    return confidence is not None and confidence < least * (1 - 2**-24)
