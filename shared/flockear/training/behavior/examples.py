"""The encoder's lessons: made-up calls in random houses, among things that it must learn to ignore."""

from typing import NamedTuple

import numpy as np
from numpy.random import Generator
from scipy import fft

from flockear.audio import RATE
from flockear.behavior.features import HOP, LONGEST, MARGIN, WINDOW, call_features
from flockear.ndarrays import Floats
from flockear.simulation.rooms import LATENCY, Room
from flockear.simulation.sounds import shaped, synthesise
from flockear.training.behavior.traits import to_embedding
from flockear.training.behavior.voices import HEN_HZ, Voice, between

FRAME_STEP = 16  # an example's frames are a multiple of this, so that batches need no padding
MOST_FRAMES = -(-(LONGEST + 2 * MARGIN) // (HOP * FRAME_STEP)) * FRAME_STEP
BED = 4 * RATE  # samples in each background
RESPONSE = RATE // 2  # samples kept of a room's response
DRY_SHARE = 0.3  # of the examples; clips are often recorded close by, outdoors


class Example(NamedTuple):
    features: np.ndarray[tuple[int, ...], np.dtype[np.float16]]
    voiced: Floats  # the share of each frame that the call itself fills
    embedding: Floats


class Houses:
    """Banks of `variety` rooms, steady noises, clatters and broods of chicks."""

    def __init__(self, rng: Generator, variety: int) -> None:
        self.responses = [_response(rng) for _ in range(variety)]
        self.noises = [_noise(rng) for _ in range(variety)]
        self.clatters = [_scatter([synthesise("noise", rng) for _ in range(4)], 0.5, rng) for _ in range(variety)]
        self.broods = [_scatter([_peep(rng) for _ in range(4)], 0.25, rng) for _ in range(variety)]

    def play(self, voice: Voice, rng: Generator) -> Example:
        spare = int(between(rng, 0.02, 1.2) * RATE)
        frames = min(-(-(len(voice.audio) + spare) // (HOP * FRAME_STEP)) * FRAME_STEP, MOST_FRAMES)
        samples = (frames - 1) * HOP + WINDOW
        onset = int((samples - len(voice.audio)) * rng.beta(2, 2.5))

        def some(bank: list[Floats], low_db: float, high_db: float) -> Floats:
            start = rng.integers(BED - samples)
            return bank[rng.integers(len(bank))][start : start + samples] * 10 ** (rng.uniform(low_db, high_db) / 20)

        audio = np.zeros(samples, np.float32)
        audio[onset : onset + len(voice.audio)] = voice.audio
        if rng.random() < 0.4:
            audio += some(self.clatters, -30, -6)
        if rng.random() < 0.3 and voice.traits.pitch_hz < HEN_HZ[1]:
            audio += some(self.broods, -25, 6)
        if rng.random() < 0.3:  # noise that comes and goes with the call, as from a bird that moves
            edges = rng.integers(2 * MARGIN, size=2)
            near = slice(min(edges[0], onset), max(samples - edges[1], onset + len(voice.audio)))
            audio[near] += some(self.noises, -30, -5)[near]
        if rng.random() > DRY_SHARE:
            size = fft.next_fast_len(samples + RESPONSE, True)
            response = self.responses[rng.integers(len(self.responses))]
            audio = fft.irfft(fft.rfft(audio, size) * fft.rfft(response, size), size)[:samples]
        audio += some(self.noises, -40, 0)
        centres = np.arange(frames) * HOP + WINDOW // 2 - onset
        overlap = np.diff(np.clip(voice.syllables[:, :, None], centres - HOP // 2, centres + HOP // 2), axis=1)
        voiced = (overlap.sum(axis=(0, 1)) / HOP).astype(np.float32)
        return Example(call_features(audio).astype(np.float16), voiced, to_embedding(voice.traits))


def _response(rng: Generator) -> Floats:
    """From the direct sound on, with unit energy."""
    room = Room((rng.uniform(6, 60), rng.uniform(4, 14), rng.uniform(2.6, 5)), rt60_s=rng.uniform(0.15, 1))
    source_m = rng.uniform(0.1, 0.9, 3) * room.size_m
    mic_m = np.clip(source_m + rng.normal(size=3) * [1.8, 0.7, 1], 0.2, np.array(room.size_m) - 0.2)
    direct = int(np.linalg.norm(mic_m - source_m) / room.speed_m_s * RATE)
    kept = room.response(source_m, mic_m)[direct : direct + LATENCY + RESPONSE, 0]
    return np.asarray(kept / np.linalg.norm(kept), np.float32)


def _noise(rng: Generator) -> Floats:
    """Of any colour from hiss to rumble, with an RMS of 1 above the features' lowest band. Some gust, and some hum."""
    corners_hz = np.geomspace(150, RATE / 2, 10)
    levels_db = rng.normal(0, 2.5, 10) - rng.uniform(0, 11) * np.log2(corners_hz)
    noise = shaped(rng.standard_normal(BED), ((100, -200), *zip(corners_hz, levels_db, strict=True)))
    times = np.arange(BED) / RATE
    noise *= (
        np.exp(np.interp(times, np.linspace(0, times[-1], 24), rng.normal(0, rng.uniform(0, 0.3), 24))) / noise.std()
    )
    if rng.random() < 0.2:
        noise += rng.uniform(0, 0.6, 4) @ np.sin(2 * np.pi * between(rng, 50, 1000) * np.arange(1, 5)[:, None] * times)
    return noise.astype(np.float32)


def _peep(rng: Generator) -> Floats:
    place = np.linspace(0, 1, int(rng.uniform(0.05, 0.25) * RATE))
    pitch_hz = rng.uniform(2800, 4600) * (1 - rng.uniform(0.3, 0.6) * (place - rng.uniform(0, 0.6)) ** 2)
    return np.asarray(np.sin(2 * np.pi * np.cumsum(pitch_hz) / RATE) * np.sqrt(2) * np.sin(np.pi * place), np.float32)


def _scatter(sounds: list[Floats], every_s: float, rng: Generator) -> Floats:
    bed = np.zeros(BED, np.float32)
    for _ in range(int(BED / RATE / every_s * between(rng, 0.4, 2.5))):
        sound = sounds[rng.integers(len(sounds))]
        start = rng.integers(BED - len(sound))
        bed[start : start + len(sound)] += sound / sound.std() * rng.uniform(0.2, 1)
    return bed
