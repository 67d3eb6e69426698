"""The pipeline of `borrowed`, trained further on our pictures.

With depth, DETR has a low-rank adapter. In a photograph it stays as it downloads, having learnt
from real ones, and a decoder that learnt from ours drops its opaque cups and adds what it missed.
"""

from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from .. import photo
from ..pretrained import options

if TYPE_CHECKING:
    from examiner import Examples

    from ..parts import Find, Parts

NEEDS = ("torch", "torchvision", "transformers", "timm")
EXTRA = "models"
TRAINING_COUNT = 240
TRAINING_CONDITIONS = ("exact", "room")
TRAINING_PHOTOGRAPHS = 900
FILE = "adapter.safetensors"


def load(
    weights: str | None = None,
    detector: str = options.DETECTOR,
    outliner: str = options.OUTLINER,
    threshold: float | None = None,
    precision: str = "auto",
    backbone: str = options.BACKBONE,
) -> "Parts":
    if threshold is not None:
        options.share("threshold", threshold)
    options.one_of("precision", precision, options.PRECISIONS)
    path = options.weights_file(weights, FILE, "finetuned")
    from ..parts import Parts
    from ..photo.patches import Patches
    from ..photo.reader import Reader
    from ..pretrained.detector import BoxesToMasks, fetch_detector
    from ..pretrained.hub import hardware
    from ..pretrained.outliner import Outliner
    from .adapter import adapted_detector
    from .photograph import in_photograph

    sam = Outliner(outliner, hardware(precision))
    depth: Find | None = None
    colour: Find | None = None
    models = [sam.model]
    if path.is_file():
        models.append(adapted := adapted_detector(detector, path))
        depth = partial(BoxesToMasks(adapted, sam).with_depth, threshold or 0.5)
    if (path := path.with_name(photo.FILE)).is_file():
        plain, reader = fetch_detector(detector), Reader(Patches(backbone, sam.hardware), path)
        models += [plain, reader.backbone.model]
        pipeline = BoxesToMasks(plain, sam)
        colour = partial(in_photograph, pipeline, reader, threshold or photo.THRESHOLD)
    return Parts(depth, colour, models=models)


def train(
    examples: "Examples",
    folder: Path,
    detector: str = options.DETECTOR,
    epochs: int = 5,
    precision: str = "auto",
    backbone: str = options.BACKBONE,
) -> None:
    options.positive("epochs", epochs)
    options.one_of("precision", precision, options.PRECISIONS)
    options.one_of("extent", examples.extent, ("visible",))
    from ..photo.learning import fit_reader
    from ..photo.patches import Patches
    from ..pretrained.hub import hardware
    from .learning import fit

    if len(photographs := examples.only(photographs=True)):
        fit_reader(photographs, folder, Patches(backbone, hardware(precision)))
    if len(rest := examples.only(photographs=False)):
        fit(rest, folder / FILE, detector, epochs, precision)
