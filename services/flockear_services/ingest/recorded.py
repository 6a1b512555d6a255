"""Sends recordings to Kafka as fast as they can be taken. They can wait, so none of their audio is ever dropped."""

import asyncio
from collections.abc import Iterator
from functools import partial

from aiokafka import TopicPartition

from flockear.messages import Chunk
from flockear_services.runtime import metrics
from flockear_services.runtime.service import Service, log
from flockear_services.streaming.bus import Publisher, Record, reader
from flockear_services.streaming.topics import AUDIO, MIB

UNREAD_SHARE = 0.5  # of what a partition keeps; the rest is room for what is sent between looks
LOOKS = 8  # at the classifier's progress, while a partition's worth is sent
WAIT_S = 1  # between looks while it is behind


class RecordedSender:
    """Shared by all arrays. It waits for the classifier, or the topic's size limit would delete unread audio."""

    def __init__(self, service: Service, publisher: Publisher) -> None:
        self.service, self.publisher, self.kafka = service, publisher, publisher.kafka
        self.kept_bytes = self.kafka.audio_mib * MIB
        self.since_look = self.largest = 0
        self.looking = asyncio.Lock()

    async def send(self, array: str, chunks: Iterator[Chunk]) -> None:
        """Returns once Kafka has acknowledged them all."""
        connected, seconds = metrics.INGEST_CONNECTED.labels(array), metrics.INGEST_SECONDS.labels(array)
        total_s = 0.0
        while chunk := await asyncio.to_thread(next, chunks, None):
            connected.set(1)
            record = Record.of(AUDIO, chunk)
            await self._wait_for_room(len(record.value))
            await self.service.retry_until_available(partial(self.publisher.publish, [record]))
            seconds.inc(chunk.seconds)
            total_s += chunk.seconds
        connected.set(0)
        log.info("all sent", array=array, seconds=round(total_s, 3))

    async def _wait_for_room(self, size: int) -> None:
        async with self.looking:
            self.since_look += size
            self.largest = max(self.largest, size)
            if self.since_look < self.kept_bytes / LOOKS:
                return
            self.since_look = 0
            if await self._crowded():
                log.warning("waiting for the classifier to catch up")
                while await self._crowded():  # noqa: ASYNC110 (Kafka has to be asked)
                    await asyncio.sleep(WAIT_S)

    async def _crowded(self) -> bool:
        return (
            await self.service.retry_until_available(self._most_unread) * self.largest > UNREAD_SHARE * self.kept_bytes
        )

    async def _most_unread(self) -> int:
        """Messages, in any one partition."""
        topic = self.kafka.name(AUDIO)
        numbers = await (await self.publisher.connect()).partitions_for(topic)
        partitions = [TopicPartition(topic, number) for number in numbers]
        async with reader(self.kafka, group_id=self.kafka.group("classifier")) as consumer:
            firsts, ends = await consumer.beginning_offsets(partitions), await consumer.end_offsets(partitions)
            unread: list[int] = [
                ends[each] - max(firsts[each], await consumer.committed(each) or 0) for each in partitions
            ]
        return max(unread)
