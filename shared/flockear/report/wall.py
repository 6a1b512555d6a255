"""A heat map of an aisle: both walls of cages, the lowest tier at the bottom and column 1 on the left.

Cells stretch to the page's width while text keeps its size. A long aisle is drawn whole, then close up around its
marked cages and its highest value, unless that is pale.
"""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from markupsafe import Markup
from numpy.typing import ArrayLike, NDArray

from flockear.farm import Aisle, House, Point
from flockear.farm.cages import SIDES, Cage, has_cage, wall_shape
from flockear.ndarrays import Doubles, Mask
from flockear.report.render import SIDE_NAMES, environment

LEVELS = 6  # shades in the stylesheet, besides those for zero and for no value
NO_VALUE, NO_CAGE = -1, -2  # the levels of a cage without a value, and of a place without a cage
NEAR_COLUMNS = 20  # the most whose numbers fit across a phone
CLOSE_UP_COLUMNS, MAX_CLOSE_UPS = 15, 3
GRID_COLUMNS = 70  # beyond this, lines between columns would hide the cells
MAX_NAMED = 150  # cells of a whole long aisle that get a tooltip and link, highest first; the rest are only shaded
TICK_DIGITS = {True: 40, False: 20}  # of column numbers across a phone, close up and not
MIN_STRETCH_TOP = 2  # for each metre, so that a stray cough stays pale
NEAR_ROW_PX, FAR_ROW_PX = 30, 9


def short_number(value: float) -> str:
    return f"{value / 1000:.0f}k" if value >= 1000 else f"{value:.0f}" if value >= 10 else f"{value:.2g}"


def cage_wall(
    house: House,
    aisle: Aisle,
    values: ArrayLike,
    *,
    unit: str = "coughs",
    top: float | None = None,
    text: Callable[[float], str] = short_number,
    link: Callable[[Cage], str | None] | None = None,
    marks: Collection[Cage] = (),
    mark_name: str = "spike",
    mics_m: Sequence[Point] = (),
    no_value: str = "not heard",
    along: ArrayLike | None = None,
) -> Markup:
    """`values` has one for each cage, in the order of `aisle_cages`; NaN is drawn hatched, as `no_value`.

    `top` is the value of the strongest shade. `text` writes a value in about three characters. Marks of other aisles
    are ignored. `along` has a value for each column, of what is known only by its stretch of the aisle.
    """
    grid = np.asarray(values, float).reshape(wall_shape(aisle))
    known = np.nan_to_num(grid)
    top = top or float(known.max()) or 1
    levels = np.where(np.isnan(grid), NO_VALUE, np.ceil(np.clip(known / top, 0, 1) * LEVELS)).astype(int)
    levels[~has_cage(aisle).reshape(grid.shape)] = NO_CAGE
    stretches = np.zeros(aisle.cages.columns) if along is None else np.asarray(along, float)
    marked = [cage for cage in marks if cage[:2] == (house.id, aisle.id)]
    wall = _Wall(house, aisle, grid, levels, frozenset(marked), mics_m, stretches)

    views = [range(aisle.cages.columns)]
    peak = [int(known.max(axis=(0, 2)).argmax())] if levels.max() > 1 else []
    for column in [cage.column - 1 for cage in marked] + peak if len(views[0]) > NEAR_COLUMNS else []:
        if len(views) <= MAX_CLOSE_UPS and not any(column in view for view in views[1:]):
            first = min(max(column - CLOSE_UP_COLUMNS // 2, 0), aisle.cages.columns - CLOSE_UP_COLUMNS)
            views.append(range(first, first + CLOSE_UP_COLUMNS))
    template = environment().get_template("wall.html")
    html = template.render(
        name=f"{house.id}/{aisle.id}",
        views=[wall.view(columns) for columns in views],
        tiers=aisle.cages.tiers,
        levels=LEVELS,
        unit=unit,
        top=top,
        text=text,
        link=link,
        mark_name=mark_name if marked else None,
        no_value=no_value if (levels == NO_VALUE).any() else None,
        noun=aisle.cages.noun,
        stretch_top=_stretch_top(stretches, aisle) if stretches.any() else None,
    )
    return Markup(html)


@dataclass(frozen=True)
class _Wall:
    house: House
    aisle: Aisle
    grid: Doubles
    levels: NDArray[np.int_]
    marks: frozenset[Cage]
    mics_m: Sequence[Point]
    stretches: Doubles

    def view(self, columns: range) -> dict[str, Any]:
        near = len(columns) <= NEAR_COLUMNS
        digits = len(columns) * len(str(columns.stop))
        step = next(step for step in (1, 2, 5, 10, 25, 50, 100, 200) if digits / step <= TICK_DIGITS[near])
        along = [((point[0] / self.aisle.cages.width_m - columns.start) / len(columns), point) for point in self.mics_m]
        whole = len(columns) == self.aisle.cages.columns
        return {
            "columns": columns,
            "near": near,
            "grid": len(columns) <= GRID_COLUMNS,
            "row_px": NEAR_ROW_PX if near else FAR_ROW_PX,
            "ticks": [column for column in columns if (column + 1) % step == 0 or column == 0],
            "sides": [self._side(side, columns, near) for side in range(len(SIDES))],
            "stretches": self._stretch_shades(columns),
            "mics": [
                (min(max(share, 0), 1), min(max(0.5 - point[1] / self.aisle.width_m, 0), 1), point)
                for share, point in along
                if whole or 0 <= share <= 1
            ],
        }

    def _stretch_shades(self, columns: range) -> dict[int, str]:
        per_metre = self.stretches[columns.start : columns.stop, None] / self.aisle.cages.width_m
        return _shades(np.ceil(per_metre / _stretch_top(self.stretches, self.aisle) * LEVELS).astype(int))

    def _side(self, side: int, columns: range, near: bool) -> dict[str, Any] | None:
        """In cells from the top left corner. None for a side without cages."""
        if (self.levels[side] == NO_CAGE).all():
            return None
        window = (side, slice(columns.start, columns.stop), slice(None, None, -1))
        values, levels, tiers = self.grid[window], self.levels[window], self.aisle.cages.tiers
        highest = np.argsort(-np.nan_to_num(values), axis=None, kind="stable")[: None if near else MAX_NAMED]
        named = {divmod(index, tiers) for index in highest.tolist() if near or values.flat[index] > 0}
        named |= {
            (cage.column - 1 - columns.start, tiers - cage.tier)
            for cage in self.marks
            if cage.side == SIDES[side] and cage.column - 1 in columns and 1 <= cage.tier <= tiers
        }
        cells = []
        for x, y in sorted(place for place in named if levels[place] != NO_CAGE):
            cage = Cage(self.house.id, self.aisle.id, SIDES[side], columns[x] + 1, tiers - y)
            cells.append((x, y, cage, float(values[x, y]), int(levels[x, y]), cage in self.marks))
        shades = {NO_CAGE: _outline(levels == NO_CAGE), 0: _outline(levels >= 0)} | _shades(levels)
        return {"name": SIDE_NAMES[SIDES[side]], "shades": shades, "cells": cells}


def _stretch_top(stretches: Doubles, aisle: Aisle) -> float:
    """The value for each metre of the strongest shade."""
    return max(float(stretches.max()) / aisle.cages.width_m, MIN_STRETCH_TOP)


def _shades(levels: NDArray[np.int_]) -> dict[int, str]:
    return {level: _outline(levels == level) for level in np.unique(levels[levels > 0]).tolist()}


def _outline(cells: Mask) -> str:
    """An SVG path over the true cells of (columns, tiers), with one rectangle for each run along a tier."""
    tiers, edges = np.nonzero(np.diff(cells.T, prepend=False, append=False))
    return "".join(f"M{x} {y}H{end}v1H{x}z" for y, x, end in zip(tiers[::2], edges[::2], edges[1::2], strict=True))
