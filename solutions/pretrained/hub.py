"""Loading a pretrained model by name or from a folder, and choosing where it runs."""

import hashlib
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import torch
import transformers
from transformers.utils.hub import cached_file

from examiner import Refusal

from . import options
from .view import Floats

# All three models were trained on images scaled by ImageNet's statistics.
MEAN = np.array([0.485, 0.456, 0.406], np.float32)
SPREAD = np.array([0.229, 0.224, 0.225], np.float32)
PINNED = {
    options.DETECTOR: "1d5f47bd3bdd2c4bbfa585418ffe6da5028b4c0b",
    options.OUTLINER: "de431c4043854a71d8101e17995dfe596bf101a5",
    options.BACKBONE: "ed25f3a31f01632728cabb09d1542f84ab7b0056",
}
"""The commits of the default models that the shipped weights go with."""


@dataclass(frozen=True)
class Hardware:
    device: torch.device
    dtype: torch.dtype

    def image(self, rgb: Floats, size: tuple[int, int]) -> torch.Tensor:
        """A batch of one image, stretched to (width, height)."""
        scaled = (cv2.resize(rgb, size) - MEAN) / SPREAD
        return torch.from_numpy(scaled).permute(2, 0, 1)[None].to(self.device, self.dtype)

    def autocast(self) -> torch.autocast:
        return torch.autocast(self.device.type, torch.bfloat16, self.dtype == torch.bfloat16)


def hardware(precision: str) -> Hardware:
    """The GPU if there is one. `auto` takes bfloat16 where it is native, and so the quicker."""
    if torch.cuda.is_available():
        device, native = "cuda", torch.cuda.is_bf16_supported(including_emulation=False)
    else:
        device, native = "cpu", torch.cpu._is_avx512_bf16_supported()
    halved = native if precision == "auto" else precision == "bfloat16"
    return Hardware(torch.device(device), torch.bfloat16 if halved else torch.float32)


def settings_of(option: str, name: object, types: tuple[str, ...]) -> dict[str, Any]:
    """A model's config.json, once it is known to be of an architecture that the option takes."""
    # Its reports list only harmless leftovers; `fetch` checks for what matters.
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    try:
        settings, _ = transformers.PreTrainedConfig.get_config_dict(
            str(name), revision=_commit(name)
        )
    except (OSError, ValueError) as error:
        raise _unreadable(option, name, error) from error
    if settings.get("model_type") not in types:
        raise Refusal(
            f"Option {option} is {name!r}, whose model_type is {settings.get('model_type')!r}. "
            f"Give a model of type {types[0]!r}: its name on huggingface.co, or its folder."
        )
    return settings


def fetch(option: str, name: object, architecture: Any, **settings: Any) -> Any:
    """The frozen model. transformers would fill missing weights with random numbers: refuse.

    Its `model_revisions` says which it is, for the scorecard.
    """
    try:
        commit = _commit(name)
        model, loaded = architecture.from_pretrained(
            str(name),
            revision=commit,
            use_safetensors=True,
            output_loading_info=True,
            dtype="float32",
            **settings,
        )
    except (OSError, RuntimeError) as error:
        raise _unreadable(option, name, error) from error
    if missing := sorted(loaded["missing_keys"]):
        raise Refusal(
            f"Option {option} is {name!r}, which lacks {len(missing)} of the weights of a "
            f"{architecture.__name__}, such as {missing[0]}. Give a complete model."
        )
    model.model_revisions = {str(name): commit or _content(Path(str(name)))}
    return model.eval().requires_grad_(False)


def _commit(name: object) -> str | None:
    """The pinned one, or else the hub's newest. A folder has none."""
    if Path(str(name)).exists():
        return None
    if str(name) in PINNED:
        return PINNED[str(name)]
    # The cache keeps each commit's files in a folder of that name.
    return Path(cached_file(str(name), "config.json") or "").parent.name


def _content(folder: Path) -> str:
    digest = hashlib.sha256()
    for path in sorted([folder / "config.json", *folder.glob("*.safetensors")]):
        with path.open("rb") as file:
            digest.update(hashlib.file_digest(file, "sha256").digest())
    return f"sha256:{digest.hexdigest()[:16]}"


def signature(model: torch.nn.Module) -> float:
    """A number that tells one pretrained model from another, whatever its name or folder."""
    return sum(float(p.double().abs().sum()) for p in model.parameters() if p.ndim > 1)


def _unreadable(option: str, name: object, error: Exception) -> Refusal:
    return Refusal(
        f"Option {option} is {name!r}, which could not be loaded: {str(error).splitlines()[0]} "
        "Give a model's name on huggingface.co, or a folder with its config.json and "
        "model.safetensors. A name needs the network once, so run it first without --sandbox."
    )
