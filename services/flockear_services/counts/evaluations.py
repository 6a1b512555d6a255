"""The evaluator's side of the store: the lease, the hours that changed, and the verdicts that it writes back.

Every call blocks, and raises OutageError while Redis is away.
"""

import uuid
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import msgspec
import numpy as np
import redis

from flockear.ndarrays import Doubles
from flockear.outbreaks.bouts import Tally
from flockear.outbreaks.hours import Hour
from flockear.outbreaks.state import HouseState
from flockear_services.counts import keys, scripts
from flockear_services.counts.store import Store
from flockear_services.counts.version1 import upgraded_records

LEASE_MS = 10_000  # until another replica takes over from one that was killed
MAX_CHANGES = 2000  # array-hours in one evaluation, which bounds its memory
READ_BATCH = 100  # array-hours in one transaction, which keeps Redis answering others


class Changes(NamedTuple):
    """What awaited evaluation at one moment."""

    revision: bytes | None  # of the stored verdicts
    hours: list[tuple[keys.Place, int]]
    sequence: float  # of the latest among them


@dataclass
class Results:
    tallies: dict[tuple[keys.Place, int], Tally] = field(default_factory=dict)  # by place and hour
    moved: Counter[str] = field(default_factory=Counter)  # how Tally.moved has changed, by the cage's stored name
    states: dict[str, HouseState] = field(default_factory=dict)  # by house
    usual_coughs: dict[str, Doubles] = field(default_factory=dict)  # by house: each cell's, an hour, as `Layout.shape`


class Evaluations:
    def __init__(self, store: Store) -> None:
        self._store, self._name = store, uuid.uuid4().hex

    def lead(self, *, for_ms: int = LEASE_MS) -> bool:
        """Take or renew the lease. False if another replica holds it."""
        with self._store.connection() as client:
            return bool(client.eval(scripts.LEAD, 1, keys.LEADER, self._name, for_ms))

    def changes(self) -> Changes:
        with self._store.connection() as client:
            revision = client.get(keys.REVISION)
            scored = client.zrange(keys.CHANGES, 0, MAX_CHANGES - 1, withscores=True)
        members = (member.decode().split(":") for member, _ in scored)
        hours = [(keys.Place.parse(place), int(hour)) for place, hour in members]
        return Changes(revision, hours, scored[-1][1] if scored else 0)

    def read(self, hours: Sequence[tuple[keys.Place, int]]) -> Iterator[tuple[tuple[keys.Place, int], Hour]]:
        """Those that have not expired. It needs no farm file, so a replica with an older one loses nothing."""
        for start in range(0, len(hours), READ_BATCH):
            batch = hours[start : start + READ_BATCH]
            with self._store.connection() as client:
                reads = client.pipeline()
                for place, hour in batch:
                    coughs, heard, rest, _, coughs_1 = keys.raw_keys(place, hour)
                    reads.mget(coughs, coughs_1, heard).hgetall(rest)
                answers = reads.execute()
            for key, (coughs, coughs_1, heard), rest in zip(batch, answers[::2], answers[1::2], strict=True):
                if rest:
                    yield key, _hour(upgraded_records(coughs_1 or b"") + (coughs or b""), heard, rest)

    def commit(self, changes: Changes, results: Results, now_s: float) -> bytes | None:
        """Store everything and return the new revision, or nothing if another replica has stored since `changes`."""
        revision = uuid.uuid4().bytes
        with self._store.connection() as client, client.pipeline() as writes:
            writes.watch(keys.REVISION)
            if writes.get(keys.REVISION) != changes.revision:
                return None
            writes.multi()
            for (place, hour), tally in results.tallies.items():
                writes.hset(keys.tallies_key(place.house, hour), str(place), msgspec.msgpack.encode(tally))
            for key in {keys.tallies_key(place.house, hour) for place, hour in results.tallies}:
                writes.expire(key, keys.TALLY_TTL_S)
            if moved := [str(part) for pair in results.moved.items() if pair[1] for part in pair]:
                totals = keys.CAGE_TOTALS, keys.CAGE_MOVED, keys.CAGE_SHOWN, keys.CAGE_FRESH
                writes.eval(scripts.MOVE_COUGHS, len(totals), *totals, *moved)
            grids = {h: (rates.shape, rates.astype(np.float16).tobytes()) for h, rates in results.usual_coughs.items()}
            for key, houses in (keys.STATES, results.states.items()), (keys.EXPECTED, grids.items()):
                for house, value in houses:
                    writes.hset(key, self._store.houses[house].first_id, msgspec.msgpack.encode(value))
            # An hour that changed again meanwhile has a higher score, and stays.
            writes.zremrangebyscore(keys.CHANGES, 0, changes.sequence)
            writes.mset({keys.REVISION: revision, keys.EVALUATED: now_s})
            try:
                writes.execute()
            except redis.WatchError:
                return None
        return revision


def _hour(coughs: bytes, heard: bytes | None, rest: Mapping[bytes, bytes]) -> Hour:
    hour = Hour(bytearray(coughs), bytearray(heard or b""), int(rest.get(b"label:cough", 0)))
    for key, count in rest.items():
        kind, _, name = key.decode().partition(":")
        if kind == "rejected":
            hour.rejected.append(int(name))
        elif kind == "call":
            hour.calls[name] = int(count)
        elif kind == "setup":
            hour.setups[int(name)] = int(count)
        elif kind == "hearing":
            hour.hearing_s, hour.measured_s = msgspec.msgpack.decode(count), int(rest[b"measured"])
    return hour
