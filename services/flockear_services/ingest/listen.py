"""Listens to an array for a moment, and says whether its microphones are fit to use."""

from collections.abc import Iterator
from pathlib import Path
from threading import Event

import numpy as np

from flockear.audio import Block
from flockear.audio.recordings import find_recordings, read_blocks
from flockear.chunking.chunks import cut_chunks
from flockear.errors import InputError
from flockear.messages import Fault
from flockear_services.ingest.sources import Source
from flockear_services.ingest.streams import read_stream

SILENCE_DB = -120  # stands for digital silence
FIXES: dict[Fault, str] = {
    "dead": "check its cable, and that `channels` names the device's raw microphones",
    "clipped": "lower the capture gain",
    "duplicated": "choose the raw channels, or load the device's multichannel firmware",
    "noisy": "power the device off and on, then check that microphone and its cable",
}


def listen(source: Source, stop: Event) -> str:
    """Describe the levels in the first chunk. Raises InputError, with the fix, if the array cannot be used as it is."""
    if source.kind == "stdin":
        return "standard input is not tested; try its audio as a file, with --source"
    chunk = next(cut_chunks(_blocks(source, stop), array=source.array.id), None)
    if chunk is None or chunk.seconds < 1:
        raise InputError(f"{source.label}: less than a second of audio, which is too little to judge")
    channels = source.array.channels
    levels_db = 10 * np.log10(chunk.pcm.audio().var(axis=0, dtype=np.float64) + 10 ** (SILENCE_DB / 10))
    levels = f"{source.label}, channels {channels} at {', '.join(f'{level:.0f}' for level in levels_db)} dBFS"
    problems = []
    for fault, fix in FIXES.items():
        if faulty := [str(channels[mic]) for mic, found in chunk.faults.items() if found == fault]:
            problems.append(f"{fault} channel{'s' * (len(faulty) > 1)} {', '.join(faulty)}: {fix}")
    if problems:
        raise InputError("; ".join([*problems, levels]))
    return levels


def _blocks(source: Source, stop: Event) -> Iterator[Block]:
    if source.kind == "files":
        paths = find_recordings([Path(source.address)])
        for path in paths:
            next(read_blocks(path, source.array.channels))
        yield from read_blocks(paths[0], source.array.channels)
    else:
        try:
            yield from read_stream(source, stop)
        except InputError as error:
            raise InputError(f"{source.label}: {error}") from error
