"""The sounds that training draws on, each with a little of the audio around it."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray
from scipy.special import expit

from flockear.audio import RATE
from flockear.audio.spectra import TINY, band_power, frame, hann
from flockear.messages import Label
from flockear.ndarrays import Floats
from flockear.progress import progress_bar
from flockear.recognition.bundle import CLASSES
from flockear.simulation.sounds import BAND_HZ
from flockear.training.corpus import Recording
from flockear.training.events import Event, read_events
from flockear.training.reservoir import Reservoir

BEFORE = 6 * RATE // 10  # samples kept before a sound, to show its floor
LONGEST = 7 * RATE // 10  # samples kept of a sound; more than the network hears
AFTER = 4 * RATE // 10
MAX_SEGMENTS = 8000  # of a class, drawn evenly from all that there are; 400 MB
SPECTRUM = 512  # samples in a frame of the background's spectrum
CLEAR_DB, CLEAR_SPREAD_DB = 17, 1.5  # half clear at this height above the background


class Segment(NamedTuple):
    label: Label
    group: str
    audio: NDArray[np.float16]  # one channel, with a peak of 1
    start: int
    end: int
    background: Floats  # its power spectrum
    clarity_db: float  # its peak above that background, in the band of coughs
    certain: bool  # it was labelled itself, not just its recording

    @property
    def clear(self) -> float:
        """0 to 1. A cut of a faint sound is mostly background, and in a sick flock's recording it may be anything."""
        return 1.0 if self.certain else float(expit((self.clarity_db - CLEAR_DB) / CLEAR_SPREAD_DB))

    def cut(self, before: int = 0, after: int = 0) -> Floats:
        return self.audio[max(self.start - before, 0) : self.end + after].astype(np.float32)


def read_segments(recordings: Sequence[Recording], rng: Generator) -> list[Segment]:
    samples = {label: Reservoir[Segment](MAX_SEGMENTS, rng) for label in CLASSES}
    with progress_bar("Reading", len(recordings)) as progress:
        for recording in recordings:
            for event in (event for stretch in read_events(recording) for event in stretch.events):
                samples[event.label].offer(_segment(event, recording.group))
            progress.update()
    return [segment for sample in samples.values() for segment in sample.kept]


def _segment(event: Event, group: str) -> Segment:
    sound = event.sound
    audio = event.channels[sound.channels[0]]
    end = min(sound.end, sound.start + LONGEST)
    frames = frame(audio, SPECTRUM, 1)
    centres = np.concatenate([sound.quiet, np.arange(sound.start, end, SPECTRUM // 2)])
    bins = np.eye(SPECTRUM // 2 + 1, dtype=np.float32)
    power = band_power(frames[np.clip(centres - SPECTRUM // 2, 0, len(frames) - 1)], hann(SPECTRUM), bins) + TINY
    background = power[: len(sound.quiet)].mean(axis=0)
    band = slice(*(hz * SPECTRUM // RATE for hz in BAND_HZ))
    clarity_db = 10 * np.log10(power[len(sound.quiet) :, band].sum(axis=1).max() / background[band].sum())
    first = max(sound.start - BEFORE, 0)
    around = audio[first : end + AFTER]
    return Segment(
        label=event.label,
        group=group,
        audio=(around / (np.abs(around).max() + TINY)).astype(np.float16),
        start=sound.start - first,
        end=end - first,
        background=background / background[band].mean(),
        clarity_db=float(clarity_db),
        certain=event.certain,
    )


def clearest(segments: Sequence[Segment], rng: Generator, count: int) -> list[Segment]:
    """Up to `count` of each class, drawn at random with a preference for those that a person would have cut out."""
    chosen = []
    for label in CLASSES:
        if among := [segment for segment in segments if segment.label == label]:
            weights = np.array([segment.clear for segment in among]) + 1e-9
            rows = rng.choice(len(among), min(count, len(among)), replace=False, p=weights / weights.sum())
            chosen += [among[row] for row in rows]
    return chosen
