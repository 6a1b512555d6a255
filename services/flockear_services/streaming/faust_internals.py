"""All use of faust's private names. Its tests fail when a release of faust changes one of them.

Faust has no public way to choose which offset is committed, and it acknowledges messages that were never handled.
"""

import asyncio
from collections.abc import Awaitable, Callable
from typing import Any

from faust.transport.consumer import RecordMap
from faust.transport.drivers import aiokafka as driver
from faust.types import TP


class DeliveredConsumer(driver.Consumer):
    """Commits only as far as every message has been delivered, and only while `may_commit` agrees."""

    may_commit: Callable[[], Awaitable[bool]]

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.handled: dict[TP, int] = {}  # their outputs may still be on the way
        self.delivered: dict[TP, int] = {}
        self.gather_s = 0.0

    async def _getmany(self, active_partitions: set[TP] | None, timeout: float) -> RecordMap:  # noqa: ASYNC109
        await asyncio.sleep(self.gather_s)
        return await super()._getmany(active_partitions, timeout)

    async def force_commit(self, *args: Any, **kwargs: Any) -> bool:
        return await self.may_commit() and await super().force_commit(*args, **kwargs)

    def next_offset(self, partition: TP) -> int:
        return max(self.handled.get(partition, 0), self._committed_offset.get(partition) or 0)

    async def rewind(self, partition: TP, offset: int) -> None:
        """For the next start."""
        self.delivered[partition] = self._committed_offset[partition] = offset
        await self._commit({partition: offset})

    def _new_offset(self, tp: TP) -> int | None:
        self._acked[tp].clear()
        self._acked_index[tp].clear()
        self._gap[tp].clear()
        return self.delivered.get(tp)
