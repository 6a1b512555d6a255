"""Listens to a source for a moment, and says whether each array's microphones are fit to use."""

import itertools
from collections.abc import Iterator
from pathlib import Path
from threading import Event

import numpy as np

from flockear.audio import Block
from flockear.audio.recordings import find_recordings, read_blocks
from flockear.errors import InputError
from flockear.farm import Array
from flockear.messages import Chunk, Fault
from flockear_services.ingest.sources import Source
from flockear_services.ingest.streams import read_stream

SILENCE_DB = -120  # stands for digital silence
FIXES: dict[Fault, str] = {
    "dead": "check its cable, and that `channels` names the device's raw microphones",
    "clipped": "lower the capture gain",
    "duplicated": "choose the raw channels, or load the device's multichannel firmware",
    "noisy": "power the device off and on, then check that microphone and its cable",
}


def listen(source: Source, stop: Event) -> dict[str, Chunk]:
    """The first chunk of each of its arrays, by id. Raises InputError."""
    chunks = list(itertools.islice(source.cut(_blocks(source, stop), 0), len(source.arrays)))
    if not chunks or chunks[0].seconds < 1:
        raise InputError(f"{source.label}: less than a second of audio, which is too little to judge")
    return {chunk.array: chunk for chunk in chunks}


def describe_levels(chunk: Chunk, array: Array, label: str) -> str:
    """Raises InputError, with the fix, if the array cannot be used as it is."""
    levels_db = 10 * np.log10(chunk.pcm.audio().var(axis=0, dtype=np.float64) + 10 ** (SILENCE_DB / 10))
    levels = f"{label}, channels {array.channels} at {', '.join(f'{level:.0f}' for level in levels_db)} dBFS"
    problems = []
    for fault, fix in FIXES.items():
        if faulty := [str(array.channels[mic]) for mic, found in chunk.faults.items() if found == fault]:
            problems.append(f"{fault} channel{'s' * (len(faulty) > 1)} {', '.join(faulty)}: {fix}")
    if problems:
        raise InputError("; ".join([*problems, levels]))
    return levels


def _blocks(source: Source, stop: Event) -> Iterator[Block]:
    if source.kind == "files":
        paths = find_recordings([Path(source.address)])
        for path in paths:
            next(read_blocks(path, source.channels))
        yield from read_blocks(paths[0], source.channels)
    else:
        try:
            yield from read_stream(source, stop)
        except InputError as error:
            raise InputError(f"{source.label}: {error}") from error
