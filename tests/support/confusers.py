"""Machines that sound like a cough. A farm has one of them, with its own pitch and pace."""

from collections.abc import Callable

import numpy as np
from numpy.random import Generator

from flockear.audio import RATE, Audio
from flockear.simulation.sounds import Wave, at_unit_level, shaped

Machine = Callable[[Generator], Audio]

GRID_HZ = np.linspace(0, RATE / 2, 161)
WANDER = 0.06  # of its pitch and pace, from one sound to the next


def _ratchet(times: Wave, pace_hz: float, rng: Generator) -> Wave:
    """A pawl on the egg belt's drive: even ticks."""
    return np.exp(-((times + rng.random()) % (1 / pace_hz)) / 0.003)


def _gurgle(times: Wave, pace_hz: float, rng: Generator) -> Wave:
    """Air in a drinker line: bubbles at random."""
    since = times - rng.uniform(0, times[-1], (int(pace_hz * times[-1]) + 2, 1))
    bubbles: Wave = (np.exp(-np.abs(since) / 0.005) * (since > 0)).sum(axis=0)
    return bubbles


def _flutter(times: Wave, pace_hz: float, rng: Generator) -> Wave:
    """A loose flap in an air inlet."""
    return np.sin(np.pi * pace_hz * times + rng.uniform(0, np.pi)) ** 6


def _valve(times: Wave, pace_hz: float, rng: Generator) -> Wave:
    """A valve that chatters ever faster as it closes, over a hiss."""
    beats: Wave = pace_hz * times * (0.7 + 0.3 * times / times[-1]) + rng.random()
    return 0.15 + np.exp(-4 * (beats % 1))


# The adaptation's constants were chosen on the first two alone.
KINDS = {"ratchet": _ratchet, "gurgle": _gurgle, "flutter": _flutter, "valve": _valve}


def build_machine(kind: str, rng: Generator) -> Machine:
    """Like a rale, it lasts 0.1 to 0.3 s, beats 25 to 70 times a second and rings between 0.6 and 2.4 kHz."""
    seconds, pace_hz, width_hz = rng.uniform(0.13, 0.28), rng.uniform(25, 70), rng.uniform(150, 450)
    rings_hz = rng.uniform(600, 2400, (2, 1))
    gain = (1 / (1 + ((GRID_HZ - rings_hz) / width_hz) ** 2) ** 2).sum(axis=0)
    curve = tuple(zip(GRID_HZ, 10 * np.log10(gain), strict=True))

    def sound(rng: Generator) -> Audio:
        length, pace, pitch = 1 + WANDER * rng.uniform(-1, 1, 3) * (3, 1, 1)
        times = np.arange(int(seconds * length * RATE), dtype=float) / RATE
        beats = KINDS[kind](times, pace_hz * pace, rng) * np.sin(np.pi * times / times[-1])
        return at_unit_level(shaped(beats * rng.standard_normal(len(times)), curve, pitch))

    return sound
