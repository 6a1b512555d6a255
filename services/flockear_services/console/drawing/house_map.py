"""A house from above, with every aisle at once. In a large house a cell pools neighbouring cages."""

import math
from collections.abc import Collection, Iterable, Mapping
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from flockear.farm import Aisle, House
from flockear.farm.cages import SIDES, Cage, has_cage, wall_shape
from flockear.ndarrays import Doubles, Mask
from flockear_services.console.flock.archive import CageCounts

MAX_ACROSS = 64  # cells along the longest aisle; narrower ones could not be told apart on a phone
MAX_ROWS = 32  # in the whole house; with more, each wall's tiers are pooled
HEIGHT_PX, ROW_PX = 320, (10, 26)  # of all the rows together, and the least and most for one
MIN_HEARD_H = 0.5  # with less, a quiet cell says nothing, and one bout would make it the darkest
TIMES_USUAL = (0, 1.5, 2, 3, 5, 8)  # a cell above each of these has the next shade
LEAST_USUAL = 0.02  # bouts for a cage in an hour, so that a silent house has a scale too


class Strip(NamedTuple):
    """One aisle, in cells from its top left corner. The left wall is above the walkway, and the right wall below."""

    aisle: Aisle
    shades: dict[int, str]  # an SVG path for each level; -1 is what was not heard
    spread: str  # the outline of its incidents
    origins: list[tuple[float, float]]  # in percent of the strip
    rows: int
    bouts: float
    heard_h: float  # as the mean over its cages


class HouseMap(NamedTuple):
    strips: list[Strip]
    across: int
    row_px: int
    columns_in_cell: int
    tiers_apart: bool
    usual: float
    ticks: list[tuple[float, int]]  # in percent, and the column's number


def house_map(
    house: House,
    counts: Mapping[str, CageCounts],
    usual: float,
    *,
    spread: Collection[Cage] = (),
    whole: Collection[str] = (),
    origins: Collection[Cage] = (),
) -> HouseMap:
    """`counts` are by aisle. The shades are multiples of `usual`, the bouts of a cage in an hour of hearing.

    An outline goes round the cages of `spread`, and round the `whole` of those aisles.
    """
    columns, usual = max(aisle.cages.columns for aisle in house.aisles), max(usual, LEAST_USUAL)
    step, tiers = math.ceil(columns / MAX_ACROSS), sum(aisle.cages.tiers for aisle in house.aisles)
    tiers_apart = len(SIDES) * tiers <= MAX_ROWS
    across, strips = math.ceil(columns / step), []
    for aisle in house.aisles:

        def cells(values: ArrayLike, aisle: Aisle = aisle) -> Doubles:
            return _cells(aisle, values, step, tiers_apart)

        there = has_cage(aisle)
        cages, bouts, heard_h = (cells(there * values) for values in (1, *counts[aisle.id][1:]))
        heard = heard_h >= MIN_HEARD_H * np.maximum(cages, 1)
        levels = np.where(heard, np.searchsorted(TIMES_USUAL, bouts / np.where(heard, heard_h, 1) / usual), -1)
        shades = {level: _fill((levels == level) & (cages > 0)) for level in np.unique(levels[cages > 0]).tolist()}
        rows, marked = len(cages), np.argwhere(cells(_among(house, aisle, origins))).tolist()
        points = [(round(100 * (x + 0.5) / across, 2), round(100 * (y + 0.5) / rows, 2)) for y, x in marked]
        outline = _outline(cells(there if set(aisle.ids) & set(whole) else _among(house, aisle, spread)) > 0)
        strips.append(Strip(aisle, shades, outline, points, rows, bouts.sum(), heard_h.sum() / cages.sum()))
    every = next(every for every in (1, 2, 5, 10, 25, 50, 100, 200) if columns / every <= 10)
    ticks = [(round(100 * (n - 0.5) / (across * step), 2), n) for n in range(every, columns + 1, every)]
    row_px = int(np.clip(HEIGHT_PX / sum(strip.rows for strip in strips), *ROW_PX))
    return HouseMap(strips, across, row_px, step, tiers_apart, usual, ticks)


def _cells(aisle: Aisle, values: ArrayLike, step: int, tiers_apart: bool) -> Doubles:
    """Sums of a value for each cage, as (rows, cells along). Each wall has its lowest tier at the bottom."""
    grid = np.add.reduceat(
        np.reshape(np.asarray(values, float), wall_shape(aisle)), range(0, aisle.cages.columns, step), 1
    )
    grid = grid[..., ::-1] if tiers_apart else grid.sum(axis=2, keepdims=True)
    return np.concatenate([wall.T for wall in grid])


def _among(house: House, aisle: Aisle, cages: Iterable[Cage]) -> Mask:
    """Cages that the farm file has lost are left out."""
    grid = np.zeros(wall_shape(aisle), bool)
    for cage in cages:
        if cage.house in house.ids and cage.aisle in aisle.ids:
            grid[SIDES.index(cage.side), cage.column - 1 : cage.column, cage.tier - 1 : cage.tier] = True
    return grid


def _fill(cells: Mask) -> str:
    return "".join(f"M{x} {y}H{end}v1H{x}z" for y, x, end in _runs(cells))


def _outline(cells: Mask) -> str:
    level, upright = (np.diff(grid, axis=0, prepend=False, append=False) for grid in (cells, cells.T))
    return "".join(
        [*(f"M{x} {y}H{end}" for y, x, end in _runs(level)), *(f"M{x} {y}V{end}" for x, y, end in _runs(upright))]
    )


def _runs(cells: Mask) -> Iterable[tuple[int, int, int]]:
    """The row, start and end of each run of true cells."""
    rows, edges = (part.tolist() for part in np.nonzero(np.diff(cells, prepend=False, append=False)))
    return zip(rows[::2], edges[::2], edges[1::2], strict=True)
