"""Talks to Kafka through aiokafka. Whenever the broker is away, these raise OutageError."""

import asyncio
import logging
from collections.abc import AsyncIterator, Iterable, Iterator, Sequence
from contextlib import asynccontextmanager, contextmanager
from typing import Any, NamedTuple, Self

from aiokafka import AIOKafkaConsumer, AIOKafkaProducer, ConsumerRecord, TopicPartition
from aiokafka.admin import AIOKafkaAdminClient, NewTopic
from aiokafka.errors import KafkaError, MessageSizeTooLargeError, TopicAlreadyExistsError, for_code

from flockear.errors import InputError, OutageError
from flockear.messages import Message, encode
from flockear_services.streaming.kafka_settings import KafkaSettings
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
    def of(cls, topic: Topic, message: Message) -> "Record":
        """Keyed by array, which keeps each array's messages in order."""
        return cls(topic, message.array.encode(), encode(message))


@contextmanager
def _outages(kafka: KafkaSettings) -> Iterator[None]:
    try:
        yield
    except MessageSizeTooLargeError as error:
        raise InputError(
            f"a message is too large for its topic; allow max.message.bytes={MAX_MESSAGE_BYTES}"
        ) from error
    except (KafkaError, OSError) as error:
        raise OutageError(f"Kafka at {kafka.brokers} is not answering, or refuses this client: {error!r}") from error


async def ensure_topics(kafka: KafkaSettings) -> None:
    """Create the topics that are missing. Those that exist keep their settings."""
    admin = AIOKafkaAdminClient(**kafka.client(), request_timeout_ms=TIMEOUT_S * 1000)
    with _outages(kafka):
        try:
            await admin.start()
            existing = set(await admin.list_topics())
            replication = kafka.replication or min(len((await admin.describe_cluster())["brokers"]), MAX_REPLICATION)
            missing = [
                NewTopic(
                    kafka.name(topic),
                    num_partitions=1 if topic.holds_rejects else kafka.partitions,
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
        finally:
            await admin.close()


class Publisher:
    """`async with Publisher(kafka) as publisher`. It connects, and creates missing topics, when first used."""

    def __init__(self, kafka: KafkaSettings) -> None:
        self.kafka = kafka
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
                with _outages(self.kafka):
                    try:
                        await producer.start()
                    except BaseException:
                        await producer.stop()
                        raise
                self._producer = producer
        return self._producer

    async def publish(self, records: Iterable[Record]) -> None:
        """Returns once Kafka has acknowledged them all. After an OutageError any of them may have arrived."""
        producer = await self.connect()
        try:
            with _outages(self.kafka):
                async with asyncio.timeout(2 * TIMEOUT_S):
                    sent = [
                        await producer.send(self.kafka.name(topic), value, key, headers=list(headers))
                        for topic, key, value, headers in records
                    ]
                    await asyncio.gather(*sent)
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
    with _outages(kafka):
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
