"""Small networks that run without torch: each pixel votes for the glass that it belongs to."""

from __future__ import annotations

from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING

from examiner import Refusal

if TYPE_CHECKING:
    from examiner import Examples

    from ..parts import Parts

FORMAT = 2
"""Of the weights. Format 1 is read too."""
STEPS = 15_500
"""Of the three networks together."""
TRAINING_COUNT = 280
TRAINING_CONDITIONS = ("exact", "noisy", "cluttered", "clear", "room")
TRAINING_PHOTOGRAPHS = 900
TRAINING_FAMILIES = ("ordinary", "crowded", "packed", "assorted", "service")


def load(weights: str | None = None) -> Parts:
    """The networks in the folder `weights`, or those that come with the package."""
    from .finder import parts_in

    return parts_in(Path(__file__).with_name("weights") if weights is None else Path(weights))


def train(examples: Examples, folder: Path, *, seed: int = 0, steps: int = STEPS) -> None:
    """Fit each network that has pictures to learn from, and write it into the folder."""
    for name, value, least in (("seed", seed, 0), ("steps", steps, 1)):
        if type(value) is not int or not least <= value < 2**32:
            raise Refusal(f"{name} is {value!r}; give a whole number from {least} to {2**32 - 1}.")
    if examples.extent != "visible":
        raise Refusal(
            f"The extent is {examples.extent!r}, but trained learns visible pixels only. "
            "Train it with the extent 'visible'."
        )
    needs = ["torch", "onnx", "safetensors"] + ["timm"] * bool(len(examples.only(photographs=True)))
    if missing := [name for name in needs if not find_spec(name)]:
        raise Refusal(
            f"Training needs {', '.join(missing)}. "
            'Install the extra from the project\'s folder with: pip install ".[train]"'
        )
    from .fit import fit_all

    fit_all(examples, folder, seed, steps)
