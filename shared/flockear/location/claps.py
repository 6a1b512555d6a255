"""Measures when a clap reached each microphone, without trusting where the farm file says they are."""

import math

import numpy as np

from flockear.audio import RATE
from flockear.errors import InputError
from flockear.farm import Aisle, Site
from flockear.farm.boards import aperture_m, is_board
from flockear.farm.cages import Cage, cage_centres_m
from flockear.location.correlate import all_pairs, correlate_sound
from flockear.location.direct import weighting_for
from flockear.location.echoes import EARLIER_M
from flockear.location.steered_response import speed_of_sound
from flockear.messages import Excerpt
from flockear.ndarrays import Doubles

ASTRAY_M = 3.0  # how much farther apart than stated a spread array's microphones may turn out to be
BOARD_STEPS, SPREAD_STEPS = 64, 4  # to a sample: 0.3 mm and 5 mm
FIRST_ARRIVAL = 0.65  # an earlier peak of this relative height is the direct sound, and the higher one its echo


def clap_place_m(aisle: Aisle, cage: Cage) -> Doubles:
    """The middle of the cage's front. Raises InputError if the aisle has no such cage."""
    x, y, z = cage_centres_m(aisle)[cage.index_in(aisle)]
    return np.array([x, math.copysign(aisle.width_m / 2, y), z])


def path_lengths_m(clap: Excerpt, site: Site) -> Doubles:
    """The length of the path to each microphone, less their mean. Raises InputError."""
    across_m, mics = aperture_m(site.array.mics_m), len(site.array.mics_m)
    board, sample_m = is_board(site.array.mics_m), speed_of_sound(site.house.temperature_c) / RATE
    reach = math.ceil((2 * across_m if board else across_m + ASTRAY_M) / sample_m)
    steps = BOARD_STEPS if board else SPREAD_STEPS
    heard = correlate_sound(clap, weighting_for(site.array.mics_m), reach=reach, steps=steps)
    at = f"the clap at {clap.start_sample / RATE:.1f} s"
    if heard is None:
        raise InputError(f"{at} is too faint, or the channels are dead or copies; check them and clap again")
    pairs, curves = heard
    if len(pairs) < len(all_pairs(mics)):
        broken = [channel for mic, channel in enumerate(site.array.channels) if mic not in pairs]
        raise InputError(f"in {at}, channel {' and '.join(map(str, broken))} is dead, noisy or a copy; mend it first")

    # between[i, j, middle + d] is how well it fits that the clap reached i later than j by d steps.
    middle = 4 * reach * steps
    between = np.zeros((mics, mics, 2 * middle + 1), np.float32)
    between[pairs[:, 0], pairs[:, 1]] = np.pad(curves, ((0, 0), (3 * reach * steps,) * 2))
    between += between.transpose(1, 0, 2)[:, :, ::-1].copy()
    rows, tried = np.arange(mics), np.arange(-reach * steps, reach * steps + 1)
    starts = np.where(np.eye(mics, dtype=bool), 0, between.argmax(axis=2) - middle).T
    times = max(starts, key=lambda times: between[rows[:, None], rows, middle + times[:, None] - times].sum())
    for mic in np.tile(rows, 3):
        fit = between[mic, rows[:, None], (middle + times[mic] + tried - times[:, None]).clip(0, 2 * middle)].sum(
            axis=0
        )
        best = int(fit.argmax())
        nearest, farthest = (max(best - int(earlier_m / sample_m * steps), 0) for earlier_m in EARLIER_M)
        if not board and nearest and fit[farthest:nearest].max() > FIRST_ARRIVAL * fit[best]:
            best = farthest + int(fit[farthest:nearest].argmax())
        times[mic] += tried[best]
    lengths_m: Doubles = (times - times.mean()) * sample_m / steps
    return lengths_m
