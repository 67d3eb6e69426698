"""The pipeline of `borrowed`, with DETR trained further on this cell by a low-rank adapter.

Every setting is the same, so the gap between the two measures training alone.
"""

from pathlib import Path
from typing import TYPE_CHECKING

from ..pretrained import options

if TYPE_CHECKING:
    from examiner import Examples

    from ..pretrained.detector import BoxesToMasks

NEEDS = ("torch", "torchvision", "transformers", "timm")
EXTRA = "models"
TRAINING_COUNT = 240
FILE = "adapter.safetensors"


def load(
    weights: str | None = None,
    detector: str = options.DETECTOR,
    outliner: str = options.OUTLINER,
    threshold: float | None = None,
    precision: str = "auto",
) -> "BoxesToMasks":
    if threshold is not None:
        options.share("threshold", threshold)
    options.one_of("precision", precision, options.PRECISIONS)
    path = options.weights_file(weights, FILE, "finetuned")
    from ..pretrained.detector import BoxesToMasks
    from ..pretrained.hub import hardware
    from .adapter import adapted_detector

    return BoxesToMasks(adapted_detector(detector, path), outliner, threshold, hardware(precision))


def train(
    examples: "Examples",
    folder: Path,
    detector: str = options.DETECTOR,
    epochs: int = 5,
    precision: str = "auto",
) -> None:
    options.positive("epochs", epochs)
    options.one_of("precision", precision, options.PRECISIONS)
    options.one_of("extent", examples.extent, ("visible",))
    from .learning import fit

    fit(examples, folder / FILE, detector, epochs, precision)
