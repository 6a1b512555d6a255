"""What the cough and behaviour models share: a bundle on disk, and the ONNX network inside it."""

from collections.abc import Mapping
from pathlib import Path
from typing import TypeVar

import msgspec
import onnxruntime

from flockear.errors import InputError
from flockear.messages.versioned import decode_versioned

MAX_BYTES = 200_000_000  # five times the cough paper's network

T = TypeVar("T")


def read_bundle(path: Path, kind: type[T] | Mapping[int, type[T]], *, latest: int, what: str) -> T:
    """Raises InputError, which does not name the path."""
    try:
        if path.stat().st_size > MAX_BYTES:
            raise InputError(f"larger than {MAX_BYTES:,} bytes, so not a {what}")
        return decode_versioned(path.read_bytes(), kind, latest=latest, what=what)
    except OSError as error:
        raise InputError(f"cannot read the {what}: {error.strerror}") from error


def write_bundle(path: Path, bundle: msgspec.Struct) -> None:
    """Replaces the file in one step, so that a service never reads half of it."""
    partial = path.with_name(path.name + ".partial")
    partial.write_bytes(msgspec.msgpack.encode(bundle))
    partial.replace(path)


def open_network(network: bytes) -> onnxruntime.InferenceSession:
    """On one thread; more cores are used through replicas. onnxruntime's errors have no base but Exception."""
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    options.log_severity_level = 4  # failures are raised
    return onnxruntime.InferenceSession(network, options, ["CPUExecutionProvider"])
