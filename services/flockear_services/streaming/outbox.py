"""Outputs on their way to Kafka, so that the next message is handled while those of the last are acknowledged."""

import asyncio
from collections.abc import Callable
from functools import partial

from flockear_services.runtime.service import Service
from flockear_services.streaming.bus import Publisher, Record
from flockear_services.streaming.topics import MIB

MAX_MESSAGES, MAX_BYTES = 500, 8 * MIB  # that wait behind the batch in flight; they bound memory in an outage


class Outbox:
    """`run` must be running."""

    def __init__(self, service: Service, publisher: Publisher) -> None:
        self.service, self.publisher = service, publisher
        self._waiting: asyncio.Queue[tuple[list[Record], Callable[[], None]]] = asyncio.Queue()
        self._unfinished = self._bytes = 0

    async def put(self, records: list[Record], done: Callable[[], None]) -> None:
        """`done` is called once these records, and all that were put before them, are acknowledged."""
        if not (records or self._unfinished):
            done()
            return
        self._waiting.put_nowait((records, done))
        self._unfinished += 1
        self._bytes += sum(len(record.value) for record in records)
        if self._waiting.qsize() >= MAX_MESSAGES or self._bytes >= MAX_BYTES:
            await self._waiting.join()

    async def run(self) -> None:
        while True:
            batch = [await self._waiting.get()]
            batch += [self._waiting.get_nowait() for _ in range(self._waiting.qsize())]
            self._bytes = 0
            records = [record for outputs, _ in batch for record in outputs]
            await self.service.retry_until_available(partial(self.publisher.publish, records))
            for _, done in batch:
                done()
                self._unfinished -= 1
                self._waiting.task_done()
