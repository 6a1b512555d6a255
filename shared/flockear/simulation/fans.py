"""The steady background: fans in both end walls, heard through the room, and the microphones' own hiss."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray
from scipy import fft

from flockear.audio import RATE, Audio
from flockear.ndarrays import Doubles
from flockear.simulation.rooms import Room, mixed_noise, mixing_for
from flockear.simulation.sounds import BAND_HZ, Curve, gain_at

BLOCK = 4096  # frames; about a quarter of a second, which is also how often a live stream sends
FANS = 6
ROAR: Curve = ((0, -10), (60, 14), (200, 10), (500, 4), (1000, 0), (2000, -5), (4000, -13), (8000, -22))
BLADE_HZ = (45, 75)  # blades that pass a second; each fan hums there and at its multiples
HUM_GAIN, HUM_WIDTH_HZ, HUM_HARMONICS = 3, 2, 5
HISS = 0.003  # power at each frequency, as a share of the fans' mean within BAND_HZ
_HZ = fft.rfftfreq(2 * BLOCK, 1 / RATE)


def fan_noise(room: Room, mics_m: Doubles, rng: np.random.Generator) -> Iterator[Audio]:
    """(BLOCK, microphones) blocks without end or repeat, at unit level within BAND_HZ."""
    cross = np.zeros((len(_HZ), len(mics_m), len(mics_m)), complex)
    for fan in range(FANS):
        place = np.array([0.02 + 0.96 * (fan % 2), rng.uniform(0.1, 0.9), rng.uniform(0.3, 0.7)])
        response = room.response(place * room.size_m + room.corner_m, mics_m)
        periods = -(-len(response) // (2 * BLOCK))
        heard = fft.rfft(response, periods * 2 * BLOCK, axis=0)[::periods] * _spectrum(rng)[:, None]
        cross += heard[:, :, None] * heard[:, None].conj()
    return _blocks(cross, rng)


def scattered_fan_noise(mics_m: Doubles, speed_m_s: float, rng: np.random.Generator) -> Iterator[Audio]:
    """The same in a full house, where the cages scatter it until it comes from all sides alike."""
    apart_s = np.linalg.norm(mics_m[:, None] - mics_m, axis=2) / speed_m_s
    power = np.sum([_spectrum(rng) ** 2 for _ in range(FANS)], axis=0)
    return _blocks(power[:, None, None] * np.sinc(2 * _HZ[:, None, None] * apart_s), rng)


def _spectrum(rng: np.random.Generator) -> Doubles:
    """Of one fan."""
    hums_hz = rng.uniform(*BLADE_HZ) * np.arange(1, HUM_HARMONICS + 1)[:, None]
    hum = HUM_GAIN * np.exp(-(((_HZ - hums_hz) / HUM_WIDTH_HZ) ** 2)).sum(axis=0)
    spectrum: Doubles = gain_at(_HZ, ROAR) * (1 + hum)
    return spectrum


def _blocks(cross_spectra: NDArray[np.inexact], rng: np.random.Generator) -> Iterator[Audio]:
    band = (BAND_HZ[0] <= _HZ) & (BAND_HZ[1] > _HZ)
    power = np.diagonal(cross_spectra[band], axis1=1, axis2=2).real.mean()
    mixing = mixing_for((cross_spectra / power + HISS * np.eye(cross_spectra.shape[1])) / band.mean())
    # Independent stretches that overlap by half keep their power under a sine window.
    window = np.sin(np.pi * (np.arange(2 * BLOCK, dtype=np.float32) + 0.5) / (2 * BLOCK))[:, None]
    previous = mixed_noise(mixing, rng) * window
    while True:
        stretch = mixed_noise(mixing, rng) * window
        yield previous[BLOCK:] + stretch[:BLOCK]
        previous = stretch
