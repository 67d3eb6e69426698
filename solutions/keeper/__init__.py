"""SAM 2 outlines things from point prompts, and a small classifier keeps those that are one glass.

The classifier reads a few measurements of each outline. What it cannot call is a doubt.
"""

from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from .. import photo
from ..pretrained import options

if TYPE_CHECKING:
    from examiner import Examples

    from ..parts import Find, Parts

NEEDS = ("torch", "torchvision", "transformers")
EXTRA = "models"
TRAINING_COUNT = 64
TRAINING_CONDITIONS = ("exact", "room")
TRAINING_PHOTOGRAPHS = 900
FILE = "keeper.safetensors"


def load(
    weights: str | None = None,
    outliner: str = options.OUTLINER,
    threshold: float | None = None,
    precision: str = "auto",
    backbone: str = options.BACKBONE,
) -> "Parts":
    if threshold is not None:
        options.share("threshold", threshold)
    options.one_of("precision", precision, options.PRECISIONS)
    path = options.weights_file(weights, FILE, "keeper")
    from ..parts import Parts
    from ..photo.patches import Patches
    from ..photo.reader import Reader
    from ..pretrained.hub import hardware
    from ..pretrained.outliner import Outliner
    from .choosing import with_depth
    from .classifier import Classifier
    from .photograph import in_photograph

    sam = Outliner(outliner, hardware(precision))
    depth: Find | None = None
    colour: Find | None = None
    models = [sam.model]
    if path.is_file():
        depth = partial(with_depth, sam, Classifier().read(path, sam), threshold or 0.5)
    if (path := path.with_name(photo.FILE)).is_file():
        reader = Reader(Patches(backbone, sam.hardware), path)
        models.append(reader.backbone.model)
        colour = partial(in_photograph, sam, reader, threshold or photo.THRESHOLD)
    return Parts(depth, colour, models=models)


def train(
    examples: "Examples",
    folder: Path,
    outliner: str = options.OUTLINER,
    epochs: int = 60,
    precision: str = "auto",
    backbone: str = options.BACKBONE,
) -> None:
    options.positive("epochs", epochs)
    options.one_of("precision", precision, options.PRECISIONS)
    options.one_of("extent", examples.extent, ("visible",))
    from ..photo.learning import fit_reader
    from ..photo.patches import Patches
    from ..pretrained.hub import hardware
    from ..pretrained.outliner import Outliner
    from .learning import fit

    if len(photographs := examples.only(photographs=True)):
        fit_reader(photographs, folder, Patches(backbone, hardware(precision)))
    if len(rest := examples.only(photographs=False)):
        fit(rest, folder / FILE, Outliner(outliner, hardware(precision)), epochs)
