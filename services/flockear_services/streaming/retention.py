"""How long the audio topic can wait for the classifiers, and how much of that they have left unread.

Kafka counts messages, but limits each partition in bytes and in age. The farm file gives the size of the messages.
"""

import math
import time
from collections import defaultdict, deque
from collections.abc import AsyncGenerator
from typing import NamedTuple

from aiokafka import TopicPartition
from aiokafka.admin import AIOKafkaAdminClient
from aiokafka.admin.config_resource import ConfigResource, ConfigResourceType
from aiokafka.partitioner import DefaultPartitioner

from flockear.audio import RATE
from flockear.chunking.chunks import LEAD, SPAN, TAIL
from flockear.errors import OutageError
from flockear.farm import Array, Farm
from flockear_services.streaming.bus import administrator, reader
from flockear_services.streaming.kafka_settings import KafkaSettings
from flockear_services.streaming.parts import PART_BYTES, WHOLE_BYTES
from flockear_services.streaming.topics import AUDIO

CHUNK_S = SPAN / RATE
AGE_STEP_S = 30  # the age of unread audio is known to within this


class Partition(NamedTuple):
    arrays: list[str]  # that send to it
    fills_s: float  # the time in which their live audio reaches its limit in bytes
    covers_s: float  # that, or its limit in age if that is less
    unread_ratio: float  # at 1, audio is deleted before it has been read


def chunk_bytes(array: Array) -> int:
    return 2 * len(array.channels) * (LEAD + SPAN + TAIL)


async def looks(kafka: KafkaSettings, farm: Farm) -> AsyncGenerator[list[Partition], None]:
    """Yield the partitions that the farm uses, as they are each time that the caller asks. Raises OutageError."""
    topic = kafka.name(AUDIO)
    seen: deque[tuple[float, dict[TopicPartition, int]]] = deque()  # when, and the end offsets then
    async with administrator(kafka) as admin, reader(kafka) as consumer:
        while True:
            (described,) = await admin.describe_topics([topic])
            if not described["partitions"]:
                raise OutageError(f"Kafka has no topic {topic} yet")
            loads = _loads(farm, topic, len(described["partitions"]))
            limit_bytes, limit_s = await _limits(kafka, admin)
            read = await admin.list_consumer_group_offsets(kafka.group("classifier"), partitions=list(loads))
            firsts, ends = await consumer.beginning_offsets(list(loads)), await consumer.end_offsets(list(loads))
            positions = {at: max(firsts[at], read[at].offset if at in read else 0) for at in loads}

            now_s = time.monotonic()
            while seen and all(end <= positions.get(at, end) for at, end in seen[0][1].items()):
                seen.popleft()
            if not seen or now_s - seen[-1][0] > AGE_STEP_S:
                seen.append((now_s, ends))

            partitions = []
            for at, load in loads.items():
                fills_s = limit_bytes / load.bytes_per_s
                unread_s = max(ends[at] - positions[at], 0) / load.messages_per_s
                age_s = next((now_s - then_s for then_s, was in seen if was.get(at, 0) > positions[at]), 0)
                ratio = min(max(unread_s / fills_s, age_s / limit_s if unread_s else 0), 1)
                partitions.append(Partition(load.arrays, fills_s, min(fills_s, limit_s), ratio))
            yield partitions


class _Load:
    def __init__(self) -> None:
        self.arrays: list[str] = []
        self.bytes_per_s = self.messages_per_s = 0.0


def _loads(farm: Farm, topic: str, count: int) -> dict[TopicPartition, _Load]:
    """What each partition is sent while every array is live, as `Record.keyed` shares it out."""
    loads: dict[TopicPartition, _Load] = defaultdict(_Load)
    every = list(range(count))
    for site in farm.sites.values():
        size = chunk_bytes(site.array)
        in_parts = size > WHOLE_BYTES
        numbers = every if in_parts else [DefaultPartitioner()(site.array.id.encode(), every, every)]
        for number in numbers:
            load, chunks_per_s = loads[TopicPartition(topic, number)], 1 / CHUNK_S / len(numbers)
            load.arrays.append(site.array.id)
            load.bytes_per_s += chunks_per_s * size
            load.messages_per_s += chunks_per_s * (math.ceil(size / PART_BYTES) if in_parts else 1)
    return loads


async def _limits(kafka: KafkaSettings, admin: AIOKafkaAdminClient) -> tuple[float, float]:
    """Bytes and seconds. A login that may not read the topic's settings takes them to be the ones it would give it."""
    (answer,) = await admin.describe_configs([ConfigResource(ConfigResourceType.TOPIC, kafka.name(AUDIO))])
    config = AUDIO.config(kafka.audio_mib) | {name: value for name, value, *_ in answer.resources[0][-1]}
    size, age_ms = (int(config[key]) for key in ("retention.bytes", "retention.ms"))
    return size if size > 0 else math.inf, age_ms / 1000 if age_ms > 0 else math.inf
