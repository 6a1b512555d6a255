"""Builds the acoustics around a house's aisles, which stand side by side in the order of the farm file."""

import numpy as np

from flockear.farm import Aisle, House
from flockear.ndarrays import Doubles
from flockear.simulation.full_house import FullHouse
from flockear.simulation.rooms import Room

BACK_GAP_M = 0.2  # between the backs of two rows of cages
# From the cages and microphones to the walls, in x, y and z. They differ, so that no two echoes arrive together.
MARGIN_BEFORE_M, MARGIN_AFTER_M = (6.0, 3.1, 0.0), (8.5, 4.3, 0.9)
FLOOR_CLEARANCE_M = 0.2  # keeps a microphone on the floor inside the room, however badly it is mounted
HEADROOM_M = 1.0  # in a full house, from the highest cage or microphone to the roof


def pitch_m(aisle: Aisle) -> float:
    """The width of the floor that an aisle and its two walls of cages take."""
    return aisle.width_m + 2 * aisle.cages.depth_m + BACK_GAP_M


def top_m(aisle: Aisle) -> float:
    return aisle.cages.floor_gap_m + aisle.cages.tiers * aisle.cages.height_m


def aisle_origins_m(house: House) -> dict[str, Doubles]:
    """By aisle id, what to add to a position in that aisle to get one in the house."""
    widths_m = np.array([pitch_m(aisle) for aisle in house.aisles])
    centres_m = np.cumsum(widths_m) - widths_m / 2 - widths_m[0] / 2
    return {aisle.id: np.array([0, y_m, 0]) for aisle, y_m in zip(house.aisles, centres_m, strict=True)}


def room_around(house: House, rt60_s: float) -> Room:
    origins_m = aisle_origins_m(house)
    parts = []
    for aisle in house.aisles:
        cages, reach_m = aisle.cages, aisle.width_m / 2 + aisle.cages.depth_m
        far_corner_m = (cages.columns * cages.width_m, reach_m, top_m(aisle))
        mics_m = [(x, y, z - FLOOR_CLEARANCE_M) for array in aisle.arrays for x, y, z in array.mics_m]
        parts.append(np.array([(0, -reach_m, 0), far_corner_m, *mics_m]) + origins_m[aisle.id])
    points_m = np.vstack(parts)
    corner_m = points_m.min(axis=0) - MARGIN_BEFORE_M
    size_m = points_m.max(axis=0) + MARGIN_AFTER_M - corner_m
    return Room(tuple(size_m.tolist()), rt60_s, house.temperature_c, tuple(corner_m.tolist()))


def full_house_around(house: House, aisle: Aisle, rt60_s: float) -> FullHouse:
    """It takes positions in this aisle, and its other rows of cages are taken to be like this aisle's."""
    heights_m = [*map(top_m, house.aisles), *(z for array in aisle.arrays for _, _, z in array.mics_m)]
    return FullHouse(
        aisle_m=aisle.width_m,
        row_m=pitch_m(aisle) - aisle.width_m,
        roof_m=max(heights_m) + HEADROOM_M,
        temperature_c=house.temperature_c,
        rt60_s=rt60_s,
    )
