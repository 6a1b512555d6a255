"""Sends a live source to Kafka. A thread captures into the spool, so that Kafka's absence never holds it up."""

import asyncio
import contextlib
import threading
import time

from flockear.errors import OutageError
from flockear.messages import Fault
from flockear_services.ingest.capture import Capture
from flockear_services.ingest.sources import Source
from flockear_services.ingest.spool import Spool
from flockear_services.runtime import metrics
from flockear_services.runtime.service import Service, log
from flockear_services.streaming.bus import Publisher, Record
from flockear_services.streaming.topics import AUDIO

STOP_S = 3  # to finish the last chunk and send it; what is left waits in the spool
RACING_POLL_S = 0.002  # about the time that Kafka takes over a chunk


class LiveArray:
    def __init__(self, source: Source, spool: Spool) -> None:
        self.array, self.spool = source.array, spool
        self.stop = threading.Event()
        self.capture = Capture(source, self.stop, used_until=spool.used_until)
        self.changed = asyncio.Event()
        self.ended = False
        self.failure: Exception | None = None

    async def run(self, service: Service, publisher: Publisher) -> None:
        """Until cancelled, or until standard input has ended and Kafka has it all."""
        threading.Thread(target=self._capture, args=[asyncio.get_running_loop()], daemon=True).start()
        try:
            await self._send(service, publisher)
        finally:
            self.stop.set()
            with contextlib.suppress(TimeoutError):
                async with asyncio.timeout(STOP_S):
                    await self._send(service, publisher)
            self.spool.save()
        if self.failure:
            raise self.failure

    async def _send(self, service: Service, publisher: Publisher) -> None:
        while not self.ended or len(self.spool):
            if len(self.spool):
                await service.retry_until_available(lambda: self._send_oldest(publisher))
            else:
                await self.changed.wait()
                self.changed.clear()

    async def _send_oldest(self, publisher: Publisher) -> None:
        try:
            await publisher.connect()
            if oldest := await asyncio.to_thread(self.spool.oldest):
                await publisher.publish([Record(AUDIO, self.array.id.encode(), oldest[1])])
                await asyncio.to_thread(self.spool.remove, oldest[0])
        except OutageError:
            await asyncio.to_thread(self.spool.save)
            raise

    def _capture(self, loop: asyncio.AbstractEventLoop) -> None:
        seconds = metrics.INGEST_SECONDS.labels(self.array.id)
        faults: dict[int, Fault] = {}
        try:
            for chunk in self.capture.chunks():
                while self.capture.racing and len(self.spool) and not self.stop.is_set():
                    time.sleep(RACING_POLL_S)
                if not self.capture.racing:
                    self.spool.used_until = chunk.end_sample
                self.spool.put(chunk)
                loop.call_soon_threadsafe(self.changed.set)
                seconds.inc(chunk.seconds)
                if chunk.faults != faults:
                    faults = chunk.faults
                    by_channel = {self.array.channels[mic]: fault for mic, fault in faults.items()}
                    log.warning("channel faults changed", array=self.array.id, faults=by_channel)
                del chunk  # or its audio would be kept while the next one is captured
        except Exception as error:
            self.failure = error
        self.ended = True
        with contextlib.suppress(RuntimeError):  # the loop has closed
            loop.call_soon_threadsafe(self.changed.set)
