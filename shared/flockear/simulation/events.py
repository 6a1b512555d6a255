"""Who makes which sound, and when.

Each stretch of time has its own seed, so every array hears the same flock, whenever it begins to listen.
"""

import heapq
import itertools
import zlib
from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np

from flockear.audio import Audio
from flockear.farm import Aisle, House
from flockear.farm.cages import Cage, aisle_cages, cage_centres_m, cage_size_m, has_cage
from flockear.messages import LABELS, Label
from flockear.ndarrays import Doubles
from flockear.simulation.settings import Settings
from flockear.simulation.sounds import Draw

STRETCH_M = 10  # of aisle, for which `sounds_per_s` holds
BATCH = 32  # sounds that are drawn at once, on average
CALL_SHARE = 0.6  # of the sounds that are not coughs
SPACED_JITTER = 0.25  # of the gap between spaced sounds
ROAM = 0.4  # of a cage's size, each way from its centre: where a hen's head can be
COUGHS_IN_BOUT = (2, 4)
COUGH_GAP_S = (0.6, 1.0)  # within a bout
HEAD_SHAKE_M = 0.02  # between the coughs of a bout
LOUDNESS_SPREAD_DB = 3  # each way, from one sound to the next


class Event(NamedTuple):
    start_s: float  # when it leaves the hen
    label: Label
    position_m: Doubles  # in its cage's aisle
    cage: Cage
    seed: int  # of its waveform and loudness


def seeded(seed: int, name: str, index: int = 0) -> np.random.Generator:
    return np.random.default_rng([seed, zlib.crc32(name.encode()), index])


def sound_of(label: Label, seed: int, draw: Draw) -> Audio:
    """One channel, as it would be at 1 m with no echo; its level is about 1."""
    rng = np.random.default_rng(seed)
    return draw(label, rng) * np.float32(10 ** (rng.uniform(-1, 1) * LOUDNESS_SPREAD_DB / 20))


def in_order(streams: Iterable[Iterable[Event]]) -> Iterator[Event]:
    return heapq.merge(*streams, key=lambda event: event.start_s)


class Flock:
    """The hens of one aisle."""

    def __init__(self, house: House, aisle: Aisle, settings: Settings) -> None:
        self.settings, self.name = settings, f"{house.id}/{aisle.id}"
        self.cages, self.centres_m, self.size_m = aisle_cages(house, aisle), cage_centres_m(aisle), cage_size_m(aisle)
        self.stocked = np.flatnonzero(has_cage(aisle))
        self.sick = sorted({cage.index_in(aisle) for cage in settings.sick if cage[:2] == (house.id, aisle.id)})
        self.sounds_per_s = settings.din.sounds_per_s * max(1, aisle.length_m / STRETCH_M)

    def events(self, from_s: float = 0) -> Iterator[Event]:
        """In order, and without end unless the flock is silent."""
        streams = [self._bouts(index, from_s) for index in self.sick]
        if self.sounds_per_s:
            streams.append(self._everyday(from_s))
        return itertools.dropwhile(lambda event: event.start_s < from_s, in_order(streams))

    def _everyday(self, from_s: float) -> Iterator[Event]:
        share = self.settings.cough_share
        shares = [share, (1 - share) * CALL_SHARE, (1 - share) * (1 - CALL_SHARE)]
        for batch in itertools.count(int(from_s * self.sounds_per_s / BATCH)):
            rng = seeded(self.settings.seed, self.name, batch)
            if self.settings.spaced:
                turns = np.arange(BATCH) + 0.5 + rng.uniform(0, SPACED_JITTER, BATCH)
            else:
                turns = np.sort(rng.uniform(0, BATCH, rng.poisson(BATCH)))
            starts_s = (batch * BATCH + turns) / self.sounds_per_s
            indices = self.stocked[rng.integers(len(self.stocked), size=len(turns))]
            positions_m = self.centres_m[indices] + rng.uniform(-ROAM, ROAM, (len(turns), 3)) * self.size_m
            labels, seeds = rng.choice(len(LABELS), len(turns), p=shares), rng.integers(2**63, size=len(turns))
            for start_s, label, position_m, index, seed in zip(
                starts_s.tolist(), labels, positions_m, indices, seeds.tolist(), strict=True
            ):
                yield Event(start_s, LABELS[label], position_m, self.cages[index], seed)

    def _bouts(self, index: int, from_s: float) -> Iterator[Event]:
        """One bout at a random moment in each period of `bout_every_s`."""
        cage, period_s, sick_from_s = self.cages[index], self.settings.bout_every_s, self.settings.sick_from_s
        for period in itertools.count(int(max(from_s - sick_from_s, 0) / period_s)):
            rng = seeded(self.settings.seed, str(cage), period)
            gaps_s = rng.uniform(*COUGH_GAP_S, rng.integers(*COUGHS_IN_BOUT, endpoint=True))
            start_s = sick_from_s + period * period_s + rng.uniform(0, period_s - gaps_s.sum())
            hen_m = self.centres_m[index] + rng.uniform(-ROAM, ROAM, 3) * self.size_m
            shake_m = np.minimum(HEAD_SHAKE_M, (0.5 - ROAM) * self.size_m)
            for gap_s in gaps_s.tolist():
                yield Event(start_s, "cough", hen_m + rng.uniform(-shake_m, shake_m), cage, int(rng.integers(2**63)))
                start_s += gap_s
