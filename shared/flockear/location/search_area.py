"""The stretch of its aisle that one array searches. Arrays that hang alike, whole columns apart, share the tables."""

import math
from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple, Self

import numpy as np

from flockear.farm import Aisle, Cages, Point
from flockear.farm.boards import is_board
from flockear.location.region import Extents, Stretch, aisle_stretch
from flockear.location.steered_response import SteeredResponse
from flockear.ndarrays import Indices

EARSHOT_M = 6.0  # searched past the outermost microphones: twice their reach, so a far cough lands on no covered cage
CACHED_LAYOUTS = 256  # about 80 kB each; building one costs a third of a cough
# The odds of a cough from a cubic metre outside the aisle, against one of cage. Other aisles are half walkway, and
# their cages muffle them. A board hears only a direction, so it takes the first cages that lie that way.
SPREAD_ELSEWHERE_ODDS, BOARD_ELSEWHERE_ODDS = 0.35, 0.001


class SearchArea(NamedTuple):
    method: SteeredResponse  # its x starts at `first_column`, which may lie before the aisle's first
    stretch: Stretch
    wall: Cages
    first_column: int

    @classmethod
    def of(cls, aisle: Aisle, mics_m: Sequence[Point], temperature_c: float) -> Self:
        wall, along_m = aisle.cages, [x for x, _, _ in mics_m]
        first = math.floor((min(along_m) - EARSHOT_M) / wall.width_m)
        columns = math.ceil((max(along_m) + EARSHOT_M) / wall.width_m) - first
        real = tuple(
            (range(max(side.start - first, 0), min(side.stop - first, columns)), tiers)
            for side, tiers in wall.extents()
        )
        moved_m = tuple((round(x - first * wall.width_m, 5), y, z) for x, y, z in mics_m)
        return cls(*_layout(wall, aisle.width_m, columns, real, moved_m, temperature_c), wall, first)

    @property
    def origin_m(self) -> Point:
        return self.first_column * self.wall.width_m, 0, 0

    def cages(self) -> Indices:
        """Each cell's cage, as an index into the aisle's; -1 where there is none."""
        side, cage = self.stretch.sides, self.stretch.cages
        return np.where(side < 0, -1, cage + (side * self.wall.columns + self.first_column) * self.wall.tiers)


@lru_cache(maxsize=CACHED_LAYOUTS)
def _layout(
    wall: Cages, width_m: float, columns: int, real: Extents, mics_m: tuple[Point, ...], temperature_c: float
) -> tuple[SteeredResponse, Stretch]:
    odds = BOARD_ELSEWHERE_ODDS if is_board(mics_m) else SPREAD_ELSEWHERE_ODDS
    stretch = aisle_stretch(wall, width_m, columns, real, odds)
    return SteeredResponse(mics_m, stretch.cells, temperature_c), stretch
