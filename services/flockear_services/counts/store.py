"""Counts in Redis: what the service writes, and what the exporter and the console read.

Every call blocks, is safe from several threads and replicas, and raises OutageError while Redis is away.
"""

import itertools
import json
import time
import zlib
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from datetime import date, datetime, timedelta
from typing import Any, Literal, NamedTuple

import msgspec
import numpy as np
import redis
from redis.backoff import NoBackoff
from redis.commands.core import Script
from redis.retry import Retry

from flockear.audio import RATE
from flockear.errors import DeploymentError, InputError, OutageError
from flockear.farm import Aisle, Farm, House, Site
from flockear.farm.cages import Cage
from flockear.messages import Located, Sounds, Span
from flockear.ndarrays import Doubles
from flockear.outbreaks.bouts import Tally
from flockear.outbreaks.diary import Entry
from flockear.outbreaks.hearing import array_hearing, setup_of
from flockear.outbreaks.hours import HOUR_S, HOUR_SAMPLES, hour_of, moment_of, pack_cough, split_sounds
from flockear.outbreaks.incident import Incident
from flockear.outbreaks.layout import Layout
from flockear.outbreaks.spike import Spike
from flockear.outbreaks.state import HouseState, current_name, renamed
from flockear_services.counts import keys, scripts
from flockear_services.counts.arrays import ArrayState, array_state
from flockear_services.counts.history import AisleHours, CageCount, Signed, aisles_hours, cage_counts, trimmed

TIMEOUT_S = 5
MAX_DAYS = 400  # that one call of `counts` reads


class ArrayCounts(NamedTuple):
    """All that an array has ever counted."""

    heard_s: int
    sounds: Counter[str]  # by label
    located: Counter[str]  # by outcome
    calls: Counter[str]  # by behaviour


class Server(NamedTuple):
    version: str
    may_evict: bool  # it drops keys when its memory is full
    persists: bool  # it keeps an append-only file


class Store:
    def __init__(self, redis_url: str, farm: Farm) -> None:
        """Does not connect yet."""
        self.farm = farm
        self.houses = {each: house for house in farm.houses for each in house.ids}  # by present and former ids
        self._layouts: dict[str, Layout] = {}
        try:
            # One retry renews a connection that Redis has closed; every command here can safely be repeated.
            self._redis = redis.Redis.from_url(
                redis_url, socket_timeout=TIMEOUT_S, socket_connect_timeout=TIMEOUT_S, retry=Retry(NoBackoff(), 1)
            )
        except ValueError:
            raise InputError("the Redis URL is not valid; write it as redis://HOST:PORT/0") from None
        self._add_cough = self._redis.register_script(scripts.ADD_COUGH)
        self._add_sounds = self._redis.register_script(scripts.ADD_SOUNDS)
        self._review = self._redis.register_script(scripts.REVIEW)
        self._checked = False

    @contextmanager
    def connection(self) -> Iterator[Any]:
        """The Redis client, for this package alone. Raises DeploymentError if a later release has written to it."""
        try:
            if not self._checked:
                found = int(self._redis.get(keys.VERSION) or 0)
                if found > keys.FORMAT:
                    raise DeploymentError(
                        f"Redis holds format {found} and this release reads {keys.FORMAT}; upgrade it"
                    )
                self._redis.set(keys.VERSION, keys.FORMAT)  # an earlier release would miss coughs, so it is shut out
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

    def layout(self, house: House) -> Layout:
        if house.id not in self._layouts:
            self._layouts[house.id] = Layout(house)
        return self._layouts[house.id]

    def add_located(self, located: Located) -> bool:
        """False if it is not counted: it had been already, from this ingest or another, or its clock is ahead.

        Raises DeploymentError for an array or cage that the farm lacks, and InputError for a recording of the future.
        """
        site = self.farm.site(located.array)
        hour, record = pack_cough(located, site)
        cage = ""
        if located.cage and located.outcome == "placed":
            cage = str(Cage.parse(located.cage)._replace(house=site.house.first_id, aisle=site.aisle.first_id))
        offset, may_move = located.start_sample % HOUR_SAMPLES, bool(located.position_m or len(located.candidates) > 1)
        found = (record, located.outcome, cage, located.start_sample, int(may_move))
        return self._run(self._add_cough, site, located, hour, offset, *found) or self._refuse_future(located)

    def add_sounds(self, sounds: Sounds) -> bool:
        """As `add_located`."""
        site, new = self.farm.site(sounds.array), False
        common = {
            "faults": json.dumps(sounds.faults),
            "setup": f"setup:{setup_of(site, sounds.model + sounds.behavior_model)}",
            "hearing": sounds.hearing,
            "mean_hearing": array_hearing(site, sounds.hearing) if sounds.hearing else 1,
        }
        onsets = [sound.start_sample for sound in sounds.sounds if sound.label == "cough"]
        for hour, offset, seconds, tags in split_sounds(sounds, scripts.SLOT_S if sounds.sender else HOUR_S):
            piece = common | {"first": seconds.start, "stop": seconds.stop, "tags": dict(tags)}
            piece["coughs"] = sorted(onsets)[-1:] if tags["label:cough"] else []
            new |= self._run(self._add_sounds, site, sounds, hour, offset, msgspec.msgpack.encode(piece))
        return new or self._refuse_future(sounds)

    def reject(self, located: Located) -> None:
        """Take a cough out of the evidence and of `counts`, even before it has arrived. The totals keep it.

        It does nothing to a cough that is more than eight days old.
        """
        self._run(self._review, self.farm.site(located.array), located, *divmod(located.start_sample, HOUR_SAMPLES), 1)

    def restore(self, located: Located) -> None:
        """Undo `reject`."""
        self._run(self._review, self.farm.site(located.array), located, *divmod(located.start_sample, HOUR_SAMPLES), 0)

    def set_diary(self, house_id: str, entries: Iterable[Entry]) -> None:
        """Replace what was entered for a house. The next evaluation obeys it, together with the farm file's keys."""
        with self.connection() as client:
            client.hset(keys.DIARIES, self.houses[house_id].first_id, msgspec.msgpack.encode(list(entries)))

    def diaries(self) -> dict[str, list[Entry]]:
        return {h: msgspec.msgpack.decode(d, type=list[Entry]) for h, d in self._by_house(keys.DIARIES).items()}

    def cage_totals(self, *, never_falling: bool = False) -> dict[str, int]:
        """All coughs ever placed, for each cage that has had one.

        An evaluation may move a cough to another cage or array. With `never_falling`, a cough counts only once it has
        had time to be moved; and if it is moved later all the same, its first cage skips its next cough.
        """
        with self.connection() as client:
            reads = client.pipeline().hgetall(keys.CAGE_TOTALS).hgetall(keys.CAGE_MOVED).hgetall(keys.CAGE_SHOWN)
            *hashes, fresh, (now_s, _) = reads.zrange(keys.CAGE_FRESH, 0, -1, withscores=True).time().execute()
        totals, moved, shown = ({name.decode(): int(n) for name, n in each.items()} for each in hashes)
        waiting = Counter(cough.decode().split()[0] for cough, came_s in fresh if now_s - came_s < scripts.FRESH_S)
        for cage in moved.keys() | waiting.keys():
            settled = totals.get(cage, 0) - moved.get(cage, 0)
            totals[cage] = max(settled - waiting[cage], shown.get(cage, 0)) if never_falling else settled
        if not any(part.former_ids for parts in self.farm.aisles.values() for part in parts):
            return {cage: coughs for cage, coughs in totals.items() if coughs}
        current: Counter[str] = Counter()
        for cage, coughs in totals.items():
            house = self.houses.get(cage.partition("/")[0])
            current[current_name(house, cage) if house else cage] += coughs
        return dict(+current)

    def array_totals(self) -> dict[str, int]:
        """By `array|kind:value`, where kind is heard, label, call or outcome."""
        with self.connection() as client:
            return {name.decode(): int(count) for name, count in client.hgetall(keys.ARRAY_TOTALS).items()}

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
        grids = {house: msgspec.msgpack.decode(grid) for house, grid in self._by_house(keys.EXPECTED).items()}
        return {h: np.frombuffer(rates, np.float16).reshape(shape).astype(float) for h, (shape, rates) in grids.items()}

    def states(self) -> dict[str, HouseState]:
        """By house, as of the last evaluation."""
        return {h: renamed(_STATE.decode(state), self.houses[h]) for h, state in self._by_house(keys.STATES).items()}

    def evaluated_s(self) -> float:
        """The wall time of the last evaluation; 0 if there has been none."""
        with self.connection() as client:
            return float(client.get(keys.EVALUATED) or 0)

    def open_spikes(self) -> list[Spike]:
        """The oldest first."""
        spikes = (spike for state in self.states().values() for spike in state.spikes if spike.resolved is None)
        return sorted(spikes, key=lambda spike: spike.time)

    def incidents(self) -> list[Incident]:
        """Those that are open or that ended in the last 16 days, the oldest first."""
        return sorted((each for state in self.states().values() for each in state.incidents), key=lambda i: i.time)

    def arrays(self) -> dict[str, ArrayState]:
        """Every array of the farm, by id."""
        with self.connection() as client:
            latest, notes = client.pipeline().hgetall(keys.ARRAYS).hgetall(keys.NOTES).execute()
        return {array: array_state(array, latest.get(array.encode()), notes, time.time()) for array in self.farm.sites}

    def tallies(self, house: str, hours: Sequence[int], aisle: Aisle | None = None) -> list[dict[keys.Place, Tally]]:
        """For each hour, of a house by any of its ids, or of one of its aisles."""
        ids = self.houses[house].ids if house in self.houses else [house]
        names = [keys.tallies_key(each, hour) for hour in hours for each in ids]
        found: list[dict[keys.Place, Tally]] = [{} for _ in hours]
        with self.connection() as client:
            reads = client.pipeline(transaction=False)
            for name in names:
                reads.hkeys(name)
            wanted = tuple(f"{h}/{a}/".encode() for h in ids for a in aisle.ids) if aisle else b""
            fields = [[field for field in own if field.startswith(wanted)] for own in reads.execute()]
            for name, own in zip(names, fields, strict=True):
                reads.hmget(name, own or [""])
            for number, (own, stored) in enumerate(zip(fields, reads.execute(), strict=True)):
                pairs = zip(own, stored, strict=False)
                found[number // len(ids)] |= {keys.Place.parse(f.decode()): _TALLY.decode(t) for f, t in pairs if t}
        return found

    def aisle_hours(self, house: House, aisle: Aisle, hours: range) -> AisleHours:
        return self._between(house, aisle, hours.start * HOUR_S, hours.stop * HOUR_S)[aisle.id]

    def house_hours(self, house: House, hours: range) -> dict[str, AisleHours]:
        """By aisle."""
        return self._between(house, None, hours.start * HOUR_S, hours.stop * HOUR_S)

    def day_hours(self, house: House, day: date) -> dict[str, AisleHours]:
        """A day of the farm's, by aisle. In a time zone that is off the hour, its first and last rows are parts."""
        return self._between(house, None, *self._day_s(day))

    def counts(self, start: datetime, end: datetime, *, by: Literal["hour", "day"] = "hour") -> Iterator[CageCount]:
        """The hours or days from the one that holds `start` to before `end`, without rejected coughs, by time and cage.

        Cages with no cough are left out. Hours are kept for 35 days.
        """
        start, zone = max(start, end - timedelta(days=MAX_DAYS)), self.farm.timezone
        days = (start.astimezone(zone).date() + timedelta(days=n) for n in itertools.count())
        hours = ((hour * HOUR_S, (hour + 1) * HOUR_S) for hour in itertools.count(hour_of(start)))
        for start_s, end_s in map(self._day_s, days) if by == "day" else hours:
            if start_s >= end.timestamp():
                return
            parts = ((h, part) for h in self.farm.houses for _, part in self._parts(h, None, start_s, end_s))
            yield from cage_counts(datetime.fromtimestamp(start_s, zone), parts)

    def _day_s(self, day: date) -> tuple[int, int]:
        midnight = datetime(day.year, day.month, day.day, tzinfo=self.farm.timezone)
        return int(midnight.timestamp()), int((midnight + timedelta(days=1)).timestamp())

    def _parts(self, house: House, aisle: Aisle | None, start_s: int, end_s: int) -> list[tuple[datetime, Signed]]:
        hours = range(start_s // HOUR_S, -(-end_s // HOUR_S))
        return [
            trimmed(h, own, start_s, end_s) for h, own in zip(hours, self.tallies(house.id, hours, aisle), strict=True)
        ]

    def _between(self, house: House, aisle: Aisle | None, start_s: int, end_s: int) -> dict[str, AisleHours]:
        aisles = [aisle] if aisle else house.aisles
        return aisles_hours(self.layout(house), aisles, self._parts(house, aisle, start_s, end_s))

    def _by_house(self, key: str) -> dict[str, bytes]:
        """By present id, for the houses of the farm file."""
        with self.connection() as client:
            stored = client.hgetall(key)
        ids = (each for house in self.farm.houses for each in reversed(house.ids))
        return {self.houses[each].id: stored[each.encode()] for each in ids if each.encode() in stored}

    def _refuse_future(self, message: Span) -> Literal[False]:
        """A recording can be sent again once it is dated rightly, so it is set aside and not dropped."""
        if not message.sender and message.end_sample / RATE > time.time() + scripts.MAX_AHEAD_S:
            when = moment_of(message.end_sample / RATE)
            raise InputError(f"{message.id} is dated {when:%Y-%m-%d %H:%M} UTC, in the future; set that array's clock")
        return False

    def _run(self, script: Script, site: Site, span: Span, hour: int, offset: int, *own: bytes | str | int) -> bool:
        sender = (zlib.crc32(span.sender.encode()) % 0xFFFF + 1).to_bytes(2) if span.sender else b""
        common = (str(keys.place_of(site)), hour, site.array.id, sender, offset, span.end_sample, int(time.time()))
        with self.connection():
            return bool(script(keys.script_keys(site, hour), [*common, *own]))


_TALLY, _STATE = msgspec.msgpack.Decoder(Tally), msgspec.msgpack.Decoder(HouseState)
