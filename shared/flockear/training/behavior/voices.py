"""Made-up calls whose traits are known exactly. They cover what a bird's throat can do, and imitate no behaviour."""

from typing import NamedTuple

import numpy as np
from numpy.random import Generator
from scipy import fft

from flockear.audio import RATE
from flockear.behavior.features import HIGH_HZ, LONGEST, LOW_HZ
from flockear.ndarrays import Floats, Indices
from flockear.simulation.sounds import Wave, shaped
from flockear.training.behavior.traits import Traits

HEN_HZ, HIGH_VOICE_HZ = (250, 800), (800, 3800)  # pitches; the second reaches from a squawk to a chick
HIGH_SHARE = 0.2
SYLLABLE_S, PAUSE_S = (0.03, 1.4), (0.03, 0.6)
MAX_SYLLABLES = 10
MAX_HARMONICS = 12
CENTRE_BANDS = 32  # of 250 Hz, wide enough that a voice and a breath weigh alike


class Voice(NamedTuple):
    audio: Floats  # its loudest syllable has an RMS of about 1
    syllables: Indices  # (syllables, 2): the samples at which each starts and ends
    traits: Traits


def between(rng: Generator, low: float, high: float) -> float:
    """Even on a logarithmic scale."""
    return float(low * (high / low) ** rng.random())


def invent_call(rng: Generator) -> Voice:
    pitch_hz = between(rng, *(HIGH_VOICE_HZ if rng.random() < HIGH_SHARE else HEN_HZ))
    glide, breath = rng.normal(0, rng.choice([0.08, 0.3])), rng.beta(0.6, 1.4)
    syllables = _rhythm(rng)
    source = np.zeros(syllables[-1, 1])
    for start, end in syllables:
        note_hz = pitch_hz * np.exp(rng.normal(0, 0.05))
        source[start:end] = _syllable(end - start, note_hz, glide, breath, rng) * 10 ** rng.uniform(-0.45, 0)
    corners_hz = np.geomspace(LOW_HZ, RATE / 2, 12)
    octaves = np.log2(corners_hz / (pitch_hz * between(rng, 0.9, 3)))
    levels_db = rng.normal(0, 4.5, 12) - np.where(octaves > 0, rng.uniform(3, 16), -rng.uniform(0, 10)) * octaves
    levels_db -= 30 * np.maximum(np.log2(0.8 * pitch_hz / corners_hz), 0)
    audio = shaped(source, ((0, -80), *zip(corners_hz, levels_db, strict=True)))
    audio /= max(audio[start:end].std() for start, end in syllables)
    lengths_s = np.diff(syllables) / RATE
    traits = Traits(len(syllables), lengths_s.max(), lengths_s.sum(), pitch_hz, _centre_hz(audio), 1 + breath)
    return Voice(audio.astype(np.float32), syllables, traits)


def _rhythm(rng: Generator) -> Indices:
    """Syllables of one length, or of two lengths mixed, at a roughly even pace."""
    kinds_s = [between(rng, *SYLLABLE_S), between(rng, SYLLABLE_S[0], 0.2)]
    share, pause_s = rng.choice([0, 0.6, 1]), between(rng, *PAUSE_S)
    syllables, start = [], 0
    for _ in range(int(between(rng, 1, MAX_SYLLABLES + 1))):
        end = start + int(kinds_s[int(rng.random() < share)] * between(rng, 0.8, 1.25) * RATE)
        if end > LONGEST:
            break
        syllables.append((start, end))
        start = end + int(pause_s * between(rng, 0.7, 1.4) * RATE)
    return np.array(syllables)


def _syllable(samples: int, pitch_hz: float, glide: float, breath: float, rng: Generator) -> Wave:
    place = np.linspace(-0.5, 0.5, samples)

    def wander(per_s: float) -> Wave:
        knots = int(per_s * samples / RATE) + 2
        return np.interp(place, np.linspace(-0.5, 0.5, knots), rng.standard_normal(knots))

    bend = glide * place - rng.normal(0.1, 0.2) * (place**2 - 1 / 12) + rng.uniform(0, 0.03) * wander(15)
    phase = 2 * np.pi / RATE * np.cumsum(pitch_hz * np.exp(bend + 0.08 * breath * wander(300)))
    harmonics = np.arange(1, np.clip(HIGH_HZ // pitch_hz, 1, MAX_HARMONICS) + 1, dtype=np.float32)[:, None]
    voice = np.sin(harmonics * (phase % (2 * np.pi)).astype(np.float32)).sum(axis=0) * np.sqrt(2 / len(harmonics))
    wave = np.sqrt(1 - breath**2) * voice + breath * rng.standard_normal(samples)
    edges = np.minimum((place + 0.5) / between(rng, 0.03, 0.4), (0.5 - place) / between(rng, 0.05, 0.5))
    swell = np.exp(rng.uniform(0, 0.45) * wander(between(rng, 4, 50)) + rng.normal(0, 0.6) * place)
    syllable: Wave = wave * np.minimum(edges, 1) * swell
    return syllable


def _centre_hz(audio: Wave) -> float:
    """Weighted by amplitude. By power it would be little more than the pitch."""
    size = fft.next_fast_len(len(audio), True)
    bands = np.abs(fft.rfft(audio, size)[: size // 2 // CENTRE_BANDS * CENTRE_BANDS]).reshape(CENTRE_BANDS, -1)
    hz = (np.arange(CENTRE_BANDS) + 0.5) * RATE / 2 / CENTRE_BANDS
    return float(np.exp(np.average(np.log(hz), weights=np.linalg.norm(bands, axis=1))))
