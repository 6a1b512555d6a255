"""Cuts the clips of sounds out of a recording, as the classifier would, without holding the recording."""

from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np

from flockear.audio import RATE, Block, Pcm
from flockear.chunking.chunks import cut_chunks
from flockear.chunking.excerpts import AFTER, BEFORE, cut_sound
from flockear.location.correlate import MAX_SOUND
from flockear.messages import Chunk, Cough
from flockear.recognition.energy_detector import detect
from flockear.tables import Row, read_table

LATEST_S = 1e9  # no recording lasts thirty years


class Window(NamedTuple):
    start: int  # samples
    end: int
    row: Row


def find_sounds(blocks: Iterable[Block], array: str) -> Iterator[Cough]:
    """Each sound of any class, with its clip. Times count from the start of the audio."""
    for chunk in cut_chunks(blocks, array=array):
        for start_sample, end_sample in detect(chunk):
            yield cut_sound(chunk, start_sample, end_sample)


def read_windows(path: Path, *columns: str) -> list[Window]:
    """The rows of a table with start_s, end_s and `columns`. Raises InputError."""
    windows = []
    for row in read_table(path, ["start_s", "end_s", *columns]):
        start_s, end_s = row.number("start_s"), row.number("end_s")
        if not 0 <= start_s < end_s < LATEST_S:
            raise row.error(f"start_s is {start_s:g} and end_s is {end_s:g}; write seconds from 0, the start first")
        start = round(start_s * RATE)
        windows.append(Window(start, max(round(end_s * RATE), start + 1), row))
    return windows


def cut_windows(blocks: Iterable[Block], windows: list[Window], array: str) -> Iterator[tuple[Window, Cough]]:
    """In order of time. Raises InputError for a window that begins after the recording ends."""
    rest = iter(blocks)
    held, held_from = next(rest), 0
    for window in sorted(windows, key=lambda window: window.start):
        first, end = max(window.start - BEFORE, 0), min(window.end, window.start + MAX_SOUND)
        while held_from + len(held) < end + AFTER and (block := next(rest, None)) is not None:
            passed = min(first - held_from, len(held))
            held, held_from = np.concatenate([held[passed:], block]), held_from + passed
        if window.start >= (held_to := held_from + len(held)):
            raise window.row.error(f"start_s is past the recording's end at {held_to / RATE:.2f} s; write seconds")
        pcm = Pcm.from_audio(held[first - held_from : end + AFTER - held_from])
        whole = Chunk(array=array, start_sample=first, end_sample=first + pcm.frames, pcm=pcm, pcm_start_sample=first)
        yield window, cut_sound(whole, window.start, end)
