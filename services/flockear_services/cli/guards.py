"""What a command checks before it begins work that may take minutes."""

import os
from collections.abc import Iterable
from importlib.util import find_spec
from pathlib import Path

from flockear.audio.recordings import SUFFIXES
from flockear.errors import InputError


def require_writable(outputs: Iterable[Path | None], inputs: Iterable[Path | None] = ()) -> None:
    """Raises InputError for an output that cannot be written, or would replace a recording, an input or another."""
    taken = {path.resolve() for path in inputs if path}
    for path in filter(None, outputs):
        if path.suffix.lower() in SUFFIXES or path.resolve() in taken:
            raise InputError(f"{path} names a recording, an input or another output; give it a file name of its own")
        if path.is_dir() or not (path.parent.is_dir() and os.access(path.parent, os.W_OK)):
            raise InputError(f"cannot write {path}; name a file in a folder that exists and is writable")
        taken.add(path.resolve())


def require_training_extra(use: str) -> None:
    if not (find_spec("torch") and find_spec("onnx")):
        raise InputError(f"{use} needs PyTorch and ONNX; install FlockEar with its extra, as in pip install '.[train]'")
