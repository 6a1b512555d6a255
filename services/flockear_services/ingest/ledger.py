"""Remembers which recordings were sent with which time, so that none is counted again under another.

The ledger is a compacted topic, which every ingest of a farm shares and which outlives a pod's disk.
"""

from bisect import bisect_right
from collections.abc import AsyncIterator, Collection, Iterable
from dataclasses import dataclass, field

import msgspec
from aiokafka import ConsumerRecord, TopicPartition
from aiokafka.partitioner import DefaultPartitioner

from flockear.chunking.chunks import SPAN
from flockear.errors import InputError
from flockear.messages import Span, decode
from flockear.messages.versioned import decode_versioned
from flockear_services.runtime.service import log
from flockear_services.streaming.bus import Publisher, Record, read_until, reader
from flockear_services.streaming.topics import AUDIO, RECORDINGS, SOUNDS, Topic

VERSION = 1
FILE, EARLIER = b"file:", b"earlier:"  # the beginnings of keys


class Sent(msgspec.Struct, frozen=True, kw_only=True):
    """A recording whose time came from its modification time, which touching or copying it changes."""

    version: int = VERSION
    array: str
    digest: str  # of its audio, without the headers
    size: int  # the bytes of that audio
    name: str
    start_sample: int

    def record(self) -> Record:
        return Record(RECORDINGS, FILE + f"{self.array}:{self.digest}".encode(), msgspec.msgpack.encode(self))


class Earlier(msgspec.Struct, frozen=True, kw_only=True):
    """What Kafka held of an array before the ledger knew of it, which is after an upgrade what the old release sent."""

    version: int = VERSION
    array: str
    runs: list[tuple[int, int]]  # the start and end of each unbroken row of chunks, sorted by `_order`

    @classmethod
    def of(cls, array: str, spans: Iterable[tuple[int, int]]) -> "Earlier":
        runs: list[tuple[int, int]] = []
        for start, end in sorted(spans, key=_order):
            if runs and (start - runs[-1][0]) % SPAN == 0 and start <= runs[-1][1]:
                runs[-1] = runs[-1][0], max(runs[-1][1], end)
            else:
                runs.append((start, end))
        return cls(array=array, runs=runs)

    def sent_until(self, start_sample: int) -> int:
        """The end of the run in which a chunk began at exactly this sample; 0 if none did."""
        place = bisect_right(self.runs, _order((start_sample, 0)), key=_order)
        start, end = self.runs[place - 1] if place else (0, 0)
        return end if (start_sample - start) % SPAN == 0 and start_sample < end else 0

    def record(self) -> Record:
        return Record(RECORDINGS, EARLIER + self.array.encode(), msgspec.msgpack.encode(self))


@dataclass
class Ledger:
    """What is known of the arrays of one source."""

    files: dict[str, Sent] = field(default_factory=dict)  # by digest
    earlier: dict[str, Earlier] = field(default_factory=dict)  # by array


async def read_ledger(publisher: Publisher, arrays: Collection[str]) -> Ledger:
    """It has an `Earlier` for each of `arrays`; one that is missing is made and stored. Raises OutageError."""
    ledger = Ledger()
    async for record in _records(publisher, RECORDINGS):
        kind = Earlier if (record.key or b"").startswith(EARLIER) else Sent
        try:
            entry = decode_versioned(record.value or b"", kind, latest=VERSION, what="ledger entry")
        except InputError as error:
            log.error("an entry of the ledger was passed over", reason=str(error))
            continue
        if isinstance(entry, Sent) and entry.array in arrays:
            ledger.files.setdefault(entry.digest, entry)
        elif isinstance(entry, Earlier) and entry.array in arrays:
            ledger.earlier.setdefault(entry.array, entry)
    for array in set(arrays) - ledger.earlier.keys():
        ledger.earlier[array] = Earlier.of(array, {span async for span in _spans(publisher, array)})
        await publisher.publish([ledger.earlier[array].record()])
    return ledger


def _order(span: tuple[int, int]) -> tuple[int, int]:
    """Chunks of one recording lie whole spans apart, so this keeps them together."""
    return span[0] % SPAN, span[0]


async def _spans(publisher: Publisher, array: str) -> AsyncIterator[tuple[int, int]]:
    """The chunks that await a classifier come first, so that none slips from one topic to the other unseen."""
    for topic in AUDIO, SOUNDS:
        async for record in _records(publisher, topic, array.encode()):
            try:
                span = decode(record.value or b"", Span)
            except InputError:
                continue  # the topic's own reader sets it aside
            yield span.start_sample, span.end_sample


async def _records(publisher: Publisher, topic: Topic, key: bytes | None = None) -> AsyncIterator[ConsumerRecord]:
    """All that the topic holds now, or all with this key."""
    name = publisher.kafka.name(topic)
    numbers = sorted(await (await publisher.connect()).partitions_for(name))
    if key:
        numbers = [DefaultPartitioner()(key, numbers, numbers)]
    async with reader(publisher.kafka) as consumer:
        partitions = [TopicPartition(name, number) for number in numbers]
        consumer.assign(partitions)
        ends = await consumer.end_offsets(partitions)
        for partition in filter(ends.get, partitions):
            consumer.assign([partition])  # or the others would be fetched, and wait in memory
            async for record in read_until(consumer, partition, ends[partition]):
                if key in (None, record.key):
                    yield record
