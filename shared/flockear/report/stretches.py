"""Where along an aisle the coughs gather whose cage could not be told."""

import math
from typing import NamedTuple

import numpy as np

from flockear.report.tally import Tally

WIDTH_M = 6  # as far as a person can watch and listen without walking


class Stretch(NamedTuple):
    coughs: int  # a cough counts by the share of its own stretch that lies in this one
    house: str
    aisle: str
    from_m: float
    to_m: float

    def __str__(self) -> str:
        return f"{self.house}/{self.aisle}, {math.floor(self.from_m)} to {math.ceil(self.to_m)} m along"


def busiest_stretches(tally: Tally, count: int) -> list[Stretch]:
    """The busiest first. None overlaps another."""
    found = []
    for (house, aisle), coughs in tally.along.items():
        assert tally.farm
        column_m = tally.farm.aisles[house, aisle][1].cages.width_m
        columns = min(max(round(WIDTH_M / column_m), 1), len(coughs))
        sums = np.convolve(coughs, np.ones(columns), "valid").round(6)
        for _ in range(count):
            best = np.flatnonzero(sums == sums.max())
            first = int(best[len(best) // 2])
            if (whole := int(sums[first])) >= 1:
                held = first + np.flatnonzero(coughs[first : first + columns])
                from_m, to_m = (round(int(column) * column_m, 3) for column in (held[0], held[-1] + 1))
                found.append(Stretch(whole, house, aisle, from_m, to_m))
            sums[max(first - columns + 1, 0) : first + columns] = 0
    return sorted(found, key=lambda stretch: -stretch.coughs)[:count]
