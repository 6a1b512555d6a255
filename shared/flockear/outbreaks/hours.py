"""What is kept of one array's hour: its coughs, and which of its seconds were heard. Hours count from 1970 UTC."""

import struct
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import UTC, datetime
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from flockear.audio import RATE
from flockear.errors import DeploymentError, InputError
from flockear.farm import Site
from flockear.farm.cages import SIDES, Cage
from flockear.messages import Located, Sounds
from flockear.ndarrays import Indices

HOUR_S = 3600
HOUR_SAMPLES = HOUR_S * RATE
MAX_SPAN_HOURS = 24  # a chunk lasts seconds; this bounds the work that one message can cause

CANDIDATES = 3  # cages kept for a cough; further ones hold a few percent of the probability
CERTAIN = 255  # probabilities are kept in a byte
NO_CAGE, NEIGHBOUR = 0, 0xFFFF  # codes that no cage has
RECORD = np.dtype([("offset", "<u4"), ("cages", "<u2", CANDIDATES), ("chances", "u1", CANDIDATES)])
_PACK = struct.Struct(f"<I{CANDIDATES}H{CANDIDATES}B").pack

# A cage's code in its aisle does not depend on the aisle's size, so adding columns or tiers moves no count.
_SIDE_SHIFT, _COLUMN_SHIFT, _COLUMN_MASK, _TIER_MASK = 15, 5, 0x3FF, 0x1F


@dataclass
class Hour:
    coughs: bytearray = field(default_factory=bytearray)  # RECORDs, in any order
    heard: bytearray = field(default_factory=bytearray)  # a bit for each second, the first one highest
    tagged: int = 0  # coughs that the classifier found, whether or not they have been located yet
    rejected: list[int] = field(default_factory=list)  # offsets
    calls: dict[str, int] = field(default_factory=dict)  # by behaviour


class Piece(NamedTuple):
    """The part of a Sounds message that lies in one hour. It owns the whole seconds that begin within it."""

    hour: int
    offset: int
    seconds: range
    counts: Counter[str]  # `label:cough`, `call:foraging` and so on


def hour_of(moment: datetime) -> int:
    return int(moment.timestamp() // HOUR_S)


def moment_of(seconds: float) -> datetime:
    return datetime.fromtimestamp(seconds, UTC)


def cage_code(cage: Cage) -> int:
    return SIDES.index(cage.side) << _SIDE_SHIFT | cage.column << _COLUMN_SHIFT | cage.tier


def unpack_codes(codes: NDArray[np.uint16]) -> tuple[Indices, Indices, Indices]:
    """Each cage's side, column and tier, all counted from 0."""
    wide = codes.astype(np.intp)
    return wide >> _SIDE_SHIFT, (wide >> _COLUMN_SHIFT & _COLUMN_MASK) - 1, (wide & _TIER_MASK) - 1


@lru_cache(maxsize=1 << 16)
def _code_within(name: str, house: str, aisle: str, columns: int, tiers: int) -> int:
    cage = Cage.parse(name)
    if cage[:2] != (house, aisle) or not (1 <= cage.column <= columns and 1 <= cage.tier <= tiers):
        raise DeploymentError(
            f"the farm file has no cage {name} in this array's aisle, {house}/{aisle}, "
            f"which has {columns} columns and {tiers} tiers"
        )
    return cage_code(cage)


def pack_cough(located: Located, site: Site) -> tuple[int, bytes]:
    """Its hour and its RECORD. Raises DeploymentError for a cage that is not in the array's aisle."""
    hour, offset = divmod(located.start_sample, HOUR_SAMPLES)
    codes, chances = [NO_CAGE] * CANDIDATES, [0] * CANDIDATES
    if located.outcome == "neighbour":
        codes[0] = NEIGHBOUR
    elif located.outcome == "placed":
        if located.cage is None:
            raise InputError(f"cough {located.id} is placed but has no cage")
        others = dict(located.candidates)
        listed = others.pop(located.cage, max(0, 1 - sum(others.values())))
        likeliest = [(located.cage, listed if located.cage_probability is None else located.cage_probability)]
        likeliest += sorted(others.items(), key=lambda item: -item[1])[: CANDIDATES - 1]
        wall = site.aisle.cages
        for place, (name, chance) in enumerate(likeliest):
            codes[place] = _code_within(name, site.house.id, site.aisle.id, wall.columns, wall.tiers)
            chances[place] = round(chance * CERTAIN)
    return hour, _PACK(offset, *codes, *chances)


def split_span(start_sample: int, end_sample: int) -> Iterator[Piece]:
    for hour in range(start_sample // HOUR_SAMPLES, (end_sample - 1) // HOUR_SAMPLES + 1):
        start, end = max(start_sample - hour * HOUR_SAMPLES, 0), min(end_sample - hour * HOUR_SAMPLES, HOUR_SAMPLES)
        yield Piece(hour, start, range(-(-start // RATE), -(-end // RATE)), Counter())


def split_sounds(sounds: Sounds) -> list[Piece]:
    if sounds.seconds > MAX_SPAN_HOURS * HOUR_S:
        raise InputError(f"chunk {sounds.id} spans {sounds.seconds:.0f} s; the limit is {MAX_SPAN_HOURS} hours")
    pieces = list(split_span(sounds.start_sample, sounds.end_sample))
    for sound in sounds.sounds:
        if not sounds.start_sample <= sound.start_sample < sounds.end_sample:
            raise InputError(f"chunk {sounds.id} holds a sound that starts outside it, at {sound.start_sample}")
        counts = pieces[sound.start_sample // HOUR_SAMPLES - pieces[0].hour].counts
        counts[f"label:{sound.label}"] += 1
        if sound.label == "normal" and not sound.continues_call:
            counts[f"call:{sound.behavior or 'unknown'}"] += 1
    return pieces
