"""What the levels of a cough at the microphones say of its place. They say little, but they say it when delays fail."""

import numpy as np

from flockear.ndarrays import Floats

# A middling house of the simulator: the reverberation beside the hen against the direct sound at 1 m, and its fading.
REVERBERATION, FADE_DB_PER_M = 0.9, 1.5
NEAREST_M = 0.5  # a cell is too coarse to say more
SPREAD_DB = 3.5  # of a level about that, from the hen's heading, the cages and the microphone's own gain
HEARD_M = 5.0  # few coughs are found much farther than this from every microphone


def expected_db(ranges_m: Floats) -> Floats:
    """Against the direct sound at 1 m."""
    direct = np.maximum(ranges_m, NEAREST_M) ** -2
    levels_db: Floats = 10 * np.log10(direct + REVERBERATION * np.exp(ranges_m * (-FADE_DB_PER_M / 4.343)))
    return levels_db


def level_misfits(ranges_m: Floats, levels_db: Floats) -> Floats:
    """(mics, points), given the same shape of distances. How loudly the hen coughed is not known, so each sums to 0."""
    misfits_db = levels_db[:, None] - expected_db(ranges_m)
    misfits_db -= np.add.reduce(misfits_db) / len(misfits_db)
    return misfits_db


def level_likelihood(ranges_m: Floats, levels_db: Floats) -> Floats:
    """The log-likelihood of each point, with heavy tails, since another hen's call can spoil any one level."""
    misfits = np.log1p(np.square(level_misfits(ranges_m, levels_db) * (1 / (2 * SPREAD_DB))))
    likelihood: Floats = -2.5 * np.add.reduce(misfits) - np.square(ranges_m.min(axis=0) * (1 / HEARD_M)) / 2
    return likelihood
