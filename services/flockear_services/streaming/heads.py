"""Carries an adapted head from the console to every classifier, on a compacted topic that is keyed by network."""

import asyncio

import msgspec
from aiokafka import TopicPartition

from flockear.errors import InputError
from flockear.messages.versioned import decode_versioned
from flockear.recognition.bundle import Head
from flockear.recognition.model import Model
from flockear_services.runtime.service import Service, log
from flockear_services.streaming.bus import Publisher, Record, read_until, reader
from flockear_services.streaming.kafka_settings import KafkaSettings
from flockear_services.streaming.topics import HEADS

VERSION = 1
TITLE = "adapted"
POLL_MS = 2000  # the broker answers sooner when a head arrives


class Order(msgspec.Struct, frozen=True, kw_only=True):
    version: int = VERSION
    head: Head | None  # None for the bundle's own


def adapted(base: Model, head: Head | None) -> Model:
    return base.with_head(head, title=TITLE) if head else base


def order(base: Model, head: Head | None) -> Record:
    return Record(HEADS, base.network_id.encode(), msgspec.msgpack.encode(Order(head=head)))


class Rollout:
    """The model that is in service. `watch` must be running."""

    def __init__(self, base: Model) -> None:
        self.base = self._model = base
        self._caught_up = asyncio.Event()

    async def model(self) -> Model:
        """Waits until the topic has been read, so that a new replica judges no chunk with an older head."""
        await self._caught_up.wait()
        return self._model

    async def watch(self, service: Service, kafka: KafkaSettings) -> None:
        await service.retry_until_available(lambda: self._follow(kafka))

    async def _follow(self, kafka: KafkaSettings) -> None:
        key, name = self.base.network_id.encode(), kafka.name(HEADS)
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
                if ours := [record for record in records if record.key == key]:
                    self._obey(ours[-1].value or b"")
                self._caught_up.set()
                records = [await consumer.getone()]

    def _obey(self, data: bytes) -> None:
        try:
            model = adapted(self.base, decode_versioned(data, Order, latest=VERSION, what="head order").head)
        except InputError as error:
            log.error("an adapted head was refused", reason=str(error), model=self._model.name)
            return
        if model.name != self._model.name:
            log.info("model in service", model=model.name, before=self._model.name)
        self._model = model
