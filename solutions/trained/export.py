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


def export(network: nn.Module, path: Path, *, in_16_bits: bool = False) -> None:
    inputs: Inputs = {
        "planes": (torch.zeros(1, PLANES, MULTIPLE, 2 * MULTIPLE), {2: "rows", 3: "columns"})
    }
    if isinstance(network, Voter):
        inputs = {
            "grid": (torch.zeros(1, PLAN_CHANNELS, 8, 12), {2: "x", 3: "y"}),
            "cells": (torch.zeros(1, 5, dtype=torch.int64), {1: "pixels"}),
            "pixels": (torch.zeros(1, 5, PIXEL_CHANNELS), {1: "pixels"}),
        }
    model = _traced(network, inputs)
    if in_16_bits:
        _store_in_16_bits(model.graph)
    path.write_bytes(model.SerializeToString())


def export_photo(network: nn.Module, path: Path) -> None:
    image = torch.zeros(7 * PATCH_PX, 9 * PATCH_PX, 3, dtype=torch.uint8)
    model = _traced(network, {"image": (image, {0: "rows", 1: "columns"})})
    _store_in_8_bits(model.graph)
    path.write_bytes(model.SerializeToString())


def _store_in_16_bits(graph: onnx.GraphProto) -> None:
    """Only the file is smaller: the network still works in 32 bits."""
    helper, single = onnx.numpy_helper, onnx.TensorProto.FLOAT
    for weights in graph.initializer:
        if weights.data_type == single:
            name, values = weights.name, helper.to_array(weights)
            weights.CopyFrom(helper.from_array(values.astype(np.float16), f"{name} 16"))
            graph.node.insert(0, onnx.helper.make_node("Cast", [weights.name], [name], to=single))


def _store_in_8_bits(graph: onnx.GraphProto) -> None:
    """Each matrix, with a scale for each row. Kernels are small, and suffer most from rounding."""
    helper = onnx.numpy_helper
    for weights in list(graph.initializer):
        values, name = helper.to_array(weights), weights.name
        if values.dtype != np.float32 or values.ndim < 2 or set(values.shape[2:]) - {1}:
            continue
        scale = np.abs(values).max(axis=1, keepdims=True) / 127 + np.float32(1e-12)
        weights.CopyFrom(helper.from_array(np.rint(values / scale).astype(np.int8), f"{name} 8"))
        graph.initializer.append(helper.from_array(scale.ravel(), f"{name} scale"))
        inputs = [f"{name} 8", f"{name} scale"]
        graph.node.insert(0, onnx.helper.make_node("DequantizeLinear", inputs, [name], axis=0))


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
