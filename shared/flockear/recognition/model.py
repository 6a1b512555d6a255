"""Loads a bundle, and checks that it fits this release."""

import hashlib
from pathlib import Path

import msgspec
import numpy as np

from flockear.audio import RATE
from flockear.errors import InputError
from flockear.recognition.bundle import BUNDLES, CLASSES, Bundle, FrameBundle, Head
from flockear.recognition.clip_detector import ClipDetector
from flockear.recognition.detector import Detector
from flockear.recognition.frame_detector import FrameDetector
from flockear.recognition.model_files import read_bundle, write_bundle

SHIPPED = Path(__file__).with_name("cough.model")


class Model:
    """A detector, and the head that labels what it finds. Raises InputError for a bundle that does not fit."""

    def __init__(self, bundle: Bundle) -> None:
        if bundle.classes != CLASSES:
            raise InputError(f"the model's classes are {', '.join(bundle.classes)}, not {', '.join(CLASSES)}")
        self.bundle, self.head = bundle, bundle.head
        as_read = msgspec.msgpack.decode(msgspec.msgpack.encode(bundle), type=type(bundle))  # there, 1 has become 1.0
        self.name = f"{bundle.title}-{hashlib.sha256(msgspec.msgpack.encode(as_read)).hexdigest()[:12]}"
        # Models that differ only in their heads share this, and so their embeddings.
        self.network_id = hashlib.sha256(bundle.network).hexdigest()[:12]
        try:
            self.detector: Detector = FrameDetector(bundle) if isinstance(bundle, FrameBundle) else ClipDetector(bundle)
            trial = self.detector.embed_span(np.zeros((1, RATE), np.float32), 0, RATE // 4)
        except InputError:
            raise
        except Exception as error:
            raise InputError(f"the model's network does not run: {error}") from error
        if trial.size != len(bundle.head.weights[0]) or not np.isfinite(trial).all():
            raise InputError("the model's network does not give the embedding that its head takes")

    def with_head(self, head: Head, *, title: str | None = None) -> "Model":
        """The same network under another head, and so with another name."""
        return Model(msgspec.structs.replace(self.bundle, head=head, title=title or self.bundle.title))

    def save(self, path: Path) -> None:
        write_bundle(path, self.bundle)


def load_model(path: Path | None = None) -> Model:
    """The bundle at `path`, or the shipped one. Raises InputError."""
    path = path or SHIPPED
    try:
        return Model(read_bundle(path, BUNDLES, latest=max(BUNDLES), what="model bundle"))
    except InputError as error:
        raise InputError(f"{path}: {error}; use one that this release's `flockear train` wrote") from error
