"""Messages that a service set aside. Headers say whence and why.

`dead` letters are malformed, and wait for a person. `held` ones are well formed but failed under this release or farm
file, and the service that held them tries them again after it next starts.

A letter's value is the message as it came, unless its topic holds audio. Then the letter has only the message's
address, so that the audio is kept no longer than its own topic keeps it.
"""

import zlib
from collections.abc import AsyncGenerator
from contextlib import aclosing
from typing import Annotated, NamedTuple

import msgspec
from aiokafka import TopicPartition

from flockear_services.streaming.bus import Publisher, Record, read_until, reader
from flockear_services.streaming.joining import Joiner
from flockear_services.streaming.kafka_settings import KafkaSettings
from flockear_services.streaming.parts import MAX_PARTS, WHOLE_BYTES
from flockear_services.streaming.topics import TOPICS, Topic

VERSION = 2  # version 1 has no addresses
MAX_REASON = 1000  # characters
REPLAYED = ("replayed", b"1")
ADDRESS = "address"


class Address(msgspec.Struct, frozen=True):
    partition: int
    offsets: Annotated[list[Annotated[int, msgspec.Meta(ge=0)]], msgspec.Meta(max_length=MAX_PARTS)]
    crc: int  # a topic that was made anew has other messages at these offsets


class Letter(NamedTuple):
    offset: int
    timestamp_ms: int
    service: str
    reason: str
    record: Record | None  # None where a later release set it aside


def set_aside(shelf: Topic, record: Record, partition: int, offsets: list[int], *, service: str, reason: str) -> Record:
    headers = {
        "version": b"%d" % VERSION,
        "service": service.encode(),
        "topic": record.topic.name.encode(),
        "reason": reason[:MAX_REASON].encode(),
    }
    if not record.topic.holds_audio and len(record.value) <= WHOLE_BYTES:
        return Record(shelf, record.key, record.value, list(headers.items()))
    # A replayed copy keeps the first address, or trying it again and again would keep its audio for ever.
    address = msgspec.json.encode(Address(partition, offsets, zlib.crc32(record.value)))
    headers[ADDRESS] = dict(record.headers).get(ADDRESS) or address
    return Record(shelf, record.key, b"", list(headers.items()))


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
            source = topics.get(headers.get("topic", "")) if headers.get("version") in ("1", str(VERSION)) else None
            kept = [REPLAYED, *(header for header in found.headers if header[0] == ADDRESS)]
            record = Record(source, found.key, found.value or b"", kept) if source else None
            yield Letter(found.offset, found.timestamp, headers.get("service", ""), headers.get("reason", ""), record)
            if take:
                await consumer.commit({partition: found.offset + 1})


async def original(kafka: KafkaSettings, record: Record) -> Record | None:
    """A letter's record with its value. None if it had only an address, and the topic no longer has the message."""
    if not (written := dict(record.headers).get(ADDRESS)):
        return record
    try:
        address = msgspec.json.decode(written, type=Address)
    except msgspec.DecodeError:
        return None
    value = await Joiner(kafka).join(TopicPartition(kafka.name(record.topic), address.partition), address.offsets)
    return record._replace(value=value) if value is not None and zlib.crc32(value) == address.crc else None


def replay_group(shelf: Topic, service: str) -> str:
    return f"{service}.{shelf.name}"


async def replay(publisher: Publisher, shelf: Topic, service: str) -> tuple[int, int]:
    """Put what `service` set aside back on its topics. Returns how many letters were, and how many had expired."""
    replayed = expired = 0
    async with aclosing(letters(publisher.kafka, shelf, group=replay_group(shelf, service), take=True)) as waiting:
        async for letter in waiting:
            if letter.record and letter.service == service:
                if record := await original(publisher.kafka, letter.record):
                    await publisher.publish([record])
                    replayed += 1
                else:
                    expired += 1
    return replayed, expired
