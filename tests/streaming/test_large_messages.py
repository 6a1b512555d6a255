"""Messages in parts, and letters that hold an address in place of audio, on real Kafka."""

import asyncio
import random

import pytest
from aiokafka import TopicPartition
from aiokafka.admin import RecordsToDelete

from flockear.chunking.chunks import cut_chunks
from flockear.errors import DeploymentError
from flockear.messages import Chunk
from flockear_services.runtime.service import Service
from flockear_services.streaming.bus import Publisher, Record, administrator
from flockear_services.streaming.dead_letters import replay
from flockear_services.streaming.delivery import Delivery, Route
from flockear_services.streaming.outbox import Outbox
from flockear_services.streaming.parts import EARLIER_PARTS
from flockear_services.streaming.topics import AUDIO, DEAD, HELD, MAX_MESSAGE_BYTES
from tests.ingest.support import noise
from tests.support.bus import read_topic

SERVICE = Service("classifier", "", 0)


@pytest.fixture(scope="module")
def chunks():
    return list(cut_chunks([noise(21, channels=64)], array="a"))


@pytest.fixture
async def publisher(kafka):
    async with Publisher(kafka) as publisher:
        yield publisher


async def stored(kafka, topic):
    return await asyncio.to_thread(read_topic, kafka, topic)


async def deliver(publisher, records, *, failure=None):
    """As a new replica would. Returns the chunks that reached the handler."""

    async def handle(chunk):
        if failure:
            raise failure
        handled.append(chunk)
        return []

    handled, outbox, finished = [], Outbox(SERVICE, publisher), asyncio.Event()
    delivery, sending = Delivery(SERVICE, outbox), asyncio.create_task(outbox.run())
    for found in records:
        record, partition = (
            Record(AUDIO, found.key, found.value, found.headers),
            TopicPartition(found.topic, found.partition),
        )
        await delivery.deliver(Route(AUDIO, Chunk, handle), record, partition, found.offset, lambda: None)
    await outbox.put([], finished.set)
    await finished.wait()
    sending.cancel()
    return handled


async def expire(kafka, record):
    async with administrator(kafka) as admin:
        await admin.delete_records({TopicPartition(record.topic, record.partition): RecordsToDelete(record.offset + 1)})


async def test_64_channels_arrive_whole_on_every_partition_wherever_a_reader_starts(kafka, publisher, chunks):
    await asyncio.gather(*(publisher.publish([Record.of(AUDIO, chunk)]) for chunk in chunks))
    records = await stored(kafka, AUDIO)
    assert max(len(record.value) for record in records) < MAX_MESSAGE_BYTES
    assert {record.partition for record in records} == {0, 1}
    cut = random.Random(0).randrange(1, 6)
    arrived = await deliver(publisher, records[:cut]) + await deliver(publisher, records[cut:])
    assert sorted(arrived, key=lambda chunk: chunk.start_sample) == chunks


async def test_a_chunk_that_has_lost_a_part_is_not_heard_and_a_wrong_list_is_set_aside(kafka, publisher, chunks):
    await publisher.publish([Record.of(AUDIO, chunks[0])])
    await expire(kafka, (await stored(kafka, AUDIO))[0])
    await publisher.publish([Record(AUDIO, b"a", b"", [(EARLIER_PARTS, b"[1000]")])])
    assert await deliver(publisher, await stored(kafka, AUDIO)) == []
    (letter,) = await stored(kafka, DEAD)
    assert b"does not come before it" in dict(letter.headers)["reason"]


@pytest.mark.parametrize("channels", [4, 24])
async def test_audio_that_is_set_aside_lasts_only_as_long_as_its_topic_keeps_it(kafka, publisher, channels):
    chunk = next(cut_chunks([noise(6, channels)], array="a"))
    await publisher.publish([Record.of(AUDIO, chunk)])
    first = await stored(kafka, AUDIO)
    await deliver(publisher, first, failure=DeploymentError("no such array"))
    assert [letter.value for letter in await stored(kafka, HELD)] == [b""]

    assert await replay(publisher, HELD, "classifier") == (1, 0)
    again = (await stored(kafka, AUDIO))[len(first) :]
    assert await deliver(publisher, again) == [chunk]

    await deliver(publisher, again, failure=DeploymentError("still none"))
    await expire(kafka, first[-1])
    assert await replay(publisher, HELD, "classifier") == (0, 1)
