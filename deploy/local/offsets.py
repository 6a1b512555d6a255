"""Looks at the services' committed offsets from outside, and moves them."""

import asyncio
from collections.abc import Iterable, Sequence

from aiokafka import TopicPartition

from flockear_services.streaming.bus import reader
from flockear_services.streaming.kafka_settings import KafkaSettings
from flockear_services.streaming.topics import AUDIO, COUGHS, LOCATED, SOUNDS, Topic

INPUTS = {"classifier": [AUDIO], "localizer": [COUGHS], "alerting": [LOCATED, SOUNDS]}


def _partitions(kafka: KafkaSettings, topics: Sequence[Topic]) -> list[TopicPartition]:
    return [TopicPartition(kafka.name(topic), number) for topic in topics for number in range(kafka.partitions)]


def backlog(kafka: KafkaSettings, services: Iterable[str] = INPUTS) -> dict[str, int]:
    """Messages not yet committed, by service. They are read upstream first, so all zeros means drained."""

    async def of(service: str) -> int:
        async with reader(kafka, group_id=kafka.group(service)) as consumer:
            ends = await consumer.end_offsets(_partitions(kafka, INPUTS[service]))
            return sum([end - (await consumer.committed(partition) or 0) for partition, end in ends.items()])

    return {service: asyncio.run(of(service)) for service in services}


def rewind(kafka: KafkaSettings, service: str, topics: Sequence[Topic]) -> None:
    """Every replica of the service must have left its group."""

    async def commit() -> None:
        async with reader(kafka, group_id=kafka.group(service)) as consumer:
            partitions = _partitions(kafka, topics)
            consumer.assign(partitions)
            await consumer.commit(dict.fromkeys(partitions, 0))

    asyncio.run(commit())
