"""A query-based segmenter trained on this cell, on top of frozen DINOv2.

With extent=whole it learns whole silhouettes, and works out from depth which pixels it only
asserts.
"""

from pathlib import Path
from typing import TYPE_CHECKING

from examiner import Refusal

from ..pretrained import options

if TYPE_CHECKING:
    from examiner import Examples

    from ..parts import Parts

NEEDS = ("torch", "torchvision", "transformers")
EXTRA = "models"
TRAINING_COUNT = 28
TRAINING_CONDITIONS = ("exact", "noisy", "cluttered", "clear", "room")
TRAINING_PHOTOGRAPHS = 900
FILE = "decoder.safetensors"
EPOCHS = 14
EXTENTS = ("visible", "whole")


def load(
    weights: str | None = None,
    backbone: str = options.BACKBONE,
    extent: str = "visible",
    name_asserted: bool = True,
    threshold: float | None = None,
    precision: str = "auto",
) -> "Parts":
    options.one_of("extent", extent, EXTENTS)
    if threshold is not None:
        options.share("threshold", threshold)
    options.one_of("precision", precision, options.PRECISIONS)
    if name_asserted is not True and (name_asserted is not False or extent != "whole"):
        raise Refusal(
            f"Option name_asserted is {name_asserted!r}. "
            "Give true, or give false together with --option extent=whole."
        )
    training = "transformer" if extent == "visible" else "transformer --option extent=whole"
    folder = options.weights_file(weights, FILE, training).parent
    from ..pretrained.hub import hardware
    from .cloud import Backbone
    from .finder import parts_in

    return parts_in(
        folder, Backbone(backbone, hardware(precision)), threshold, extent, name_asserted
    )


def train(
    examples: "Examples",
    folder: Path,
    backbone: str = options.BACKBONE,
    epochs: int | None = None,
    precision: str = "auto",
) -> None:
    """The extent is that of the examples' labels."""
    if epochs is not None:
        options.positive("epochs", epochs)
    options.one_of("precision", precision, options.PRECISIONS)
    photographs, rest = examples.only(photographs=True), examples.only(photographs=False)
    if examples.extent == "whole" and not len(rest):
        raise Refusal("Whole silhouettes are learnt from depth, and these pictures have none.")
    from ..photo.learning import fit_reader
    from ..pretrained import saved
    from ..pretrained.hub import hardware
    from .cloud import Backbone
    from .learning import FORMAT, fit

    frozen = Backbone(backbone, hardware(precision))
    if len(rest):
        decoder = fit(rest, folder, frozen, epochs or EPOCHS)
        halved = {key: value.half() for key, value in decoder.named_parameters()}
        notes = {"backbone": backbone, "signature": frozen.signature, "extent": examples.extent}
        saved.write(folder / FILE, halved, format=FORMAT, **notes)
    if len(photographs) and examples.extent == "visible":
        fit_reader(photographs, folder, frozen, epochs)
