"""Builds a room around a house's aisles, which stand side by side in the order of the farm file."""

import numpy as np

from flockear.farm import House
from flockear.ndarrays import Doubles
from flockear.simulation.rooms import Room

BACK_GAP_M = 0.2  # between the backs of two rows of cages
# From the cages and microphones to the walls, in x, y and z. They differ, so that no two echoes arrive together.
MARGIN_BEFORE_M, MARGIN_AFTER_M = (6.0, 3.1, 0.0), (8.5, 4.3, 0.9)
FLOOR_CLEARANCE_M = 0.2  # keeps a microphone on the floor inside the room, however badly it is mounted


def aisle_origins_m(house: House) -> dict[str, Doubles]:
    """By aisle id, what to add to a position in that aisle to get one in the house."""
    widths_m = np.array([aisle.width_m + 2 * aisle.cages.depth_m + BACK_GAP_M for aisle in house.aisles])
    centres_m = np.cumsum(widths_m) - widths_m / 2 - widths_m[0] / 2
    return {aisle.id: np.array([0, y_m, 0]) for aisle, y_m in zip(house.aisles, centres_m, strict=True)}


def room_around(house: House, rt60_s: float) -> Room:
    origins_m = aisle_origins_m(house)
    parts = []
    for aisle in house.aisles:
        cages, reach_m = aisle.cages, aisle.width_m / 2 + aisle.cages.depth_m
        far_corner_m = (cages.columns * cages.width_m, reach_m, cages.floor_gap_m + cages.tiers * cages.height_m)
        mics_m = [(x, y, z - FLOOR_CLEARANCE_M) for array in aisle.arrays for x, y, z in array.mics_m]
        parts.append(np.array([(0, -reach_m, 0), far_corner_m, *mics_m]) + origins_m[aisle.id])
    points_m = np.vstack(parts)
    corner_m = points_m.min(axis=0) - MARGIN_BEFORE_M
    size_m = points_m.max(axis=0) + MARGIN_AFTER_M - corner_m
    return Room(tuple(size_m.tolist()), rt60_s, house.temperature_c, tuple(corner_m.tolist()))
