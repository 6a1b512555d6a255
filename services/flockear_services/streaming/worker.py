"""Feeds a service's topics to its handlers with faust, at least once and in order.

Faust fetches and shares partitions among replicas. Its own record of what is done is not used: it acknowledges a
message whose agent failed, and those that it drops during a rebalance.
"""

import asyncio
import tempfile
import time
from collections.abc import Awaitable, Callable, Coroutine, Sequence
from typing import Any

import faust
from aiokafka import TopicPartition
from faust.types import TP, Message, StreamT

from flockear.errors import OutageError
from flockear_services.runtime import metrics
from flockear_services.runtime.service import Service, log
from flockear_services.streaming.bus import Publisher, Record, ensure_topics, read_until, reader
from flockear_services.streaming.dead_letters import replay
from flockear_services.streaming.delivery import Delivery, Route
from flockear_services.streaming.faust_internals import DeliveredConsumer
from flockear_services.streaming.kafka_settings import KafkaSettings
from flockear_services.streaming.outbox import Outbox
from flockear_services.streaming.topic_ids import Ids, topic_ids
from flockear_services.streaming.topics import HELD, MIB

WATCH_S, LAG_S = 1, 3  # between looks at faust, and at the broker
ROLLOUT_S = 300  # by then no replica of the release before is still holding messages
STOP_S = 10  # for the last commit; Kubernetes allows 30
REUSED_BYTES = 30 * MIB  # just under the most that glibc will serve from its heap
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
    """One run of faust. It ends when the offsets that it holds in memory can no longer be trusted."""

    def __init__(self, delivery: Delivery, kafka: KafkaSettings, routes: dict[str, Route[Any]], app: faust.App) -> None:
        self.delivery, self.service, self.kafka, self.routes, self.app = delivery, delivery.service, kafka, routes, app
        self.failure: Exception | None = None
        self.interrupted = False
        topics = app.topic(*routes, key_serializer="raw", value_serializer="raw")
        app.agent(topics, name=self.service.name)(self.agent)
        assert isinstance(app.consumer, DeliveredConsumer)
        self.consumer = app.consumer

    async def run(self, ask_ids: Callable[[], Awaitable[Ids]]) -> None:
        """Raises OutageError to be run anew."""
        ids = await ask_ids()
        self.consumer.may_commit = lambda: self.same_log(ids, ask_ids)
        try:
            async with asyncio.TaskGroup() as tasks:
                for task in self.app.start(), self.watch_faust(), self.service.retry_until_available(self.watch_lag):
                    tasks.create_task(task)
        except ExceptionGroup as errors:
            raise errors.exceptions[0] from None
        finally:
            await asyncio.wait([asyncio.ensure_future(self.app.stop())], timeout=STOP_S)

    async def same_log(self, ids: Ids, ask_ids: Callable[[], Awaitable[Ids]]) -> bool:
        """A topic that was made anew, or a broker that was away and lost its latest writes, uses offsets again."""
        try:
            if await ask_ids() != ids:
                self.failure = self.failure or OutageError("a topic was deleted or made anew; reading it afresh")
            elif self.interrupted:
                self.failure = self.failure or OutageError("Kafka was away; going on from the offsets that it has")
            else:
                return True
        except OutageError:
            pass
        self.interrupted = True
        return False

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
                self.failure = error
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

        def done() -> None:
            self.consumer.delivered[partition] = end

        end = message.offset + 1
        await self.delivery.deliver(route, record, TopicPartition(*partition), message.offset, done)
        self.consumer.handled[partition] = end
        self.service.health.beat()

    async def watch_faust(self) -> None:
        while not (self.failure or self.app.crashed or self.app.should_stop):
            await asyncio.sleep(WATCH_S)
            self.service.health.ready |= not self.app.rebalancing
        raise self.failure or OutageError(f"the consumer stopped: {self.app.crash_reason!r}")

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
                        self.interrupted = True
                        await self.consumer.rewind(TP(*partition), firsts[partition])
                    waiting[partition.topic] += max(ends[partition] - max(offset, firsts[partition]), 0)
                for name, count in waiting.items():
                    metrics.LAG.labels(self.routes[name].topic.name).set(count)
                    if not count:
                        metrics.LAG_SECONDS.labels(self.routes[name].topic.name).set(0)
                if not any(waiting.values()):
                    self.service.health.beat()


async def _retry_held(service: Service, publisher: Publisher) -> None:
    for delay_s in (0, ROLLOUT_S):
        await asyncio.sleep(delay_s)
        count, expired = await service.retry_until_available(lambda: replay(publisher, HELD, service.name))
        if count or expired:
            log.info("trying held messages again", count=count, expired=expired)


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
    # glibc maps each large block anew until it has seen a larger one freed. Those page faults were 16 of the 40 ms
    # that receiving a chunk of 32 channels cost; `bench.live` shows them as the classifier's CPU.
    bytes(REUSED_BYTES)
    by_name = {kafka.name(route.topic): route for route in routes}

    async def follow() -> None:
        await ensure_topics(kafka)
        with tempfile.TemporaryDirectory() as scratch:
            async with topic_ids(kafka, list(by_name)) as ask_ids:
                worker = _Worker(Delivery(service, outbox), kafka, by_name, _app(service.name, kafka, scratch))
                worker.consumer.gather_s = gather_s
                await worker.run(ask_ids)

    async with Publisher(kafka) as publisher:
        await service.retry_until_available(publisher.connect)
        outbox = Outbox(service, publisher)
        async with asyncio.TaskGroup() as tasks:
            for task in service.retry_until_available(follow), outbox.run(), _retry_held(service, publisher), *beside:
                tasks.create_task(task)
