"""Sums the evidence of one array's chunks, and gives a verdict for each minute of it."""

from collections.abc import Collection
from itertools import zip_longest

import numpy as np

from flockear.audio import RATE
from flockear.errors import DeploymentError
from flockear.farm import Site
from flockear.location.wiring.order import OrderTest, Paths
from flockear.location.wiring.positions import FEWEST_MICS, PositionTest
from flockear.location.wiring.speed import SpeedTest
from flockear.location.wiring.verdicts import layout_of
from flockear.messages.wiring import Arrivals, Wiring

JUDGED_EVERY = 60 * RATE  # samples; a batch of sounds costs little more to fit than one
SAME_LAG = 3  # samples. A clanking feeder is one place, and must not count as many, whatever its echoes say.
REMEMBERED_LAGS = 50  # for each microphone


class Watch:
    """It takes a few dozen kilobytes however long it runs. A chunk that is given twice counts once."""

    def __init__(self, site: Site, last: Wiring | None = None) -> None:
        """It goes on from `last`, unless that is of other channels or positions than the farm file now has."""
        self._site = site
        blank = Wiring(
            array=site.array.id, layout=layout_of(site.array), start_sample=0, end_sample=1, swapped=[], misplaced=[]
        )
        self.wiring = last if last and last.layout == blank.layout else blank
        self._order = OrderTest(np.array(site.array.mics_m), self.wiring.swapped, self.wiring.misplaced)
        self._positions = PositionTest(site, self.wiring.misplaced)
        self._speed = SpeedTest(site, self.wiring.temperature_c)
        self._waiting: list[Arrivals] = []
        self._lags_heard: dict[tuple[int, int, int], None] = {}  # the latest last

    def is_behind(self, other: Wiring) -> bool:
        return other.layout == self.wiring.layout and other.end_sample > self.wiring.end_sample

    def add(self, arrivals: Arrivals) -> Wiring | None:
        """The new verdict, if a minute is full. Raises DeploymentError if the farm file gives other microphones."""
        if arrivals.mics != (mics := len(self._site.array.mics_m)):
            raise DeploymentError(
                f"array {arrivals.array} sent {arrivals.mics} channels and the farm file gives it {mics} microphones; "
                "give every service the same farm file"
            )
        self._waiting.append(arrivals)
        is_full = abs(arrivals.end_sample - self._waiting[0].start_sample) >= JUDGED_EVERY
        return self.judge() if is_full or len(self._waiting) >= JUDGED_EVERY // RATE else None

    def judge(self) -> Wiring:
        """The verdict on all that was added."""
        if not self._waiting:
            return self.wiring
        heard = [sound for one in self._waiting for sound in zip_longest(one.timings, one.echoes)]
        new = [(timing, echoes or {}) for timing, echoes in heard if timing and self._is_new(timing)]
        timings = [timing for timing, _ in new]
        latest, before, self._waiting = self._waiting[-1], self.wiring, []
        self._order.add(self._paths(timings, ()))
        swapped, disordered = self._order.swapped(), self._order.disordered()
        crossed = {mic for pairs in swapped for pair in pairs for mic in pair}
        if crossed - before.distrusted:  # what these said until now was wrong
            self._speed, self._positions = (
                SpeedTest(self._site, None),
                PositionTest(self._site, self._positions.moved()),
            )
        elapsed_s = abs(latest.end_sample - before.end_sample) / RATE
        sample_m = self._speed.speed_m_s / RATE
        detours = [{mic: [lag * sample_m for lag in lags] for mic, lags in echoes.items()} for _, echoes in new]
        self._speed.add(self._paths(timings, {*crossed, *disordered, *self._positions.moved()}), detours, elapsed_s)
        self._positions.add(self._paths(timings, crossed))
        mics = len(self._site.array.mics_m)
        # On a short array, too few would be left to tell which are right.
        misplaced = range(mics) if disordered and mics < FEWEST_MICS else {*disordered, *self._positions.moved()}
        self.wiring = Wiring(
            array=before.array,
            layout=before.layout,
            start_sample=latest.start_sample,
            end_sample=latest.end_sample,
            temperature_c=self._speed.temperature_c,
            swapped=swapped,
            misplaced=sorted(set(misplaced) - crossed),
        )
        return self.wiring

    def _is_new(self, timing: dict[int, int]) -> bool:
        loudest, is_new = next(iter(timing)), False
        for key in [(loudest, mic, lag // SAME_LAG) for mic, lag in timing.items()]:
            is_new |= self._lags_heard.pop(key, True) is not None
            self._lags_heard[key] = None
        while len(self._lags_heard) > REMEMBERED_LAGS * len(self._site.array.mics_m):
            del self._lags_heard[next(iter(self._lags_heard))]
        return is_new

    def _paths(self, timings: list[dict[int, int]], left_out: Collection[int]) -> list[Paths]:
        sample_m = self._speed.speed_m_s / RATE
        return [{mic: lag * sample_m for mic, lag in timing.items() if mic not in left_out} for timing in timings]
