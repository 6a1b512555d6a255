"""Synthetic sounds that are not coughs, beyond the simulator's birds and cages: people, machines and the wiring."""

from collections.abc import Sequence

import numpy as np
from numpy.random import Generator

from flockear.audio import RATE
from flockear.ndarrays import Floats
from flockear.simulation.sounds import Wave, shaped

FORMANTS_HZ = ((270, 850), (850, 2400), (2300, 3200))  # the ranges of adults' vowels
GRID_HZ = np.linspace(0, RATE / 2, 161)


def random_times(rng: Generator, shortest_s: float, longest_s: float) -> Wave:
    return np.arange(int(rng.uniform(shortest_s, longest_s) * RATE), dtype=float) / RATE


def arch(times: Wave, power: float) -> Wave:
    """From 0 up to 1 and back; the lower the power, the squarer."""
    curve: Wave = np.abs(np.sin(np.pi * times / times[-1])) ** power
    return curve


def resonant(wave: Wave, peaks_hz: list[float], width_hz: float, tilt_db: float) -> Wave:
    """Through resonances, and a slope of `tilt_db` an octave."""
    gain = sum(1 / np.hypot(1, (GRID_HZ - peak_hz) / width_hz) ** 2 for peak_hz in peaks_hz)
    levels_db = 10 * np.log10(gain) + tilt_db * np.log2(1 + GRID_HZ / 500)
    return shaped(wave, tuple(zip(GRID_HZ, levels_db, strict=True)))


def syllable(rng: Generator) -> Wave:
    """Speech: glottal pulses through three formants that glide, sometimes after a hiss."""
    times = random_times(rng, 0.12, 0.45)
    progress = times / times[-1]
    pitch_hz = np.exp(rng.uniform(np.log(70), np.log(260))) * (1 + rng.uniform(-0.25, 0.25) * progress)
    source = np.diff(np.cumsum(pitch_hz / RATE) % 1, prepend=0) + 0.01 * rng.standard_normal(len(times))
    first, last = (
        resonant(source, [rng.uniform(*span) for span in FORMANTS_HZ], rng.uniform(40, 90), rng.uniform(-7, -2))
        for _ in range(2)
    )
    vowel = (first * (1 - progress) + last * progress) * arch(times, 0.5)
    hiss = resonant(rng.standard_normal(len(times) // 3), [rng.uniform(3000, 6500)], 900, 0)
    return np.concatenate([hiss * rng.uniform(0, 0.4) * vowel.std() / hiss.std(), vowel])


def mains(rng: Generator, times: Wave) -> Wave:
    """Hum and its harmonics, as a poor earth gives them."""
    period = np.sin(np.outer(np.arange(256) / 256 * 2 * np.pi, np.arange(1, 41)) + rng.uniform(0, 2 * np.pi, 40))
    cycle = period @ (rng.random(40) ** 2 / np.arange(1, 41) ** rng.uniform(0.3, 1.5))
    hum: Wave = np.interp(times * rng.choice([50, 60, 100, 120]) % 1 * 256, np.arange(257), np.append(cycle, cycle[0]))
    return hum


def buzz(rng: Generator) -> Wave:
    return mains(rng, random_times(rng, 0.1, 0.7))


def beep(rng: Generator) -> Wave:
    """A tone or a sweep, which may be overdriven."""
    times = random_times(rng, 0.06, 0.7)
    pitch_hz = np.exp(rng.uniform(np.log(200), np.log(5000))) * (1 + rng.choice([0, rng.uniform(-0.7, 0.7)]) * times)
    tone: Wave = np.sin(2 * np.pi * np.cumsum(pitch_hz) / RATE) * rng.choice([1, 1, 5])
    return tone.clip(-1, 1)


def thud(rng: Generator) -> Wave:
    """A door, a boot or a bucket: noise that starts at once and dies away."""
    times = random_times(rng, 0.1, 0.4)
    strike = rng.standard_normal(len(times)) * np.exp(-times / rng.uniform(0.002, 0.04))
    peaks_hz = np.exp(rng.uniform(np.log(150), np.log(5000), rng.integers(1, 6))).tolist()
    return resonant(np.pad(strike, (RATE // 50, 0)), peaks_hz, rng.uniform(30, 600), rng.uniform(-5, 2))


def gust(rng: Generator) -> Wave:
    """A fan, a vent or a hose: even noise of any colour."""
    times = random_times(rng, 0.15, 0.7)
    peaks_hz = [rng.uniform(0, 300), rng.uniform(2500, 7000)][: rng.integers(1, 3)]
    noise = resonant(rng.standard_normal(len(times)), peaks_hz, rng.uniform(300, 3000), rng.uniform(-2, 2))
    return noise * arch(times, rng.uniform(0, 1))


def swell(rng: Generator, backgrounds: Sequence[Floats]) -> Wave:
    """A recording's own background, cut out as if it were a sound."""
    times = random_times(rng, 0.1, 0.6)
    levels_db = 10 * np.log10(backgrounds[int(rng.integers(len(backgrounds)))])
    curve = tuple(zip(np.linspace(0, RATE / 2, len(levels_db)), levels_db, strict=True))
    noise = shaped(rng.standard_normal(len(times)), curve)
    return shaped(noise, ((100, -40), (300, 0))) * arch(times, rng.uniform(0.1, 1))
