"""Messages that a service set aside. The value is the message as it came; headers say whence and why.

`dead` letters are malformed, and wait for a person. `held` ones are well formed but failed under this release or farm
file, and the service that held them tries them again after it next starts.
"""

from collections.abc import AsyncGenerator
from contextlib import aclosing
from typing import NamedTuple

from aiokafka import TopicPartition

from flockear_services.streaming.bus import Publisher, Record, read_until, reader
from flockear_services.streaming.kafka_settings import KafkaSettings
from flockear_services.streaming.topics import MAX_MESSAGE_BYTES, TOPICS, Topic

VERSION = b"1"
MAX_REASON = 1000  # characters
REPLAYED = ("replayed", b"1")


class Letter(NamedTuple):
    offset: int
    timestamp_ms: int
    service: str
    reason: str
    record: Record | None  # None where it cannot be replayed: too large to keep, or not set aside by this release


def set_aside(shelf: Topic, record: Record, *, service: str, reason: str) -> Record:
    size = len(record.value) + len(record.key or b"")
    whole = size <= MAX_MESSAGE_BYTES
    headers = {
        "version": VERSION,
        "service": service.encode(),
        "topic": record.topic.name.encode() if whole else b"",
        "reason": (reason if whole else f"{size:,} bytes, too many to keep: {reason}")[:MAX_REASON].encode(),
    }
    return Record(shelf, record.key if whole else None, record.value if whole else b"", list(headers.items()))


async def letters(
    kafka: KafkaSettings, shelf: Topic, *, group: str, take: bool = False
) -> AsyncGenerator[Letter, None]:
    """Yield those that `group` has not taken yet. With `take`, each is taken when the caller asks for the next."""
    partition = TopicPartition(kafka.name(shelf), 0)
    topics = {topic.name: topic for topic in TOPICS}
    async with reader(kafka, group_id=kafka.group(group)) as consumer:
        consumer.assign([partition])
        end = (await consumer.end_offsets([partition]))[partition]
        async for found in read_until(consumer, partition, end):
            headers = {key: (value or b"").decode(errors="replace") for key, value in found.headers}
            source = topics.get(headers.get("topic", "")) if headers.get("version") == VERSION.decode() else None
            record = Record(source, found.key, found.value or b"", [REPLAYED]) if source else None
            yield Letter(found.offset, found.timestamp, headers.get("service", ""), headers.get("reason", ""), record)
            if take:
                await consumer.commit({partition: found.offset + 1})


def replay_group(shelf: Topic, service: str) -> str:
    return f"{service}.{shelf.name}"


async def replay(publisher: Publisher, shelf: Topic, service: str) -> int:
    """Put the letters that `service` set aside back on their topics, and return how many there were."""
    count = 0
    async with aclosing(letters(publisher.kafka, shelf, group=replay_group(shelf, service), take=True)) as waiting:
        async for letter in waiting:
            if letter.record and letter.service == service:
                await publisher.publish([letter.record])
                count += 1
    return count
