"""Carries the self-check's verdicts to all who need them, on a compacted topic that is keyed by array."""

import asyncio
from collections.abc import Callable, Iterable
from contextlib import aclosing

from flockear.errors import InputError
from flockear.messages import decode
from flockear.messages.wiring import Wiring
from flockear_services.runtime.service import Service, log
from flockear_services.streaming.bus import reader
from flockear_services.streaming.compacted import follow
from flockear_services.streaming.kafka_settings import KafkaSettings
from flockear_services.streaming.topics import WIRING


class Verdicts:
    """The latest verdict on each array. `watch` must be running, and tells `on_verdict` of each one."""

    def __init__(self, on_verdict: Callable[[Wiring], None] = lambda _: None) -> None:
        self.latest: dict[str, Wiring] = {}
        self._on_verdict, self._caught_up = on_verdict, asyncio.Event()

    async def of(self, array_id: str) -> Wiring | None:
        """Waits until the topic has been read, so that a new replica trusts no microphone that is known to be wrong."""
        await self._caught_up.wait()
        return self.latest.get(array_id)

    async def watch(self, service: Service, kafka: KafkaSettings) -> None:
        await service.retry_until_available(lambda: self._follow(kafka))

    async def _follow(self, kafka: KafkaSettings) -> None:
        async for values in follow(kafka, WIRING):
            for wiring in _readable(values.values()):
                self.latest[wiring.array] = wiring
                self._on_verdict(wiring)
            self._caught_up.set()


async def read_verdicts(kafka: KafkaSettings) -> list[Wiring]:
    """The latest of each array, once. It creates no topic. Raises OutageError."""
    async with reader(kafka) as consumer:
        if kafka.name(WIRING) not in await consumer.topics():
            return []
    async with aclosing(follow(kafka, WIRING)) as values:
        return _readable((await anext(values)).values())


def _readable(values: Iterable[bytes]) -> list[Wiring]:
    verdicts = []
    for value in values:
        try:
            verdicts.append(decode(value, Wiring))
        except InputError as error:
            log.error("a verdict on an array's wiring was refused", reason=str(error))
    return verdicts
