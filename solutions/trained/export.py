"""Writing the trained networks as ONNX."""

import io
import warnings
from pathlib import Path

import numpy as np
import onnx
import torch
from torch import Tensor, nn

from ..photo.looking import PATCH_PX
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
    path.write_bytes(_traced(network, inputs).SerializeToString())


def export_photo(network: nn.Module, path: Path) -> None:
    """The convolutions' weights are kept in 8 bits, with a scale for each channel."""
    image = torch.zeros(7 * PATCH_PX, 9 * PATCH_PX, 3, dtype=torch.uint8)
    model = _traced(network, {"image": (image, {0: "rows", 1: "columns"})})
    graph, helper = model.graph, onnx.numpy_helper
    # Depthwise kernels are small, and suffer most from rounding.
    for weights in [each for each in graph.initializer if each.dims[2:] == [1, 1]]:
        values, name = helper.to_array(weights), weights.name
        scale = np.abs(values).max(axis=(1, 2, 3)) / 127 + np.float32(1e-12)
        stored = np.rint(values / scale[:, None, None, None]).astype(np.int8)
        weights.CopyFrom(helper.from_array(stored, f"{name} stored"))
        graph.initializer.append(helper.from_array(scale, f"{name} scale"))
        inputs = [f"{name} stored", f"{name} scale"]
        graph.node.insert(0, onnx.helper.make_node("DequantizeLinear", inputs, [name], axis=0))
    path.write_bytes(model.SerializeToString())


def _traced(network: nn.Module, inputs: Inputs) -> onnx.ModelProto:
    traced = io.BytesIO()
    with warnings.catch_warnings():
        # The tracing exporter is deprecated, but the newer one needs a further package.
        warnings.simplefilter("ignore", DeprecationWarning)
        warnings.filterwarnings("ignore", ".*might cause the trace to be incorrect")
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
    return model
