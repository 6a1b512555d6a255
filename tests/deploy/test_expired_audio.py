"""Kafka's retention overtakes a classifier that is away."""

import asyncio
import dataclasses

import pytest
from aiokafka import TopicPartition
from aiokafka.admin import AIOKafkaAdminClient, RecordsToDelete

from deploy.local.processes import FlockEarService, wait_for
from flockear.audio import RATE
from flockear.chunking.chunks import SPAN, cut_chunks
from flockear.farm.file import load_farm
from flockear.messages import Sounds, decode
from flockear_services.counts.store import Store
from flockear_services.streaming.bus import Record
from flockear_services.streaming.topics import AUDIO, SOUNDS
from tests.deploy.chart import DEMO
from tests.ingest.support import noise
from tests.support.bus import publish, read_topic

START_SAMPLE = 1_700_000_000 * RATE


async def expire(kafka, before_offset):
    admin = AIOKafkaAdminClient(**kafka.client())
    await admin.start()
    await admin.delete_records({TopicPartition(kafka.name(AUDIO), 0): RecordsToDelete(before_offset)})
    await admin.close()


def test_it_goes_on_from_the_oldest_audio_left_and_the_rest_is_not_heard(kafka, redis_url, service_env, tmp_path):
    kafka = dataclasses.replace(kafka, partitions=1)
    chunks = list(cut_chunks([noise(6 * SPAN / RATE)], array="demo-a1", start_sample=START_SAMPLE))

    def classify_until(count):
        with FlockEarService("classifier", tmp_path, service_env):
            wait_for(lambda: len(read_topic(kafka, SOUNDS)) >= count, f"{count} chunks to be classified")

    publish(kafka, [Record.of(AUDIO, chunks[0])])
    classify_until(1)
    publish(kafka, [Record.of(AUDIO, chunk) for chunk in chunks[1:]])
    asyncio.run(expire(kafka, before_offset=4))
    classify_until(3)

    store = Store(redis_url, load_farm(DEMO))
    for record in read_topic(kafka, SOUNDS):
        store.add_sounds(decode(record.value, Sounds))
    assert len(chunks) == 6
    assert store.array_totals()["demo-a1|heard:seconds"] == pytest.approx(3 * SPAN / RATE)
