"""Loads a bundle, checks that it fits this release, and runs it."""

import hashlib
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

import msgspec
import numpy as np

from flockear.audio import RATE
from flockear.errors import InputError
from flockear.ndarrays import Floats
from flockear.recognition import paper_features, spectrogram_features
from flockear.recognition.bundle import CLASSES, COUGH, VERSION, Bundle, Head
from flockear.recognition.energy_detector import Detection
from flockear.recognition.model_files import open_network, read_bundle, write_bundle

SHIPPED = Path(__file__).with_name("cough.model")
DOUBT = (0.15, 0.93)  # of the cough probability; outside it, another channel seldom changes the label


class FrontEnd(NamedTuple):
    extract: Callable[[Floats, Detection], Floats]  # from one channel
    settings: Mapping[str, float]
    batched: bool  # every sound's features have one shape
    second_opinion: bool  # a doubtful sound is heard on its next clearest channel too


FRONT_ENDS = {
    "spectrogram": FrontEnd(
        spectrogram_features.spectrogram, spectrogram_features.SETTINGS, batched=True, second_opinion=True
    ),
    "paper": FrontEnd(paper_features.of_sound, paper_features.SETTINGS, batched=False, second_opinion=False),
}


class Model:
    """Holds no state between calls. Raises InputError for a bundle that does not fit this release."""

    def __init__(self, bundle: Bundle) -> None:
        if bundle.classes != CLASSES:
            raise InputError(f"the model's classes are {', '.join(bundle.classes)}, not {', '.join(CLASSES)}")
        if bundle.front_end not in FRONT_ENDS or bundle.settings != FRONT_ENDS[bundle.front_end].settings:
            raise InputError(f"the model was trained on {bundle.front_end} features that this release does not make")
        self.bundle, self.head, self.front_end = bundle, bundle.head, FRONT_ENDS[bundle.front_end]
        as_read = msgspec.msgpack.decode(msgspec.msgpack.encode(bundle), type=Bundle)  # there, 1 has become 1.0
        self.name = f"{bundle.title}-{hashlib.sha256(msgspec.msgpack.encode(as_read)).hexdigest()[:12]}"
        # Models that differ only in their heads share this, and so their embeddings.
        self.network_id = hashlib.sha256(bundle.network).hexdigest()[:12]
        try:
            self._session = open_network(bundle.network)
            trial = self._hear(np.zeros((1, RATE), np.float32), [Detection(0, RATE // 4, 0, [0], np.arange(1))], 0)
        except Exception as error:
            raise InputError(f"the model's network does not run: {error}") from error
        sizes = {trial.size, len(bundle.head.weights[0]), len(bundle.first_head.weights[0])}
        if len(sizes) > 1 or not np.isfinite(trial).all():
            raise InputError("the model's network does not give the embedding that its head takes")

    def embed(self, channels: Floats, sounds: Sequence[Detection]) -> Floats:
        """(sounds, embedding) for sounds found in (channels, samples)."""
        if not sounds:
            return np.zeros((0, len(self.head.weights[0])), np.float32)
        embeddings = self._hear(channels, sounds, 0)
        if self.front_end.second_opinion and len(sounds[0].channels) > 1:
            cough = self.bundle.first_head.probabilities(embeddings)[:, COUGH]
            if rows := [row for row, probability in enumerate(cough) if DOUBT[0] < probability < DOUBT[1]]:
                embeddings[rows] = (embeddings[rows] + self._hear(channels, [sounds[row] for row in rows], 1)) / 2
        return embeddings

    def _hear(self, channels: Floats, sounds: Sequence[Detection], rank: int) -> Floats:
        seen = [self.front_end.extract(channels[sound.channels[rank]], sound) for sound in sounds]
        if self.front_end.batched:
            return self.run(np.stack(seen))
        return np.concatenate([self.run(one[None]) for one in seen])

    def run(self, batch: Floats) -> Floats:
        """The network alone: features in, embeddings out."""
        embeddings: Floats = self._session.run(["embedding"], {"features": batch})[0]
        return embeddings

    def with_head(self, head: Head, *, title: str | None = None) -> "Model":
        """The same network under another head, and so with another name."""
        return Model(msgspec.structs.replace(self.bundle, head=head, title=title or self.bundle.title))

    def save(self, path: Path) -> None:
        write_bundle(path, self.bundle)


def load_model(path: Path | None = None) -> Model:
    """The bundle at `path`, or the shipped one. Raises InputError."""
    path = path or SHIPPED
    try:
        return Model(read_bundle(path, Bundle, latest=VERSION, what="model bundle"))
    except InputError as error:
        raise InputError(f"{path}: {error}; use one that this release's `flockear train` wrote") from error
