"""Runs spike detection over past messages, with no servers."""

import itertools
import sqlite3
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from operator import itemgetter

import msgspec
import numpy as np

from flockear.farm import Farm, House
from flockear.messages import Located, Sounds
from flockear.outbreaks.hearing import setup_of
from flockear.outbreaks.hours import HOUR_S, RECORD, Hour, pack_cough, split_span
from flockear.outbreaks.layout import Layout
from flockear.outbreaks.replay import Replay, replay
from flockear.outbreaks.spike import Spike

MAX_HELD_HOURS = 2000  # of one array each; more go to a temporary file


@dataclass
class _Part:
    """Some of an array's hour. The fields are an Hour's."""

    coughs: bytearray = field(default_factory=bytearray)
    heard: bytes = b""
    hearing_s: list[float] = field(default_factory=list)
    measured_s: int = 0
    setups: dict[int, int] = field(default_factory=dict)

    def listen(self, seconds: int) -> int:
        """Add seconds as the bits of an integer, and return how many are new."""
        before = int.from_bytes(self.heard)
        self.heard = (before | seconds).to_bytes(HOUR_S // 8)
        return (seconds & ~before).bit_count()

    def measure(self, hearing_s: Sequence[float], seconds: int) -> None:
        self.hearing_s = [sum(pair) for pair in itertools.zip_longest(self.hearing_s, hearing_s, fillvalue=0.0)]
        self.measured_s += seconds


class Backtest:
    """Takes messages in any order, and the same one twice. Memory does not grow with their number."""

    def __init__(self, farm: Farm) -> None:
        self.farm = farm
        self.layouts: dict[str, Layout] = {}  # by house, where the usual one does not hold
        self._parts: dict[tuple[str, int], _Part] = defaultdict(_Part)
        self._file = sqlite3.connect("")
        self._file.execute("CREATE TABLE hours (house, hour, array, part)")
        self._file.execute("CREATE INDEX in_order ON hours (house, hour)")

    def add(self, message: Located | Sounds, *, settled: bool = False) -> None:
        """Raises InputError for an array or cage that the farm lacks. A cough counts only in time that was heard.

        One that is `settled` has been weighed against other arrays and its bout, and is taken as it is.
        """
        if isinstance(message, Sounds):
            model = message.model + message.behavior_model
            self.hear(message.array, message.start_sample, message.end_sample, message.hearing, model)
            return
        hour, record = pack_cough(message, self.farm.site(message.array), settled=settled)
        self._part(message.array, hour).coughs += record

    def hear(
        self, array: str, start_sample: int, end_sample: int, hearing: Sequence[float] = (), model: str = ""
    ) -> None:
        """Say that an array was listening, where there are no Sounds to say so. `hearing` may have a single value."""
        site = self.farm.site(array)
        hearing, setup = list(hearing) * (len(site.array.mics_m) if len(hearing) == 1 else 1), setup_of(site, model)
        for piece in split_span(start_sample, end_sample):
            part = self._part(array, piece.hour)
            seconds = part.listen(((1 << len(piece.seconds)) - 1) << (HOUR_S - piece.seconds.stop))
            if model and seconds:
                part.setups[setup] = part.setups.get(setup, 0) + seconds
            if hearing:
                part.measure([seconds * share for share in hearing], seconds)

    def run(self) -> Replay:
        """All that would have been raised or learned, in order of time."""
        self._spill()
        found = [replay(self.farm, house, self._hours(house), self.layouts.get(house.id)) for house in self.farm.houses]
        return Replay(
            sorted((spike for each in found for spike in each.spikes), key=lambda spike: spike.time),
            sorted((incident for each in found for incident in each.incidents), key=lambda incident: incident.time),
            [routine for each in found for routine in each.routines],
        )

    def spikes(self) -> list[Spike]:
        """Each as it stood at its end."""
        return self.run().spikes

    def _part(self, array: str, hour: int) -> _Part:
        if len(self._parts) >= MAX_HELD_HOURS and (array, hour) not in self._parts:
            self._spill()
        return self._parts[array, hour]

    def _spill(self) -> None:
        rows = (
            (self.farm.sites[array].house.id, hour, array, msgspec.msgpack.encode(part))
            for (array, hour), part in self._parts.items()
        )
        self._file.executemany("INSERT INTO hours VALUES (?, ?, ?, ?)", rows)
        self._parts.clear()

    def _hours(self, house: House) -> Iterator[tuple[int, dict[str, Hour]]]:
        query = "SELECT hour, array, part FROM hours WHERE house = ? ORDER BY hour"
        for hour, rows in itertools.groupby(self._file.execute(query, [house.id]), itemgetter(0)):
            parts: dict[str, list[_Part]] = defaultdict(list)
            for _, array, part in rows:
                parts[array].append(msgspec.msgpack.decode(part, type=_Part))
            yield hour, {array: _joined(own) for array, own in parts.items()}


def _joined(parts: list[_Part]) -> Hour:
    whole, setups = _Part(), Counter[int]()
    for part in parts:
        whole.coughs += part.coughs
        whole.listen(int.from_bytes(part.heard))
        whole.measure(part.hearing_s, part.measured_s)
        setups.update(part.setups)
    coughs = bytearray(np.unique(np.frombuffer(whole.coughs, f"V{RECORD.itemsize}")).tobytes())
    return Hour(coughs, bytearray(whole.heard), hearing_s=whole.hearing_s, measured_s=whole.measured_s, setups=setups)
