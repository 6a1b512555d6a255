"""Adds the tallies of a house's arrays into one hour of its cages, so that history does not depend on the arrays."""

from collections import Counter
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from flockear.ndarrays import Doubles
from flockear.outbreaks.bouts import CAGE_TALLY, Tally
from flockear.outbreaks.hours import HOUR_S
from flockear.outbreaks.layout import Layout

UNMEASURED = 1


class Heard(NamedTuple):
    """A tally, and whose it is. The array may since have left the farm file."""

    aisle: int
    array: str
    tally: Tally


class Totals(NamedTuple):
    coughs: Doubles  # these two for each cell of the layout
    bouts: Doubles
    stretch_bouts: Doubles  # the others for each column
    other_bouts: Doubles  # those with no place, shared among the columns of their array
    listened_h: Doubles
    heard_h: Doubles  # times hearing
    setups: NDArray[np.uint32]  # 0 where it is not known, and UNMEASURED for that of release 0.1
    calls: list[Counter[str]]  # for each aisle


def add_up(layout: Layout, arrays: Iterable[Heard]) -> Totals:
    """A tally of release 0.1 does not say which columns it heard. It is taken to have heard its array's, and perfectly.

    If that array is gone, it is taken to have heard whatever the others did not.
    """
    stretch, other, listened, heard = np.zeros((4, layout.nobody + 1))
    setups, calls = np.zeros(layout.nobody + 1, np.uint32), [Counter[str]() for _ in layout.aisles]
    arrays = sorted(
        arrays, key=lambda one: not one.tally.exposure and layout.aisle_of_array.get(one.array) != one.aisle
    )
    cages = np.frombuffer(b"".join(one.tally.cages for one in arrays), CAGE_TALLY)
    source = np.arange(len(arrays)).repeat([len(one.tally.cages) // CAGE_TALLY.itemsize for one in arrays])
    placed = np.bincount(source, cages["bouts"], len(arrays)).tolist()
    for (aisle, array, tally), located in zip(arrays, placed, strict=True):
        calls[aisle].update(tally.calls)
        if not tally.heard_s:
            continue
        hours, is_there = tally.heard_s / HOUR_S, layout.aisle_of_array.get(array) == aisle
        if tally.exposure:
            own = np.frombuffer(tally.exposure, "<f2").astype(float) / HOUR_S
            columns = layout.columns_of(aisle, slice(tally.first_column, tally.first_column + len(own)))
            own = own[: columns.stop - columns.start]
        elif is_there:
            coverage = layout.coverages[array]
            columns, own = layout.columns_of(aisle, coverage.columns), hours * coverage.shares
        else:
            columns = layout.columns_of(aisle)
            own = (hours - listened[columns]).clip(0)
        heard[columns] += own
        listened[columns] = np.maximum(listened[columns], hours)
        # A column that two arrays share has the setup of one, so that it does not change whenever the other is off.
        yielded = layout.columns_of(aisle).start + layout.coverages[array].yielded if is_there else np.empty(0, np.intp)
        others = setups[yielded]
        setups[columns] = np.where(bool(tally.exposure) | (own > 0), tally.setup or UNMEASURED, setups[columns])
        setups[yielded] = others
        if tally.stretches:
            spread = np.frombuffer(tally.stretches, "<f4")[: layout.shape[1]]
            stretch[layout.columns_of(aisle, slice(len(spread)))] += spread
            located += float(spread.sum())
        if tally.bouts > located and len(own):
            other[columns] += (tally.bouts - located) / len(own)

    cells, kept = layout.decode(cages["code"], np.array([one.aisle for one in arrays], np.intp)[source])
    coughs, bouts = (np.bincount(cells, cages[name][kept], layout.size).astype(float) for name in ("coughs", "bouts"))
    covered = layout.column_cages > 0
    return Totals(coughs, bouts, stretch, other, listened * covered, heard.clip(max=1) * covered, setups, calls)
