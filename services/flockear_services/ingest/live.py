"""Sends a live source to Kafka. A thread captures into each array's spool, so Kafka's absence never holds it up."""

import asyncio
import contextlib
import math
import secrets
import socket
import threading
import time
from functools import cached_property, partial

from msgspec.structs import replace

from flockear.audio import RATE
from flockear.errors import InputError, OutageError
from flockear.messages import Chunk, Fault, decode, encode
from flockear_services.ingest.capture import Capture
from flockear_services.ingest.room import Room
from flockear_services.ingest.sources import Source
from flockear_services.ingest.spool import Entry, Spool
from flockear_services.runtime import metrics
from flockear_services.runtime.service import Service, log
from flockear_services.streaming.bus import Record
from flockear_services.streaming.clock import TOLERANCE_S
from flockear_services.streaming.topics import AUDIO

STOP_S = 3  # to finish the last chunk and send it; what is left waits in the spool
RACING_POLL_S = 0.002  # about the time that Kafka takes over a chunk


class LiveSource:
    """`spools` has one for each of the source's arrays, by id."""

    def __init__(self, source: Source, spools: dict[str, Spool], service: Service, room: Room) -> None:
        self.spools, self.service, self.room = spools, service, room
        self.stop = threading.Event()
        used_until = max(spool.used_until for spool in spools.values())
        self.capture = Capture(source, self.stop, room.clock, used_until=used_until)
        self.changed = {array: asyncio.Event() for array in spools}
        self.ended = False
        self.failure: Exception | None = None

    async def run(self) -> None:
        """Until cancelled, or until standard input has ended and Kafka has it all."""
        threading.Thread(target=self._capture, args=[asyncio.get_running_loop()], daemon=True).start()
        try:
            await asyncio.gather(*map(self._send, self.spools.values()))
        finally:
            self.stop.set()
            with contextlib.suppress(TimeoutError):
                await asyncio.wait_for(asyncio.gather(*map(self._send, self.spools.values())), STOP_S)
            for spool in self.spools.values():
                spool.save()
        if self.failure:
            raise self.failure

    async def _send(self, spool: Spool) -> None:
        while not self.ended or len(spool):
            if not len(spool):
                await self.changed[spool.array].wait()
                self.changed[spool.array].clear()
                continue
            if not self.room.take(spool.array):
                await asyncio.to_thread(spool.save)
                await self.room.wait(spool.array)
            await self.service.retry_until_available(partial(self._send_oldest, spool))

    async def _send_oldest(self, spool: Spool) -> None:
        try:
            await self.room.publisher.connect()
            if oldest := await asyncio.to_thread(spool.oldest):
                entry, data = oldest
                record = Record.keyed(AUDIO, spool.array, entry.start_sample, self._redated(entry, data))
                await self.room.publisher.publish([record])
                await asyncio.to_thread(spool.remove, entry)
        except OutageError:
            await asyncio.to_thread(spool.save)
            raise

    @cached_property
    def _checked_offset(self) -> int:
        """Taken once, so that a chunk that is sent twice has the same date each time."""
        return round((self.room.clock.now_s() - time.monotonic()) * RATE)

    def _redated(self, entry: Entry, data: bytes) -> bytes:
        """Audio from before Kafka first answered was dated by a clock that may since have proved wrong."""
        if entry.unchecked_offset is None:
            return data
        if abs(shift := self._checked_offset - entry.unchecked_offset) <= TOLERANCE_S * RATE:
            return data
        try:
            chunk = decode(data, Chunk)
        except InputError:
            return data  # the disk has damaged it, and the classifier will set it aside
        times = {name: getattr(chunk, name) + shift for name in ("start_sample", "end_sample", "pcm_start_sample")}
        return encode(replace(chunk, **times))

    def _capture(self, loop: asyncio.AbstractEventLoop) -> None:
        sender, latest_start = "", math.inf
        channels = {array.id: array.channels for array in self.capture.source.arrays}
        faults: dict[str, dict[int, Fault]] = {}
        try:
            for chunk in self.capture.chunks():
                if chunk.start_sample < latest_start:  # the clock was set back, so these times may have been used
                    sender = f"{socket.gethostname()}-{secrets.token_hex(4)}"
                spool, latest_start = self.spools[chunk.array], chunk.start_sample
                while self.capture.racing and len(spool) and not self.stop.is_set():
                    time.sleep(RACING_POLL_S)
                if not self.capture.racing:
                    spool.used_until = chunk.end_sample
                spool.put(replace(chunk, sender=sender), self.capture.unchecked_offset)
                loop.call_soon_threadsafe(self.changed[chunk.array].set)
                metrics.INGEST_SECONDS.labels(chunk.array).inc(chunk.seconds)
                if chunk.faults != faults.get(chunk.array, {}):
                    faults[chunk.array] = chunk.faults
                    by_channel = {channels[chunk.array][mic]: fault for mic, fault in chunk.faults.items()}
                    log.warning("channel faults changed", array=chunk.array, faults=by_channel)
                del chunk  # or its audio would be kept while the next one is captured
        except Exception as error:
            self.failure = error
        self.ended = True
        with contextlib.suppress(RuntimeError):  # the loop has closed
            for changed in self.changed.values():
                loop.call_soon_threadsafe(changed.set)
