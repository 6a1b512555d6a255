"""Joins a chunk's normal sounds into calls. Syllables of one call follow each other closely, from one place."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from flockear.audio import RATE
from flockear.behavior.envelope import STEP, Envelope
from flockear.behavior.features import LONGEST, MARGIN
from flockear.messages import Chunk, Sounds
from flockear.ndarrays import Floats

GAP = 3 * RATE // 10  # samples; a hen that clucks three times a second pauses for less than this
OPENING = RATE // 5  # samples of a sound on which the microphones' levels are compared
SAME_PLACE = 0.85  # the likeness of two sounds' levels across the microphones, as a cosine
PLACED_DB = 4  # over the background; the levels of a fainter sound say nothing of its place, so it joins no call
CLEAR_DB = 9  # over the background, for a call to be described
SYLLABLE_SHARE = 0.2  # of a call's peak, for a moment in the chunk's margin to be another syllable of it
OWN_ONSET = 3  # steps before a sound that may be its own beginning


class Call(NamedTuple):
    syllables: list[int]  # indices of its sounds
    start_sample: int
    end_sample: int
    continued: bool  # it began in the chunk before
    clarity_db: float  # of its peak over the background, at the microphone where that is greatest
    mic: int
    samples: np.ndarray[tuple[int, ...], np.dtype[np.int16]]  # a view of that microphone, with margins

    @property
    def is_clear(self) -> bool:
        return self.clarity_db >= CLEAR_DB

    @property
    def audio(self) -> Floats:
        return self.samples.astype(np.float32)


@dataclass
class _Run:
    start: int  # frames of the chunk's audio
    end: int
    members: list[int]  # among the normal sounds


def find_calls(chunk: Chunk, sounds: Sounds) -> list[Call]:
    """Each normal sound is in exactly one. A call that crosses the chunk's edge is heard into the margin."""
    normal = [index for index, sound in enumerate(sounds.sounds) if sound.label == "normal"]
    if not normal:
        return []
    envelope, span, offset, pcm = Envelope(chunk), chunk.span, chunk.pcm_start_sample, chunk.pcm.integers()
    extents = [(sounds.sounds[i].start_sample - offset, sounds.sounds[i].end_sample - offset) for i in normal]
    starts, ends = np.array(extents).T
    places = envelope.places(starts, np.minimum(ends, starts + OPENING))
    peaks = envelope.peaks(starts, ends)
    clarities_db, columns = (10 * np.log10(1 + peaks.max(axis=1))).tolist(), peaks.argmax(axis=1).tolist()
    alike = (places @ places.T >= SAME_PLACE).tolist()

    runs: list[_Run] = []
    for member, (start, end) in enumerate(extents):
        for run in reversed(runs) if clarities_db[member] >= PLACED_DB else ():
            last = run.members[-1]
            near = start - run.end <= GAP and end - run.start <= LONGEST
            if near and clarities_db[last] >= PLACED_DB and alike[member][last]:
                run.end = max(run.end, end)
                run.members.append(member)
                break
        else:
            runs.append(_Run(start, end, [member]))

    calls = []
    for run in runs:
        best = max(run.members, key=clarities_db.__getitem__)
        at_edge = run.start - span.start <= GAP or span.stop - run.end <= GAP
        if at_edge and clarities_db[best] >= CLEAR_DB:
            loud = envelope.heights[:, columns[best]] >= SYLLABLE_SHARE * peaks[best, columns[best]]
            steps = np.flatnonzero(loud)
            _into_margins(
                run,
                span,
                steps[envelope.places(steps * STEP, (steps + 1) * STEP) @ places[best] >= SAME_PLACE].tolist(),
            )
        mic = envelope.channels[columns[best]]
        calls.append(
            Call(
                syllables=[normal[member] for member in run.members],
                start_sample=offset + run.start,
                end_sample=offset + run.end,
                continued=run.start < span.start,
                clarity_db=clarities_db[best],
                mic=mic,
                samples=pcm[max(run.start - MARGIN, 0) : min(run.end, run.start + LONGEST) + MARGIN, mic],
            )
        )
    return calls


def _into_margins(run: _Run, span: slice, steps: list[int]) -> None:
    """Another chunk labels the sounds there, so the `steps` that are loud from the call's place stand for them."""
    own_onset = run.start - OWN_ONSET * STEP
    for start in (step * STEP for step in reversed(steps)):
        if start < min(span.start, own_onset) and run.start - start - STEP <= GAP and run.end - start <= LONGEST:
            run.start = start
    for end in ((step + 1) * STEP for step in steps):
        if end > max(span.stop, run.end) and end - STEP - run.end <= GAP and end - run.start <= LONGEST:
            run.end = end
