"""Carries an adapted head from the console to every classifier, on a compacted topic that is keyed by network."""

import asyncio

import msgspec

from flockear.errors import InputError
from flockear.messages.versioned import decode_versioned
from flockear.recognition.bundle import Head
from flockear.recognition.model import Model
from flockear_services.runtime.service import Service, log
from flockear_services.streaming.bus import Record
from flockear_services.streaming.compacted import follow
from flockear_services.streaming.kafka_settings import KafkaSettings
from flockear_services.streaming.topics import HEADS

VERSION = 1
TITLE = "adapted"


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
        async for values in follow(kafka, HEADS):
            if (ours := values.get(self.base.network_id.encode())) is not None:
                self._obey(ours)
            self._caught_up.set()

    def _obey(self, data: bytes) -> None:
        try:
            model = adapted(self.base, decode_versioned(data, Order, latest=VERSION, what="head order").head)
        except InputError as error:
            log.error("an adapted head was refused", reason=str(error), model=self._model.name)
            return
        if model.name != self._model.name:
            log.info("model in service", model=model.name, before=self._model.name)
        self._model = model
