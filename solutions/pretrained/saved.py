"""Trained weights on disk: one safetensors file that says what it was trained on."""

import math
from collections.abc import Mapping
from pathlib import Path

import torch
from safetensors import SafetensorError, safe_open
from safetensors.torch import save

from examiner import Refusal

FORMATS = ("1", "2")
"""Only `transformer` writes 2, whose decoder also reads colour and holes."""


def write(path: Path, tensors: Mapping[str, torch.Tensor], **notes: object) -> None:
    """The file appears whole or not at all, whenever the process is stopped."""
    plain = {name: tensor.detach().cpu().contiguous() for name, tensor in tensors.items()}
    metadata = {key: str(value) for key, value in {"format": 1, **notes}.items()}
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_suffix(".part")
    draft.write_bytes(save(plain, metadata))
    draft.replace(path)


def read(path: Path) -> tuple[dict[str, torch.Tensor], dict[str, str]]:
    """The tensors and the notes."""
    try:
        with safe_open(path, "pt") as file:
            names, notes = file.keys(), file.metadata() or {}
            tensors = {name: file.get_tensor(name) for name in names}
    except SafetensorError as error:
        raise Refusal(f"{path} is damaged ({error}). Delete it and train again.") from error
    if notes.get("format") not in FORMATS:
        raise Refusal(
            f"{path} has format {notes.get('format')}, and this release reads "
            f"{' and '.join(FORMATS)}. Upgrade glass-examiner, or train again."
        )
    return tensors, notes


def restore(
    parameters: Mapping[str, torch.Tensor], tensors: Mapping[str, torch.Tensor], path: Path
) -> None:
    """Fill every parameter from its tensor, leaving none of either over."""
    wanted, held = ({(name, t.shape) for name, t in side.items()} for side in (parameters, tensors))
    if wanted != held:
        raise Refusal(f"{path} does not fit this model at {min(wanted ^ held)[0]}. Train again.")
    with torch.no_grad():
        for name, parameter in parameters.items():
            parameter.copy_(tensors[name])


def check_base(option: str, name: str, signature: float, notes: Mapping[str, str]) -> None:
    """Weights trained on top of one model give believable nonsense on top of another."""
    if not math.isclose(signature, float(notes["signature"]), rel_tol=1e-7):
        raise Refusal(
            f"Option {option} is {name!r}, but the weights were trained on another model, "
            f"{notes[option]!r}. Give that one, or train again with --option {option}={name}."
        )
