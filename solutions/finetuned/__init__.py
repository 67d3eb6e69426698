"""The pipeline of `borrowed`, trained further on our pictures.

With depth, DETR has a low-rank adapter. In a photograph it stays as it downloads, having learnt
from real ones, and a small network tells its glasses from its opaque cups.
"""

from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from ..pretrained import options

if TYPE_CHECKING:
    from examiner import Examples

    from ..pretrained.parts import Find, Parts

NEEDS = ("torch", "torchvision", "transformers", "timm")
EXTRA = "models"
TRAINING_COUNT = 240
TRAINING_CONDITIONS = ("exact", "room")
TRAINING_PHOTOGRAPHS = 240
FILE = "adapter.safetensors"


def load(
    weights: str | None = None,
    detector: str = options.DETECTOR,
    outliner: str = options.OUTLINER,
    threshold: float = 0.5,
    precision: str = "auto",
    backbone: str = options.BACKBONE,
) -> "Parts":
    options.share("threshold", threshold)
    options.one_of("precision", precision, options.PRECISIONS)
    path = options.weights_file(weights, FILE, "finetuned", options.GLASSINESS)
    from ..pretrained.detector import BoxesToMasks, fetch_detector
    from ..pretrained.glassiness import Glassiness
    from ..pretrained.hub import hardware
    from ..pretrained.outliner import Outliner
    from ..pretrained.parts import Parts
    from .adapter import adapted_detector

    sam = Outliner(outliner, hardware(precision))
    depth: Find | None = None
    photo: Find | None = None
    models = [sam.model]
    if path.is_file():
        models.append(adapted := adapted_detector(detector, path))
        depth = BoxesToMasks(adapted, sam, threshold).with_depth
    if (path := path.with_name(options.GLASSINESS)).is_file():
        plain, glass = fetch_detector(detector), Glassiness(backbone, sam.hardware).read(path)
        models += [plain, glass.model]
        photo = partial(BoxesToMasks(plain, sam, threshold).in_photograph, is_glass=glass.within)
    return Parts(depth, photo, models)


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
    from ..pretrained.glassiness import Glassiness
    from ..pretrained.glassiness_learning import fit_glassiness
    from ..pretrained.hub import hardware
    from .learning import fit

    if len(photographs := examples.only(photographs=True)):
        glass = Glassiness(backbone, hardware(precision))
        fit_glassiness(glass, photographs, folder / options.GLASSINESS)
    if len(rest := examples.only(photographs=False)):
        fit(rest, folder / FILE, detector, epochs, precision)
