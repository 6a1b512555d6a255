"""How long each array listened, and how well it heard: by the minute, and by the cage."""

import math
from array import array
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from flockear.audio import RATE
from flockear.farm import Site
from flockear.farm.cages import cage_centres_m
from flockear.farm.coverage import assign_cages
from flockear.messages import Sounds
from flockear.ndarrays import Indices

MINUTE = 60 * RATE
NOT_HEARD = 0.1  # hearing below which finding no cough says nothing


class Minute(NamedTuple):
    start_sample: int
    end_sample: int
    hearing: float | None  # None where it was not measured

    @property
    def is_heard(self) -> bool:
        return self.hearing is None or self.hearing >= NOT_HEARD


class Listened:
    """One file, as one array heard it. Its minutes count from its start."""

    def __init__(self, start_sample: int) -> None:
        self.start_sample = self.end_sample = start_sample
        self.coughs = 0
        self._heard = array("d")  # for each minute, samples times hearing; NaN where that was not measured

    @property
    def samples(self) -> int:
        return self.end_sample - self.start_sample

    @property
    def hearing(self) -> float | None:
        return None if math.isnan(heard := sum(self._heard)) else heard / self.samples

    @property
    def is_heard(self) -> bool:
        return any(minute.is_heard for minute in self.minutes())

    def add(self, sounds: Sounds, hearing: float | None) -> None:
        """The next chunk, which lies within one minute."""
        minute = (sounds.start_sample - self.start_sample) // MINUTE
        self._heard.extend([0] * (minute + 1 - len(self._heard)))
        self._heard[minute] += (sounds.end_sample - sounds.start_sample) * (math.nan if hearing is None else hearing)
        self.end_sample = sounds.end_sample

    def minutes(self) -> Iterator[Minute]:
        for start, heard in zip(range(self.start_sample, self.end_sample, MINUTE), self._heard, strict=True):
            end = min(start + MINUTE, self.end_sample)
            yield Minute(start, end, None if math.isnan(heard) else min(heard / (end - start), 1))


class ArrayHearing:
    """One array's hearing of each cage that it answers for, over all its recordings."""

    def __init__(self, site: Site | None) -> None:
        self.site = site
        owners = assign_cages(site.aisle)[0] == site.aisle.arrays.index(site.array) if site else []
        self.cages = np.flatnonzero(owners)  # in the order of `aisle_cages`
        self._along_m = cage_centres_m(site.aisle)[self.cages, 0] if site else np.zeros(0)
        self._heard_s, self._measured_s = np.zeros(len(self.cages)), 0.0

    def add(self, sounds: Sounds) -> float | None:
        """Returns the chunk's hearing: the mean over the cages or, where there are none, over the microphones."""
        if not sounds.hearing:
            return None
        if not (self.site and len(self.cages)):
            return sum(sounds.hearing) / len(sounds.hearing)
        mics_m = np.array(self.site.array.mics_m)[:, 0]
        order = mics_m.argsort()
        hearing = np.interp(self._along_m, mics_m[order], np.take(sounds.hearing, order))
        self._heard_s += hearing * sounds.seconds
        self._measured_s += sounds.seconds
        return float(hearing.mean())

    @property
    def heard_cages(self) -> Indices:
        return self.cages[self._heard_s >= NOT_HEARD * self._measured_s]

    @property
    def unheard_cages(self) -> int:
        return len(self.cages) - len(self.heard_cages)
