"""Synthetic coughs, calls and noises. Each draw differs, and the same generator state gives the same sound.

The coughs are shaped like the respiratory sounds in the public recordings: a breath of 0.1-0.3 s below 2.5 kHz that
rattles 30 to 55 times a second.
"""

from collections.abc import Callable

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray
from scipy import fft

from flockear.audio import RATE, Audio
from flockear.messages import Label

BAND_HZ = (500, 3000)  # where levels are measured: coughs lie here, and the fans' rumble does not
MAX_CREST = 12  # peak over level; a click at the level of a cough would otherwise clip
FADE_S = 0.004  # at each end, so that a cut adds no click

Wave = NDArray[np.float64]
Curve = tuple[tuple[float, float], ...]  # (Hz, dB) corners of a spectrum
Draw = Callable[[Label, Generator], Audio]  # where a scene gets its sounds

RATTLE: Curve = ((0, -40), (250, -14), (700, -7), (1100, -1), (1550, 0), (1950, -11), (2400, -21), (2800, -36))
BREATH: Curve = ((0, -30), (300, 0), (900, -2), (1600, -2), (2000, -12), (2400, -19), (2800, -30))


def gain_at(hz: NDArray[np.floating], curve: Curve) -> Wave:
    corners_hz, levels_db = zip(*curve, strict=True)
    gain: Wave = 10 ** (np.interp(hz, corners_hz, levels_db) / 20)
    return gain


def shaped(wave: NDArray[np.floating], curve: Curve, stretch: float = 1) -> Wave:
    """Filter to a spectrum, whose frequencies are multiplied by `stretch`."""
    size = fft.next_fast_len(len(wave) + RATE // 50, True)
    filtered: Wave = fft.irfft(fft.rfft(wave, size) * gain_at(fft.rfftfreq(size, 1 / RATE) / stretch, curve), size)
    return filtered[: len(wave)]


def band_level(wave: NDArray[np.floating]) -> float:
    """The RMS of one channel within BAND_HZ."""
    size = fft.next_fast_len(len(wave), True)
    low, high = (hz * size // RATE for hz in BAND_HZ)
    return float(np.linalg.norm(fft.rfft(wave, size)[low:high]) * np.sqrt(2 / size / len(wave)))


def at_unit_level(wave: NDArray[np.floating]) -> Audio:
    edge = np.arange(len(wave))
    faded = wave * np.minimum(np.minimum(edge, edge[::-1]) / (FADE_S * RATE), 1)
    return np.asarray(faded / max(band_level(faded), np.abs(faded).max() / MAX_CREST), np.float32)


def _times(seconds: float) -> Wave:
    return np.arange(int(seconds * RATE), dtype=float) / RATE


def _swell(times: Wave, rise: float = 0.3) -> Wave:
    """From 0 up to 1 at `rise` of the length, and back."""
    swell: Wave = np.sin(np.interp(times / times[-1], [0, rise, 1], [0, np.pi / 2, np.pi]))
    return swell


def _pulses(times: Wave, onsets_s: Wave, decay_s: float, rng: Generator) -> Wave:
    """An envelope that jumps at each onset, to differing heights, and dies away."""
    since = times - onsets_s[:, None]
    pulses: Wave = rng.uniform(0.45, 1, len(onsets_s)) @ (np.exp(-np.abs(since) / decay_s) * (since >= 0))
    return pulses


def _voice(pitch_hz: Wave, curve: Curve, rng: Generator) -> Wave:
    """Harmonics of a moving pitch, through the resonances of a throat."""
    phase = 2 * np.pi * np.cumsum(pitch_hz) / RATE + rng.uniform(0, 2 * np.pi)
    harmonics = np.arange(1, int(0.4 * RATE / pitch_hz.max()) + 1)[:, None]
    return shaped((np.sin(harmonics * phase) / harmonics).sum(axis=0), curve, rng.uniform(0.9, 1.1))


def rale(rng: Generator) -> Wave:
    """Mucus that flutters in the windpipe."""
    times = _times(rng.uniform(0.13, 0.24))
    onsets_s = 0.012 + np.cumsum(rng.uniform(0.019, 0.03) * rng.uniform(0.8, 1.2, 16))
    pulses = _pulses(times, onsets_s[onsets_s < times[-1] - 0.02], rng.uniform(0.002, 0.004), rng)
    stretch = rng.uniform(0.93, 1.07)
    rattle = shaped(pulses * rng.standard_normal(len(times)), RATTLE, stretch) * _swell(times, rng.uniform(0.25, 0.5))
    breath = shaped(rng.standard_normal(len(times)), BREATH, stretch) * np.sqrt(_swell(times))
    return rattle / band_level(rattle) + rng.uniform(0.15, 0.35) * breath / band_level(breath)


def cluck(rng: Generator) -> Wave:
    times = _times(rng.uniform(0.09, 0.16))
    pitch_hz = rng.uniform(300, 420) * (0.85 + 0.25 * _swell(times))
    return _voice(pitch_hz, ((0, -10), (600, 0), (1000, -4), (1800, -18), (4000, -32)), rng) * _swell(times, 0.15)


def whine(rng: Generator) -> Wave:
    """The drawn-out call of a hen that waits for feed."""
    times = _times(rng.uniform(0.35, 0.6))
    waver = 0.015 * np.sin(2 * np.pi * rng.uniform(7, 12) * times)
    pitch_hz = rng.uniform(480, 640) * (1 + rng.uniform(0, 0.2) * times / times[-1] + waver)
    return _voice(pitch_hz, ((0, -8), (900, 0), (1700, -4), (3000, -3), (5000, -20)), rng) * np.sqrt(_swell(times))


def peep(rng: Generator) -> Wave:
    times = _times(rng.uniform(0.12, 0.22))
    pitch_hz = rng.uniform(2500, 3000) * (0.72 + 0.28 * _swell(times, 0.25))
    return _voice(pitch_hz, ((0, 0), (3500, 0), (6000, -18)), rng) * _swell(times)


def squawk(rng: Generator) -> Wave:
    times = _times(rng.uniform(0.22, 0.4))
    pitch_hz = rng.uniform(700, 950) * (0.75 + 0.25 * _swell(times, 0.2))
    return _voice(pitch_hz, ((0, -15), (1200, 0), (3200, 4), (6000, -10)), rng) * np.sqrt(_swell(times, 0.1))


def _struck(times: Wave, modes_hz: Wave, ring_s: float, rng: Generator) -> Wave:
    """Metal that is hit once: its modes ring on after a moment of noise."""
    decays = np.exp(-times / (ring_s * rng.uniform(0.4, 1, (len(modes_hz), 1))))
    ring = rng.uniform(0.3, 1, len(modes_hz)) @ (decays * np.sin(2 * np.pi * modes_hz[:, None] * times))
    strike = ring + 3 * rng.standard_normal(len(times)) * np.exp(-times / 0.004)
    return np.concatenate([np.zeros(int(FADE_S * RATE)), strike])


def peck(rng: Generator) -> Wave:
    """A beak on the trough."""
    return _struck(_times(0.1), rng.uniform(1500, 6500, 9), rng.uniform(0.012, 0.03), rng)


def knock(rng: Generator) -> Wave:
    """A bird against the cage's sheet metal."""
    return _struck(_times(0.35), np.geomspace(180, 5500, 14) * rng.uniform(0.85, 1.15, 14), rng.uniform(0.05, 0.1), rng)


def flap(rng: Generator) -> Wave:
    times = _times(rng.uniform(0.35, 0.6))
    beats: Wave = 0.25 + np.sin(np.pi * rng.uniform(8, 12) * times) ** 4
    air = shaped(rng.standard_normal(len(times)), ((0, -10), (150, 6), (600, -4), (3000, -9), (8000, -15)))
    return air * beats * _swell(times)


def feeder(rng: Generator) -> Wave:
    """Grain and chain that scrape along the trough."""
    times = _times(rng.uniform(0.4, 0.7))
    grains = rng.standard_normal(len(times)) * (0.3 + 3 * (rng.random(len(times)) < 0.02))
    motor = 0.15 * np.sin(2 * np.pi * rng.uniform(95, 125) * times)
    return (shaped(grains, ((0, -12), (1500, -3), (4000, 0), (8000, -6))) + motor) * np.sqrt(_swell(times))


def click(rng: Generator) -> Wave:
    """A drinker's nipple, or a relay."""
    return _struck(_times(0.05), rng.uniform(2500, 7000, 4), 0.005, rng)


KINDS: dict[Label, dict[str, Callable[[Generator], Wave]]] = {
    "cough": {"rale": rale},
    "normal": {"cluck": cluck, "whine": whine, "peep": peep, "squawk": squawk},
    "noise": {"peck": peck, "knock": knock, "flap": flap, "feeder": feeder, "click": click},
}


def synthesise(label: Label, rng: Generator, kind: str | None = None) -> Audio:
    """One channel at unit level, of the given kind or of any that the label has."""
    kinds = KINDS[label]
    return at_unit_level(kinds[kind or list(kinds)[rng.integers(len(kinds))]](rng))
