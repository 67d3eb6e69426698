"""Writing the trained networks as ONNX."""

import io
import logging
import warnings
from pathlib import Path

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
    """In 8 bits, which is a quarter of the size, and quicker."""
    from onnxruntime.quantization import quantize_dynamic

    image = torch.zeros(7 * PATCH_PX, 9 * PATCH_PX, 3, dtype=torch.uint8)
    model = _traced(network, {"image": (image, {0: "rows", 1: "columns"})})
    backbone = [node.name for node in model.graph.node if "/layer." in node.name]
    logging.disable(logging.WARNING)  # it advises a step that this graph does not need
    try:
        # The full range overflows on processors without VNNI.
        quantize_dynamic(
            model, path, ["MatMul"], per_channel=True, reduce_range=True, nodes_to_quantize=backbone
        )
    finally:
        logging.disable(logging.NOTSET)


def _traced(network: nn.Module, inputs: Inputs) -> onnx.ModelProto:
    traced = io.BytesIO()
    with warnings.catch_warnings():
        # The tracing exporter is deprecated, but the newer one needs a further package.
        warnings.simplefilter("ignore", DeprecationWarning)
        warnings.simplefilter("ignore", torch.jit.TracerWarning)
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
