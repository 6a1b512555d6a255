"""Reads a compacted topic whole, as every replica of a service must."""

from collections.abc import AsyncGenerator

from aiokafka import TopicPartition

from flockear_services.streaming.bus import Publisher, read_until, reader
from flockear_services.streaming.kafka_settings import KafkaSettings
from flockear_services.streaming.topics import Topic

POLL_MS = 2000  # the broker answers sooner when a message arrives


async def follow(kafka: KafkaSettings, topic: Topic) -> AsyncGenerator[dict[bytes | None, bytes]]:
    """Yields the latest value of every key, and then each change as it comes. Raises OutageError."""
    name = kafka.name(topic)
    async with reader(kafka, fetch_max_wait_ms=POLL_MS) as consumer:
        async with Publisher(kafka) as publisher:
            numbers = await (await publisher.connect()).partitions_for(name)
        partitions = [TopicPartition(name, number) for number in numbers]
        consumer.assign(partitions)
        ends = await consumer.end_offsets(partitions)
        records = [record for at, end in ends.items() if end async for record in read_until(consumer, at, end)]
        for partition, end in ends.items():
            consumer.seek(partition, end)
        while True:
            yield {record.key: record.value or b"" for record in records}
            records = [await consumer.getone()]
