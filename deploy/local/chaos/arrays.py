"""The three arrays of a chaos run, and the coughs that an undisturbed run finds in each.

One plays a recording in real time, one is a live stream, and one has only a spool to drain.
"""

import itertools
import math
from collections import Counter
from collections.abc import Iterable, Iterator
from functools import cached_property

import numpy as np

from deploy.local.farms import aisles_like_example
from flockear.audio import RATE, Audio
from flockear.chunking.chunks import array_chunks
from flockear.farm import Farm
from flockear.messages import Chunk, Located
from flockear.pipeline.stages import Pipeline
from flockear.simulation.outputs import as_card
from flockear.simulation.scenes import Scene
from flockear.simulation.settings import Settings

RECORDED, LIVE, SPOOLED = "h1-a1", "h2-a1", "h3-a1"
FARM = Farm.model_validate(aisles_like_example(3, per_house=1))
LOOP_S = 31  # the recording and the spools repeat this much, with the chunks cut elsewhere each time
PERIOD = round(3.1 * RATE)  # the live stream has one cough in the middle of each
TRIED_PERIODS = 50  # put that cough at every tenth of a second of a chunk
BLOCKS_IN_PERIOD = 31


class Arrays:
    def __init__(self) -> None:
        self.pipeline = Pipeline(FARM, None, None)

    @cached_property
    def _loop(self) -> Audio:
        return Scene(FARM, Settings(sounds_per_s=0.8, cough_share=0.7)).audio(LOOP_S, RECORDED)

    def samples(self, seconds: float) -> np.typing.NDArray[np.int16]:
        """For the recording, or for a spool."""
        loop = as_card(self._loop, FARM.site(RECORDED).array)
        return np.resize(loop, (round(seconds * RATE), loop.shape[1]))

    def chunks(self, array: str, seconds: float, start_sample: int) -> Iterator[Chunk]:
        return array_chunks([self.samples(seconds)], FARM.site(array).array, start_sample)

    def coughs(self, chunks: Iterable[Chunk]) -> list[Located]:
        return [cough for findings in self.pipeline.run(iter(chunks)) for cough in findings.located]

    def stream(self) -> "Stream":
        """Each connection is cut into other chunks, so it repeats a cough that is found wherever the cuts fall."""
        scene = Scene(FARM, Settings(sounds_per_s=0.25, cough_share=1, spaced=True, snr_db=35))
        for event in scene.events(600):
            if event.cage.house == FARM.site(LIVE).house.id and event.start_s > PERIOD / RATE:
                period = np.concatenate(list(scene.blocks(LIVE, 10, event.start_s - PERIOD / RATE / 2)))[:PERIOD]
                coughs = self.coughs(array_chunks([period] * TRIED_PERIODS, FARM.site(LIVE).array, 0))
                if Counter(cough.start_sample // PERIOD for cough in coughs) == Counter(range(TRIED_PERIODS)):
                    return Stream(period)
        raise RuntimeError("the model finds no simulated cough reliably")


class Stream(Scene):
    def __init__(self, period: Audio) -> None:
        super().__init__(FARM, Settings())
        self.period = period

    def blocks(self, array_id: str | None = None, seconds: float = math.inf, from_s: float = 0) -> Iterator[Audio]:
        return itertools.cycle(np.split(np.roll(self.period, -round(from_s * RATE), axis=0), BLOCKS_IN_PERIOD))
