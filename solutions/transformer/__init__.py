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

    from .segmenter import Segmenter

NEEDS = ("torch", "torchvision", "transformers")
EXTRA = "models"
TRAINING_COUNT = 28
TRAINING_CONDITIONS = ("exact", "noisy", "cluttered", "clear")
FILE = "decoder.safetensors"
EXTENTS = ("visible", "whole")


def load(
    weights: str | None = None,
    backbone: str = options.BACKBONE,
    extent: str = "visible",
    name_asserted: bool = True,
    threshold: float = 0.5,
    precision: str = "auto",
) -> "Segmenter":
    options.one_of("extent", extent, EXTENTS)
    options.share("threshold", threshold)
    options.one_of("precision", precision, options.PRECISIONS)
    if name_asserted is not True and (name_asserted is not False or extent != "whole"):
        raise Refusal(
            f"Option name_asserted is {name_asserted!r}. "
            "Give true, or give false together with --option extent=whole."
        )
    training = "transformer" if extent == "visible" else "transformer --option extent=whole"
    path = options.weights_file(weights, FILE, training)
    from ..pretrained import saved
    from ..pretrained.hub import hardware
    from .cloud import Backbone
    from .network import Decoder
    from .segmenter import Segmenter

    tensors, notes = saved.read(path)
    if notes["extent"] != extent:
        raise Refusal(
            f"The weights in {weights} were trained for extent={notes['extent']}, not {extent}. "
            f"Give that option, or make others with: examine train --solution {training}"
        )
    frozen = Backbone(backbone, hardware(precision))
    saved.check_base("backbone", backbone, frozen.signature, notes)
    decoder = Decoder(frozen.channels, cued=notes["format"] != "1")
    saved.restore(dict(decoder.named_parameters()), tensors, path)
    return Segmenter(frozen, decoder, threshold, extent == "whole", name_asserted)


def train(
    examples: "Examples",
    folder: Path,
    backbone: str = options.BACKBONE,
    epochs: int = 14,
    precision: str = "auto",
) -> None:
    """The extent is that of the examples' labels."""
    options.positive("epochs", epochs)
    options.one_of("precision", precision, options.PRECISIONS)
    from .learning import fit

    fit(examples, folder / FILE, backbone, epochs, precision)
