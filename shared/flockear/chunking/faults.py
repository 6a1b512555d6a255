"""Tells a broken microphone from a healthy one, by one chunk of audio.

A channel is judged by most of the chunk, never by its loudest moment, and against the array's other channels.
"""

from statistics import median, median_high

import numpy as np
from numpy.typing import NDArray

from flockear.audio import FULL_SCALE, RATE, Pcm
from flockear.messages import Fault

MIN_FRAMES = RATE  # in less than a second, one loud sound could pass for a fault
WINDOWS, WINDOW = 15, 128  # looks spread over the chunk, and frames in each; more would cost as much as decoding
DEAD_RATIO = 10 ** (-40 / 10)  # of the others' power; distance in one aisle explains up to about 30 dB
RAIL = 0.03  # of full scale; resampling ripples a flat top by about this much
CLIPPED_SHARE = 0.04  # of samples at the rail; noise that is not clipped puts at most 0.03 there, at any level
# Whiteness is the power of the steps between samples over that of the samples: 2 for hiss, below 0.5 for fans.
HISS, RUMBLE = 1.2, 0.6
NOISY_RATIO = 10 ** (15 / 10)  # of the others' step power, where they hear no hiss
NOISY_RATIO_AMONG_HISS = 10 ** (32 / 10)  # where they do, only more than distance explains is a fault

_MEAN = np.full((WINDOW, 1), 1 / WINDOW, np.float32)


def find_faults(pcm: Pcm) -> dict[int, Fault]:
    """By channel. Of channels that are copies of each other, the first counts as healthy."""
    if pcm.frames < MIN_FRAMES:
        return {}
    samples = pcm.integers()
    stride = pcm.frames // WINDOWS
    looks = samples[: WINDOWS * stride].reshape(WINDOWS, stride, -1)[:, :WINDOW]
    windows = looks.transpose(2, 0, 1).astype(np.float32, order="C")
    rounding = 4.0 ** max(-pcm.exponent, 0)  # one step of 16-bit PCM; ratios of what lies below it mean nothing
    powers = _typical(_power(windows - windows @ _MEAN) + rounding)
    steps = _typical(_power(windows[:, :, 1:] - windows[:, :, :-1]) + rounding)
    rail = FULL_SCALE / 2.0**pcm.exponent
    at_rail = _typical((np.abs(np.abs(windows) - rail) < RAIL * rail).mean(axis=2)) if pcm.exponent >= 0 else None

    faults: dict[int, Fault] = {}
    live: list[int] = []
    for channel, power in enumerate(powers):
        signal = samples[:, channel]
        if power < DEAD_RATIO * median_high(powers) or (power == rounding and signal.min() == signal.max()):
            faults[channel] = "dead"
        elif any(power == powers[other] and np.array_equal(signal, samples[:, other]) for other in live):
            faults[channel] = "duplicated"
        else:
            live.append(channel)
    for channel in live:
        others = [other for other in live if other != channel]
        if len(others) >= 2 and steps[channel] > HISS * powers[channel]:
            step, power = (median(values[other] for other in others) for values in (steps, powers))
            if steps[channel] > step * (NOISY_RATIO if step < RUMBLE * power else NOISY_RATIO_AMONG_HISS):
                faults[channel] = "noisy"
        if at_rail and at_rail[channel] > CLIPPED_SHARE:
            faults.setdefault(channel, "clipped")
    return faults


def _typical(values: NDArray[np.floating]) -> list[float]:
    """Each channel's median window, of (channels, windows)."""
    medians: list[float] = np.sort(values)[:, WINDOWS // 2].tolist()
    return medians


def _power(windows: NDArray[np.floating]) -> NDArray[np.floating]:
    power: NDArray[np.floating] = np.vecdot(windows, windows) / WINDOW
    return power
