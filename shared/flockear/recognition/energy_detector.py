"""Finds the sounds in a chunk, whatever their class. Nothing here depends on gain."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from flockear.messages import Chunk
from flockear.ndarrays import Floats, Indices
from flockear.recognition.detector import heard_channels
from flockear.recognition.levels import HOP, above_floor, band_levels

QUIET_DB = 3.5  # steady noise reads 1-2 dB, because the floor is a low quantile
AUDIBLE_DB = 6.5  # steady noise does not reach this
SPLIT_DB = 8.0  # a dip this deep, and a rise as great, part two bursts
BODY_DB = 18.0  # a sound lasts while it is within this of its peak; the rest is the room
ECHO_DB = 7.0  # a burst this much weaker than one just before it is that one's echo
ECHO_FRAMES = 20  # 0.25 s from the end of a sound; a wall 40 m away
MIN_SPACING = 14  # frames between onsets; 175 ms, as no hen coughs six times a second
MAX_RISE = 24  # frames that an onset may lie before the moment that proved it; 0.3 s
MAX_FRAMES = 160  # 2 s; anything longer is becoming the floor
QUIET_FRAMES, QUIET_REACH = 20, 120  # the background is sampled from this many frames within 1.5 s of the onset


class Burst(NamedTuple):
    start: int  # frames
    end: int
    peak_db: float


class Detection(NamedTuple):
    """A sound, in samples from the start of the audio that was searched."""

    start: int
    end: int
    peak_db: float  # above the floor
    channels: list[int]  # rows of that audio, clearest first
    quiet: Indices  # moments nearby that hold only background


def detect(chunk: Chunk) -> list[tuple[int, int]]:
    """The start and end, in absolute samples, of each sound whose onset lies in the chunk's span."""
    offset = chunk.pcm_start_sample
    return [(offset + found.start, offset + found.end) for found in find_sounds(heard_channels(chunk), chunk.span)]


def find_sounds(channels: Floats, span: slice) -> list[Detection]:
    """The sounds in (channels, samples) that begin within `span`, in order and not overlapping."""
    if not len(channels):
        return []
    skipped = span.start % HOP
    ratio = above_floor(band_levels(channels[:, skipped:]), span.start // HOP)
    level_db = 10 * np.log10(np.maximum(ratio.max(axis=0), 1e-3))
    if level_db.max() < AUDIBLE_DB:
        return []
    found = []
    for burst in _without_echoes(_bursts(level_db)):
        start = skipped + burst.start * HOP
        if span.start <= start < span.stop:
            end = min(skipped + min(burst.end, burst.start + MAX_FRAMES) * HOP, channels.shape[1])
            clearest = (-ratio[:, burst.start : burst.end].sum(axis=1)).argsort(kind="stable")
            quiet = skipped + quiet_moments(level_db, burst.start)
            found.append(Detection(start, end, burst.peak_db, clearest.tolist(), quiet))
    return found


def quiet_moments(level: Floats, around: int) -> Indices:
    """The samples at the centres of the quietest frames near frame `around`."""
    first = max(around - QUIET_REACH, 0)
    quietest = level[first : around + QUIET_REACH].argsort(kind="stable")[:QUIET_FRAMES]
    return quietest * HOP + (first * HOP + HOP // 2)


def _bursts(level_db: Floats) -> Iterator[Burst]:
    """Each rise and fall. What it remembers is forgotten at every dip, so it does not matter where the audio began."""
    levels: list[float] = level_db.tolist()
    above = np.concatenate([[False], level_db > QUIET_DB, [False]])
    edges = (above[1:] != above[:-1]).nonzero()[0].tolist()
    for first, last in zip(edges[::2], edges[1::2], strict=True):
        valley, valley_db, top = first, -np.inf, None
        rises = []  # the valley before each burst, and its top
        for index in range(first, last):
            level = levels[index]
            if top is None:
                if level < valley_db:
                    valley, valley_db = index, level
                elif level >= max(valley_db + SPLIT_DB, AUDIBLE_DB):
                    top = index
                    valley = max(valley, index - MAX_RISE)
            elif level > levels[top]:
                top = index
            elif level < levels[top] - SPLIT_DB:
                rises.append((valley, top))
                valley, valley_db, top = index, level, None
        if top is not None:
            rises.append((valley, top))
        limits = [*(valley for valley, _ in rises[1:]), last]
        for (valley, top), limit in zip(rises, limits, strict=False):
            faintest_db = levels[top] - BODY_DB
            rise = next(index for index in range(valley, limit) if levels[index] > faintest_db)
            fall = next(index for index in reversed(range(valley, limit)) if levels[index] > faintest_db)
            # Smoothing shows a sound one or two frames early.
            yield Burst(min(rise + 1, valley + MAX_RISE, fall), fall + 1, levels[top])


def _without_echoes(bursts: Iterator[Burst]) -> list[Burst]:
    kept: list[Burst] = []
    for burst in bursts:
        if kept:
            before = kept[-1]
            if burst.start - before.start < MIN_SPACING:
                kept[-1] = Burst(before.start, burst.end, max(before.peak_db, burst.peak_db))
                continue
            if burst.start - before.end < ECHO_FRAMES and burst.peak_db < before.peak_db - ECHO_DB:
                continue
        kept.append(burst)
    return kept
