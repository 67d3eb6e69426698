"""A small network trained from scratch: each pixel votes on the table for its glass's axis."""

from __future__ import annotations

from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING

from examiner import Refusal

if TYPE_CHECKING:
    from examiner import Examples

    from .finder import Finder

TRAINING_COUNT = 3000


def load(weights: str | None = None) -> Finder:
    """The networks in the folder `weights`, or those that come with the package."""
    from .finder import Finder

    return Finder(Path(__file__).with_name("weights") if weights is None else Path(weights))


def train(examples: Examples, folder: Path, *, seed: int = 0, steps: int = 11_000) -> None:
    """Fit the networks from random weights and write them into the folder."""
    for name, value, least in (("seed", seed, 0), ("steps", steps, 1)):
        if type(value) is not int or not least <= value < 2**32:
            raise Refusal(f"{name} is {value!r}; give a whole number from {least} to {2**32 - 1}.")
    if examples.extent != "visible":
        raise Refusal(
            f"The extent is {examples.extent!r}, but trained learns visible pixels only. "
            "Train it with the extent 'visible'."
        )
    if missing := [name for name in ("torch", "onnx", "safetensors") if not find_spec(name)]:
        raise Refusal(
            f"Training needs {', '.join(missing)}. "
            'Install the extra from the project\'s folder with: pip install ".[train]"'
        )
    from .export import export
    from .fit import fit

    export(fit(examples, folder / "checkpoint" / "state.safetensors", seed, steps), folder)
