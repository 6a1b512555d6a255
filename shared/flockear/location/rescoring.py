"""Weighs the places that the search has left, by more than it can afford to look at.

At the true place, each microphone's level suits its distance, the floor's echo arrives when it should, and nothing of
the cough arrives before the direct sound. A small network reads such clues for each microphone and adds up its marks.
`python -m bench.fit_rescoring` fits it to simulated houses, so that the probabilities come true there.
"""

from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np

from flockear.location.correlate import all_pairs
from flockear.location.levels import level_misfits
from flockear.location.search import Belief, widen
from flockear.ndarrays import Floats

WEIGHTS = Path(__file__).with_name("rescoring.npz")
DRAWS = 256  # points that stand for the belief
FLATTENING = 0.4  # they are drawn by this power of their probability, so that the runners-up get a hearing
NEARBY_STEPS, NEARBY_DOUBLINGS = 76, 6  # other arrivals are sought within 63 steps of 76 away: 0.14 to 1.5 m of path
FEATURES = 20
MIRROR = np.array([[1], [1], [-1]], np.float32)


class Clues(NamedTuple):
    """Of one cough, at the microphones that were used."""

    mics_m: Floats
    curves: Floats  # (pairs, steps): the log-likelihood of each difference of paths, in the order of `all_pairs`
    step_m: float
    levels_db: Floats
    clarities_db: Floats
    strengths: Floats  # how much of each channel the mask kept


def rescore(belief: Belief, clues: Clues) -> Belief:
    belief = thinned(belief)
    hidden = place_features(belief.points_m, clues)
    *layers, (last, _) = _layers()
    for weights, bias in layers:
        hidden = np.maximum(hidden @ weights + bias, 0)
    log_mass = np.log(belief.probability) + np.add.reduce(hidden @ last)[:, 0]
    mass = np.exp(log_mass - log_mass.max())
    return belief._replace(probability=mass / mass.sum())


def thinned(belief: Belief) -> Belief:
    """The same belief in at most DRAWS points, by systematic importance sampling."""
    chances = belief.probability**FLATTENING
    totals = chances.cumsum(dtype=float)
    drawn = totals.searchsorted((np.arange(DRAWS) + 0.5) * (totals[-1] / DRAWS))
    rows = np.unique(drawn)
    mass = belief.probability[rows] * np.maximum(totals[-1] / DRAWS / chances[rows], 1)
    return Belief(belief.points_m[:, rows], belief.cells[rows], (mass / mass.sum()).astype(np.float32))


def place_features(points_m: Floats, clues: Clues) -> Floats:
    """(mics, points, FEATURES) for (3, points)."""
    mics_m, curves, step_m, levels_db, clarities_db, strengths = clues
    count = len(mics_m)
    direct_m, floor_m = (np.linalg.norm(at_m - mics_m[:, :, None], axis=1) for at_m in (points_m, points_m * MIRROR))
    sharp = nearby = widen(curves, 1)
    for doubling in range(1, NEARBY_DOUBLINGS):
        nearby = widen(nearby, 2**doubling)
    first, second = all_pairs(count).T
    ones, others = np.eye(count, dtype=np.float32)[:, first], np.eye(count, dtype=np.float32)[:, second]
    middles = np.arange(curves.shape[1] // 2, curves.size, curves.shape[1])[:, None]

    def read(table: Floats, first_m: Floats, second_m: Floats, later: int = 0) -> Floats:
        steps = np.rint((first_m[first] - second_m[second]) / step_m).astype(np.intp) + later
        values: Floats = table.take(steps + middles, mode="clip") * (abs(steps) <= curves.shape[1] // 2)
        return values

    straight, mirrored = read(sharp, direct_m, direct_m), read(sharp, floor_m, floor_m)
    later, earlier = (read(nearby, direct_m, direct_m, steps) for steps in (NEARBY_STEPS, -NEARBY_STEPS))
    sums = [
        (ones + others) @ straight,
        (ones + others) @ mirrored,
        ones @ read(sharp, floor_m, direct_m) + others @ read(sharp, direct_m, floor_m),
        ones @ read(sharp, direct_m, floor_m) + others @ read(sharp, floor_m, direct_m),
        ones @ earlier + others @ later,
        ones @ later + others @ earlier,
        (ones + others) @ curves.max(axis=1, keepdims=True),
    ]
    _, across_m, up_m = points_m
    columns = [
        *(np.arcsinh(total / (count - 1)) for total in sums),
        sums[0] / (10 * (count - 1)),
        np.arcsinh(straight.mean(axis=0)),
        np.log(direct_m + 0.2),
        np.log(direct_m.min(axis=0) + 0.2),
        np.log(floor_m - direct_m + 0.05),
        level_misfits(direct_m, levels_db) / 4,
        (levels_db - levels_db.max())[:, None] / 8,
        clarities_db.clip(-25, 25)[:, None] / 8,
        np.log(strengths + 0.1)[:, None],
        np.log(abs(across_m) + 0.1),
        np.tanh(across_m * mics_m[:, 1:2] * 8),
        np.log(abs(up_m - mics_m[:, 2:]) + 0.3),
        np.log(count / 4),
    ]
    features = np.empty((FEATURES, *direct_m.shape), np.float32)
    for plane, column in zip(features, columns, strict=True):
        plane[:] = column
    return features.transpose(1, 2, 0)


@cache
def _layers() -> list[tuple[Floats, Floats]]:
    with np.load(WEIGHTS) as stored:
        arrays = [stored[name] for name in stored.files]
    return list(zip(arrays[::2], arrays[1::2], strict=True))
