"""Each day's counts and hearing, for every cage and for the whole house. Redis keeps five weeks; this keeps years."""

import itertools
import json
import zlib
from collections.abc import Iterable, Iterator, Mapping
from datetime import date, timedelta
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from flockear.farm import Aisle, House
from flockear.farm.cages import SIDES, wall_shape
from flockear.ndarrays import Doubles
from flockear_services.console.folder import Folder

KEPT = timedelta(weeks=230)  # of each cage: two flocks of 100 weeks and the gaps around them. A house's stay for ever
# A row of `aisle_days` holds three grids of little-endian uint32 in the order of `aisle_cages`, packed by zlib:
STEPS = np.array([[1], [100], [3600]])  # coughs, hundredths of bouts, and seconds of hearing
SPANS = (1, 8, 64)  # days that a row can sum, so that a whole flock is read from about 30 rows and not 700
COMPRESSION = 3  # of 9; today's rows are written again every minute

Grids = NDArray[np.int64]


class HouseDay(NamedTuple):
    """Bouts are all that were heard, with or without a cage. Hours are times hearing, as the mean over the cages."""

    day: date
    cages: int
    dark_bouts: float
    dark_heard_h: float
    light_bouts: float
    light_heard_h: float
    calls: dict[str, int]  # by behaviour

    @property
    def heard_h(self) -> float:
        return self.dark_heard_h + self.light_heard_h


class CageCounts(NamedTuple):
    """Each has a value for every place of an aisle's wall, in the order of `aisle_cages`."""

    coughs: Doubles
    bouts: Doubles
    heard_h: Doubles


def keep_days(folder: Folder, house: House, days: Iterable[tuple[HouseDay, Mapping[str, CageCounts]]]) -> None:
    """Replace those days and the sums that hold them, in one transaction. A day has counts for each aisle's id."""
    kept = []
    with folder.db as db:

        def store(first: int, span: int, aisle: Aisle, grids: Grids) -> None:
            key = (house.first_id, date.fromordinal(first).isoformat(), span, aisle.first_id)
            packed = zlib.compress(grids.astype("<u4").tobytes(), COMPRESSION)
            db.execute("REPLACE INTO aisle_days VALUES (?, ?, ?, ?, ?, ?, ?)", (*key, *wall_shape(aisle)[1:], packed))

        for total, aisles in days:
            kept.append(total.day.toordinal())
            values = (house.first_id, total.day.isoformat(), *total[1:-1], json.dumps(total.calls))
            db.execute("REPLACE INTO house_days VALUES (?, ?, ?, ?, ?, ?, ?, ?)", values)
            for aisle in house.aisles:
                store(kept[-1], 1, aisle, np.rint(np.array(aisles[aisle.id]) * STEPS).astype(np.int64))
        for part, span in itertools.pairwise(SPANS):
            for first, aisle in itertools.product({day - day % span for day in kept}, house.aisles):
                parts = [(day, part) for day in range(first, first + span, part)]
                store(first, span, aisle, _summed(folder, house, aisle, parts))


def forget_old(folder: Folder, house: House, today: date) -> None:
    """Whole blocks go together, so that every sum still equals its days."""
    oldest = (today - KEPT).toordinal()
    with folder.db as db:
        before = date.fromordinal(oldest - oldest % SPANS[-1]).isoformat()
        db.execute("DELETE FROM aisle_days WHERE house = ? AND day < ?", (house.first_id, before))


def house_days(folder: Folder, house: House, first: date = date.min, last: date = date.max) -> list[HouseDay]:
    """In order. A day on which nothing was heard is missing."""
    query = "SELECT * FROM house_days WHERE house = ? AND day BETWEEN ? AND ? ORDER BY day"
    return [
        HouseDay._make([date.fromisoformat(day), *sums, json.loads(calls)])
        for _, day, *sums, calls in folder.db.execute(query, (house.first_id, first.isoformat(), last.isoformat()))
    ]


def cage_counts(folder: Folder, house: House, aisle: Aisle, first: date, last: date) -> CageCounts:
    """Summed over those days, on the wall that the farm file describes now."""
    blocks, day, stop = [], first.toordinal(), last.toordinal() + 1
    while day < stop:
        span = max(span for span in SPANS if day % span == 0 and day + span <= stop)
        blocks.append((day, span))
        day += span
    return CageCounts(*_summed(folder, house, aisle, blocks).reshape(len(STEPS), -1) / STEPS)


def days_from(first: date, last: date) -> Iterator[date]:
    """Both included."""
    return map(date.fromordinal, range(first.toordinal(), last.toordinal() + 1))


def _summed(folder: Folder, house: House, aisle: Aisle, blocks: Iterable[tuple[int, int]]) -> Grids:
    """Each block is the ordinal of its first day, and one of SPANS."""
    total = np.zeros((len(STEPS), *wall_shape(aisle)), np.int64)
    query = "SELECT columns, tiers, cages FROM aisle_days WHERE house = ? AND day = ? AND days = ? AND aisle = ?"
    for day, span in blocks:
        key = (house.first_id, date.fromordinal(day).isoformat(), span, aisle.first_id)
        for columns, tiers, packed in folder.db.execute(query, key):
            grids = np.frombuffer(zlib.decompress(packed), "<u4").reshape(len(STEPS), len(SIDES), columns, tiers)
            total[..., :columns, :tiers] += grids[..., : total.shape[2], : total.shape[3]]
    return total
