"""A house's cages as one grid, so that every zone of neighbours is a slice."""

from collections.abc import Iterable
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from flockear.farm import House
from flockear.farm.cages import SIDES, Cage, cage_centres_m, wall_shape
from flockear.farm.coverage import assign_cages
from flockear.ndarrays import Mask
from flockear.outbreaks.hours import unpack_codes

Cells = NDArray[np.intp]  # flat places in the grid


class Layout:
    """The grid is (tiers, columns, walls), with two walls to an aisle. Cells beyond a small aisle are never heard."""

    def __init__(self, house: House, *, unlimited_reach: bool = False) -> None:
        """With `unlimited_reach`, a cage that no array covers goes to the nearest one in its aisle."""
        self.house = house
        self.aisles = {aisle.id: number for number, aisle in enumerate(house.aisles)}
        arrays = [(array.id, self.aisles[aisle.id]) for aisle in house.aisles for array in aisle.arrays]
        self.arrays = {array_id: number for number, (array_id, _) in enumerate(arrays)}
        self.aisle_of_array = np.array([aisle for _, aisle in arrays], np.intp)
        walls = [aisle.cages for aisle in house.aisles]
        self.shape = (max(w.tiers for w in walls), max(w.columns for w in walls), len(SIDES) * len(walls))

        # A cage is being listened to while the array that answers for it is.
        self.nobody = len(arrays)
        listener = np.full(self.shape, self.nobody)
        for number, aisle in enumerate(house.aisles):
            if aisle.arrays:
                owners = assign_cages(aisle)[0].astype(np.intp)
                if unlimited_reach:
                    arrays_m = np.array([np.mean(array.mics_m, 0) for array in aisle.arrays])
                    nearest = np.linalg.norm(cage_centres_m(aisle)[:, None] - arrays_m, axis=2).argmin(1)
                    owners = np.where(owners < 0, nearest, owners)
                owners = owners.reshape(wall_shape(aisle)).T
                own = listener[: aisle.cages.tiers, : aisle.cages.columns, 2 * number : 2 * number + 2]
                own[:] = np.where(owners < 0, self.nobody, self.arrays[aisle.arrays[0].id] + owners)
        self.listener = listener.ravel()
        self.size = listener.size

    @cached_property
    def covered(self) -> Cells:
        """The cages that have an array."""
        return np.flatnonzero(self.listener != self.nobody)

    def cage(self, cell: int) -> Cage:
        tier, rest = divmod(cell, self.shape[1] * self.shape[2])
        column, wall = divmod(rest, self.shape[2])
        return Cage(self.house.id, self.house.aisles[wall // 2].id, SIDES[wall % 2], column + 1, tier + 1)

    def names(self, cells: Cells) -> list[str]:
        return [str(self.cage(cell)) for cell in cells.tolist()]

    def cells(self, names: Iterable[str]) -> Cells:
        """Cages that have left the farm file are left out."""
        places = [
            (cage.tier - 1, cage.column - 1, 2 * self.aisles[cage.aisle] + SIDES.index(cage.side))
            for cage in map(Cage.parse, names)
            if cage.aisle in self.aisles
        ]
        return self._known(*np.array(places, np.intp).reshape(-1, 3).T)[0]

    def decode(self, codes: NDArray[np.uint16], aisles: Cells) -> tuple[Cells, Mask]:
        """The cells of the coded cages that the farm file still has, and which codes those are."""
        side, column, tier = unpack_codes(codes)
        return self._known(tier, column, 2 * aisles + side)

    def around(self, cells: Cells, *, columns: int, tiers: int) -> Cells:
        """The cages within that many columns and tiers of any of `cells`, on both sides of the aisle."""
        grid = np.zeros(self.shape, bool)
        for tier, column, wall in zip(*np.unravel_index(cells, self.shape), strict=True):
            rows = slice(max(tier - tiers, 0), tier + tiers + 1)
            grid[rows, max(column - columns, 0) : column + columns + 1, wall & ~1 : (wall | 1) + 1] = True
        return np.flatnonzero(grid.ravel() & (self.listener != self.nobody))

    def _known(self, tier: Cells, column: Cells, wall: Cells) -> tuple[Cells, Mask]:
        cells = np.ravel_multi_index((tier, column, wall), self.shape, mode="clip")
        known = (tier < self.shape[0]) & (column < self.shape[1]) & (self.listener[cells] != self.nobody)
        return cells[known], known
