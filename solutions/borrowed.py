"""DETR as it downloads: the boxes that it names as drinking vessels prompt frozen SAM 2.

Nothing is fitted. Whatever else the detector names is stated as a doubt.
"""

from typing import TYPE_CHECKING

from .pretrained import options

if TYPE_CHECKING:
    from .pretrained.parts import Parts

NEEDS = ("torch", "torchvision", "transformers", "timm")
EXTRA = "models"
LIKELY, SURE = 0.5, 0.8
"""The default thresholds: with depth, and in a photograph."""


def load(
    detector: str = options.DETECTOR,
    outliner: str = options.OUTLINER,
    threshold: float | None = None,
    precision: str = "auto",
) -> "Parts":
    if threshold is not None:
        options.share("threshold", threshold)
    options.one_of("precision", precision, options.PRECISIONS)
    from .pretrained.detector import BoxesToMasks, fetch_detector
    from .pretrained.hub import hardware
    from .pretrained.outliner import Outliner
    from .pretrained.parts import Parts

    detr, sam = fetch_detector(detector), Outliner(outliner, hardware(precision))
    depth = BoxesToMasks(detr, sam, threshold or LIKELY).with_depth
    photo = BoxesToMasks(detr, sam, threshold or SURE).in_photograph
    return Parts(depth, photo, [detr, sam.model])
