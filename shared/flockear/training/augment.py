"""What a recorder adds to a sound: its response, and the steady noise behind it. Nothing here knows a sound's class."""

from collections.abc import Sequence

import numpy as np
import soxr
from numpy.random import Generator
from numpy.typing import NDArray
from scipy import fft

from flockear.audio import RATE
from flockear.ndarrays import Floats
from flockear.simulation.sounds import band_level
from flockear.training.negatives import mains

LENGTH = 4 * RATE  # samples in a mixture
HZ = np.fft.rfftfreq(LENGTH, 1 / RATE)
COARSE = 64  # a response is smooth, so only one in this many of its frequencies is kept


class Equipment:
    """Banks of `variety` microphones and backgrounds."""

    def __init__(self, backgrounds: Sequence[Floats], rng: Generator, *, variety: int) -> None:
        """`backgrounds` are power spectra, from recordings of every class."""
        self._responses = [_microphone(rng)[::COARSE].copy() for _ in range(variety)]
        self._backgrounds = [_background(backgrounds[int(rng.integers(len(backgrounds)))], rng) for _ in range(variety)]

    def colour(self, hz: NDArray[np.floating], rng: Generator) -> Floats:
        """The gain at each frequency."""
        return np.asarray(np.interp(hz, HZ[::COARSE], self._responses[rng.integers(len(self._responses))]), np.float32)

    def fans(self, channels: int, rng: Generator) -> Floats:
        """(channels, LENGTH) at unit level, alike in colour and in nothing else."""
        noise = self._backgrounds[rng.integers(len(self._backgrounds))]
        return np.stack([np.roll(noise, shift) for shift in rng.integers(LENGTH, size=channels)])


def at_speed(audio: Floats, speed: float) -> Floats:
    faster: Floats = soxr.resample(audio, RATE * speed, RATE, "QQ")
    return faster


def faded(audio: Floats, fade: int) -> Floats:
    edge = np.arange(len(audio), dtype=np.float32)
    ramp = np.minimum(np.minimum(edge, edge[::-1]) / np.float32(fade), 1)
    smooth: Floats = ramp * ramp * (3 - 2 * ramp)
    return audio * smooth


def _wavy_db(rng: Generator, ripple_db: float, tilt_db: float) -> Floats:
    """A smooth random response over HZ, with a slope of up to about `tilt_db` an octave."""
    corners_hz = np.geomspace(150, RATE / 2, 9)
    levels_db = rng.normal(0, ripple_db, 9) + rng.normal(0, tilt_db) * np.log2(corners_hz / 1200)
    return np.asarray(np.interp(HZ, corners_hz, levels_db), np.float32)


def _microphone(rng: Generator) -> Floats:
    """Ripple and a low cut; sometimes a step near 2 kHz, as the public recordings have, or a high cut."""
    gain = 10 ** (_wavy_db(rng, 2, 1.2) / 20) / np.sqrt(1 + (rng.uniform(60, 350) / (HZ + 1)) ** 8)
    if rng.random() < 0.35:
        edge_hz = rng.uniform(1800, 2600)
        gain *= 10 ** (np.interp(HZ, (edge_hz, edge_hz + 500), (0, rng.uniform(-22, 8))) / 20)
    if rng.random() < 0.1:
        gain /= np.sqrt(1 + (HZ / rng.uniform(2500, 6000)) ** 12)
    return gain.astype(np.float32)


def _background(power: Floats, rng: Generator) -> Floats:
    """Steady noise at unit level that repeats seamlessly: fans, a sensor's hiss, and sometimes hum and whine."""
    if rng.random() < 0.7:
        colour = np.sqrt(np.interp(HZ, np.linspace(0, RATE / 2, len(power)), power))
    else:
        colour = (1 + HZ / 200) ** -rng.uniform(0, 1.3)
    white = fft.rfft(rng.standard_normal(LENGTH))
    noise = fft.irfft(white * colour * 10 ** (_wavy_db(rng, 2, 1) / 20))
    noise = noise / band_level(noise) + 10 ** rng.uniform(-2, -0.5) * rng.standard_normal(LENGTH)
    times = np.arange(LENGTH, dtype=float) / RATE
    if rng.random() < 0.3:
        hum = mains(rng, times)
        noise += hum / band_level(hum) * 10 ** rng.uniform(-1, 0.2)
    if rng.random() < 0.3:
        step_hz = rng.choice([1000, 5 * int(rng.integers(80, 400))])  # USB audio whines at multiples of 1 kHz
        whine = sum(rng.random() * np.sin(2 * np.pi * hz * times) for hz in range(step_hz, RATE // 2, step_hz))
        noise += whine * 10 ** rng.uniform(-1.5, 0)
    return np.asarray(noise / band_level(noise), np.float32)
