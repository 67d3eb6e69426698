"""The training loop and its checkpoints."""

import hashlib
import json
from pathlib import Path

import torch
from safetensors import safe_open
from safetensors.torch import load_file, save_file
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits

from examiner import Examples, Refusal

from .features import FORMAT
from .lessons import Batch, make_batch
from .networks import Networks

LEARNING_RATE = 4e-3
CHECKPOINT_STEPS = 200


def fit(examples: Examples, checkpoint: Path, seed: int, steps: int) -> Networks:
    """Train from random weights, or go on from the checkpoint if there is one."""
    device = torch.device("cuda" if torch.cuda.is_available() else "cpu")
    torch.manual_seed(seed)
    networks = Networks().to(device)
    optimiser = torch.optim.AdamW(
        networks.parameters(), betas=(0.9, 0.98), weight_decay=0.02, fused=True
    )
    recipe = _recipe(examples, seed, steps)
    done = _resume(checkpoint, recipe, networks, optimiser) if checkpoint.exists() else 0
    for step in range(done, steps):
        # A short warm-up, a plateau, then a straight line down to nothing.
        share = min((step + 1) / (0.02 * steps), 1, (steps - step) / (0.6 * steps))
        optimiser.param_groups[0]["lr"] = LEARNING_RATE * share
        # A batch is only a few scenes, so the last steps normalise as the finished network will.
        networks.train(step < 0.8 * steps)
        optimiser.zero_grad()
        loss(networks, make_batch(examples, seed, step), device).backward()
        for network in networks.children():
            torch.nn.utils.clip_grad_norm_(network.parameters(), 1.0)
        optimiser.step()
        if (step + 1) % CHECKPOINT_STEPS == 0 or step + 1 == steps:
            _save(checkpoint, recipe, step + 1, networks, optimiser)
        examples.progress("Training", step + 1, steps)
    return networks.cpu().eval()


def loss(networks: Networks, batch: Batch, device: torch.device) -> Tensor:
    given = {name: torch.from_numpy(part).to(device) for name, part in batch._asdict().items()}
    odds = networks.glass(given["relief"])
    mistaken = binary_cross_entropy_with_logits(odds, given["is_glass"], given["relief_weight"])

    grid = given["grid"].contiguous(memory_format=torch.channels_last)
    with torch.autocast(device.type, torch.bfloat16, enabled=_has_bfloat16(device)):
        votes = networks.votes(grid, given["cells"], given["pixels"])
    miss_mm = ((votes[..., :2] - given["to_axis_mm"]).square().sum(-1) + 1).sqrt()
    # The expected error learns from the miss but cannot excuse it, or hard pixels would give up.
    expected_mm = votes[..., 2]
    surprise = miss_mm.detach() / expected_mm + expected_mm.log()
    total: Tensor = mistaken + ((miss_mm / 10 + surprise / 20) * given["vote_weight"]).mean()
    return total


def _has_bfloat16(device: torch.device) -> bool:
    """Whether the hardware does bfloat16 itself; emulated, it is far slower than float32."""
    if device.type == "cuda":
        return bool(torch.cuda.is_bf16_supported(including_emulation=False))
    return bool(torch.cpu._is_avx512_bf16_supported())


def _recipe(examples: Examples, seed: int, steps: int) -> str:
    """What a checkpoint must share with the run that resumes it."""
    ends = [examples[0].glasses, examples[-1].glasses]
    material = hashlib.sha256(repr((examples.cell, ends)).encode()).hexdigest()[:12]
    return json.dumps(
        {"format": FORMAT, "seed": seed, "steps": steps, "pictures": len(examples), "set": material}
    )


def _save(
    path: Path, recipe: str, done: int, networks: Networks, optimiser: torch.optim.Optimizer
) -> None:
    tensors = {f"networks/{name}": value for name, value in networks.state_dict().items()}
    for index, state in optimiser.state_dict()["state"].items():
        tensors |= {f"{index}/{name}": value for name, value in state.items()}
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_suffix(".partial")
    save_file(tensors, partial, {"recipe": recipe, "done": str(done)})
    partial.replace(path)


def _resume(path: Path, recipe: str, networks: Networks, optimiser: torch.optim.Optimizer) -> int:
    with safe_open(path, "pt") as file:
        notes = file.metadata()
    if notes["recipe"] != recipe:
        raise Refusal(
            f"The checkpoint {path} belongs to the run {notes['recipe']}, and this one is "
            f"{recipe}. Give the same settings to resume it, or delete it to start afresh."
        )
    groups: dict[str, dict[str, Tensor]] = {}
    for key, value in load_file(path).items():
        group, name = key.split("/")
        groups.setdefault(group, {})[name] = value
    networks.load_state_dict(groups.pop("networks"))
    state = {int(index): values for index, values in groups.items()}
    optimiser.load_state_dict({**optimiser.state_dict(), "state": state})
    return int(notes["done"])
