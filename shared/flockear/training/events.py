"""Turns labelled recordings into labelled sounds, which the energy detector cuts out of them."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from flockear.audio import RATE
from flockear.audio.recordings import read_blocks
from flockear.chunking.chunks import cut_chunks
from flockear.errors import InputError
from flockear.messages import Chunk, Label
from flockear.ndarrays import Floats
from flockear.recognition.detector import heard_channels
from flockear.recognition.energy_detector import Detection, find_sounds, quiet_moments
from flockear.recognition.levels import HOP, band_levels
from flockear.training.corpus import Recording
from flockear.training.labels import Mark

CLIP_S = 1.5  # a labelled file no longer than this is one sound
LEAST_BACKGROUND = RATE // 4  # samples; as much as the floor is measured on
HISS = 0.03  # of a clip's level; 30 dB down
SLACK_S = 0.1  # by which a mark may miss its sound
POINT_S = 0.2  # the least length of a mark; a point label has none


class Event(NamedTuple):
    label: Label
    channels: Floats  # the audio around it, (channels, samples)
    sound: Detection
    detected: bool = True  # False for a mark at which the detector found nothing
    certain: bool = True  # False where only the whole recording is labelled


class Stretch(NamedTuple):
    seconds: float
    events: list[Event]
    channels: Floats  # the audio that they lie in, with its margins
    span: slice


def read_events(recording: Recording) -> Iterator[Stretch]:
    """Streams the recording, a few seconds at a time. Raises InputError."""
    heard_s = 0.0
    unmatched = list(recording.marks)
    for chunk in cut_chunks(read_blocks(recording.path), array="recording"):
        channels = heard_channels(chunk)
        sounds = find_sounds(channels, chunk.span)
        heard_s += chunk.seconds
        if recording.label is None:
            events = _marked(chunk, channels, sounds, recording.marks, unmatched)
        elif heard_s <= CLIP_S:
            events = [_clip(recording.label, channels, sounds)]
        else:
            events = [Event(recording.label, channels, sound, certain=False) for sound in sounds]
        channels = events[0].channels if events else channels
        yield Stretch(chunk.seconds, events, channels, chunk.span)
    if unmatched:
        start_s = unmatched[0].start_s
        raise InputError(f"{recording.path} lasts {heard_s:.1f} s but has a label at {start_s} s; check its label file")


def window(channels: Floats, start: int, end: int) -> Detection:
    """Samples that are known to hold a sound, as the detector would have described them."""
    loudest = np.argsort(-np.square(channels[:, start:end]).sum(axis=1), kind="stable").tolist()
    level = band_levels(channels[loudest[:1]])[0].sum(axis=1)
    return Detection(start, min(end, channels.shape[1]), 0.0, loudest, quiet_moments(level, start // HOP))


def _clip(label: Label, channels: Floats, sounds: list[Detection]) -> Event:
    """Its loudest sound. A clip that is cut too close to show a background is given a faint one, and taken whole."""
    samples = channels.shape[1]
    loudest = max(sounds, key=lambda sound: sound.peak_db, default=None)
    if loudest and samples - (loudest.end - loudest.start) >= LEAST_BACKGROUND:
        return Event(label, channels, loudest)
    hiss = np.random.default_rng(0).standard_normal((len(channels), samples + RATE), np.float32)
    padded = np.pad(channels, ((0, 0), (RATE // 2, RATE // 2))) + hiss * (HISS * channels.std())
    return Event(label, padded, window(padded, RATE // 2, RATE // 2 + samples))


def _marked(
    chunk: Chunk, channels: Floats, sounds: list[Detection], marks: tuple[Mark, ...], unmatched: list[Mark]
) -> list[Event]:
    """Takes from `unmatched` each mark that this chunk settles. A mark over a bout labels every sound in it."""
    offset_s = chunk.pcm_start_sample / RATE
    last_s = offset_s + channels.shape[1] / RATE
    near = [mark for mark in marks if mark.start_s < last_s and mark.end_s > offset_s - SLACK_S]
    events = []
    for sound in sounds:
        start_s, end_s = offset_s + sound.start / RATE, offset_s + sound.end / RATE
        overlaps = {mark: min(end_s, mark.end_s) - max(start_s, mark.start_s) for mark in near}
        mark = max(overlaps, key=overlaps.__getitem__, default=None)
        if mark is None or overlaps[mark] < -SLACK_S:
            events.append(Event("noise", channels, sound))
            continue
        events.append(Event(mark.label, channels, sound))
        if mark in unmatched:
            unmatched.remove(mark)
    # A mark that runs past the span may yet be matched by the next chunk, if there is one.
    settled_s = chunk.end_sample / RATE - SLACK_S if chunk.span.stop < channels.shape[1] else np.inf
    for mark in [mark for mark in unmatched if mark.end_s < settled_s and mark.start_s < last_s]:
        unmatched.remove(mark)
        start = max(int((mark.start_s - offset_s) * RATE), 0)
        end = start + int(max(mark.end_s - max(mark.start_s, offset_s), POINT_S) * RATE)
        events.append(Event(mark.label, channels, window(channels, start, end), detected=False))
    return events
