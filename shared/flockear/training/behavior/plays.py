"""Plays a recorded call in a simulated aisle, so that it can be heard as the pipeline would hear it on a farm."""

from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from flockear.audio import RATE
from flockear.farm.cages import cage_centres_m
from flockear.ndarrays import Floats
from flockear.simulation.examples import example_farm
from flockear.simulation.houses import full_house_around, room_around
from flockear.simulation.scenes import LEVEL, Scene
from flockear.simulation.settings import Settings
from flockear.simulation.sounds import Draw, at_unit_level, synthesise

BEFORE, PLAY = RATE, 4 * RATE  # samples before the call, and in all; the longest call and its echo fit
LOUDNESS_DB = (-3, 3)  # of a clip, against the house's other calls


class Play(NamedTuple):
    call: Floats  # (frames, microphones): the call alone
    rest: Floats  # and all else

    @property
    def audio(self) -> Floats:
        return self.call + self.rest

    def is_of_the_call(self, start: int, end: int, mic: int) -> bool:
        """Whether what that microphone heard between those frames is mostly the call."""
        call, rest = (np.square(np.diff(part[start:end, mic])).sum() for part in self)
        return bool(call > rest)


class Aisle:
    """The example aisle, in a quiet room or in a full house. Its background repeats after `seconds`."""

    def __init__(self, settings: Settings, seconds: float, draw: Draw = synthesise) -> None:
        self.farm, rt60_s = example_farm(), settings.rt60_s
        house, aisle, self.array = self.farm.site(None)
        self.acoustics = full_house_around(house, aisle, rt60_s) if settings.hour else room_around(house, rt60_s)
        self.cages_m, self.background = cage_centres_m(aisle), Scene(self.farm, settings, draw).audio(seconds)

    def play(self, clip: Floats, rng: Generator) -> Play:
        """From a random cage, at a random moment."""
        heard = self.acoustics.hear(at_unit_level(clip), rng.choice(self.cages_m), self.array.mics_m)[: PLAY - BEFORE]
        call = np.pad(heard, ((BEFORE, PLAY - BEFORE - len(heard)), (0, 0)))
        call *= LEVEL * 10 ** (rng.uniform(*LOUDNESS_DB) / 20)
        return Play(call, self.background[rng.integers(len(self.background) - PLAY) :][:PLAY])
