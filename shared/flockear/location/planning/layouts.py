"""Where a given number of microphones should hang in an aisle."""

import math

import numpy as np
from numpy.typing import ArrayLike

from flockear.farm import Aisle, Point
from flockear.farm.boards import is_board
from flockear.farm.parts import MAX_ALONG_M

# Left or right, and high or low. Any four neighbours are then far from one plane, in which cages would have images.
CORNERS = ((1, True), (-1, False), (1, False), (-1, True))
# Gaps, against the mean one. They differ, and repeat every third, so that no array is the same from both ends.
GAPS = (0.8, 1.2, 1.0)
END_GAP = 0.4  # likewise, from each end of the stretch to its microphone
CLEARANCE_M = 0.05  # from the cage fronts, and from the top and bottom of the wall
LOWEST_M = {"cages": 0.3, "aviary": 0.9, "floor": 0.9}  # above the washing hose, and above the beaks of loose hens
LEAST_HIGH_M = 2.2  # of the upper microphones over a low wall, which keeps them well above the lower ones
CLOSEST_M = 0.5  # of the mean gap; closer microphones gain nothing
ALIKE_M = 0.25  # distances that differ by less are the same to the self-check

Layout = tuple[tuple[Point, ...], ...]  # the microphones of each of an aisle's arrays


def occupied_m(aisle: Aisle) -> tuple[float, float]:
    """From and to where along the aisle it has cages."""
    sides = [columns for columns, tiers in aisle.cages.extents() if tiers]
    first, last = min(side.start for side in sides), max(side.stop for side in sides)
    return first * aisle.cages.width_m, last * aisle.cages.width_m


def most_useful(aisle: Aisle) -> int:
    """The most microphones that are worth hanging."""
    start_m, end_m = occupied_m(aisle)
    return max(math.floor((end_m - start_m) / CLOSEST_M), len(CORNERS))


def hang(aisle: Aisle, count: int, array_size: int) -> Layout:
    """To the centimetre, in as few arrays as have at most `array_size` microphones each."""
    start_m, end_m = occupied_m(aisle)
    arrays = min(max(math.ceil(count / array_size), math.ceil((end_m - start_m) / MAX_ALONG_M)), count)
    sizes = [count // arrays + (index < count % arrays) for index in range(arrays)]
    ends_m = start_m + (end_m - start_m) * np.cumsum([0, *sizes]) / count
    return tuple(_array(aisle, size, *ends_m[index : index + 2]) for index, size in enumerate(sizes))


def is_own_mirror_image(mics_m: ArrayLike) -> bool:
    """Its microphones are as far apart when taken from the other end, so cables in reverse order would go unnoticed."""
    mics = np.asarray(mics_m, float)
    mics = mics[mics[:, 0].argsort(kind="stable")]
    apart_m = np.linalg.norm(mics[:, None] - mics, axis=2)
    return len(mics) > 2 and not is_board(mics) and bool(abs(apart_m - apart_m[::-1, ::-1]).max() < ALIKE_M)


def _array(aisle: Aisle, count: int, start_m: float, end_m: float) -> tuple[Point, ...]:
    wall = aisle.cages
    marks = np.cumsum([END_GAP, *np.resize(GAPS, count - 1), END_GAP])
    span_m = min(end_m - start_m, MAX_ALONG_M)
    along_m = (start_m + end_m - span_m) / 2 + span_m * marks[:-1] / marks[-1]
    low_m = max(wall.floor_gap_m + CLEARANCE_M, LOWEST_M[wall.kind])
    high_m = max(wall.floor_gap_m + wall.tiers * wall.height_m - CLEARANCE_M, LEAST_HIGH_M, low_m + 1)
    across_m = wall.depth_m * 2 / 3 if wall.kind == "floor" else max(aisle.width_m / 2 - CLEARANCE_M, CLEARANCE_M)
    places = ((x_m, *CORNERS[index % len(CORNERS)]) for index, x_m in enumerate(along_m.tolist()))
    return tuple(
        (round(x_m, 2), round(side * across_m, 2), round(high_m if is_high else low_m, 2))
        for x_m, side, is_high in places
    )
