"""Asks Kafka for its topics' ids. A topic that is made anew has a new id, and its offsets start again.

Ids came with version 10 of the Metadata request (KIP-516, Kafka 2.8), and aiokafka stops at 5, so that is written here.
"""

from collections.abc import AsyncIterator, Awaitable, Callable, Sequence
from contextlib import asynccontextmanager

from aiokafka import AIOKafkaClient
from aiokafka.protocol.api import Request, RequestStruct, Response
from aiokafka.protocol.types import Boolean, CompactArray, CompactString, Int16, Int32, Int64, Schema, TaggedFields

from flockear.errors import InputError
from flockear_services.streaming.bus import TIMEOUT_S, outages
from flockear_services.streaming.kafka_settings import KafkaSettings

_TEXT, _NODES, _TAGS = CompactString("utf-8"), CompactArray(Int32), ("tags", TaggedFields)
_ID = ("id", Schema(("high", Int64), ("low", Int64)))
_BROKERS = CompactArray(("node", Int32), ("host", _TEXT), ("port", Int32), ("rack", _TEXT), _TAGS)
_PARTITIONS = CompactArray(
    *(("error", Int16), ("number", Int32), ("leader", Int32), ("epoch", Int32)),
    *(("replicas", _NODES), ("in_sync", _NODES), ("offline", _NODES), _TAGS),
)
_TOPICS = CompactArray(
    ("error", Int16), ("name", _TEXT), _ID, ("internal", Boolean), ("partitions", _PARTITIONS), ("rights", Int32), _TAGS
)


class _Answer(Response):  # type: ignore[misc]
    API_KEY, API_VERSION = 3, 10
    SCHEMA = Schema(
        *(("throttle_ms", Int32), ("brokers", _BROKERS), ("cluster", _TEXT), ("controller", Int32)),
        *(("topics", _TOPICS), ("rights", Int32), _TAGS),
    )


class _Question(RequestStruct):  # type: ignore[misc]
    API_KEY, API_VERSION, FLEXIBLE_VERSION, RESPONSE_TYPE = 3, 10, True, _Answer
    SCHEMA = Schema(
        ("topics", CompactArray(_ID, ("name", _TEXT), _TAGS)),
        *(("create", Boolean), ("cluster_rights", Boolean), ("topic_rights", Boolean), _TAGS),
    )


class _Metadata(Request[_Question]):  # type: ignore[misc]
    API_KEY = 3

    def __init__(self, names: Sequence[str]) -> None:
        self.names = names

    def build(self, request_struct_class: type[_Question]) -> _Question:
        return request_struct_class([((0, 0), name, {}) for name in self.names], False, False, False, {})


Ids = dict[str, tuple[int, int]]  # by topic; zeros for one that does not exist


@asynccontextmanager
async def topic_ids(kafka: KafkaSettings, names: Sequence[str]) -> AsyncIterator[Callable[[], Awaitable[Ids]]]:
    """Yield a function that asks for them. It raises OutageError."""
    client = AIOKafkaClient(**kafka.client(), request_timeout_ms=TIMEOUT_S * 1000)

    async def ask() -> Ids:
        with outages(kafka):
            try:
                answer = await client.send(client.get_random_node(), _Metadata(names))
            except NotImplementedError:
                raise InputError(f"Kafka at {kafka.brokers} is too old; FlockEar needs 2.8 or later") from None
        return {name: identity for _, name, identity, *_ in answer.topics}

    try:
        with outages(kafka):
            await client.bootstrap()
        yield ask
    finally:
        await client.close()
