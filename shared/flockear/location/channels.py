"""Picks the microphones of a clip that are worth listening to."""

from collections.abc import Mapping
from statistics import median_high

import numpy as np

from flockear.messages import Fault
from flockear.ndarrays import Floats

MIN_WORKING_MICS = 3  # with fewer, the answer is a whole surface
DEAD_RATIO = 1e-4  # 40 dB under the median microphone; distance alone never does that
NOISY_RATIO = 10.0  # a noisy microphone is this much louder than the median before the sound ...
DEAF_RATIO = 0.1  # ... and hears the sound rise by less than this share of the median rise
SAME_SOUND = 0.9999  # the correlation above which all channels are one
SAME_BACKGROUND = 0.999  # two microphones may hear a sound alike, but only copies share their own noise too
MIN_LEAD = 256  # samples that show a microphone's background


def usable_mics(clip: Floats, start: int, faults: Mapping[int, Fault]) -> list[int]:
    """The rows of a (mics, samples) clip that are not dead, noisy or copies. Its sound begins at sample `start`.

    All copies of a channel go, as nothing tells which is in its true place. A clipped channel keeps its timing.
    """
    slopes = clip[:, 1:] - clip[:, :-1]  # takes away offsets, and the hum that all microphones share
    powers, likeness = _power_and_likeness(slopes)
    live = [mic for mic, power in enumerate(powers) if power > DEAD_RATIO * median_high(powers)]
    if all(likeness[one][other] > SAME_SOUND for one in live for other in live):
        return []
    usable = [mic for mic in live if faults.get(mic) in (None, "clipped")]
    if start < MIN_LEAD:
        return usable

    before, likeness_before = _power_and_likeness(slopes[:, : start - 1])
    rises = [power / (earlier + 1) - 1 for power, earlier in zip(powers, before, strict=True)]
    loud, deaf = NOISY_RATIO * (median_high(before) + 1), DEAF_RATIO * max(median_high(rises), 1)
    return [
        mic
        for mic in usable
        if sum(alike > SAME_BACKGROUND for alike in map(min, likeness[mic], likeness_before[mic])) <= 1
        and (before[mic] <= loud or rises[mic] > deaf)
    ]


def _power_and_likeness(signals: Floats) -> tuple[list[float], list[list[float]]]:
    """Each row's power, and the size of its correlation with each row."""
    products = np.vecdot(signals[:, None], signals) / max(signals.shape[1], 1)
    levels = np.sqrt(products.diagonal()) + 1e-9
    return products.diagonal().tolist(), (abs(products) / levels / levels[:, None]).tolist()
