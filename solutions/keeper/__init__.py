"""SAM 2 outlines things from point prompts, and a small classifier keeps those that are one glass.

The classifier reads a few measurements of each outline. What it cannot call is a doubt.
"""

from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from ..pretrained import options

if TYPE_CHECKING:
    from examiner import Examples

    from ..pretrained.parts import Find, Parts

NEEDS = ("torch", "torchvision", "transformers")
EXTRA = "models"
TRAINING_COUNT = 64
TRAINING_CONDITIONS = ("exact", "room")
TRAINING_PHOTOGRAPHS = 240
OUTLINED = 80
"""Of the photographs. SAM 2 is slow, and each gives the classifier some 40 outlines."""
WITH_DEPTH, IN_PHOTOGRAPH = 0.5, 0.4
"""The default thresholds. The second was chosen on drawn pictures."""
FILE, PHOTO_FILE = "keeper.safetensors", "photo.safetensors"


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
    path = options.weights_file(weights, FILE, "keeper", PHOTO_FILE)
    from ..pretrained.glassiness import Glassiness
    from ..pretrained.hub import hardware
    from ..pretrained.outliner import Outliner
    from ..pretrained.parts import Parts
    from . import choosing, measures, photograph
    from .classifier import Classifier

    sam = Outliner(outliner, hardware(precision))
    depth: Find | None = None
    photo: Find | None = None
    models = [sam.model]
    if path.is_file():
        classifier = Classifier(measures.COUNT).read(path, sam)
        depth = partial(choosing.with_depth, sam, classifier, threshold or WITH_DEPTH)
    if (path := path.with_name(PHOTO_FILE)).is_file():
        glass = Glassiness(backbone, sam.hardware)
        glass.read(options.weights_file(weights, options.GLASSINESS, "keeper"))
        models.append(glass.model)
        classifier = Classifier(photograph.COUNT).read(path, sam)
        photo = partial(choosing.in_photograph, sam, glass, classifier, threshold or IN_PHOTOGRAPH)
    return Parts(depth, photo, models)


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
    from ..pretrained.glassiness import Glassiness
    from ..pretrained.glassiness_learning import fit_glassiness
    from ..pretrained.hub import hardware
    from ..pretrained.outliner import Outliner
    from .learning import fit, in_photograph, with_depth

    sam = Outliner(outliner, hardware(precision))
    if len(photographs := examples.only(photographs=True)):
        glass = Glassiness(backbone, sam.hardware)
        fit_glassiness(glass, photographs, folder / options.GLASSINESS)
        lesson = partial(in_photograph, sam, glass)
        fit(photographs[:OUTLINED], folder / PHOTO_FILE, sam, lesson, epochs)
    if len(rest := examples.only(photographs=False)):
        fit(rest, folder / FILE, sam, partial(with_depth, sam), epochs)
