"""What becomes of one message: it is handled and its outputs are acknowledged, or it is set aside with a reason."""

import time
from collections.abc import Awaitable, Callable, Iterable
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

from flockear.audio import RATE
from flockear.errors import DeploymentError, InputError
from flockear.messages import Span, decode
from flockear_services.runtime import metrics
from flockear_services.runtime.service import Service, log
from flockear_services.streaming.bus import Publisher, Record
from flockear_services.streaming.dead_letters import REPLAYED, set_aside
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
    def __init__(self, service: Service, publisher: Publisher) -> None:
        self.service, self.publisher = service, publisher
        self.failures = 0
        for shelf in (DEAD, HELD):
            metrics.SET_ASIDE.labels(shelf.name)

    async def deliver(self, route: Route[Any], record: Record) -> None:
        """Once this returns, the offset may be committed. It waits out outages, and raises on a broken release."""
        try:
            message = decode(record.value, route.kind)
            outputs = [
                Record.of(*output) for output in await self.service.retry_until_available(lambda: route.handle(message))
            ]
            await self._publish(outputs)
        except DeploymentError as error:
            await self._set_aside(HELD, record, str(error))
        except InputError as error:
            await self._set_aside(DEAD, record, str(error))
        except Exception as error:
            # Those that failed before prove nothing about this release.
            self.failures += REPLAYED not in record.headers
            if self.failures >= MAX_FAILURES_IN_A_ROW:
                raise
            log.exception("a message raised an unexpected error")
            await self._set_aside(HELD, record, repr(error))
        else:
            self.failures = 0
            metrics.LATENCY.labels(route.topic.name).observe(time.time() - message.start_sample / RATE)
        metrics.MESSAGES.labels(route.topic.name).inc()

    async def _set_aside(self, shelf: Topic, record: Record, reason: str) -> None:
        await self._publish([set_aside(shelf, record, service=self.service.name, reason=reason)])
        metrics.SET_ASIDE.labels(shelf.name).inc()
        log.warning("message set aside", topic=record.topic.name, moved_to=shelf.name, reason=reason)

    async def _publish(self, records: list[Record]) -> None:
        if records:
            await self.service.retry_until_available(lambda: self.publisher.publish(records))
