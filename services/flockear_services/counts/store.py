"""Counts in Redis: what the service writes, and what the exporter and the console read.

Every call blocks, is safe from several threads and replicas, and raises OutageError while Redis is away.
"""

import itertools
import json
import time
from collections import Counter, defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime, timedelta
from typing import Any, Literal, NamedTuple

import msgspec
import numpy as np
import redis
from numpy.typing import NDArray
from redis.backoff import NoBackoff
from redis.commands.core import Script
from redis.retry import Retry

from flockear.audio import RATE
from flockear.errors import DeploymentError, InputError, OutageError
from flockear.farm import Aisle, Farm, House, Site
from flockear.farm.cages import SIDES, Cage, wall_shape
from flockear.messages import Fault, Located, Sounds, Span
from flockear.ndarrays import Doubles, Mask
from flockear.outbreaks.bouts import CAGE_TALLY, Tally
from flockear.outbreaks.hours import HOUR_S, HOUR_SAMPLES, hour_of, moment_of, pack_cough, split_sounds, unpack_codes
from flockear.outbreaks.spike import HouseState, Spike
from flockear_services.counts import keys

TIMEOUT_S = 5
MAX_AHEAD_S = 86_400  # a message from further in the future would push a house's history out of its ledger


class ArrayState(NamedTuple):
    """Both times are None for an array that has never been heard."""

    heard_until: datetime | None  # the end of its latest audio
    arrived: datetime | None  # when new audio of it was last counted; later than `heard_until` in a backlog
    faults: dict[int, Fault]  # by channel, in its latest audio


class CageCount(NamedTuple):
    start: datetime  # in the farm's time zone
    cage: str
    coughs: int
    bouts: float


class ArrayCounts(NamedTuple):
    """All that an array has ever counted."""

    heard_s: int
    sounds: Counter[str]  # by label
    located: Counter[str]  # by outcome
    calls: Counter[str]  # by behaviour


class AisleHours(NamedTuple):
    coughs: NDArray[np.int_]  # (hours, sides, columns, tiers), without the rejected ones
    heard: Mask  # (hours,)


class Server(NamedTuple):
    version: str
    may_evict: bool  # it drops keys when its memory is full
    persists: bool  # it keeps an append-only file


class Store:
    def __init__(self, redis_url: str, farm: Farm) -> None:
        """Does not connect yet."""
        self.farm = farm
        try:
            # One retry renews a connection that Redis has closed; every command here can safely be repeated.
            self._redis = redis.Redis.from_url(
                redis_url, socket_timeout=TIMEOUT_S, socket_connect_timeout=TIMEOUT_S, retry=Retry(NoBackoff(), 1)
            )
        except ValueError:
            raise InputError("the Redis URL is not valid; write it as redis://HOST:PORT/0") from None
        self._add_cough = self._redis.register_script(keys.ADD_COUGH)
        self._add_sounds = self._redis.register_script(keys.ADD_SOUNDS)
        self._review = self._redis.register_script(keys.REVIEW)
        self._checked = False

    @contextmanager
    def connection(self) -> Iterator[Any]:
        """The Redis client, for this package alone. Raises DeploymentError if a later release has written to it."""
        try:
            if not self._checked:
                self._redis.set(keys.VERSION, keys.FORMAT, nx=True)
                found = int(self._redis.get(keys.VERSION) or 0)
                if found > keys.FORMAT:
                    raise DeploymentError(
                        f"Redis holds format {found} and this release reads {keys.FORMAT}; upgrade it"
                    )
                self._checked = True
            yield self._redis
        except redis.RedisError as error:
            self._checked = False
            raise OutageError(f"Redis is not answering, or refuses this client: {error}") from error

    def server(self) -> Server:
        """How Redis is set up. Raises DeploymentError if a later release has written to it."""
        with self.connection() as client:
            info = client.info()
        may_evict = bool(info.get("maxmemory")) and info.get("maxmemory_policy") != "noeviction"
        return Server(str(info.get("redis_version")), may_evict, bool(info.get("aof_enabled")))

    def add_located(self, located: Located) -> bool:
        """False if it had been counted already. Raises DeploymentError for an array or cage that the farm lacks."""
        site = self._site(located)
        hour, record = pack_cough(located, site)
        cage = str(Cage.parse(located.cage)) if located.cage and located.outcome == "placed" else ""
        return self._run(self._add_cough, site, hour, record, located.outcome, cage)

    def add_sounds(self, sounds: Sounds) -> bool:
        """False if it had been counted already."""
        site, faults, new = self._site(sounds), json.dumps(sounds.faults), False
        for hour, offset, seconds, counts in split_sounds(sounds):
            span = (offset, seconds.start, seconds.stop, sounds.end_sample)
            tags = [str(part) for pair in counts.items() for part in pair]
            new |= self._run(self._add_sounds, site, hour, *span, faults, *tags)
        return new

    def reject(self, located: Located) -> None:
        """Take a cough out of the evidence and of `counts`, even before it has arrived. The totals keep it.

        It does nothing to a cough that is more than eight days old.
        """
        self._run(self._review, self._site(located), *divmod(located.start_sample, HOUR_SAMPLES), 1)

    def restore(self, located: Located) -> None:
        """Undo `reject`."""
        self._run(self._review, self._site(located), *divmod(located.start_sample, HOUR_SAMPLES), 0)

    def cage_totals(self) -> dict[str, int]:
        """All coughs ever placed, for each cage that has had one."""
        return self._totals(keys.CAGE_TOTALS)

    def array_totals(self) -> dict[str, int]:
        """By `array|kind:value`, where kind is heard, label, call or outcome."""
        return self._totals(keys.ARRAY_TOTALS)

    def array_counts(self) -> dict[str, ArrayCounts]:
        """Every array of the farm, by id."""
        kinds: dict[tuple[str, str], Counter[str]] = defaultdict(Counter)
        for name, count in self.array_totals().items():
            array, _, rest = name.partition("|")
            kind, _, value = rest.partition(":")
            kinds[array, kind][value] = count
        return {
            a: ArrayCounts(kinds[a, "heard"]["seconds"], kinds[a, "label"], kinds[a, "outcome"], kinds[a, "call"])
            for a in self.farm.sites
        }

    def usual_coughs(self) -> dict[str, Doubles]:
        """By house, the coughs an hour of each cell at this time of day, shaped as its `Layout` then was."""
        with self.connection() as client:
            stored = client.hgetall(keys.EXPECTED)
        grids = {house.decode(): msgspec.msgpack.decode(grid) for house, grid in stored.items()}
        return {h: np.frombuffer(rates, np.float16).reshape(shape).astype(float) for h, (shape, rates) in grids.items()}

    def states(self) -> dict[str, HouseState]:
        """By house, as of the last evaluation."""
        with self.connection() as client:
            stored = client.hgetall(keys.STATES)
        return {house.decode(): msgspec.msgpack.decode(state, type=HouseState) for house, state in stored.items()}

    def evaluated_s(self) -> float:
        """The wall time of the last evaluation; 0 if there has been none."""
        with self.connection() as client:
            return float(client.get(keys.EVALUATED) or 0)

    def open_spikes(self) -> list[Spike]:
        """The oldest first."""
        states = self.states()
        spikes = [spike for house in self.farm.houses if house.id in states for spike in states[house.id].spikes]
        return sorted((spike for spike in spikes if spike.resolved is None), key=lambda spike: spike.time)

    def arrays(self) -> dict[str, ArrayState]:
        """Every array of the farm, by id."""
        with self.connection() as client:
            stored = client.hgetall(keys.ARRAYS)
        states = {array: ArrayState(None, None, {}) for array in self.farm.sites}
        for array in states:
            if array.encode() in stored:
                end_sample, arrived_s, faults = stored[array.encode()].split(maxsplit=2)
                times = moment_of(int(end_sample) / RATE), moment_of(int(arrived_s))
                states[array] = ArrayState(*times, msgspec.json.decode(faults, type=dict[int, Fault]))
        return states

    def tallies(self, house: str, hour: int) -> dict[keys.Place, Tally]:
        with self.connection() as client:
            stored = client.hgetall(keys.tallies_key(house, hour))
        return {keys.Place.parse(place.decode()): _TALLY.decode(tally) for place, tally in stored.items()}

    def aisle_hours(self, house: House, aisle: Aisle, hours: range) -> AisleHours:
        found = AisleHours(np.zeros((len(hours), *wall_shape(aisle)), int), np.zeros(len(hours), bool))
        if not (places := [str(keys.place_of(Site(house, aisle, array))) for array in aisle.arrays]):
            return found
        with self.connection() as client:
            reads = client.pipeline(transaction=False)
            for hour in hours:
                reads.hmget(keys.tallies_key(house.id, hour), places)
            answers = reads.execute()
        for row, stored in enumerate(answers):
            tallies = [_TALLY.decode(tally) for tally in stored if tally]
            found.heard[row] = any(tally.heard_s for tally in tallies)
            cages = np.frombuffer(b"".join(tally.cages for tally in tallies), CAGE_TALLY)
            side, column, tier = unpack_codes(cages["code"])
            known = (column < aisle.cages.columns) & (tier < aisle.cages.tiers)
            np.add.at(found.coughs[row], (side[known], column[known], tier[known]), cages["coughs"][known])
        return found

    def counts(self, start: datetime, end: datetime, *, by: Literal["hour", "day"] = "hour") -> Iterator[CageCount]:
        """The hours from the one that holds `start` to before `end`, without rejected coughs, by time and then cage.

        Cages with no cough are left out. Hours are kept for 35 days, and one call reads at most the last 400.
        """
        first = hour_of(max(start, end - timedelta(days=400)))
        hours = range(first, -int(-end.timestamp() // HOUR_S))

        def period(hour: int) -> float:
            local = moment_of(hour * HOUR_S).astimezone(self.farm.timezone)
            return (local.replace(hour=0, minute=0, fold=0) if by == "day" else local).timestamp()

        for begins_s, within in itertools.groupby(hours, period):
            coughs: dict[str, int] = defaultdict(int)
            bouts: dict[str, float] = defaultdict(float)
            for hour, house in itertools.product(within, self.farm.houses):
                for place, tally in self.tallies(house.id, hour).items():
                    cages, aisle = np.frombuffer(tally.cages, CAGE_TALLY), place.aisle
                    columns = (
                        part.tolist() for part in (*unpack_codes(cages["code"]), cages["coughs"], cages["bouts"])
                    )
                    for side, column, tier, cage_coughs, cage_bouts in zip(*columns, strict=True):
                        cage = str(Cage(house.id, aisle, SIDES[side], column + 1, tier + 1))
                        coughs[cage] += cage_coughs
                        bouts[cage] += cage_bouts
            begins = datetime.fromtimestamp(begins_s, self.farm.timezone)
            yield from (CageCount(begins, cage, coughs[cage], bouts[cage]) for cage in sorted(coughs) if coughs[cage])

    def _site(self, message: Span) -> Site:
        if message.end_sample / RATE > time.time() + MAX_AHEAD_S:
            when = moment_of(message.end_sample / RATE)
            raise InputError(f"{message.id} is dated {when:%Y-%m-%d %H:%M} UTC, in the future; set that array's clock")
        return self.farm.site(message.array)

    def _run(self, script: Script, site: Site, hour: int, *arguments: bytes | str | int) -> bool:
        with self.connection():
            return bool(
                script(keys.script_keys(site, hour), [str(keys.place_of(site)), hour, site.array.id, *arguments])
            )

    def _totals(self, key: str) -> dict[str, int]:
        with self.connection() as client:
            return {name.decode(): int(count) for name, count in client.hgetall(key).items()}


_TALLY = msgspec.msgpack.Decoder(Tally)
