"""The ways of describing calls that can be compared. Each learns from some calls, and then describes any."""

from collections.abc import Callable, Sequence
from functools import lru_cache, partial
from typing import TypeAlias

import librosa
import numpy as np
from sklearn.preprocessing import StandardScaler

from flockear.audio import RATE
from flockear.audio.spectra import TINY, mel_filters
from flockear.behavior.model import Encoder
from flockear.ndarrays import Doubles, Floats
from flockear.recognition.paper_features import HOP, WINDOW
from flockear.training.behavior import paper_features
from flockear.training.behavior.clusters import scale_of

Describe: TypeAlias = Callable[[Sequence[Floats]], Floats]  # from calls to points that K-means can group
Method: TypeAlias = Callable[[Sequence[Floats], int], Describe]  # from calls and a seed

MEL_BANDS, COEFFICIENTS = 40, 13
DEPTH = 1e-10  # of the peak's power; keeps digital silence from outweighing the call


def traits(encoder: Encoder) -> Method:
    def embed(calls: Sequence[Floats]) -> Floats:
        return np.array([encoder.embed(call) for call in calls])

    def learn(fitted: Sequence[Floats], seed: int) -> Describe:
        scale = scale_of(embed(fitted))
        return lambda calls: embed(calls) / scale

    return learn


def paper(fitted: Sequence[Floats], seed: int) -> Describe:
    """Needs the train extra."""
    from flockear.training.behavior.autoencoder import train_autoencoder

    measured = [_measure(call.tobytes()) for call in fitted]
    network = train_autoencoder(paper_features.sequences(measured, measured), seed)
    return lambda calls: network.latents(
        paper_features.sequences([_measure(call.tobytes()) for call in calls], measured)
    )


@lru_cache(maxsize=1024)
def _measure(samples: bytes) -> Doubles:
    """Sample entropy is slow, and every seed asks for the same calls."""
    return paper_features.measure(np.frombuffer(samples, np.float32))


def standardised(measure: Callable[[Floats], Floats], fitted: Sequence[Floats], seed: int) -> Describe:
    scaler = StandardScaler().fit([measure(call) for call in fitted])
    return lambda calls: scaler.transform([measure(call) for call in calls])


def log_mel(call: Floats) -> Floats:
    """(frames, MEL_BANDS)"""
    padded = librosa.util.fix_length(call, size=max(len(call), WINDOW))
    spectra = librosa.stft(padded, n_fft=WINDOW, hop_length=HOP, center=False)
    power = np.abs(spectra.T) ** 2 @ mel_filters(WINDOW, MEL_BANDS, 0, RATE / 2)
    levels: Floats = np.log(power / (power.max() + TINY) + DEPTH)
    return levels


def mfcc_statistics(call: Floats) -> Floats:
    cepstra = librosa.feature.mfcc(S=log_mel(call).T, n_mfcc=COEFFICIENTS).T
    return np.concatenate([cepstra.mean(axis=0), cepstra.std(axis=0)])


mfcc: Method = partial(standardised, mfcc_statistics)
