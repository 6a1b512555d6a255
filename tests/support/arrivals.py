"""Timings as a flock would give them, from geometry alone."""

import numpy as np

from flockear.audio import RATE
from flockear.chunking.chunks import SPAN
from flockear.messages.wiring import Arrivals
from flockear.simulation.rooms import speed_in_air
from flockear.simulation.trials import hens

EARSHOT_M = 12
WRONG_SHARE = 0.08  # of timings, which are an echo's


def flock_arrivals(farm, mics_m, minutes, *, from_minute=0, temperature_c=21, places=None):
    """One sound in every other chunk. `mics_m` is where each channel's microphone really hangs."""
    rng, name = np.random.default_rng(from_minute), farm.site(None).array.id
    numbers = range(from_minute * 12, (from_minute + minutes) * 12, 2)
    for number, (_, place_m) in zip(numbers, places or hens(farm, len(numbers), rng), strict=False):
        ranges_m = np.linalg.norm(np.asarray(mics_m) - place_m, axis=1)
        heard = ranges_m.argsort()[: min((ranges_m < EARSHOT_M).sum(), 6)]
        lags = (ranges_m[heard] - ranges_m.min()) / speed_in_air(temperature_c) * RATE
        lags[1:] += (rng.random(len(heard) - 1) < WRONG_SHARE) * rng.uniform(10, 60, len(heard) - 1)
        timing = dict(zip(heard.tolist(), np.rint(lags).astype(int).tolist(), strict=True))
        span = {"start_sample": number * SPAN, "end_sample": (number + 1) * SPAN}
        yield Arrivals(array=name, mics=len(mics_m), timings=[timing], **span)


def exchanged(mics_m, one, other):
    mics_m = np.array(mics_m)
    mics_m[[one, other]] = mics_m[[other, one]]
    return mics_m
