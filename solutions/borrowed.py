"""DETR as it downloads: the boxes that it names as drinking vessels prompt frozen SAM 2.

Nothing is fitted. Whatever else the detector names is stated as a doubt.
"""

from typing import TYPE_CHECKING

from .pretrained import options

if TYPE_CHECKING:
    from .pretrained.detector import BoxesToMasks

NEEDS = ("torch", "torchvision", "transformers", "timm")
EXTRA = "models"


def load(
    detector: str = options.DETECTOR,
    outliner: str = options.OUTLINER,
    threshold: float | None = None,
    precision: str = "auto",
) -> "BoxesToMasks":
    if threshold is not None:
        options.share("threshold", threshold)
    options.one_of("precision", precision, options.PRECISIONS)
    from .pretrained.detector import BoxesToMasks, fetch_detector
    from .pretrained.hub import hardware

    return BoxesToMasks(fetch_detector(detector), outliner, threshold, hardware(precision))
