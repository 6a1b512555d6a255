"""Blocking ways for a test to write to a topic and read all of one."""

import asyncio

from aiokafka import TopicPartition

from flockear_services.streaming.bus import Publisher, ensure_topics, read_until, reader


def publish(kafka, records):
    async def send():
        async with Publisher(kafka) as publisher:
            await publisher.publish(records)

    asyncio.run(send())


def read_topic(kafka, topic):
    async def read():
        await ensure_topics(kafka)
        found = []
        async with reader(kafka, fetch_max_wait_ms=10) as consumer:
            for number in range(1 if topic.holds_rejects else kafka.partitions):
                partition = TopicPartition(kafka.name(topic), number)
                consumer.assign([partition])
                end = (await consumer.end_offsets([partition]))[partition]
                found += [record async for record in read_until(consumer, partition, end)]
        return found

    return asyncio.run(read())
