"""DETR as it downloads: the boxes that it names as drinking vessels prompt frozen SAM 2.

Nothing is fitted. Whatever else the detector names is stated as a doubt.
"""

from functools import partial
from typing import TYPE_CHECKING

from .pretrained import options

if TYPE_CHECKING:
    from .parts import Parts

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
    from .parts import Parts
    from .pretrained.detector import BoxesToMasks, fetch_detector
    from .pretrained.hub import hardware
    from .pretrained.outliner import Outliner

    detr, sam = fetch_detector(detector), Outliner(outliner, hardware(precision))
    pipeline = BoxesToMasks(detr, sam)
    depth = partial(pipeline.with_depth, threshold or LIKELY)
    photo = partial(pipeline.in_photograph, threshold or SURE)
    return Parts(depth, photo, models=[detr, sam.model])
