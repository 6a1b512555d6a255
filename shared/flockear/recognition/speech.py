"""Tells a human voice by its pitch, which is above the rattle of a rale and below all but the lowest clucks."""

from functools import cache

import numpy as np

from flockear.audio import RATE
from flockear.audio.spectra import TINY, frame, hann, power_of, spectra_of
from flockear.ndarrays import Floats

WINDOW, HOP, SIZE = 768, 256, 1024  # samples; 48 ms holds four periods of a deep voice
LOW_HZ, HIGH_HZ = 90, 1500  # the harmonics that survive a room
DEEPEST_HZ, HIGHEST_HZ = 75, 290  # adults' pitch
HEN_HZ = 1000  # the highest pitch that could pass for a multiple of an adult's
OVERSUBTRACTION = 3  # times the background, so that no harmonic of a mains hum is left
LOUD_SHARE = 0.1  # of the loudest frame's power, for a frame to be judged
VOICED = 0.35  # correlation after one period
HEN_SHARE = 0.8  # of that correlation, at a shorter period, shows that the true pitch is the higher one
VOICED_FRAMES = 2

_PADDED_HANN = np.pad(hann(WINDOW), (0, SIZE - WINDOW))


def is_speech_like(audio: Floats) -> bool:
    """Of one channel that holds a sound and some of the background beside it. Whispers are not recognised."""
    band = slice(LOW_HZ * SIZE // RATE, HIGH_HZ * SIZE // RATE)
    power = power_of(spectra_of(frame(np.pad(audio, (0, SIZE - WINDOW)), SIZE, HOP), _PADDED_HANN)[:, band])
    quietest = np.argsort(np.log(power + TINY).sum(axis=1))[: len(power) // 4 + 1]
    own = np.maximum(power - OVERSUBTRACTION * power[quietest].mean(axis=0), 0)
    loudness = own.sum(axis=1)
    # The root keeps one strong harmonic from passing for a whole series.
    magnitude = np.sqrt(own[loudness > LOUD_SHARE * loudness.max()])
    correlation = magnitude @ _cosines(band.start, band.stop) / (magnitude.sum(axis=1, keepdims=True) + TINY)
    shorter, adult = (part.max(axis=1) for part in np.hsplit(correlation, [RATE // HIGHEST_HZ - RATE // HEN_HZ]))
    return bool(np.count_nonzero((adult > VOICED) & (shorter < HEN_SHARE * adult)) >= VOICED_FRAMES)


@cache
def _cosines(first_bin: int, last_bin: int) -> Floats:
    """(bins, periods), from a spectrum to its autocorrelation."""
    periods = np.arange(RATE // HEN_HZ, RATE // DEEPEST_HZ)
    return np.asarray(np.cos(2 * np.pi / SIZE * np.outer(np.arange(first_bin, last_bin), periods)), np.float32)
