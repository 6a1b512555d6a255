"""Small recordings with sounds at known times."""

from pathlib import Path

import numpy as np

from flockear.audio import RATE
from flockear.chunking.chunks import cut_chunks
from flockear.simulation.sounds import synthesise

CLIP_MODEL = Path(__file__).parents[1] / "released/v1/cough.model"


def hiss(seconds, channels=1, seed=0):
    return 0.003 * np.random.default_rng(seed).standard_normal((int(seconds * RATE), channels), np.float32)


def add(audio, at_s, sound, snr_db=22, channel=slice(None)):
    part = audio[int(at_s * RATE) :][: len(sound)]
    part[:, channel] += (0.0017 * 10 ** (snr_db / 20) * sound[: len(part), None]).astype(np.float32)
    return audio


def sound_of(label, seed=0, kind=None):
    return synthesise(label, np.random.default_rng(seed), kind)


def chunks_of(audio, start_sample=0):
    return list(cut_chunks([audio], array="a1", start_sample=start_sample))
