"""Plays a sound in a random house, to a random microphone. Nothing here knows the sound's class."""

from collections.abc import Sequence

import numpy as np
import soxr
from numpy.random import Generator
from numpy.typing import NDArray
from scipy import fft

from flockear.audio import RATE
from flockear.audio.spectra import TINY
from flockear.ndarrays import Floats
from flockear.simulation.rooms import LATENCY, Room
from flockear.simulation.sounds import band_level
from flockear.training.negatives import mains

LENGTH = 28_800  # samples in a rendering; 1.8 s, and quick to transform
ONSET = 11_200  # the sample at which its sound begins
RESPONSE = 9_600  # samples kept of a room's response; 0.6 s
HZ = np.fft.rfftfreq(LENGTH, 1 / RATE)
CLIPPED = 0.04  # of renderings overdrive the converter


class Stage:
    """Banks of rooms, microphones and backgrounds, so that one rendering costs two transforms."""

    def __init__(self, backgrounds: Sequence[Floats], rng: Generator, *, variety: int) -> None:
        """`backgrounds` are power spectra, from recordings of every class. Each bank holds about `variety`."""
        self.rooms = [spectrum for _ in range(variety // 8 + 1) for spectrum in _room(rng)]
        self.microphones = [_microphone(rng) for _ in range(variety)]
        self.backgrounds = [_background(backgrounds[int(rng.integers(len(backgrounds)))], rng) for _ in range(variety)]

    def background(self, rng: Generator) -> Floats:
        return np.roll(self.backgrounds[rng.integers(len(self.backgrounds))], rng.integers(LENGTH))

    def play(self, track: Floats, rng: Generator, *, level: float, snr_db: float, room: bool) -> Floats:
        """`track` has LENGTH samples. Its `level` arrives `snr_db` above the background."""
        spectrum = fft.rfft(track) * self.microphones[rng.integers(len(self.microphones))]
        if room:
            spectrum *= self.rooms[rng.integers(len(self.rooms))]
        heard: Floats = fft.irfft(spectrum) * np.float32(10 ** (snr_db / 20) / (level + TINY)) + self.background(rng)
        if rng.random() < CLIPPED:
            limit = np.abs(heard).max() * np.float32(rng.uniform(0.1, 0.7))
            return np.clip(heard, -limit, limit)
        return heard


def at_speed(audio: Floats, speed: float) -> Floats:
    faster: Floats = soxr.resample(audio, RATE * speed, RATE, "QQ")
    return faster


def faded(audio: Floats, fade: int) -> Floats:
    edge = np.arange(len(audio), dtype=np.float32)
    ramp = np.minimum(np.minimum(edge, edge[::-1]) / np.float32(fade), 1)
    smooth: Floats = ramp * ramp * (3 - 2 * ramp)
    return audio * smooth


def _room(rng: Generator) -> list[NDArray[np.complex64]]:
    """The spectra of eight paths through one house, each with unit energy."""
    size_m = (rng.uniform(6, 60), rng.uniform(4, 14), rng.uniform(2.6, 5))
    room = Room(size_m, rt60_s=rng.uniform(0.15, 1.1))
    source_m = rng.uniform(0.1, 0.9, 3) * size_m
    mics_m = np.clip(source_m + rng.normal(size=(8, 3)) * [1.8, 0.7, 1.0], 0.2, np.array(size_m) - 0.2)
    spectra = []
    for response in room.response(source_m, mics_m).T:
        direct = max(int(np.argmax(np.abs(response) > 0.3 * np.abs(response).max())) - LATENCY, 0)
        kept = response[direct : direct + RESPONSE]
        spectra.append(fft.rfft(kept / np.linalg.norm(kept), LENGTH))
    return spectra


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
