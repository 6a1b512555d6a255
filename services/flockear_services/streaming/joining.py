"""Puts a message together from its parts, which are at hand or still in Kafka."""

from collections import defaultdict

from aiokafka import TopicPartition

from flockear_services.streaming.bus import read_until, reader
from flockear_services.streaming.kafka_settings import KafkaSettings
from flockear_services.streaming.parts import MAX_PARTS

KEPT_PARTS = MAX_PARTS // 2  # of each partition: those of the largest chunk


class Joiner:
    def __init__(self, kafka: KafkaSettings) -> None:
        self.kafka = kafka
        self._kept: dict[TopicPartition, dict[int, bytes]] = defaultdict(dict)

    def keep(self, partition: TopicPartition, offset: int, part: bytes) -> None:
        kept = self._kept[partition]
        kept[offset] = part
        if len(kept) > KEPT_PARTS:
            del kept[min(kept)]

    async def join(self, partition: TopicPartition, offsets: list[int]) -> bytes | None:
        """None if retention has deleted a part. Raises OutageError."""
        kept = self._kept[partition]
        if missing := [offset for offset in offsets if offset not in kept]:
            async with reader(self.kafka) as consumer:
                consumer.assign([partition])
                end = (await consumer.end_offsets([partition]))[partition]
                for offset in missing:
                    consumer.seek(partition, offset)
                    async for found in read_until(consumer, partition, min(offset + 1, end)):
                        kept[found.offset] = found.value or b""
        parts = [kept.pop(offset) for offset in offsets if offset in kept]
        return b"".join(parts) if len(parts) == len(offsets) else None
