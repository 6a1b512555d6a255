"""Turns a trained network into the ONNX that a bundle holds."""

import io
import warnings

import torch
from torch import Tensor, nn


def to_onnx(network: nn.Module, example: Tensor, *, free_axes: dict[str, dict[int, str]], opset: int) -> bytes:
    """From `features` to `embedding`. `free_axes` are those of each that may differ from the example batch's."""
    file = io.BytesIO()
    # It warns about LSTM states, which are not inputs here, and of a newer exporter that would need another package.
    with warnings.catch_warnings(action="ignore"):
        torch.onnx.export(
            network.eval(),
            (example[:1],),
            file,  # type: ignore[arg-type]
            input_names=["features"],
            output_names=["embedding"],
            dynamic_axes=free_axes,
            opset_version=opset,
            dynamo=False,
        )
    return file.getvalue()
