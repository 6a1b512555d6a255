"""Runs a version 1 bundle, such as the cough paper's: the energy detector cuts clips, and a network classifies each."""

from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from flockear.audio import RATE
from flockear.audio.spectra import TINY
from flockear.errors import InputError
from flockear.messages import Chunk
from flockear.ndarrays import Floats
from flockear.recognition import paper_features, spectrogram_features
from flockear.recognition.bundle import COUGH, ClipBundle
from flockear.recognition.detector import Detected, Span, heard_channels, heard_mics
from flockear.recognition.energy_detector import Detection, find_sounds, quiet_moments
from flockear.recognition.levels import HOP, band_levels
from flockear.recognition.model_files import open_network

QUIET_FRAMES = 8  # of a stored clip; its margins hold no more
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


class ClipDetector:
    def __init__(self, bundle: ClipBundle) -> None:
        if bundle.front_end not in FRONT_ENDS or bundle.settings != FRONT_ENDS[bundle.front_end].settings:
            raise InputError(f"the model was trained on {bundle.front_end} features that this release does not make")
        self.front_end, self._first_head = FRONT_ENDS[bundle.front_end], bundle.first_head
        self._session = open_network(bundle.network)
        if self.embed_span(np.zeros((1, RATE), np.float32), 0, RATE // 4).size != len(bundle.first_head.weights[0]):
            raise InputError("the model's network does not give the embedding that its head takes")

    def detect(self, chunk: Chunk) -> Detected:
        mics = heard_mics(chunk)
        channels = heard_channels(chunk)
        found = find_sounds(channels, chunk.span)
        spans = [Span(sound.start, sound.end, mics[sound.channels[0]]) for sound in found]
        return Detected(spans, self.embed(channels, found))

    def embed_span(self, channels: Floats, start: int, end: int) -> Floats:
        quiet = quiet_moments(np.log(band_levels(channels)[0] + TINY).sum(axis=1), start // HOP)[:QUIET_FRAMES]
        embedding: Floats = self.embed(channels, [Detection(start, end, 0, [0], quiet)])[0]
        return embedding

    def embed(self, channels: Floats, sounds: Sequence[Detection]) -> Floats:
        """(sounds, embedding) for sounds found in (channels, samples)."""
        if not sounds:
            return np.zeros((0, len(self._first_head.weights[0])), np.float32)
        embeddings = self._hear(channels, sounds, 0)
        if self.front_end.second_opinion and len(sounds[0].channels) > 1:
            cough = self._first_head.probabilities(embeddings)[:, COUGH]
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
