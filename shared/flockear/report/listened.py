"""How long each array listened, and how well it heard: by the minute, and by the cage."""

import math
from array import array
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from flockear.audio import RATE
from flockear.farm import Site
from flockear.messages import Sounds
from flockear.ndarrays import Indices
from flockear.outbreaks.hearing import DEAF, coverage_of

MINUTE = 60 * RATE


class Minute(NamedTuple):
    start_sample: int
    end_sample: int
    hearing: float | None  # None where it was not measured

    @property
    def is_heard(self) -> bool:
        return self.hearing is None or self.hearing >= DEAF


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
        self._coverage = coverage_of(site) if site else None
        self._mics = len(site.array.mics_m) if site else 0
        self._heard_s, self._measured_s = np.zeros(len(self._coverage.cages) if self._coverage else 0), 0.0  # by column

    def add(self, sounds: Sounds) -> float | None:
        """Returns the chunk's hearing: the mean over the cages or, where there are none, over the microphones."""
        if not sounds.hearing:  # a model that cannot measure it still hears nothing through dead microphones
            return 0 if self._mics and list(sounds.faults.values()).count("dead") == self._mics else None
        if not (self._coverage and len(self._heard_s)):
            return sum(sounds.hearing) / len(sounds.hearing)
        hearing, cages = self._coverage.by_column(sounds.hearing), self._coverage.cages
        self._heard_s += hearing * sounds.seconds
        self._measured_s += sounds.seconds
        return float(hearing @ cages / cages.sum())

    @property
    def heard_cages(self) -> Indices:
        """Their places in the order of `aisle_cages`."""
        if not self._coverage:
            return np.zeros(0, np.intp)
        is_heard = np.zeros(self._coverage.owned.shape[1], bool)
        is_heard[self._coverage.columns] = self._heard_s >= DEAF * self._measured_s
        return np.flatnonzero(self._coverage.owned & is_heard[:, None])

    @property
    def unheard_cages(self) -> int:
        return int(self._coverage.cages.sum()) - len(self.heard_cages) if self._coverage else 0
