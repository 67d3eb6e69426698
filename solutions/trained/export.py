"""Writing the trained networks as ONNX."""

import io
import warnings
from pathlib import Path

import onnx
import torch
from torch import Tensor, nn

from . import FORMAT
from .networks import Voter
from .plan import PIXEL_CHANNELS, PLAN_CHANNELS
from .planes import MULTIPLE, PLANES

Inputs = dict[str, tuple[Tensor, dict[int, str]]]
"""Each input's name, a sample, and the names of its axes that vary."""


def export(network: nn.Module, path: Path) -> None:
    inputs: Inputs = {
        "planes": (torch.zeros(1, PLANES, MULTIPLE, 2 * MULTIPLE), {2: "rows", 3: "columns"})
    }
    if isinstance(network, Voter):
        inputs = {
            "grid": (torch.zeros(1, PLAN_CHANNELS, 8, 12), {2: "x", 3: "y"}),
            "cells": (torch.zeros(1, 5, dtype=torch.int64), {1: "pixels"}),
            "pixels": (torch.zeros(1, 5, PIXEL_CHANNELS), {1: "pixels"}),
        }
    traced = io.BytesIO()
    with warnings.catch_warnings():
        # The tracing exporter is deprecated, but the newer one needs a further package.
        warnings.simplefilter("ignore", DeprecationWarning)
        torch.onnx.export(
            network,
            tuple(sample for sample, _ in inputs.values()),
            traced,  # type: ignore[arg-type]
            input_names=list(inputs),
            dynamic_axes={name: axes for name, (_, axes) in inputs.items()},
            opset_version=17,
            dynamo=False,
        )
    model = onnx.load_from_string(traced.getvalue())
    onnx.helper.set_model_props(model, {"format": str(FORMAT)})
    path.write_bytes(model.SerializeToString())
