"""A house's recent hours as matrices: all that spike detection looks at."""

from collections.abc import Iterable
from datetime import datetime
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from flockear.farm import Farm, House
from flockear.ndarrays import Doubles, Mask
from flockear.outbreaks.diary import Calendar, Entry, is_dark
from flockear.outbreaks.hearing import DEAF
from flockear.outbreaks.hours import HOUR_S, hour_of, moment_of
from flockear.outbreaks.layout import Layout
from flockear.outbreaks.totals import Heard, add_up

HISTORY_HOURS = 16 * 24  # two weeks to learn from, and the two days under test
MAX_BEHAVIORS = 32  # far more than a person can name
LIGHTS_LEEWAY_H = 2  # on each side of a switch of the lights, which a farm moves by an hour now and then
TINY = 1e-30

Counts = NDArray[np.float32]
HOUR_FACTS = np.dtype([("clock", "i8"), ("dark", "?"), ("twilight", "?"), ("vaccinated", "?")])


class History(NamedTuple):
    """Rows are consecutive hours, and the last is the one under test. The last column is `layout.nobody`."""

    layout: Layout
    first_hour: int
    cage_bouts: Counts  # (hours, cells); a bout that has only a stretch is shared among the stretch's cages
    placed_coughs: Counts  # (hours, 1)
    located_bouts: Counts  # (hours, columns + 1), like the next seven: `cage_bouts`, summed
    stretch_bouts: Counts  # the part of them that has only a stretch
    all_bouts: Counts  # with or without a place
    listened: Counts  # in hours
    heard: Counts  # in hours, times hearing
    located_exposure: Counts  # `heard`, as it compares from one setup to another for each of the two kinds of bout
    all_exposure: Counts
    setups: NDArray[np.uint32]
    calls: dict[str, Counts]  # by behaviour; (hours, aisles)
    spans_s: NDArray[np.int64]  # (hours, 2): from the first second that any array listened to the last, since 1970
    facts: NDArray[
        np.void
    ]  # HOUR_FACTS: the hour of the farm's clock, the lights, and whether they switch soon or lately
    setup_rows: NDArray[np.intp]  # (columns + 1,): since when each has had its present setup

    @property
    def rows(self) -> int:
        return len(self.heard)

    @property
    def now(self) -> datetime:
        return moment_of(int(self.spans_s[-1, 1]))

    @property
    def vaccinated(self) -> Mask:
        return self.facts["vaccinated"]

    def row(self, moment: datetime) -> int:
        """Negative for a moment before the history."""
        return hour_of(moment) - self.first_hour

    def start(self, row: int) -> datetime:
        """When listening began, from that row on."""
        spans_s = self.spans_s[row:]
        return moment_of(int(spans_s[spans_s[:, 1] > 0][0, 0]))

    def aisle_exposure(self) -> Doubles:
        """For each aisle, with each column weighted by its usual share: they differ, and some may not be heard."""
        weights = (self.all_bouts.sum(0) + 1) / (self.all_exposure.sum(0) + 1)
        return self.layout.by_aisle(self.all_exposure * weights)

    def cage_hours(self, by_column: Counts) -> Doubles:
        """For each aisle, from hours for each column."""
        return self.layout.by_aisle(by_column * self.layout.column_cages.astype(np.float32))


class Ledger:
    """Leaves out the hours of an empty house and, once it is placed, those before the present flock."""

    def __init__(self, farm: Farm, house: House, layout: Layout | None = None, diary: Iterable[Entry] = ()) -> None:
        self.layout, self._zone = layout or Layout(house), farm.timezone
        self.calendar = Calendar(house, farm.timezone, diary)
        self.last_hour = -1
        self.empty_hours: dict[int, list[Heard]] = {}  # the last two, while the house is marked empty
        self._cage_bouts = np.zeros((HISTORY_HOURS, self.layout.size), np.float32)
        self._placed_coughs = np.zeros((HISTORY_HOURS, 1), np.float32)
        self._by_column = list(np.zeros((5, HISTORY_HOURS, self.layout.nobody + 1), np.float32))
        self._setups = np.zeros((HISTORY_HOURS, self.layout.nobody + 1), np.uint32)
        self._calls: dict[str, Counts] = {}
        self._spans_s = np.zeros((HISTORY_HOURS, 2), np.int64)
        self._facts = np.zeros(HISTORY_HOURS, HOUR_FACTS)

    def put(self, hour: int, arrays: Iterable[Heard]) -> None:
        """Replace an hour with the tallies of all its arrays. A later hour that was heard moves the ledger on."""
        arrays = [one for one in arrays if one.tally.heard_s]
        if arrays and hour > self.last_hour:
            self._advance(hour)
        row = hour - self.last_hour + HISTORY_HOURS - 1
        if not 0 <= row < HISTORY_HOURS or hour < self.calendar.flock_hour(self.last_hour):
            return
        if self.calendar.empty(hour):
            self.empty_hours = {
                h: own for h, own in (self.empty_hours | {hour: arrays}).items() if h >= self.last_hour - 1
            }
            return
        for matrix in self._matrices():
            matrix[row] = 0
        if not arrays:
            return
        layout, totals, tallies = self.layout, add_up(self.layout, arrays), [one.tally for one in arrays]
        self._spans_s[row] = np.add(hour * HOUR_S, [min(t.first_s for t in tallies), max(t.end_s for t in tallies)])
        listened_to = totals.listened_h > 0
        stretch = totals.stretch_bouts * listened_to
        bouts = (
            totals.bouts * listened_to[layout.column] + (stretch / np.maximum(layout.column_cages, 1))[layout.column]
        )
        located = np.bincount(layout.column, bouts, layout.nobody + 1)
        every = located + totals.other_bouts * listened_to
        # Where something was found all the same, hearing cannot have been nil, and one bout must not look like a spike.
        heard = np.maximum(totals.heard_h, DEAF * totals.listened_h * (every > 0))
        for matrix, values in zip(self._by_column, (located, stretch, every, totals.listened_h, heard), strict=True):
            matrix[row] = values
        self._cage_bouts[row], self._placed_coughs[row], self._setups[row] = bouts, totals.coughs.sum(), totals.setups
        for aisle, calls in enumerate(totals.calls):
            for behavior, count in calls.items():
                if behavior not in self._calls and len(self._calls) < MAX_BEHAVIORS:
                    self._calls[behavior] = np.zeros((HISTORY_HOURS, len(layout.aisles)), np.float32)
                if behavior in self._calls:
                    self._calls[behavior][row, aisle] = count

    def skip_if_empty(self, hour: int) -> bool:
        """Move on to the present hour if the house is marked empty in it, since its arrays may then be off."""
        if skips := hour > self.last_hour and self.calendar.empty(hour):
            self._advance(hour)
        return skips

    def history(self, hour: int) -> History | None:
        """A view that ends with `hour`, or None if nothing counts in that hour."""
        end = hour - self.last_hour + HISTORY_HOURS
        if not 0 < end <= HISTORY_HOURS or not self._spans_s[end - 1, 1]:
            return None
        rows = slice(int(self._spans_s[:, 1].nonzero()[0][0]), end)
        located, stretch, every, listened, heard = (matrix[rows] for matrix in self._by_column)
        return History(
            layout=self.layout,
            first_hour=hour + 1 - (end - rows.start),
            cage_bouts=self._cage_bouts[rows],
            placed_coughs=self._placed_coughs[rows],
            located_bouts=located,
            stretch_bouts=stretch,
            all_bouts=every,
            listened=listened,
            heard=heard,
            located_exposure=heard,
            all_exposure=heard,
            setups=self._setups[rows],
            calls={behavior: calls[rows] for behavior, calls in self._calls.items() if calls[rows].any()},
            spans_s=self._spans_s[rows],
            facts=self._facts[rows],
            setup_rows=np.zeros(heard.shape[1], np.intp),
        )

    def _advance(self, hour: int) -> None:
        new_flock = self.last_hour < self.calendar.flock_hour(hour)
        step = HISTORY_HOURS if new_flock else min(hour - self.last_hour, HISTORY_HOURS)
        for matrix in self._matrices():
            flat, moved = matrix.reshape(-1), step * matrix.shape[1]  # in one dimension numpy moves it with no copy
            flat[: flat.size - moved] = flat[moved:]
            flat[flat.size - moved :] = 0
        new_facts = np.array([self._facts_of(each) for each in range(hour + 1 - step, hour + 1)], HOUR_FACTS)
        self._facts = np.concatenate([self._facts[step:], new_facts])
        self.last_hour = hour

    def _facts_of(self, hour: int) -> tuple[int, bool, bool, bool]:
        before, dark, after = (
            is_dark(self.layout.house, self._zone, moment_of((hour + 0.5 + shift) * HOUR_S))
            for shift in (-LIGHTS_LEEWAY_H, 0, LIGHTS_LEEWAY_H)
        )
        clock = datetime.fromtimestamp(hour * HOUR_S, self._zone).hour
        return clock, dark, not before == dark == after, self.calendar.vaccinated(hour)

    def _matrices(self) -> list[NDArray[np.float32 | np.int64 | np.uint32]]:
        counts = [self._cage_bouts, self._placed_coughs, *self._by_column, *self._calls.values()]
        return [*counts, self._setups, self._spans_s]
