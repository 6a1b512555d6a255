"""Compares what Redis has counted of one array with what an undisturbed run finds, cough by cough."""

from collections import Counter
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from deploy.local.chaos.arrays import PERIOD
from flockear.audio import RATE
from flockear.messages import Located
from flockear.outbreaks.hours import HOUR_S, HOUR_SAMPLES, PLACED, cage_of
from flockear_services.counts.evaluations import Evaluations
from flockear_services.counts.keys import place_of
from flockear_services.counts.store import Store


class Tally(NamedTuple):
    counted: int
    lost: int  # coughs that are missing from seconds that count as heard
    extra: int  # coughs that are counted twice, or at a wrong time, or in a wrong cage
    heard_s: int
    unheard_s: int


class Counted:
    """An array's records within `seconds`. What it has counted at any other time shows in its totals."""

    def __init__(self, store: Store, array: str, seconds: range) -> None:
        self.totals, place = store.array_counts()[array], place_of(store.farm.site(array))
        self.coughs: Counter[tuple[int, str | None]] = Counter()  # by onset and cage
        self.heard: set[int] = set()
        hours = [(place, hour) for hour in range(seconds.start // HOUR_S, seconds.stop // HOUR_S + 1)]
        for (_, hour), kept in Evaluations(store).read(hours):
            bits = np.unpackbits(np.frombuffer(kept.heard, np.uint8))
            self.heard.update((hour * HOUR_S + np.flatnonzero(bits)).tolist())
            for record in kept.records():
                cage = str(cage_of(int(record["cages"][0]), place.house, place.aisle))
                self.coughs[
                    hour * HOUR_SAMPLES + int(record["offset"]), cage if record["outcome"] == PLACED else None
                ] += 1
        self.seconds = seconds

    def against(self, expected: Iterable[Located]) -> Tally:
        """For chunks that are the same on every run: each cough must have its very onset and cage."""
        wanted = Counter((cough.start_sample, cough.cage) for cough in expected)
        lost = sum(self._heard_around(onset, RATE) for onset, _ in (wanted - self.coughs).elements())
        return self._tally(lost, (self.coughs - wanted).total())

    def against_stream(self, began_sample: int) -> Tally:
        """For a stream that ingest dates by its arrival: each period must have one cough."""
        wanted = Counter(range((self.seconds.stop * RATE - began_sample) // PERIOD + 1))
        found = Counter((onset - began_sample) // PERIOD for onset, _ in self.coughs.elements())
        middles = (began_sample + number * PERIOD + PERIOD // 2 for number in wanted - found)
        return self._tally(sum(self._heard_around(middle, PERIOD // 2) for middle in middles), (found - wanted).total())

    def _heard_around(self, sample: int, margin: int) -> bool:
        return self.heard.issuperset(range((sample - margin) // RATE, (sample + margin) // RATE + 1))

    def _tally(self, lost: int, extra: int) -> Tally:
        counted = self.totals.located.total()
        elsewhere = abs(counted - self.coughs.total())
        return Tally(counted, lost, extra + elsewhere, self.totals.heard_s, len(set(self.seconds) - self.heard))
