"""Keeps ingest from outrunning the classifiers, or the audio topic's retention would delete what they have not read.

After each look at the topic, every array may send its share of the room that is left. The ingests of a farm therefore
need not know of each other, however many of them have a spool to empty.
"""

import asyncio
import math
from contextlib import aclosing, suppress

from flockear.farm import Farm
from flockear_services.runtime import metrics
from flockear_services.runtime.service import log
from flockear_services.streaming.bus import Publisher, ensure_topics
from flockear_services.streaming.clock import Clock
from flockear_services.streaming.retention import CHUNK_S, Partition, looks
from flockear_services.streaming.topics import AUDIO

FULL_RATIO = 0.4  # nothing is sent to a partition with this much unread
SHARE = 0.5  # of the room that one look hands out; shares from earlier looks may still be on their way
LOOK_S, SOONEST_LOOK_S = 10, 0.5  # the second, while an array waits


class Room:
    """`watch` must be running. It reads Kafka's clock at each look too, so nothing is sent before that is known."""

    def __init__(self, publisher: Publisher, farm: Farm, clock: Clock) -> None:
        self.publisher, self.farm, self.clock = publisher, farm, clock
        self._chunks: dict[str, float] = {}  # that each array may still send
        self._looked, self._wanted = asyncio.Event(), asyncio.Event()
        self._full = False

    def take(self, array: str) -> bool:
        """Whether the array may send one chunk now."""
        if allowed := self._chunks.get(array, 0) > 0:
            self._chunks[array] -= 1
        return allowed

    async def wait(self, array: str) -> None:
        """Until the array may send one chunk."""
        while not self.take(array):
            self._wanted.set()
            await self._looked.wait()

    async def watch(self) -> None:
        """Runs until it raises OutageError."""
        await ensure_topics(self.publisher.kafka)
        async with aclosing(looks(self.publisher.kafka, self.farm)) as looking:
            while True:
                await self.clock.check(self.publisher)
                self._share_out(await anext(looking))
                self._wanted.clear()
                self._looked.set()
                self._looked.clear()
                await asyncio.sleep(SOONEST_LOOK_S)
                with suppress(TimeoutError):
                    await asyncio.wait_for(self._wanted.wait(), LOOK_S)

    def _share_out(self, partitions: list[Partition]) -> None:
        self._chunks = {}
        for partition in partitions:
            room = FULL_RATIO - partition.unread_ratio
            chunks = SHARE * room * partition.fills_s / CHUNK_S if room > 0 else 0
            for array in partition.arrays:
                self._chunks[array] = min(self._chunks.get(array, math.inf), chunks)
        unread = max(partition.unread_ratio for partition in partitions)
        metrics.AUDIO_UNREAD.labels(AUDIO.name).set(unread)
        metrics.AUDIO_RETENTION.labels(AUDIO.name).set(min(partition.covers_s for partition in partitions))
        if unread >= FULL_RATIO and not self._full:
            log.warning("waiting for the classifier to catch up")
        self._full = unread >= FULL_RATIO
