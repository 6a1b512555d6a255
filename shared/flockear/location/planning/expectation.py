"""What becomes of a cough from each cage in a full house, at night and by day.

Three logistic regressions for each hour give the chance that it is found, and then that it is put near its hen and in
her cage. They rest on the distances to the nearest microphones and on what the geometry allows in an empty room.
`python -m bench.fit_plan` fits them to the shipped detector in simulated full houses, and tests them on others.
"""

import json
from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np

from flockear.farm import Aisle
from flockear.farm.cages import cage_centres_m, has_cage
from flockear.farm.coverage import assign_cages
from flockear.location.channels import MIN_WORKING_MICS
from flockear.ndarrays import Doubles, Mask

WEIGHTS = Path(__file__).with_name("expectation.json")
HOURS = ("night", "day")
NEAR_M = 3.0  # along the aisle: a few steps, within which a sick hen can be found by ear
RANKS = (1, 2, 3, 4, 6)  # the nearest microphone, the second nearest, and so on
TOUCHING_M, UNHEARD_M = 0.5, 12.0  # a microphone that is nearer or farther than these, or missing, does no differently


class Chances(NamedTuple):
    """For each cage, that a cough from it is found, and also put within NEAR_M, and in that cage."""

    found: Doubles
    near: Doubles
    cage: Doubles


class Prospects(NamedTuple):
    """What the regressions know of each place in an aisle's grid."""

    features: Doubles  # (places, features)
    covered: Mask  # an array answers for it
    nameable: Mask  # and has enough microphones to name a cage


def prospects(aisle: Aisle) -> Prospects:
    (owners, in_empty_room), centres_m = assign_cages(aisle), cage_centres_m(aisle)
    ranges_m = np.full((len(owners), max(RANKS)), UNHEARD_M)
    by_board, nameable = np.zeros(len(owners), bool), np.zeros(len(owners), bool)
    for index, array in enumerate(aisle.arrays):
        own = owners == index
        nearest_m = np.sort(np.linalg.norm(centres_m[own, None] - array.mics_m, axis=2))[:, : max(RANKS)]
        ranges_m[own, : nearest_m.shape[1]] = nearest_m
        by_board[own], nameable[own] = array.is_board, len(array.mics_m) >= MIN_WORKING_MICS
    ranges_m = ranges_m.clip(TOUCHING_M, UNHEARD_M)
    ranges_m[by_board, 1:] = UNHEARD_M  # its microphones hear alike, so they count as one
    ones, nearest_m = np.ones(len(owners)), ranges_m[:, 0]
    columns = [ones, nearest_m / 3, *np.log(ranges_m[:, np.array(RANKS) - 1] / 3).T, in_empty_room]
    columns += [by_board, by_board * np.log(nearest_m / 3), by_board * in_empty_room]
    columns += [ones * np.log(aisle.cages.width_m), ones * np.log(aisle.cages.height_m)]
    return Prospects(np.stack(columns, axis=1), owners >= 0, nameable)


def predict(seen: Prospects, weights: dict[str, list[float]]) -> Chances:
    """`weights` has a list for each field of Chances."""
    found, near, cage = ((1 + np.tanh(seen.features @ weights[name] / 2)) / 2 for name in Chances._fields)
    found *= seen.covered
    return Chances(found, found * near, found * cage * seen.nameable)


class Expectation(NamedTuple):
    night: Chances
    day: Chances
    there: Mask  # which places of the grid hold a cage
    uncovered: Mask  # the cages that no array answers for
    shares: dict[tuple[str, str], float]  # the mean over the cages, by hour and field of Chances


def expect(aisle: Aisle) -> Expectation:
    seen, there = prospects(aisle), has_cage(aisle)
    night, day = (predict(seen, _weights()[hour]) for hour in HOURS)
    shares = {
        (hour, outcome): float(chance[there].mean())
        for hour, chances in zip(HOURS, (night, day), strict=True)
        for outcome, chance in chances._asdict().items()
    }
    return Expectation(night, day, there, there & ~seen.covered, shares)


@cache
def _weights() -> dict[str, dict[str, list[float]]]:
    weights: dict[str, dict[str, list[float]]] = json.loads(WEIGHTS.read_text())
    return weights
