"""Made-up human speech: syllables of a random voice, which mean nothing."""

import numpy as np
from numpy.random import Generator

from flockear.audio import RATE, Audio
from flockear.simulation.sounds import Wave, at_unit_level

PITCH_HZ = (80, 300)  # from a deep voice to a woman's raised one
FORMANTS_HZ = np.array([(270, 850), (800, 2300), (2200, 3100), (3300, 3900)])  # the range of each, in a man
FORMANT_WIDTHS_HZ = np.array([80, 110, 170, 250])
TOP_HZ = 4000  # of the harmonics
CONTROL = 80  # samples between the moments at which the harmonics' levels are worked out
SYLLABLE_S = (0.12, 0.38)
PAUSE_SHARE = 0.12  # of the syllables are silent


def talk(rng: Generator, seconds: float) -> Audio:
    """One channel at unit level."""
    times = np.arange(round(seconds * RATE)) / RATE
    moments = np.arange(len(times) // CONTROL + 2) * CONTROL / RATE
    edges_s = np.r_[0, np.cumsum(rng.uniform(*SYLLABLE_S, int(seconds / SYLLABLE_S[0]) + 2))]

    def gliding(at_edges: Wave) -> Wave:
        return np.interp(moments, edges_s, at_edges)

    usual_hz = np.exp(rng.uniform(*np.log(PITCH_HZ)))
    melody = gliding(rng.normal(0, rng.uniform(0.04, 0.2), len(edges_s))) + rng.normal(0, 0.008, len(moments))
    pitch_hz = usual_hz * np.exp(melody)
    harmonics = np.arange(1, int(TOP_HZ / usual_hz) + 1, dtype=np.float32)[:, None]
    hz, throat = harmonics * pitch_hz, (usual_hz / 120) ** 0.2 * rng.uniform(0.92, 1.08)
    gains = (1 + hz / 150) ** -rng.uniform(0.2, 1.2)  # a raised voice is brighter
    for (low_hz, high_hz), width_hz in zip(FORMANTS_HZ * throat, FORMANT_WIDTHS_HZ * rng.uniform(0.7, 2), strict=True):
        formant_hz = gliding(rng.uniform(low_hz, high_hz, len(edges_s)))
        gains *= formant_hz**2 / np.hypot(formant_hz**2 - hz**2, hz * width_hz)
    gains /= np.linalg.norm(gains, axis=0) ** 0.8
    phase = (2 * np.pi / RATE * np.cumsum(np.interp(times, moments, pitch_hz)) % (2 * np.pi)).astype(np.float32)
    held = gains.astype(np.float32).repeat(CONTROL, axis=1)[:, : len(times)]
    voice = (held * np.sin(harmonics * phase)).sum(axis=0)

    syllable, within = np.divmod(np.interp(times, edges_s, np.arange(len(edges_s))), 1)
    stresses = rng.uniform(0.35, 1, len(edges_s)) * np.r_[1, rng.random(len(edges_s) - 1) > PAUSE_SHARE]
    consonant = rng.uniform(0, 0.4, len(edges_s))[syllable.astype(int)]  # the share of a syllable before its vowel
    vowel = np.sqrt(np.sin(np.pi * ((within - consonant) / (1 - consonant)).clip(0, 0.999)))
    hiss = np.diff(rng.standard_normal(len(times) + 1)) * voice.std() * (0.02 + 0.15 * (within < consonant))
    return at_unit_level((voice * vowel + hiss) * stresses[syllable.astype(int)])
