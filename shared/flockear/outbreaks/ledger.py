"""A house's recent hours as matrices: all that spike detection looks at."""

from collections.abc import Mapping
from datetime import date, datetime, time, timedelta
from functools import lru_cache
from typing import NamedTuple
from zoneinfo import ZoneInfo

import numpy as np
from numpy.typing import NDArray

from flockear.farm import Farm, House
from flockear.ndarrays import Doubles
from flockear.outbreaks.bouts import CAGE_TALLY, Tally
from flockear.outbreaks.hours import HOUR_S, hour_of
from flockear.outbreaks.layout import Layout

HISTORY_HOURS = 16 * 24  # two weeks to learn from, and the two days under test
MAX_BEHAVIORS = 32  # far more than a person can name

Counts = NDArray[np.float32]


class History(NamedTuple):
    """Rows are consecutive hours, and the last is the one under test."""

    layout: Layout
    first_hour: int
    cage_bouts: Counts  # (hours, cells)
    placed_coughs: Counts  # (hours, 1)
    array_bouts: Counts  # (hours, arrays + 1), with or without a cage; the last column is `layout.nobody`
    heard: Counts  # (hours, arrays + 1), in hours
    calls: dict[str, Counts]  # by behaviour; (hours, arrays + 1)
    spans_s: NDArray[np.int64]  # (hours, 2): from the first second that any array heard to the last, since 1970
    clock_hours: NDArray[np.int64]  # (hours,): 0 to 23 in the farm's time zone

    @property
    def rows(self) -> int:
        return len(self.heard)

    def row(self, moment: datetime) -> int:
        """Negative for a moment before the history."""
        return hour_of(moment) - self.first_hour

    def by_aisle(self, by_array: Counts | Doubles) -> Doubles:
        aisles = np.equal.outer(self.layout.aisle_of_array, np.arange(len(self.layout.aisles))).astype(float)
        total: Doubles = by_array[:, :-1] @ aisles
        return total

    def exposure(self, by_array: Counts) -> Doubles:
        """Hours heard in each aisle, with each array weighted by its usual share: arrays differ, and one may be off."""
        return self.by_aisle(self.heard * (by_array.sum(0) + 1) / (self.heard.sum(0) + 1))


class Ledger:
    """Leaves out the hours of a vaccination and, once it is placed, those before the present flock."""

    def __init__(self, farm: Farm, house: House, layout: Layout | None = None) -> None:
        self.layout, self._zone = layout or Layout(house), farm.timezone
        self.last_hour = -1
        self.flock_hour = self._midnight(house.flock_placed) if house.flock_placed else 0
        self._vaccinations = [
            range(self._midnight(days.first_day), self._midnight(days.last_day + timedelta(days=1)))
            for days in house.vaccinations
        ]
        self._cage_bouts = np.zeros((HISTORY_HOURS, self.layout.size), np.float32)
        self._placed_coughs = np.zeros((HISTORY_HOURS, 1), np.float32)
        self._array_bouts = np.zeros((HISTORY_HOURS, self.layout.nobody + 1), np.float32)
        self._heard = np.zeros_like(self._array_bouts)
        self._calls: dict[str, Counts] = {}
        self._spans_s = np.zeros((HISTORY_HOURS, 2), np.int64)

    def vaccinated(self, hour: int) -> bool:
        return any(hour in hours for hours in self._vaccinations)

    def put(self, hour: int, tallies: Mapping[str, Tally]) -> None:
        """Replace an hour with the tallies of all its arrays. A later hour that was heard moves the ledger on."""
        known = {self.layout.arrays[a]: t for a, t in tallies.items() if a in self.layout.arrays and t.heard_s}
        if known and hour > self.last_hour:
            self._advance(hour)
        row = hour - self.last_hour + HISTORY_HOURS - 1
        if not 0 <= row < HISTORY_HOURS or hour < self.flock_hour <= self.last_hour or self.vaccinated(hour):
            return
        for matrix in self._matrices():
            matrix[row] = 0
        if not known:
            return
        arrays, summed = list(known), known.values()
        self._heard[row, arrays] = [tally.heard_s / HOUR_S for tally in summed]
        self._array_bouts[row, arrays] = [tally.bouts for tally in summed]
        self._spans_s[row] = np.add(hour * HOUR_S, [min(t.first_s for t in summed), max(t.end_s for t in summed)])
        cages = np.frombuffer(b"".join(tally.cages for tally in summed), CAGE_TALLY)
        aisles = self.layout.aisle_of_array[arrays].repeat([len(t.cages) // CAGE_TALLY.itemsize for t in summed])
        cells, kept = self.layout.decode(cages["code"], aisles)
        listened_to = self._heard[row, self.layout.listener[cells]] > 0
        np.add.at(self._cage_bouts[row], cells, cages["bouts"][kept] * listened_to)
        self._placed_coughs[row] = cages["coughs"].sum()
        for array, tally in known.items():
            for behavior, calls in tally.calls.items():
                if behavior not in self._calls and len(self._calls) < MAX_BEHAVIORS:
                    self._calls[behavior] = np.zeros_like(self._heard)
                if behavior in self._calls:
                    self._calls[behavior][row, array] = calls

    def history(self, hour: int) -> History | None:
        """A view that ends with `hour`, or None if nothing counts in that hour."""
        end = hour - self.last_hour + HISTORY_HOURS
        if not 0 < end <= HISTORY_HOURS or not self._spans_s[end - 1, 1]:
            return None
        rows = slice(int(self._spans_s[:, 1].nonzero()[0][0]), end)
        first_hour = hour + 1 - (end - rows.start)
        return History(
            self.layout,
            first_hour,
            self._cage_bouts[rows],
            self._placed_coughs[rows],
            self._array_bouts[rows],
            self._heard[rows],
            {behavior: calls[rows] for behavior, calls in self._calls.items() if calls[rows].any()},
            self._spans_s[rows],
            np.array([_clock_hour(each, self._zone) for each in range(first_hour, hour + 1)]),
        )

    def _advance(self, hour: int) -> None:
        new_flock = self.last_hour < self.flock_hour <= hour
        step = HISTORY_HOURS if new_flock else min(hour - self.last_hour, HISTORY_HOURS)
        for matrix in self._matrices():
            flat, moved = matrix.reshape(-1), step * matrix.shape[1]  # in one dimension numpy moves it with no copy
            flat[: flat.size - moved] = flat[moved:]
            flat[flat.size - moved :] = 0
        self.last_hour = hour

    def _matrices(self) -> list[NDArray[np.float32 | np.int64]]:
        counts = [self._cage_bouts, self._placed_coughs, self._array_bouts, *self._calls.values()]
        return [*counts, self._heard, self._spans_s]

    def _midnight(self, day: date) -> int:
        return hour_of(datetime.combine(day, time(), self._zone))


@lru_cache(maxsize=4 * HISTORY_HOURS)
def _clock_hour(hour: int, zone: ZoneInfo) -> int:
    return datetime.fromtimestamp(hour * HOUR_S, zone).hour
