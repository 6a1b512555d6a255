"""Puts an array's recordings in time, so that the same files give the same chunks on every run."""

import time
from collections.abc import Iterable, Iterator
from datetime import tzinfo
from pathlib import Path
from threading import Event

from flockear.audio import RATE
from flockear.audio.dating import date_recordings
from flockear.audio.recordings import OnError, duration_s, find_recordings, read_blocks
from flockear.chunking.chunks import array_chunks
from flockear.errors import InputError
from flockear.farm import Array
from flockear.messages import Chunk


class RecordingSeries:
    """A file or a folder. With `start`, the files follow each other from then on, in the order of their names."""

    def __init__(self, path: Path, array: Array, timezone: tzinfo, start: int | None = None) -> None:
        """Raises InputError for a folder without recordings, and for a single file that cannot be read."""
        self.paths, self.array, self.timezone, self.start = find_recordings([path]), array, timezone, start
        if not path.is_dir():
            next(read_blocks(path, array.channels))

    def chunks(self, on_error: OnError, *, paced_until: Event | None = None) -> Iterator[Chunk]:
        """A bad file does not stop the rest. With `paced_until`, chunks come in real time until that is set."""
        for path, (start, _, _) in date_recordings(self.paths, self.timezone, on_error, start=self.start).items():
            chunks = array_chunks(read_blocks(path, self.array.channels), self.array, start)
            if paced_until is not None:
                chunks = _paced(chunks, start, duration_s(path) or 0, paced_until)
            try:
                yield from chunks
            except InputError as error:
                on_error(error)


def _paced(chunks: Iterable[Chunk], start: int, seconds: float, stop: Event) -> Iterator[Chunk]:
    """A recording whose time has not yet passed keeps to the clock, so that a restart catches up with it."""
    behind_s = time.time() - start / RATE
    delay_s = behind_s if behind_s > seconds else 0
    for chunk in chunks:
        if stop.wait((chunk.pcm_start_sample + chunk.pcm.frames) / RATE + delay_s - time.time()):
            return
        yield chunk
