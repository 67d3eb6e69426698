"""The figures that runs are ranked by."""

from typing import Literal, NamedTuple


class Figure(NamedTuple):
    label: str
    unit: Literal["%", "per 100", "mm"]
    high_is_good: bool
    least: float = 0.0
    most: float = float("inf")


FIGURES = {
    "score": Figure("score", "%", True, most=1),
    "found": Figure("found", "per 100", True, most=1),
    "merged": Figure("merged", "per 100", False),
    "coverage": Figure("coverage", "%", True, most=1),
    "spill": Figure("spill", "%", False, most=1),
    "iou": Figure("IoU", "%", True, most=1),
    "place_mm": Figure("place error", "mm", False),
    "mean_place_excess_mm": Figure("place excess", "mm", False, least=float("-inf")),
}
RATIOS = ("score", "found", "merged")
"""The others are over found glasses: medians, unless their name says otherwise."""
PLACES = ("place_mm", "mean_place_excess_mm")
