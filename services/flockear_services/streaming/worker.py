"""Feeds a service's topics to its handlers with faust, at least once and in order.

Faust fetches and shares partitions among replicas. Its own record of what is done is not used: it acknowledges a
message whose agent failed, and those that it drops during a rebalance.
"""

import asyncio
import tempfile
import time
from collections.abc import Coroutine, Sequence
from typing import Any

import faust
from aiokafka import TopicPartition
from faust.types import TP, Message, StreamT

from flockear_services.runtime import metrics
from flockear_services.runtime.service import Service, log
from flockear_services.streaming.bus import Publisher, Record, read_until, reader
from flockear_services.streaming.dead_letters import replay
from flockear_services.streaming.delivery import Delivery, Route
from flockear_services.streaming.faust_internals import DeliveredConsumer
from flockear_services.streaming.kafka_settings import KafkaSettings
from flockear_services.streaming.topics import HELD, MIB

WATCH_S, LAG_S = 1, 3  # between looks at faust, and at the broker
ROLLOUT_S = 300  # by then no replica of the release before is still holding messages
STOP_S = 10  # for the last commit; Kubernetes allows 30
SESSION_S = 10  # until a killed replica's partitions move; brokers refuse less than 6


def _app(name: str, kafka: KafkaSettings, scratch: str) -> faust.App:
    credentials: faust.auth.Credentials | None = None
    context = kafka.ssl_context()
    if kafka.username:
        credentials = faust.SASLCredentials(
            username=kafka.username, password=kafka.password, ssl_context=context, mechanism=kafka.mechanism
        )
    elif context:
        credentials = faust.SSLCredentials(context)
    app = faust.App(
        kafka.group(name),
        broker=[f"kafka://{broker}" for broker in kafka.broker_list],
        broker_credentials=credentials,
        broker_commit_interval=1,
        broker_heartbeat_interval=1,
        broker_session_timeout=SESSION_S,
        broker_request_timeout=3 * SESSION_S,
        broker_rebalance_timeout=2 * SESSION_S,
        # These two bound memory under a backlog.
        consumer_max_fetch_size=MIB,
        stream_buffer_maxsize=16,
        consumer_metadata_max_age_ms=10_000,  # how soon new partitions, or a topic that was made anew, are noticed
        stream_recovery_delay=0,
        stream_wait_empty=False,
        table_standby_replicas=0,
        topic_allow_declare=False,
        topic_disable_leader=True,
        web_enabled=False,
        datadir=scratch,
        loop=asyncio.get_running_loop(),
    )
    app.transport.Consumer = DeliveredConsumer  # type: ignore[misc]
    return app


class _Worker:
    def __init__(self, service: Service, publisher: Publisher, routes: Sequence[Route[Any]], app: faust.App) -> None:
        self.service, self.kafka, self.app = service, publisher.kafka, app
        self.delivery = Delivery(service, publisher)
        self.routes = {self.kafka.name(route.topic): route for route in routes}
        self.failed: asyncio.Future[None] = asyncio.get_running_loop().create_future()
        app.agent(app.topic(*self.routes, key_serializer="raw", value_serializer="raw"), name=service.name)(self.agent)
        assert isinstance(app.consumer, DeliveredConsumer)
        self.consumer = app.consumer

    async def agent(self, stream: StreamT[bytes]) -> None:
        async for event in stream.events():
            message = event.message
            try:
                if message.offset > self.consumer.next_offset(message.tp):
                    await self.service.retry_until_available(lambda: self.fetch_dropped(message.tp, message.offset))  # noqa: B023
                if message.offset >= self.consumer.next_offset(message.tp):
                    waited_s = max(time.time() - message.timestamp, 0)
                    metrics.LAG_SECONDS.labels(self.routes[message.topic].topic.name).set(waited_s)
                    await self.deliver(message.tp, message)
            except Exception as error:
                # Faust would restart the agent and go on to the next message.
                self.failed.set_exception(error)
                await asyncio.Future()

    async def fetch_dropped(self, partition: TP, end: int) -> None:
        wanted = TopicPartition(*partition)
        async with reader(self.kafka) as consumer:
            consumer.assign([wanted])
            consumer.seek(wanted, self.consumer.next_offset(partition))
            async for message in read_until(consumer, wanted, end):
                await self.deliver(partition, message)

    async def deliver(self, partition: TP, message: Message) -> None:
        route = self.routes[partition.topic]
        record = Record(route.topic, message.key, message.value or b"", list(message.headers or ()))  # type: ignore[arg-type]
        await self.delivery.deliver(route, record)
        self.consumer.delivered[partition] = message.offset + 1
        self.service.health.beat()

    async def watch_faust(self) -> None:
        while not (self.failed.done() or self.app.crashed or self.app.should_stop):
            await asyncio.wait([self.failed], timeout=WATCH_S)
            self.service.health.ready |= not self.app.rebalancing
        if self.failed.done():
            self.failed.result()
        raise RuntimeError("faust stopped") from self.app.crash_reason

    async def watch_lag(self) -> None:
        """Asks the broker itself, so a consumer that has stopped fetching shows its lag, and stops beating."""
        async with reader(self.kafka) as broker:
            while True:
                await asyncio.sleep(LAG_S)
                if self.app.rebalancing:
                    continue
                offsets = {TopicPartition(*tp): self.consumer.next_offset(tp) for tp in self.consumer.assignment()}
                firsts, ends = await broker.beginning_offsets(list(offsets)), await broker.end_offsets(list(offsets))
                waiting = dict.fromkeys(self.routes, 0)
                for partition, offset in offsets.items():
                    if offset > ends[partition]:
                        await self.consumer.rewind(TP(*partition), firsts[partition])
                        raise RuntimeError(f"{partition.topic} has lost its messages; a restart reads it afresh")
                    waiting[partition.topic] += ends[partition] - max(offset, firsts[partition])
                for name, count in waiting.items():
                    metrics.LAG.labels(self.routes[name].topic.name).set(count)
                    if not count:
                        metrics.LAG_SECONDS.labels(self.routes[name].topic.name).set(0)
                if not any(waiting.values()):
                    self.service.health.beat()


async def _retry_held(service: Service, publisher: Publisher) -> None:
    for delay_s in (0, ROLLOUT_S):
        await asyncio.sleep(delay_s)
        if count := await service.retry_until_available(lambda: replay(publisher, HELD, service.name)):
            log.info("trying held messages again", count=count)


async def consume(
    service: Service,
    kafka: KafkaSettings,
    routes: Sequence[Route[Any]],
    *beside: Coroutine[Any, Any, None],
    gather_s: float = 0,
) -> None:
    """Run until cancelled, with any other tasks `beside`. It waits for Kafka, and creates missing topics.

    A fetch costs more than a small message does. `gather_s` between fetches trades up to twice that delay for CPU.
    """
    with tempfile.TemporaryDirectory() as scratch:
        async with Publisher(kafka) as publisher:
            await service.retry_until_available(publisher.connect)
            worker = _Worker(service, publisher, routes, _app(service.name, kafka, scratch))
            worker.consumer.gather_s = gather_s
            try:
                async with asyncio.TaskGroup() as tasks:
                    watchers = worker.watch_faust(), service.retry_until_available(worker.watch_lag)
                    for task in (worker.app.start(), *watchers, _retry_held(service, publisher), *beside):
                        tasks.create_task(task)
            finally:
                await asyncio.wait([asyncio.ensure_future(worker.app.stop())], timeout=STOP_S)
