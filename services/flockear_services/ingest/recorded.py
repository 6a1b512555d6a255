"""Sends recordings to Kafka as fast as they can be taken. They wait for Kafka, and for the classifiers."""

import asyncio
from collections import defaultdict
from collections.abc import Iterator
from functools import partial

from flockear.messages import Chunk
from flockear_services.ingest.ledger import read_ledger
from flockear_services.ingest.recording_series import RecordingSeries
from flockear_services.ingest.room import Room
from flockear_services.runtime import metrics
from flockear_services.runtime.service import Service, log
from flockear_services.streaming.bus import Record
from flockear_services.streaming.topics import AUDIO


class RecordedSender:
    def __init__(self, service: Service, room: Room) -> None:
        self.service, self.room, self.publisher = service, room, room.publisher

    async def send(self, recorded: RecordingSeries | Iterator[Chunk]) -> None:
        """Returns once Kafka has acknowledged them all."""
        chunks = await self._dated(recorded) if isinstance(recorded, RecordingSeries) else recorded
        totals_s: dict[str, float] = defaultdict(float)
        while chunk := await asyncio.to_thread(next, chunks, None):
            metrics.INGEST_CONNECTED.labels(chunk.array).set(1)
            await self.room.wait(chunk.array)
            await self.service.retry_until_available(partial(self.publisher.publish, [Record.of(AUDIO, chunk)]))
            metrics.INGEST_SECONDS.labels(chunk.array).inc(chunk.seconds)
            totals_s[chunk.array] += chunk.seconds
        for array, total_s in totals_s.items():
            metrics.INGEST_CONNECTED.labels(array).set(0)
            log.info("all sent", array=array, seconds=round(total_s, 3))

    async def _dated(self, series: RecordingSeries) -> Iterator[Chunk]:
        """A start that was given is obeyed, whatever was sent before."""
        retry, arrays = self.service.retry_until_available, [array.id for array in series.source.arrays]
        ledger = await retry(partial(read_ledger, self.publisher, arrays)) if series.start is None else None
        if new := await asyncio.to_thread(series.date, ledger):
            await retry(partial(self.publisher.publish, [sent.record() for sent in new]))
        return series.chunks()
