"""Talks to Kafka through aiokafka. Whenever the broker is away, these raise OutageError."""

import asyncio
import logging
import time
from collections.abc import AsyncIterator, Callable, Iterable, Iterator, Sequence
from contextlib import asynccontextmanager, contextmanager
from typing import Any, NamedTuple, Self

from aiokafka import AIOKafkaConsumer, AIOKafkaProducer, ConsumerRecord, TopicPartition
from aiokafka.admin import AIOKafkaAdminClient, NewTopic
from aiokafka.errors import (
    InvalidTimestampError,
    KafkaError,
    MessageSizeTooLargeError,
    TopicAlreadyExistsError,
    for_code,
)

from flockear.errors import OutageError
from flockear.messages import Span, encode
from flockear_services.streaming.kafka_settings import KafkaSettings
from flockear_services.streaming.parts import PART, WHOLE_BYTES, list_parts, split
from flockear_services.streaming.topics import ENVELOPE_BYTES, MAX_MESSAGE_BYTES, TOPICS, Topic

TIMEOUT_S = 15  # for any one request
MAX_REPLICATION = 3  # survives the loss of one broker with a majority left

# Its warnings are for a service's log. A command has no log and reports the failure itself, so Python prints none.
logging.getLogger("aiokafka").addHandler(logging.NullHandler())


class Record(NamedTuple):
    topic: Topic
    key: bytes | None
    value: bytes
    headers: Sequence[tuple[str, bytes]] = ()

    @classmethod
    def of(cls, topic: Topic, message: Span) -> "Record":
        return cls.keyed(topic, message.array, message.start_sample, encode(message))

    @classmethod
    def keyed(cls, topic: Topic, array: str, start_sample: int, value: bytes) -> "Record":
        """By array, which keeps its messages in order. A long array's chunks are spread, so that replicas share it."""
        return cls(topic, (array if len(value) <= WHOLE_BYTES else f"{array}:{start_sample}").encode(), value)


@contextmanager
def outages(kafka: KafkaSettings) -> Iterator[None]:
    """A refusal is an outage too: the message is good, and can wait until someone has mended the cause."""
    try:
        yield
    except MessageSizeTooLargeError as error:
        raise OutageError(f"a topic refuses a message's size; allow max.message.bytes={MAX_MESSAGE_BYTES}") from error
    except InvalidTimestampError as error:
        raise OutageError("Kafka refuses messages because this machine's clock is far from its own; set it") from error
    except (KafkaError, OSError) as error:
        raise OutageError(f"Kafka at {kafka.brokers} is not answering, or refuses this client: {error!r}") from error


@asynccontextmanager
async def administrator(kafka: KafkaSettings) -> AsyncIterator[AIOKafkaAdminClient]:
    admin = AIOKafkaAdminClient(**kafka.client(), request_timeout_ms=TIMEOUT_S * 1000)
    with outages(kafka):
        try:
            await admin.start()
            yield admin
        finally:
            await admin.close()


async def ensure_topics(kafka: KafkaSettings) -> None:
    """Create the topics that are missing. Those that exist keep their settings."""
    async with administrator(kafka) as admin:
        existing = set(await admin.list_topics())
        replication = kafka.replication or min(len((await admin.describe_cluster())["brokers"]), MAX_REPLICATION)
        missing = [
            NewTopic(
                kafka.name(topic),
                num_partitions=1 if topic.one_partition else kafka.partitions,
                replication_factor=replication,
                topic_configs=topic.config(kafka.audio_mib),
            )
            for topic in TOPICS
            if kafka.name(topic) not in existing
        ]
        if missing:
            for name, code, reason in (await admin.create_topics(missing)).topic_errors:
                if code not in (0, TopicAlreadyExistsError.errno):
                    raise for_code(code)(f"cannot create {name}: {reason}")


class Publisher:
    """`async with Publisher(kafka) as publisher`. It connects, and creates missing topics, when first used."""

    def __init__(self, kafka: KafkaSettings, now_s: Callable[[], float] = time.time) -> None:
        self.kafka, self._now_s = kafka, now_s
        self._producer: AIOKafkaProducer | None = None
        self._connecting = asyncio.Lock()
        self._topics_exist = False  # doubted after every failure, as Kafka may have come back empty

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        if self._producer is not None:
            await asyncio.wait([asyncio.ensure_future(self._producer.stop())], timeout=2)

    async def connect(self) -> AIOKafkaProducer:
        async with self._connecting:
            if not self._topics_exist:
                await ensure_topics(self.kafka)
                self._topics_exist = True
            if self._producer is None:
                # Not idempotent: that producer hangs while the broker is down, and repeats are counted once anyway.
                producer = AIOKafkaProducer(
                    **self.kafka.client(),
                    acks="all",
                    request_timeout_ms=TIMEOUT_S * 1000,
                    max_request_size=MAX_MESSAGE_BYTES + ENVELOPE_BYTES,
                )
                with outages(self.kafka):
                    try:
                        await producer.start()
                    except BaseException:
                        await producer.stop()
                        raise
                self._producer = producer
        return self._producer

    async def publish(self, records: Iterable[Record]) -> list[float]:
        """Returns their times in Kafka, once it has them all. After an OutageError any of them may have arrived."""
        producer = await self.connect()

        async def send(record: Record, value: bytes, headers: Sequence[tuple[str, bytes]]) -> Any:
            name, now_ms = self.kafka.name(record.topic), max(round(1000 * self._now_s()), 0)
            return await producer.send(name, value, record.key, timestamp_ms=now_ms, headers=list(headers))

        try:
            with outages(self.kafka):
                async with asyncio.timeout(2 * TIMEOUT_S):
                    sent = []
                    for record in records:
                        *parts, last = split(record.value)
                        headers = record.headers
                        if parts:
                            stored = await asyncio.gather(*[await send(record, part, [PART]) for part in parts])
                            headers = [*headers, list_parts([part.offset for part in stored])]
                        sent.append(await send(record, last, headers))
                    return [stored.timestamp / 1000 for stored in await asyncio.gather(*sent)]
        except OutageError:
            self._topics_exist = False
            raise


@asynccontextmanager
async def reader(kafka: KafkaSettings, **options: Any) -> AsyncIterator[AIOKafkaConsumer]:
    """A consumer that is assigned its partitions by hand and commits nothing unasked."""
    consumer = AIOKafkaConsumer(
        **kafka.client(),
        enable_auto_commit=False,
        auto_offset_reset="earliest",
        request_timeout_ms=TIMEOUT_S * 1000,
        **options,
    )
    with outages(kafka):
        try:
            await consumer.start()
            yield consumer
        finally:
            await consumer.stop()


async def read_until(consumer: AIOKafkaConsumer, partition: TopicPartition, end: int) -> AsyncIterator[ConsumerRecord]:
    """Yield what retention has left between the consumer's position and offset `end`."""
    while True:
        async with asyncio.timeout(TIMEOUT_S):
            first = (await consumer.beginning_offsets([partition]))[partition]
            if max(first, await consumer.position(partition)) >= end:
                return
            batch = await consumer.getmany(partition, timeout_ms=1000)
        for record in batch.get(partition, []):
            if record.offset < end:
                yield record
