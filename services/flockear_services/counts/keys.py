"""The layout of FlockEar's counts in Redis.

What is kept of a place's hour has several keys, which expire together. A house or aisle is stored under its
first id, so that it can be renamed.
"""

from typing import NamedTuple

from flockear.farm import Site

FORMAT = 2
RAW_TTL_S = 8 * 86_400  # from the last write; longer than the topics keep a message, so every replay is recognised
TALLY_TTL_S = 35 * 86_400  # five weeks of counts for the vet

PREFIX = "flockear:alerting:"
VERSION = PREFIX + "version"
CAGE_TOTALS = PREFIX + "cage-totals"  # hash: coughs by cage
CAGE_MOVED = PREFIX + "cage-moved"  # hash: those of them that settling gave to another cage or array, by cage
CAGE_SHOWN = PREFIX + "cage-shown"  # hash: the most that a cage had before that
CAGE_FRESH = PREFIX + "cage-fresh"  # sorted set: `cage id` of coughs that may yet be moved, scored by when they came
ARRAY_TOTALS = PREFIX + "array-totals"  # hash: by `array|kind:value`
ARRAYS = PREFIX + "arrays"  # hash: `end_sample arrival_s faults` by array
NOTES = PREFIX + "notes"  # hash: MessagePack lists by `array|subject`; `arrays.py` reads them
DIARIES = PREFIX + "diaries"  # hash: the entries from the console, by house
CHANGES = PREFIX + "changes"  # sorted set: `place:hour` that await evaluation, scored by SEQUENCE
SEQUENCE = PREFIX + "sequence"
STATES = PREFIX + "states"  # hash: HouseState by house
EXPECTED = PREFIX + "expected"  # hash: a layout's shape and its cells' usual coughs an hour, by house
REVISION = PREFIX + "revision"  # changes with each evaluation that is stored
EVALUATED = PREFIX + "evaluated"  # the wall time of the last evaluation
LEADER = PREFIX + "leader"  # the replica that evaluates


class Place(NamedTuple):
    """Where an array hung when it heard something. In a key it is `house/aisle/array`."""

    house: str
    aisle: str
    array: str

    @classmethod
    def parse(cls, text: str) -> "Place":
        return cls(*text.split("/"))

    def __str__(self) -> str:
        return "/".join(self)


def place_of(site: Site) -> Place:
    return Place(site.house.first_id, site.aisle.first_id, site.array.id)


def raw_keys(place: Place, hour: int) -> list[str]:
    """Hour.coughs, Hour.heard, a hash of the rest, which ingest owns each slot, and the coughs of format 1."""
    return [f"{PREFIX}{part}:{place}:{hour}" for part in ("records", "heard", "hour", "senders", "coughs")]


def tallies_key(house: str, hour: int) -> str:
    """A hash of Tally by place."""
    return f"{PREFIX}tallies:{house}:{hour}"


def script_keys(site: Site, hour: int) -> list[str]:
    shared = [CHANGES, SEQUENCE, CAGE_TOTALS, ARRAY_TOTALS, ARRAYS, NOTES, CAGE_FRESH]
    return [*raw_keys(place_of(site), hour), tallies_key(site.house.first_id, hour), *shared]
