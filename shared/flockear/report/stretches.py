"""Where along an aisle the coughs gather whose cage could not be told."""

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
        return f"{self.house}/{self.aisle}, {self.from_m:.0f} to {self.to_m:.0f} m along"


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
                found.append(Stretch(whole, house, aisle, first * column_m, (first + columns) * column_m))
            sums[max(first - columns + 1, 0) : first + columns] = 0
    return sorted(found, key=lambda stretch: -stretch.coughs)[:count]
