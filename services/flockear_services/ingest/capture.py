"""Keeps listening to one live source, whatever happens to it."""

import itertools
import math
import random
import time
from collections.abc import Iterator
from operator import itemgetter
from threading import Event

from flockear.audio import RATE, Block
from flockear.errors import InputError
from flockear.messages import Chunk
from flockear_services.ingest.sources import Source
from flockear_services.ingest.streams import STALL_S, read_stream
from flockear_services.ingest.timeline import MAX_AHEAD, Timeline
from flockear_services.runtime import metrics
from flockear_services.runtime.service import log
from flockear_services.streaming.clock import Clock

FIRST_RETRY_S, LONGEST_RETRY_S = 0.5, 15  # a source that returns is heard well before the next alert
STEADY_S = 30  # a connection that lasts this long starts the back-off afresh


class Capture:
    def __init__(self, source: Source, stop: Event, clock: Clock, *, used_until: int = 0) -> None:
        self.source, self.stop, self.clock = source, stop, clock
        self.log = log.bind(array=" ".join(array.id for array in source.arrays), source=source.label)
        self.timeline = Timeline(self._count_gap, self._read_clocks, used_until=used_until)
        # While Kafka's clock is unknown: the time of day less the monotonic clock, by which the latest chunk is dated.
        self.unchecked_offset: int | None = None
        self.heard_at = -math.inf
        self.active_at = time.monotonic()  # of the latest block or attempt
        self.failure: InputError | None = None
        self._count_gap(0)
        for array in source.arrays:
            metrics.INGEST_SECONDS.labels(array.id)
            metrics.INGEST_CONNECTED.labels(array.id).set_function(lambda: self.connected)
            metrics.INGEST_CLOCK_OFFSET.labels(array.id).set_function(clock.error_s)

    @property
    def connected(self) -> bool:
        return time.monotonic() - self.heard_at < STALL_S

    @property
    def racing(self) -> bool:
        """Whether the source is a recording in disguise, which loses nothing by waiting."""
        return self.source.kind == "stdin" and self.timeline.ahead > MAX_AHEAD

    def chunks(self) -> Iterator[Chunk]:
        """Blocks between chunks, and ends once told to stop. Only standard input also ends, or raises InputError."""
        delay_s = FIRST_RETRY_S
        while not self.stop.is_set():
            opened_at = self.active_at = time.monotonic()
            for start, run in itertools.groupby(self.timeline.stamp(self._blocks()), itemgetter(0)):
                self.unchecked_offset = None if self.clock.checked else self.timeline.offset
                yield from self.source.cut(map(itemgetter(1), run), start)
            if self.source.kind == "stdin" and self.failure:
                raise InputError(f"{self.source.label}: {self.failure}")
            if self.source.kind == "stdin" or self.stop.is_set():
                return
            if time.monotonic() - opened_at > STEADY_S:
                delay_s = FIRST_RETRY_S
            self.log.warning("not listening", reason=str(self.failure or "the stream ended"), retry_s=delay_s)
            self.stop.wait(delay_s * random.uniform(0.8, 1))
            delay_s = min(2 * delay_s, LONGEST_RETRY_S)

    def _read_clocks(self) -> tuple[int, int]:
        return round(self.clock.now_s() * RATE), round(time.monotonic() * RATE)

    def _count_gap(self, frames: int) -> None:
        for array in self.source.arrays:
            metrics.INGEST_GAP_SECONDS.labels(array.id).inc(frames / RATE)

    def _blocks(self) -> Iterator[Block]:
        """A failure ends the blocks as the stream's end would, so that the audio before it is still sent."""
        self.failure = None
        try:
            for block in read_stream(self.source, self.stop):
                if not self.connected:
                    self.log.info("listening")
                self.heard_at = self.active_at = time.monotonic()
                yield block
                # A plug-in or server with no clock would otherwise be read ever further into the future.
                if self.source.kind != "stdin" and (excess := self.timeline.ahead - MAX_AHEAD) > 0:
                    self.stop.wait(min(excess, 2 * len(block)) / RATE)
        except InputError as error:
            self.failure = error
        self.heard_at = -math.inf
