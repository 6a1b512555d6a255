"""Cages' names and places. An aisle's cages are always ordered by side, then column, then tier.

The order runs over the aisle's whole grid. Where its sides are unequal, `has_cage` says which places hold a cage.
A zone of an aviary or floor is named and ordered as a cage is.
"""

import math
import re
from typing import NamedTuple

import numpy as np

from flockear.errors import InputError
from flockear.farm.parts import Aisle, House
from flockear.ndarrays import Doubles, Indices, Mask

SIDES = "LR"
_NAME = re.compile(r"([^/]+)/([^/]+)/([LR])([0-9]{1,3})-([0-9]{1,2})")


class Cage(NamedTuple):
    """`h1/a1/L007-3` is house, aisle, side, column and tier, the last two counted from 1."""

    house: str
    aisle: str
    side: str
    column: int
    tier: int

    @classmethod
    def parse(cls, name: str) -> "Cage":
        match = _NAME.fullmatch(name)
        if not match:
            raise InputError(f"{name!r} is not a cage; write house/aisle/side, column and tier, as in h1/a1/L007-3")
        return cls(match[1], match[2], match[3], int(match[4]), int(match[5]))

    @classmethod
    def at(cls, house: House, aisle: Aisle, index: int) -> "Cage":
        """The reverse of `index_in`."""
        stack, tier = divmod(index, aisle.cages.tiers)
        side, column = divmod(stack, aisle.cages.columns)
        return cls(house.id, aisle.id, SIDES[side], column + 1, tier + 1)

    def __str__(self) -> str:
        return f"{self.house}/{self.aisle}/{self.side}{self.column:03}-{self.tier}"

    def along_m(self, aisle: Aisle) -> float:
        """How far to walk from the start of the aisle."""
        return (self.column - 0.5) * aisle.cages.width_m

    def index_in(self, aisle: Aisle) -> int:
        """Its place in the order of `aisle_cages`. Raises InputError if the aisle has no such cage."""
        side = SIDES.index(self.side)
        columns, tiers = aisle.cages.extents()[side]
        if self.column - 1 not in columns or not 1 <= self.tier <= tiers:
            size = f"columns {columns.start + 1} to {columns.stop} and {tiers} tiers" if tiers else "none"
            raise InputError(f"there is no {aisle.cages.noun} {self}: side {self.side} of aisle {aisle.id} has {size}")
        return (side * aisle.cages.columns + self.column - 1) * aisle.cages.tiers + self.tier - 1


def wall_shape(aisle: Aisle) -> tuple[int, int, int]:
    """Sides, columns and tiers."""
    return len(SIDES), aisle.cages.columns, aisle.cages.tiers


def has_cage(aisle: Aisle) -> Mask:
    """For each place of the grid."""
    there = np.zeros(wall_shape(aisle), bool)
    for wall, (columns, tiers) in zip(there, aisle.cages.extents(), strict=True):
        wall[columns.start : columns.stop, :tiers] = True
    return there.ravel()


def aisle_cages(house: House, aisle: Aisle) -> list[Cage]:
    """Every place of the grid, with a cage or without."""
    return [Cage.at(house, aisle, index) for index in range(math.prod(wall_shape(aisle)))]


def cage_centres_m(aisle: Aisle) -> Doubles:
    """(cages, 3). A cage reaches half of `cage_size_m` each way from its centre."""
    side, column, tier = np.indices(wall_shape(aisle)).reshape(3, -1)
    cages = aisle.cages
    across_m = (1 - 2 * side) * (aisle.width_m + cages.depth_m) / 2
    return np.stack([(column + 0.5) * cages.width_m, across_m, cages.floor_gap_m + (tier + 0.5) * cages.height_m], 1)


def cage_holding(aisle: Aisle, points_m: Doubles) -> Indices:
    """The cage that each of (points, 3) faces, however far across the aisle it is; -1 where that side has none."""
    cages, (x_m, y_m, z_m) = aisle.cages, points_m.T
    column, tier = x_m // cages.width_m, (z_m - cages.floor_gap_m) // cages.height_m
    on_grid = (column >= 0) & (column < cages.columns) & (tier >= 0) & (tier < cages.tiers)
    index = np.where(on_grid, ((y_m < 0) * cages.columns + column) * cages.tiers + tier, 0).astype(np.intp)
    return np.where(on_grid & has_cage(aisle)[index], index, -1)


def cage_size_m(aisle: Aisle) -> Doubles:
    return np.array([aisle.cages.width_m, aisle.cages.depth_m, aisle.cages.height_m])
