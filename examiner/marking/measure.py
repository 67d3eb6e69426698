"""How well a report's pixels agree with its glass's, and whether a glass counts at all."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from examiner.marking.contract import Contract, Extent
from examiner.marking.match import PictureTruth, Sighting

EARNS_OVER_IOU = 0.5


class Overlap(NamedTuple):
    coverage: float
    spill: float
    iou: float


def overlap(sighting: Sighting, number: int, extent: Extent) -> Overlap:
    if extent == "whole":
        mask, whole = sighting.report.mask, sighting.key.view.truth.silhouette(number)
        shared, claimed, true = (int(np.count_nonzero(m)) for m in (mask & whole, mask, whole))
    else:
        shared, claimed = sighting.owned[number], sighting.pixels
        true = sighting.key.visible[number]
    return Overlap(shared / true, (claimed - shared) / claimed, shared / (claimed + true - shared))


def earnings(sighting: Sighting, number: int, extent: Extent) -> float:
    iou = overlap(sighting, number, extent).iou
    return iou if iou > EARNS_OVER_IOU else 0.0


def is_ignored(number: int, keys: Iterable[PictureTruth], contract: Contract) -> bool:
    """Whether no one picture shows both enough pixels and enough of the silhouette."""
    shown = ((key.visible[number], key.whole_pixels[number]) for key in keys)
    return not any(
        visible >= contract.min_visible_pixels
        and visible / max(whole, 1) >= contract.min_visible_fraction
        for visible, whole in shown
    )
