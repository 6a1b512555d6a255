"""What microphones in a house hear of a sound at a point.

Early echoes are pyroomacoustics' image sources. The rest is a diffuse tail, which is as alike between two
microphones as their distance makes it. The house is an empty box: cages cast no shadow.
"""

import itertools
import math
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
import pyroomacoustics
from numpy.typing import ArrayLike, NDArray
from scipy import fft

from flockear.audio import RATE, Audio
from flockear.ndarrays import Doubles

TAPS = 81  # of the filter that places an echo between two samples
LATENCY = TAPS // 2  # frames of a response that come before the sound leaves its source
SINC_STEPS = 20  # a sample, in pyroomacoustics' look-up table for that filter
NEAREST_M = 0.1  # a beak is no point, so the level stops rising here
HUMIDITY_PERCENT = 60  # usual in a layer house
INDEPENDENT_M = 1.0  # microphones this far apart share under 1% of a diffuse sound's power in a cough's band
DECAY_PER_RT60 = np.log(1e6)  # of energy: 60 dB

Points = tuple[tuple[float, ...], ...]


@dataclass(frozen=True)
class Room:
    """A box from `corner_m` to `corner_m + size_m`. Sources and microphones must be inside it."""

    size_m: tuple[float, float, float] = (26.0, 10.0, 3.8)
    rt60_s: float = 0.5
    temperature_c: float = 20.0
    corner_m: tuple[float, float, float] = (0.0, 0.0, 0.0)
    order: int = 5  # reflections that are traced exactly; the tail stands for all later ones

    @property
    def speed_m_s(self) -> float:
        return speed_in_air(self.temperature_c)

    def response(self, source_m: ArrayLike, mics_m: ArrayLike) -> Audio:
        """(frames, microphones), with gain 1 at 1 m. The sound leaves at frame LATENCY. The same on every call."""
        source, mics = np.asarray(source_m, float), np.asarray(mics_m, float).reshape(-1, 3)
        inside = np.vstack([source, mics]) - self.corner_m
        if (inside < 0).any() or (inside > self.size_m).any():
            raise ValueError(f"the source {source.tolist()} or one of the microphones {mics.tolist()} is not in {self}")
        offsets_m, mirrors, gains = _images(self)
        paths_m = np.linalg.norm(offsets_m + mirrors * inside[0] - inside[1:, None], axis=2)
        direct_m = paths_m.min(axis=1)
        frames = fft.next_fast_len(int((direct_m.max() / self.speed_m_s + self.rt60_s) * RATE) + 2 * TAPS, True)
        response = np.ascontiguousarray(self._tail(source, mics, direct_m, frames).T)
        for channel, path_m in zip(response, paths_m, strict=True):
            times_s = path_m / self.speed_m_s + LATENCY / RATE
            soon = times_s < (frames - TAPS) / RATE
            # An echo along a long, low house meets few walls; what stands in the house still makes it die away.
            ceiling = 2 * np.exp(-DECAY_PER_RT60 / 2 * (times_s - times_s.min()) / self.rt60_s)
            levels = (np.minimum(gains, ceiling) / np.maximum(path_m, NEAREST_M))[soon]
            pyroomacoustics.libroom.rir_builder(
                channel, times_s[soon].astype(np.float32), levels.astype(np.float32), RATE, TAPS, SINC_STEPS, 1
            )
        return response.T

    def hear(self, sound: Audio, source_m: ArrayLike, mics_m: ArrayLike) -> Audio:
        """(frames, microphones) of a one-channel sound that leaves its source at frame 0, echoes included."""
        return convolve(sound, self.response(source_m, mics_m))

    def _tail(self, source: Doubles, mics: Doubles, direct_m: Doubles, frames: int) -> Audio:
        """Images fill space at one a room volume, so their energy arrives at 4 pi c / V a second, less the decay."""
        rng = np.random.default_rng(np.vstack([source, mics]).view(np.uint32).ravel())
        size = 1 << (frames - 1).bit_length()  # few sizes, so that the mixing is cached
        noise = diffuse_noise(tuple(map(tuple, mics)), size, self.speed_m_s, rng)[:frames]
        times_s = np.maximum(np.arange(frames) - LATENCY, 0) / RATE
        travelled_m = times_s * self.speed_m_s
        reach_m = _traced_reach_m(self)
        untraced = np.interp(travelled_m, reach_m, np.linspace(0, 1, len(reach_m)))
        energy = 4 * np.pi * self.speed_m_s / np.prod(self.size_m) / RATE
        envelope = np.sqrt(energy * untraced * np.exp(-DECAY_PER_RT60 * times_s / self.rt60_s))
        tail: Audio = noise * envelope.astype(np.float32)[:, None] * (travelled_m[:, None] > direct_m)
        return tail


def speed_in_air(temperature_c: float) -> float:
    """In metres a second, by another formula than the localizer's."""
    return float(pyroomacoustics.parameters.calculate_speed_of_sound(temperature_c, HUMIDITY_PERCENT, 100))


def diffuse_noise(mics_m: Points, frames: int, speed_m_s: float, rng: np.random.Generator) -> Audio:
    """One period, (frames, microphones), of white noise of unit power that comes from all sides alike."""
    if min(itertools.starmap(math.dist, itertools.combinations(mics_m, 2)), default=math.inf) > INDEPENDENT_M:
        return rng.standard_normal((frames, len(mics_m)), np.float32)
    return mixed_noise(_diffuse_mixing(mics_m, frames, speed_m_s), rng)


def convolve(sound: Audio, response: Audio) -> Audio:
    """Play a one-channel sound through a `Room.response`, and take its latency out."""
    frames = len(sound) + len(response) - 1
    size = fft.next_fast_len(frames, True)
    heard: Audio = fft.irfft(fft.rfft(sound.astype(np.float32), size) * fft.rfft(response.T, size), size)
    return heard[:, LATENCY:frames].T


def mixed_noise(mixing: NDArray[np.complex64], rng: np.random.Generator) -> Audio:
    """One period of noise, (frames, microphones), from independent noises of unit power.

    `mixing` is (noises, microphones, frequencies), with the frequencies of a real FFT.
    """
    noises, _, bins = mixing.shape
    spectra = rng.standard_normal((noises, 1, 2 * bins), np.float32).view(np.complex64)
    noise: Audio = fft.irfft((mixing * spectra).sum(axis=0) * np.float32(np.sqrt(bins - 1)))
    return noise.T


def mixing_for(cross_spectra: NDArray[np.inexact]) -> NDArray[np.complex64]:
    """The mixing that gives noise these (frequencies, microphones, microphones) cross-spectra."""
    return np.ascontiguousarray(np.linalg.cholesky(cross_spectra).T, np.complex64)


@lru_cache(maxsize=32)
def _diffuse_mixing(mics_m: Points, frames: int, speed_m_s: float) -> NDArray[np.complex64]:
    mics = np.array(mics_m)
    apart_s = np.linalg.norm(mics[:, None] - mics, axis=2) / speed_m_s
    coherence = np.sinc(2 * np.fft.rfftfreq(frames, 1 / RATE)[:, None, None] * apart_s)
    return mixing_for(coherence + 1e-6 * np.eye(len(mics)))  # at 0 Hz it is singular otherwise


@lru_cache(maxsize=64)
def _images(room: Room) -> tuple[Doubles, Doubles, Doubles]:
    """Offsets, mirrors and gains: in a box, a source at p has its images at offset + mirror * p."""
    size = np.array(room.size_m)
    free_path_m = 2 / (1 / size).sum()  # 4 V / S
    absorption = 1 - np.exp(-DECAY_PER_RT60 * free_path_m / room.speed_m_s / room.rt60_s)  # Eyring
    box = pyroomacoustics.ShoeBox(size, RATE, max_order=room.order, materials=pyroomacoustics.Material(absorption))
    box.add_source(size / 2).add_microphone(size / 4).image_source_model()
    (traced,) = box.sources
    mirrors = 1.0 - 2 * (traced.orders_xyz.T % 2)
    return np.rint((traced.images.T - mirrors * size / 2) / size) * size, mirrors, traced.damping[0].astype(float)


@lru_cache(maxsize=64)
def _traced_reach_m(room: Room) -> Doubles:
    """How far the traced images reach in each of many even directions, in rising order."""
    directions = np.abs(np.random.default_rng(0).standard_normal((256, 3)))
    walls_per_m = (directions / room.size_m).sum(axis=1) / np.linalg.norm(directions, axis=1)
    return np.sort((room.order + 0.5) / walls_per_m)
