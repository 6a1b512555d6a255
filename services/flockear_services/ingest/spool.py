"""One array's chunks on their way to Kafka: in memory while Kafka keeps up, and on disk while it does not."""

import fcntl
import math
import os
import threading
from collections import deque
from dataclasses import dataclass
from pathlib import Path

from flockear.audio import RATE
from flockear.errors import InputError
from flockear.farm import Array
from flockear.messages import Chunk, encode
from flockear_services.runtime import metrics
from flockear_services.runtime.service import log
from flockear_services.streaming.retention import chunk_bytes
from flockear_services.streaming.topics import MIB

VERSION = 1  # a file is one encoded Chunk, named START_SAMPLE-END_SAMPLE.v1
MIN_CHUNKS = 1.1  # a chunk's audio and its other fields
NS_PER_SAMPLE = 10**9 // RATE


@dataclass(eq=False)
class Entry:
    path: Path
    start_sample: int
    seconds: float
    size: int
    unsaved: bytes | None = None
    unchecked_offset: int | None = None  # as in Capture; only the process that captured it can use that


class Spool:
    """First in, first out; when it is full the oldest goes. Safe between threads. Any method may wait for the disk."""

    def __init__(self, folder: Path, array: str, limit_bytes: int) -> None:
        """Takes over what an earlier process left. Raises InputError."""
        self.folder, self.array, self.limit_bytes = folder / array, array, limit_bytes
        self.entries: deque[Entry] = deque()
        self.saved_bytes = 0
        self.lock = threading.RLock()
        self.dropped = metrics.INGEST_DROPPED_SECONDS.labels(array)
        metrics.INGEST_SPOOL_RATIO.labels(array).set_function(lambda: self.saved_bytes / limit_bytes)
        try:
            self.folder.mkdir(mode=0o700, parents=True, exist_ok=True)  # the audio may hold speech
            # This file's lock keeps a second process out, and its modification time is `used_until`.
            is_new = not (self.folder / "clock").exists()
            self.clock = (self.folder / "clock").open("ab")
            fcntl.flock(self.clock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            if is_new:
                self.used_until = 0
            self._take_over()
        except BlockingIOError:
            raise InputError(f"another process is already ingesting array {array} through {folder}; stop it") from None
        except OSError as error:
            raise InputError(f"{folder}: cannot keep the spool here ({error.strerror}); set --spool") from error

    def __len__(self) -> int:
        return len(self.entries)

    @property
    def used_until(self) -> int:
        """The end of the latest chunk, which a process that starts with its clock set back must not repeat."""
        return os.fstat(self.clock.fileno()).st_mtime_ns // NS_PER_SAMPLE

    @used_until.setter
    def used_until(self, sample: int) -> None:
        os.utime(self.clock.fileno(), ns=(sample * NS_PER_SAMPLE,) * 2)

    def put(self, chunk: Chunk, unchecked_offset: int | None = None) -> None:
        data = encode(chunk)
        path = self.folder / f"{chunk.start_sample:015}-{chunk.end_sample:015}.v{VERSION}"
        with self.lock:
            self.entries.append(Entry(path, chunk.start_sample, chunk.seconds, len(data), data, unchecked_offset))
            if len(self.entries) > 1:
                self.save()

    def oldest(self) -> tuple[Entry, bytes] | None:
        """It stays until it is removed."""
        with self.lock:
            while self.entries:
                entry = self.entries[0]
                try:
                    return entry, entry.unsaved or entry.path.read_bytes()
                except OSError as error:
                    self._drop(entry, error.strerror)
        return None

    def remove(self, entry: Entry) -> None:
        with self.lock:
            if entry in self.entries:
                self.entries.remove(entry)
                if not entry.unsaved:
                    self._count(-entry.size)
                    entry.path.unlink(missing_ok=True)

    def save(self) -> None:
        """Move to disk whatever is only in memory."""
        with self.lock:
            for entry in [entry for entry in self.entries if entry.unsaved]:
                while self.saved_bytes and self.saved_bytes + entry.size > self.limit_bytes:
                    self._drop(self.entries[0], "the spool is full")
                try:
                    self._write(entry)
                except OSError as error:
                    self._drop(entry, error.strerror)

    def _write(self, entry: Entry) -> None:
        partial = self.folder / "partial"
        with partial.open("wb") as file:
            file.write(entry.unsaved or b"")
            file.flush()
            os.fsync(file)
        partial.replace(entry.path)
        entry.unsaved = None
        self._count(entry.size)

    def _take_over(self) -> None:
        (self.folder / "partial").unlink(missing_ok=True)
        for path in sorted(self.folder.glob(f"{'[0-9]' * 15}-{'[0-9]' * 15}.v*")):
            if path.suffix != f".v{VERSION}":
                raise InputError(f"{path} was spooled by a later release; upgrade, or delete it")
            start, end = map(int, path.stem.split("-"))
            self.entries.append(Entry(path, start, (end - start) / RATE, path.stat().st_size))
            self._count(self.entries[-1].size)

    def _drop(self, entry: Entry, reason: str | None) -> None:
        self.remove(entry)
        self.dropped.inc(entry.seconds)
        log.warning("audio dropped", array=self.array, seconds=entry.seconds, reason=reason)

    def _count(self, size: int) -> None:
        self.saved_bytes += size
        metrics.INGEST_SPOOL_BYTES.inc(size)


def open_spools(folder: Path, arrays: list[Array], mib: int) -> dict[str, Spool]:
    """By array id. They share `mib` by their channels, so each holds the same time. Raises InputError."""
    total = sum(map(chunk_bytes, arrays))
    if mib * MIB < MIN_CHUNKS * total:
        raise InputError(f"the live arrays need --spool-mib of {math.ceil(MIN_CHUNKS * total / MIB)} or more")
    return {array.id: Spool(folder, array.id, mib * MIB * chunk_bytes(array) // total) for array in arrays}
