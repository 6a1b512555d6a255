"""Joins a chunk's normal sounds into calls. Syllables of one call follow each other closely, from one place."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from flockear.audio import RATE
from flockear.behavior.features import LONGEST, MARGIN
from flockear.chunking.excerpts import loudness
from flockear.messages import Chunk, Sounds
from flockear.ndarrays import Floats
from flockear.recognition.energy_detector import find_sounds

GAP = 3 * RATE // 10  # samples; a hen that clucks three times a second pauses for less than this
OPENING = RATE // 5  # samples of a sound on which the microphones' levels are compared
# How much the microphones' levels may change, apart from all together. In the simulated aisle 2% of one hen's
# syllables change more, and two thirds of different hens' do.
SAME_PLACE_DB = 2.5
EDGE_REACH = 7 * RATE // 10  # samples within the span that show the noise floor at its edge


class Call(NamedTuple):
    syllables: list[int]  # indices of its sounds
    start_sample: int
    audio: Floats  # its clearest healthy channel, with margins
    continued: bool  # it began in the chunk before


@dataclass
class _Run:
    start: int  # frames of the chunk's audio
    end: int
    levels_db: Floats  # at each healthy microphone, of its latest sound
    syllables: list[int]

    def leads_to(self, later: "_Run") -> bool:
        near = later.start - self.end <= GAP and later.end - self.start <= LONGEST
        return near and float((later.levels_db - self.levels_db).std()) <= SAME_PLACE_DB


def find_calls(chunk: Chunk, sounds: Sounds) -> list[Call]:
    """Each normal sound is in exactly one. A call that crosses the chunk's edge is heard into the margin."""
    healthy = chunk.healthy or list(range(chunk.pcm.channels))
    pcm, span, offset = chunk.pcm.integers(), chunk.span, chunk.pcm_start_sample

    def measured(start: int, end: int, syllables: list[int]) -> _Run:
        energies = loudness(chunk, start, min(end, start + OPENING))[healthy]
        return _Run(start, end, 10 * np.log10(energies + 1), syllables)

    def in_margin(channel: int, first: int, last: int) -> list[_Run]:
        """Another chunk labels these sounds, so they are taken on their place and timing alone."""
        origin = max(first - EDGE_REACH, 0)
        audio = pcm[origin : last + EDGE_REACH, channel].astype(np.float32)
        found = find_sounds(audio[None], slice(first - origin, last - origin)) if last > first else []
        return [measured(origin + sound.start, origin + sound.end, []) for sound in found]

    runs: list[_Run] = []
    for index, sound in enumerate(sounds.sounds):
        if sound.label == "normal":
            syllable = measured(sound.start_sample - offset, sound.end_sample - offset, [index])
            if run := next((run for run in reversed(runs) if run.leads_to(syllable)), None):
                run.end, run.levels_db = syllable.end, syllable.levels_db
                run.syllables.append(index)
            else:
                runs.append(syllable)

    calls = []
    for run in runs:
        channel = healthy[run.levels_db.argmax()]
        if run.start - span.start <= GAP:
            for earlier in reversed(in_margin(channel, 0, span.start)):
                run.start = earlier.start if earlier.leads_to(run) else run.start
        if span.stop - run.end <= GAP:
            for later in in_margin(channel, span.stop, len(pcm)):
                run.end = max(later.end, run.end) if run.leads_to(later) else run.end
        audio = pcm[max(run.start - MARGIN, 0) : run.end + MARGIN, channel].astype(np.float32)
        calls.append(Call(run.syllables, offset + run.start, audio, continued=run.start < span.start))
    return calls
