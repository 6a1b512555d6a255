"""What an aisle's arrays can be expected to name, and where to hang arrays that would do better."""

import itertools
import math
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from flockear.farm import Aisle, Array, Cages, Point
from flockear.farm.cages import SIDES, cage_centres_m, wall_shape
from flockear.farm.coverage import assign_cages, chances
from flockear.ndarrays import Doubles, Indices

LONGEST_M, SHORTEST_M = 12.0, 2.4  # of the stretch for one array: cables and earshot, and what still gains anything
CLEARANCE_M = 0.05  # from the cage fronts, and from the top and bottom of the wall
# Where the four microphones hang, as shares of the stretch. They go high, low, low, high on alternate sides, which puts
# them far from any one plane, so that no cage has a mirror image.
PATTERNS = ((0.08, 0.36, 0.64, 0.92), (0.15, 0.38, 0.62, 0.85), (0.15, 0.15, 0.85, 0.85))


class Coverage(NamedTuple):
    """Arrays in an aisle, and the chance of naming each of its cages; 0 where no array answers for the cage."""

    arrays: tuple[tuple[Point, ...], ...]
    chances: Doubles

    @property
    def mean(self) -> float:
        return float(self.chances.mean())

    @property
    def uncovered(self) -> Indices:
        return np.flatnonzero(self.chances == 0)


def current(aisle: Aisle) -> Coverage:
    return _coverage(aisle.cages, aisle.width_m, tuple(tuple(array.mics_m) for array in aisle.arrays))


def suggested(aisle: Aisle, target: float) -> Coverage:
    """The fewest spread arrays whose mean chance reaches `target`, or else the best that was found."""
    return _suggestion(aisle.cages, aisle.width_m, target)


def uncovered_columns(aisle: Aisle, coverage: Coverage) -> list[str]:
    """Runs such as `L017-L040`, of the columns that have a cage that is not covered."""
    runs = []
    for side, gaps in zip(SIDES, (coverage.chances == 0).reshape(wall_shape(aisle)).any(axis=2), strict=True):
        for first, last in np.flatnonzero(np.diff(gaps, prepend=False, append=False)).reshape(-1, 2):
            runs.append(f"{side}{first + 1:03}" + f"-{side}{last:03}" * int(last > first + 1))
    return runs


@lru_cache(maxsize=256)
def _coverage(wall: Cages, width_m: float, arrays: tuple[tuple[Point, ...], ...]) -> Coverage:
    hung = [Array(id="any", source="any", channels=list(range(len(mics))), mics_m=list(mics)) for mics in arrays]
    return Coverage(arrays, assign_cages(Aisle(id="any", width_m=width_m, cages=wall, arrays=hung))[1])


@lru_cache(maxsize=256)
def _suggestion(wall: Cages, width_m: float, target: float) -> Coverage:
    aisle, length_m = Aisle(id="any", width_m=width_m, cages=wall, arrays=[]), wall.columns * wall.width_m
    centres_m = cage_centres_m(aisle)
    fewest = math.ceil(length_m / LONGEST_M)
    tried = []  # the mean chance in the first stretch, the number of arrays, and their pattern
    for count in range(fewest, max(int(length_m / SHORTEST_M), fewest) + 1):
        own_m = centres_m[centres_m[:, 0] <= max(length_m / count, wall.width_m)]
        for pattern in PATTERNS:
            tried.append((chances(aisle, _hang(aisle, pattern, 0, count), own_m).mean(), count, pattern))
        if max(tried)[0] >= target:
            break
    _, count, pattern = max(tried)
    return _coverage(wall, width_m, tuple(_hang(aisle, pattern, index, count) for index in range(count)))


def _hang(aisle: Aisle, pattern: tuple[float, ...], index: int, count: int) -> tuple[Point, ...]:
    """The microphones of one of `count` arrays that share the aisle equally, to the centimetre."""
    wall = aisle.cages
    stretch_m, across_m = wall.columns * wall.width_m / count, max(aisle.width_m / 2 - CLEARANCE_M, CLEARANCE_M)
    low_m, high_m = wall.floor_gap_m + CLEARANCE_M, wall.floor_gap_m + wall.tiers * wall.height_m - CLEARANCE_M
    places = zip(pattern, itertools.cycle((across_m, -across_m)), (high_m, low_m, low_m, high_m))
    return tuple((round((index + share) * stretch_m, 2), round(y, 2), round(z, 2)) for share, y, z in places)
