"""A house's cages as one grid, so that every zone of neighbours is a slice."""

from collections.abc import Iterable
from functools import cached_property, lru_cache

import numpy as np
from numpy.typing import NDArray

from flockear.farm import House
from flockear.farm.cages import SIDES, Cage, cage_centres_m, has_cage, wall_shape
from flockear.farm.coverage import assign_cages
from flockear.ndarrays import Doubles, Mask
from flockear.outbreaks.hearing import Coverage
from flockear.outbreaks.hours import unpack_codes

Cells = NDArray[np.intp]  # flat places in the grid
CACHED_ZONES = 1024  # every evaluation asks for the cages of each spike and routine several times


class Layout:
    """The grid is (tiers, columns, walls), with two walls to an aisle. Cells beyond a small aisle are never heard."""

    def __init__(self, house: House, *, unlimited_reach: bool = False) -> None:
        """With `unlimited_reach`, a cage that no array covers goes to the nearest one in its aisle."""
        self.house = house
        self.aisles = {aisle.id: number for number, aisle in enumerate(house.aisles)}
        self.aisles_by_any_id = {each: self.aisles[aisle.id] for aisle in house.aisles for each in aisle.ids}
        arrays = [(array.id, self.aisles[aisle.id]) for aisle in house.aisles for array in aisle.arrays]
        self.aisle_of_array = dict(arrays)
        walls = [aisle.cages for aisle in house.aisles]
        self.shape = (max(w.tiers for w in walls), max(w.columns for w in walls), len(SIDES) * len(walls))
        self.widths_m = np.array([wall.width_m for wall in walls])
        self.coverages: dict[str, Coverage] = {}  # by array

        # Hearing is kept for each column of each aisle, whichever array is there. One more stands for no array.
        self.nobody = len(walls) * self.shape[1]
        column = np.full(self.shape, self.nobody)
        for number, aisle in enumerate(house.aisles):
            if aisle.arrays:
                owners = assign_cages(aisle)[0].astype(np.intp)
                if unlimited_reach:
                    arrays_m = np.array([np.mean(array.mics_m, 0) for array in aisle.arrays])
                    nearest = np.linalg.norm(cage_centres_m(aisle)[:, None] - arrays_m, axis=2).argmin(1)
                    owners = np.where((owners < 0) & has_cage(aisle), nearest, owners)
                self.coverages |= {array.id: Coverage(aisle, n, owners) for n, array in enumerate(aisle.arrays)}
                places = number * self.shape[1] + np.arange(aisle.cages.columns)[:, None]
                own = column[: aisle.cages.tiers, : aisle.cages.columns, 2 * number : 2 * number + 2]
                own[:] = np.where(owners.reshape(wall_shape(aisle)).T < 0, self.nobody, places)
        self.column = column.ravel()  # of each cell
        self.size = column.size
        self._cells = lru_cache(CACHED_ZONES)(self._find_cells)
        self._around = lru_cache(CACHED_ZONES)(self._find_around)
        self.column_cages = np.bincount(self.column[self.covered], minlength=self.nobody + 1)

    @cached_property
    def covered(self) -> Cells:
        """The cages that have an array."""
        return np.flatnonzero(self.column != self.nobody)

    def columns_of(self, aisle: int, within: slice | None = None) -> slice:
        """Where the aisle's columns, or those `within` it, stand among the house's."""
        start, stop, _ = (within or slice(None)).indices(self.shape[1])
        return slice(aisle * self.shape[1] + start, aisle * self.shape[1] + stop)

    def by_aisle(self, by_column: NDArray[np.floating]) -> Doubles:
        """Sums the last axis, from columns to aisles."""
        shape = (*by_column.shape[:-1], len(self.aisles), self.shape[1])
        total: Doubles = by_column[..., : self.nobody].reshape(shape).sum(-1, dtype=float)
        return total

    def along_m(self, cells: Cells) -> Doubles:
        aisle, column = np.divmod(self.column[cells], self.shape[1])
        along_m: Doubles = (column + 0.5) * self.widths_m[aisle]
        return along_m

    def array_of(self, cage: Cage) -> str | None:
        aisle = self.house.aisles[self.aisles[cage.aisle]]
        return next((a.id for a in aisle.arrays if self.coverages[a.id].owned.flat[cage.index_in(aisle)]), None)

    def cage(self, cell: int) -> Cage:
        tier, rest = divmod(cell, self.shape[1] * self.shape[2])
        column, wall = divmod(rest, self.shape[2])
        return Cage(self.house.id, self.house.aisles[wall // 2].id, SIDES[wall % 2], column + 1, tier + 1)

    def names(self, cells: Cells) -> list[str]:
        return [str(self.cage(cell)) for cell in cells.tolist()]

    def cells(self, names: Iterable[str]) -> Cells:
        """Cages that have left the farm file are left out."""
        return self._cells(tuple(names))

    def _find_cells(self, names: tuple[str, ...]) -> Cells:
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
        return self._around(cells.tobytes(), columns, tiers)

    def _find_around(self, cells: bytes, columns: int, tiers: int) -> Cells:
        grid = np.zeros(self.shape, bool)
        for tier, column, wall in zip(*np.unravel_index(np.frombuffer(cells, np.intp), self.shape), strict=True):
            rows = slice(max(tier - tiers, 0), tier + tiers + 1)
            grid[rows, max(column - columns, 0) : column + columns + 1, wall & ~1 : (wall | 1) + 1] = True
        return np.flatnonzero(grid.ravel() & (self.column != self.nobody))

    def _known(self, tier: Cells, column: Cells, wall: Cells) -> tuple[Cells, Mask]:
        cells = np.ravel_multi_index((tier, column, wall), self.shape, mode="clip")
        known = (tier < self.shape[0]) & (column < self.shape[1]) & (self.column[cells] != self.nobody)
        return cells[known], known
