"""Turns a trained network into the ONNX that a bundle holds."""

import io
import logging
import tempfile
import warnings
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from types import SimpleNamespace

import onnx
import torch
from onnxruntime.quantization import QuantFormat, QuantType, quantize_static
from torch import Tensor, nn

OPSET = 17


def to_onnx(network: nn.Module, example: Tensor, *, free_axes: dict[str, dict[int, str]], opset: int = OPSET) -> bytes:
    """From `features` to `embedding`. `free_axes` are those of each that may differ from the example batch's."""
    return export(network, {"features": example[:1]}, ["embedding"], free_axes=free_axes, opset=opset)


def export(
    network: nn.Module,
    examples: Mapping[str, Tensor],
    outputs: Sequence[str],
    *,
    free_axes: dict[str, dict[int, str]],
    opset: int = OPSET,
) -> bytes:
    """For a network with any inputs and outputs. `examples` has one of each input, by name and in order."""
    file = io.BytesIO()
    # It warns about LSTM states, which are not inputs here, and of a newer exporter that would need another package.
    with warnings.catch_warnings(action="ignore"):
        torch.onnx.export(
            network.eval(),
            tuple(examples.values()),
            file,  # type: ignore[arg-type]
            input_names=list(examples),
            output_names=list(outputs),
            dynamic_axes=free_axes,
            opset_version=opset,
            dynamo=False,
        )
    return file.getvalue()


def quantised(network: bytes, examples: Iterable[Mapping[str, Tensor]]) -> bytes:
    """With its convolutions in 8 bits, which halves their cost. The examples set the range of each layer's values."""
    feeds = ({name: tensor.numpy() for name, tensor in example.items()} for example in examples)
    with tempfile.TemporaryDirectory() as folder:
        logging.disable(logging.WARNING)  # it advises a step that only other kinds of network need
        quantize_static(
            onnx.load_from_string(network),
            path := Path(folder, "network.onnx"),
            SimpleNamespace(get_next=lambda: next(feeds, None)),
            quant_format=QuantFormat.QOperator,
            op_types_to_quantize=["Conv", "Relu"],
            per_channel=True,
            reduce_range=True,  # a processor without VNNI would overflow on weights of all 8 bits
            activation_type=QuantType.QUInt8,
        )
        logging.disable(logging.NOTSET)
        return path.read_bytes()
