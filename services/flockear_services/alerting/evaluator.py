"""Sums the hours that changed in Redis, runs detection on them, and stores the verdict.

One replica leads and keeps the ledgers in memory. They are only a cache: a replica that takes over rebuilds them.
"""

import uuid
from collections import defaultdict
from collections.abc import Mapping

import msgspec
import numpy as np
import redis

from flockear.outbreaks.bouts import Tally, tally_hour
from flockear.outbreaks.detect import detect
from flockear.outbreaks.hours import Hour
from flockear.outbreaks.ledger import HISTORY_HOURS, Ledger
from flockear.outbreaks.shifts import find_shifts
from flockear.outbreaks.spike import HouseState
from flockear_services.counts import keys
from flockear_services.counts.store import Store

LEAD_MS = 10_000  # until another replica takes over from one that was killed
MAX_CHANGES = 2000  # array-hours in one evaluation, which bounds its memory
READ_BATCH = 100  # array-hours in one transaction, which keeps Redis answering others
MIN_OPEN_S = 600  # of wall time, so that an outbreak that began and ended within a backlog still notifies


class Evaluator:
    def __init__(self, store: Store) -> None:
        self.store, self.farm = store, store.farm
        self._name = uuid.uuid4().hex
        self._array_at = {keys.place_of(site): array for array, site in self.farm.sites.items()}
        self._ledgers: dict[str, Ledger] = {}
        self._revision: bytes | None = None  # of the stored state that the ledgers match

    def evaluate(self, now_s: float) -> bool:
        """False if another replica leads. Raises OutageError; whatever was not stored is done again next time."""
        with self.store.connection() as client:
            if not client.eval(keys.LEAD, 1, keys.LEADER, self._name, LEAD_MS):
                return False
            revision, states = client.get(keys.REVISION), self.store.states()
            stale, self._revision = revision is None or revision != self._revision, None
            changes = client.zrange(keys.CHANGES, 0, MAX_CHANGES - 1, withscores=True)
            changed = self._tally([member.decode() for member, _ in changes])

            writes = client.pipeline()
            queued: list[tuple[str, str, bytes]] = []
            for house in self.farm.houses:
                state, hours = states.get(house.id, HouseState()), changed.get(house.id, {})
                if stale:
                    self._ledgers[house.id] = Ledger(self.farm, house)
                    for hour in range(state.last_hour, max(state.last_hour - HISTORY_HOURS, -1), -1):
                        self._put(house.id, hour, {})
                for hour in sorted(hours, reverse=True):
                    self._put(house.id, hour, hours[hour])
                if stale or hours:
                    queued += self._judge(self._ledgers[house.id], state, set(hours), now_s)

            with writes:
                writes.watch(keys.REVISION)
                if writes.get(keys.REVISION) != revision:
                    return False
                writes.multi()
                for house_id, hours in changed.items():
                    for hour, tallies in hours.items():
                        key = keys.tallies_key(house_id, hour)
                        writes.hset(key, mapping={place: msgspec.msgpack.encode(t) for place, t in tallies.items()})
                        writes.expire(key, keys.TALLY_TTL_S)
                for key, field, value in queued:
                    writes.hset(key, field, value)
                # An hour that changed again meanwhile has a higher score, and stays.
                writes.zremrangebyscore(keys.CHANGES, 0, changes[-1][1] if changes else 0)
                revision = uuid.uuid4().bytes
                writes.mset({keys.REVISION: revision, keys.EVALUATED: now_s})
                try:
                    writes.execute()
                except redis.WatchError:
                    return False
            self._revision = revision
            return True

    def resign(self) -> None:
        """Let another replica lead at once."""
        with self.store.connection() as client:
            client.eval(keys.LEAD, 1, keys.LEADER, self._name, 1)

    def _tally(self, changes: list[str]) -> dict[str, dict[int, dict[str, Tally]]]:
        """By house, hour and place. It needs no farm file, so a replica with an older one loses nothing."""
        tallies: dict[str, dict[int, dict[str, Tally]]] = defaultdict(lambda: defaultdict(dict))
        for start in range(0, len(changes), READ_BATCH):
            batch = [(place, int(hour)) for place, hour in (c.split(":") for c in changes[start : start + READ_BATCH])]
            with self.store.connection() as client:
                reads = client.pipeline()
                for place, hour in batch:
                    coughs, heard, rest = keys.raw_keys(place, hour)
                    reads.mget(coughs, heard).hgetall(rest)
                answers = reads.execute()
            for (place, hour), (coughs, heard), rest in zip(batch, answers[::2], answers[1::2], strict=True):
                if rest:
                    tallies[place.split("/")[0]][hour][place] = tally_hour(_hour(coughs, heard, rest))
        return tallies

    def _put(self, house: str, hour: int, fresh: Mapping[str, Tally]) -> None:
        tallies = self.store.tallies(house, hour) | dict(fresh)
        self._ledgers[house].put(hour, {self._array_at[p]: t for p, t in tallies.items() if p in self._array_at})

    def _judge(self, ledger: Ledger, state: HouseState, hours: set[int], now_s: float) -> list[tuple[str, str, bytes]]:
        """The hash fields to store."""
        house, false_alarms = ledger.layout.house.id, self.farm.false_alarms_per_house_month
        held = [spike for spike, noticed_s in state.noticed_s.items() if now_s - noticed_s < MIN_OPEN_S]
        verdict = detect(ledger, state.spikes, false_alarms=false_alarms, late_hours=hours, held=held)
        shifts = state.shifts
        if hours != {state.last_hour}:  # only whole hours count for shifts
            whole = ledger.history(ledger.last_hour - 1)
            shifts = find_shifts(whole, shifts, false_alarms=false_alarms) if whole else []
        bouts, expected = verdict.rises.last_whole_hour() if verdict.rises else (None, None)
        state = HouseState(
            last_hour=ledger.last_hour,
            spikes=verdict.spikes,
            shifts=shifts,
            noticed_s={s.id: state.noticed_s.get(s.id, now_s) for s in verdict.spikes if s.resolved is None},
            bouts_per_hour=bouts,
            expected_per_hour=expected,
        )
        fields = [(keys.STATES, house, msgspec.msgpack.encode(state))]
        if verdict.baseline:
            usual = verdict.baseline.usual_coughs_per_hour().astype(np.float16)
            fields.append((keys.EXPECTED, house, msgspec.msgpack.encode((ledger.layout.shape, usual.tobytes()))))
        return fields


def _hour(coughs: bytes | None, heard: bytes | None, rest: Mapping[bytes, bytes]) -> Hour:
    hour = Hour(bytearray(coughs or b""), bytearray(heard or b""), int(rest.get(b"label:cough", 0)))
    for field, count in rest.items():
        kind, _, name = field.decode().partition(":")
        if kind == "rejected":
            hour.rejected.append(int(name))
        elif kind == "call":
            hour.calls[name] = int(count)
    return hour
