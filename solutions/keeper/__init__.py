"""SAM 2 outlines things from point prompts, and a small classifier keeps those that are one glass.

The classifier reads a few measurements of each outline. What it cannot call is a doubt.
"""

from pathlib import Path
from typing import TYPE_CHECKING

from ..pretrained import options

if TYPE_CHECKING:
    from examiner import Examples

    from .choosing import Keeper

NEEDS = ("torch", "torchvision", "transformers")
EXTRA = "models"
TRAINING_COUNT = 64
FILE = "keeper.safetensors"


def load(
    weights: str | None = None,
    outliner: str = options.OUTLINER,
    threshold: float = 0.5,
    precision: str = "auto",
) -> "Keeper":
    options.share("threshold", threshold)
    options.one_of("precision", precision, options.PRECISIONS)
    path = options.weights_file(weights, FILE, "keeper")
    from ..pretrained import saved
    from ..pretrained.hub import hardware
    from ..pretrained.outliner import Outliner
    from .choosing import Keeper
    from .classifier import Classifier

    tensors, notes = saved.read(path)
    classifier = Classifier()
    saved.restore(classifier.state_dict(), tensors, path)
    sam = Outliner(outliner, hardware(precision))
    saved.check_base("outliner", outliner, sam.signature, notes)
    return Keeper(sam, classifier, threshold)


def train(
    examples: "Examples",
    folder: Path,
    outliner: str = options.OUTLINER,
    epochs: int = 60,
    precision: str = "auto",
) -> None:
    options.positive("epochs", epochs)
    options.one_of("precision", precision, options.PRECISIONS)
    options.one_of("extent", examples.extent, ("visible",))
    from .learning import fit

    fit(examples, folder / FILE, outliner, epochs, precision)
