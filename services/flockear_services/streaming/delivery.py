"""What becomes of one message: it is handled and its outputs are acknowledged, or it is set aside with a reason."""

import time
from collections.abc import Awaitable, Callable, Iterable
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

from aiokafka import TopicPartition
from msgspec.structs import replace

from flockear.audio import RATE
from flockear.errors import DeploymentError, InputError
from flockear.messages import Span, decode
from flockear_services.runtime import metrics
from flockear_services.runtime.service import Service, log
from flockear_services.streaming.bus import Record
from flockear_services.streaming.dead_letters import REPLAYED, set_aside
from flockear_services.streaming.joining import Joiner
from flockear_services.streaming.outbox import Outbox
from flockear_services.streaming.parts import PART, earlier_parts
from flockear_services.streaming.topics import DEAD, HELD, Topic

MAX_FAILURES_IN_A_ROW = 3  # of well-formed messages; that many means the release is at fault, not they

S = TypeVar("S", bound=Span)
Outputs = Iterable[tuple[Topic, Span]]


@dataclass(frozen=True)
class Route(Generic[S]):
    """`handle` may see a message twice. It raises OutageError to be called again, and InputError to set it aside."""

    topic: Topic
    kind: type[S]
    handle: Callable[[S], Awaitable[Outputs]]


class Delivery:
    def __init__(self, service: Service, outbox: Outbox) -> None:
        self.service, self.outbox = service, outbox
        self.joiner = Joiner(outbox.publisher.kafka)
        self.failures = 0
        for shelf in (DEAD, HELD):
            metrics.SET_ASIDE.labels(shelf.name)

    async def deliver(
        self, route: Route[Any], record: Record, partition: TopicPartition, offset: int, done: Callable[[], None]
    ) -> None:
        """`done` is called once the offset may be committed. It waits out outages, and raises on a broken release."""
        offsets = [offset]
        outputs: list[Record] = []
        try:
            if PART in record.headers:
                self.joiner.keep(partition, offset, record.value)
            elif len(offsets := [*earlier_parts(dict(record.headers), offset), offset]) == 1:
                outputs = await self._handle(route, record)
            elif value := await self._join(partition, offsets, record.value):
                outputs = await self._handle(route, record := record._replace(value=value))
        except Exception as error:
            shelf, reason = self._judge(error, record)
            outputs = [set_aside(shelf, record, partition.partition, offsets, service=self.service.name, reason=reason)]
            metrics.SET_ASIDE.labels(shelf.name).inc()
            log.warning("message set aside", topic=record.topic.name, moved_to=shelf.name, reason=reason)
        metrics.MESSAGES.labels(route.topic.name).inc(PART not in record.headers)
        await self.outbox.put(outputs, done)

    async def _join(self, partition: TopicPartition, offsets: list[int], last: bytes) -> bytes | None:
        self.joiner.keep(partition, offsets[-1], last)
        return await self.service.retry_until_available(lambda: self.joiner.join(partition, offsets))

    async def _handle(self, route: Route[Any], record: Record) -> list[Record]:
        message = decode(record.value, route.kind)
        outputs = await self.service.retry_until_available(lambda: route.handle(message))
        records = [Record.of(topic, replace(output, sender=message.sender)) for topic, output in outputs]
        self.failures = 0
        metrics.LATENCY.labels(route.topic.name).observe(time.time() - message.start_sample / RATE)
        return records

    def _judge(self, error: Exception, record: Record) -> tuple[Topic, str]:
        """Where the message goes, and why."""
        if isinstance(error, InputError):
            return HELD if isinstance(error, DeploymentError) else DEAD, str(error)
        self.failures += REPLAYED not in record.headers  # those that failed before prove nothing about this release
        if self.failures >= MAX_FAILURES_IN_A_ROW:
            raise error
        log.exception("a message raised an unexpected error")
        return HELD, repr(error)
