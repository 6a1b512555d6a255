"""Runs spike detection over past messages, with no servers."""

import itertools
import sqlite3
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from operator import itemgetter

import numpy as np
from msgspec.structs import replace

from flockear.farm import Farm, House
from flockear.messages import Located, Sounds
from flockear.outbreaks.bouts import tally_hour
from flockear.outbreaks.detect import detect
from flockear.outbreaks.hours import HOUR_S, RECORD, Hour, pack_cough, split_span
from flockear.outbreaks.layout import Layout
from flockear.outbreaks.ledger import Ledger
from flockear.outbreaks.spike import Spike

STEP_S = 300  # the service looks every few seconds; a backtest gives an alert's time to within this
NEAR_MISS = -2.5  # an hour that ends with this margin may have been above the bar on the way
MAX_HELD_HOURS = 2000  # of one array each; more go to a temporary file


class Backtest:
    """Takes messages in any order, and the same one twice. Memory does not grow with their number."""

    def __init__(self, farm: Farm) -> None:
        self.farm = farm
        self.layouts: dict[str, Layout] = {}  # by house, where the usual one does not hold
        self._coughs: dict[tuple[str, int], bytearray] = defaultdict(bytearray)
        self._heard: dict[tuple[str, int], int] = defaultdict(int)  # as Hour.heard
        self._file = sqlite3.connect("")
        self._file.execute("CREATE TABLE hours (house, hour, array, coughs, heard)")
        self._file.execute("CREATE INDEX in_order ON hours (house, hour)")

    def add(self, message: Located | Sounds) -> None:
        """Raises InputError for an array or cage that the farm lacks. A cough counts only in time that was heard."""
        if isinstance(message, Sounds):
            self.hear(message.array, message.start_sample, message.end_sample)
            return
        hour, record = pack_cough(message, self.farm.site(message.array))
        self._coughs[message.array, hour] += record
        if len(self._coughs) > MAX_HELD_HOURS:
            self._spill()

    def hear(self, array: str, start_sample: int, end_sample: int) -> None:
        """Say that an array was listening, where there are no Sounds to say so."""
        self.farm.site(array)
        for piece in split_span(start_sample, end_sample):
            self._heard[array, piece.hour] |= ((1 << len(piece.seconds)) - 1) << (HOUR_S - piece.seconds.stop)
            if len(self._heard) > MAX_HELD_HOURS:
                self._spill()

    def spikes(self) -> list[Spike]:
        """Every spike that would have been raised, in order of time, as it stood at its end."""
        self._spill()
        found = [
            spike
            for house in self.farm.houses
            for spike in replay(self.farm, house, self._hours(house), self.layouts.get(house.id))
        ]
        return sorted(found, key=lambda spike: spike.time)

    def _spill(self) -> None:
        rows = (
            (self.farm.sites[array].house.id, hour, array, self._coughs[array, hour], _bits(self._heard[array, hour]))
            for array, hour in self._coughs.keys() | self._heard.keys()
        )
        self._file.executemany("INSERT INTO hours VALUES (?, ?, ?, ?, ?)", rows)
        self._coughs.clear()
        self._heard.clear()

    def _hours(self, house: House) -> Iterator[tuple[int, dict[str, Hour]]]:
        query = "SELECT hour, array, coughs, heard FROM hours WHERE house = ? ORDER BY hour"
        for hour, rows in itertools.groupby(self._file.execute(query, [house.id]), itemgetter(0)):
            arrays: dict[str, Hour] = defaultdict(Hour)
            for _, array, coughs, heard in rows:
                arrays[array].coughs += coughs
                arrays[array].heard[:] = _bits(int.from_bytes(arrays[array].heard) | int.from_bytes(heard))
            for kept in arrays.values():
                kept.coughs = bytearray(np.unique(np.frombuffer(kept.coughs, f"V{RECORD.itemsize}")).tobytes())
            yield hour, arrays


def replay(
    farm: Farm, house: House, hours: Iterable[tuple[int, Mapping[str, Hour]]], layout: Layout | None = None
) -> list[Spike]:
    """The spikes of one house's hours, which come in order."""
    ledger = Ledger(farm, house, layout)
    spikes: list[Spike] = []
    raised: dict[str, Spike] = {}

    def judge(hour: int, arrays: Mapping[str, Hour], until_s: int) -> tuple[list[Spike], float]:
        ledger.put(hour, {array: tally_hour(kept, until_s=until_s) for array, kept in arrays.items()})
        return detect(ledger, spikes, false_alarms=farm.false_alarms_per_house_month)[:2]

    for hour, arrays in hours:
        # Most hours hold nothing. One that does is gone through again in steps, to find the moment.
        at_end, margin = judge(hour, arrays, HOUR_S)
        eventful = margin >= NEAR_MISS or {spike.id for spike in at_end} - {spike.id for spike in spikes}
        for until_s in range(STEP_S, HOUR_S + 1, STEP_S) if eventful else [None]:
            spikes = at_end if until_s is None else judge(hour, arrays, until_s)[0]
            raised |= {s.id: replace(s, time=raised.get(s.id, s).time) for s in spikes}
    return list(raised.values())


def _bits(heard: int) -> bytes:
    return heard.to_bytes(HOUR_S // 8)
