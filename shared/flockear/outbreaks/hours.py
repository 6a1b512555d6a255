"""What is kept of one array's hour: its coughs, and which of its seconds were heard. Hours count from 1970 UTC."""

import math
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
from flockear.messages import OUTCOMES, Located, Sounds
from flockear.ndarrays import Indices

HOUR_S = 3600
HOUR_SAMPLES = HOUR_S * RATE
MAX_SPAN_HOURS = 24  # a chunk lasts seconds; this bounds the work that one message can cause

CANDIDATES = 3  # cages kept for a cough; further ones hold a few percent of the probability
CERTAIN = 255  # probabilities are kept in a byte
NO_CAGE = 0  # a code that no cage has
PLACED, NEIGHBOUR, OUTSIDE, UNCLEAR = map(OUTCOMES.index, ("placed", "neighbour", "outside", "unclear"))
CLARITY_STEPS, LEAST_CLARITY_DB = 4, -10  # in a decibel, and where the byte that holds it begins
SHORT_ARRAY_M = 12  # a cough that such an array heard was near its middle
# Zero stands for "not known" in each field from `board` on.
RECORD = np.dtype(
    [
        ("offset", "<u4"),  # in samples from the start of the hour
        ("cages", "<u2", CANDIDATES),  # the likeliest first
        ("chances", "u1", CANDIDATES),
        ("outcome", "u1"),
        ("board", "u1"),  # 1 if its array cannot tell how far away it was
        ("settled", "u1"),  # 1 if it has been already, as in what `analyze` wrote
        ("clarity", "u1"),
        ("along_dm", "<u2"),
        ("stretch", "<u2", 2),  # its first and last column, counted from 1
    ]
)
_PACK = struct.Struct(f"<I{CANDIDATES}H{CANDIDATES}B4B3H").pack
Records = NDArray[np.void]

# A cage's code in its aisle does not depend on the aisle's size, so adding columns or tiers moves no count.
_SIDE_SHIFT, _COLUMN_SHIFT, _COLUMN_MASK, _TIER_MASK = 15, 5, 0x3FF, 0x1F


@dataclass
class Hour:
    coughs: bytearray = field(default_factory=bytearray)  # RECORDs, in any order
    heard: bytearray = field(default_factory=bytearray)  # a bit for each second, the first one highest
    tagged: int = 0  # coughs that the classifier found, whether or not they have been located yet
    rejected: list[int] = field(default_factory=list)  # offsets
    calls: dict[str, int] = field(default_factory=dict)  # by behaviour
    # For each microphone, the seconds in which hearing was measured, times that hearing. The others count in full.
    hearing_s: list[float] = field(default_factory=list)
    measured_s: int = 0
    setups: dict[int, int] = field(default_factory=dict)  # the seconds under each; see `hearing.setup_of`

    def records(self) -> Records:
        """In order of time, without the rejected ones."""
        coughs = np.frombuffer(self.coughs, RECORD)
        coughs = coughs[np.argsort(coughs["offset"], kind="stable")]
        return coughs[~np.isin(coughs["offset"], self.rejected)] if self.rejected else coughs


class Piece(NamedTuple):
    """The part of a span that lies in one hour, or in one step of it. It owns the seconds that begin within it."""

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


def cage_of(code: int, house: str, aisle: str) -> Cage:
    return Cage(house, aisle, SIDES[code >> _SIDE_SHIFT], code >> _COLUMN_SHIFT & _COLUMN_MASK, code & _TIER_MASK)


_parse_cage = lru_cache(maxsize=1 << 16)(Cage.parse)


def code_within(name: str, site: Site) -> int:
    """The name may have former ids. Raises DeploymentError for a cage that is not in the array's aisle."""
    cage, (house, aisle, _), wall = _parse_cage(name), site, site.aisle.cages
    here = (cage.house == house.id or cage.house in house.ids) and (cage.aisle == aisle.id or cage.aisle in aisle.ids)
    if not (here and 1 <= cage.column <= wall.columns and 1 <= cage.tier <= wall.tiers):
        raise DeploymentError(
            f"the farm file has no cage {name} in this array's aisle, {house.id}/{aisle.id}, "
            f"which has {wall.columns} columns and {wall.tiers} tiers"
        )
    return cage_code(cage)


def pack_cough(located: Located, site: Site, *, settled: bool = False) -> tuple[int, bytes]:
    """Its hour and its RECORD. Raises DeploymentError for a cage that is not in the array's aisle."""
    hour, offset = divmod(located.start_sample, HOUR_SAMPLES)
    others, likeliest = dict(located.candidates), []
    if located.outcome == "placed":
        if located.cage is None:
            raise InputError(f"cough {located.id} is placed but has no cage")
        listed = others.pop(located.cage, max(0, 1 - sum(others.values())))
        likeliest = [(located.cage, listed if located.cage_probability is None else located.cage_probability)]
    likeliest += sorted(others.items(), key=lambda item: -item[1])
    codes, chances = [NO_CAGE] * CANDIDATES, [0] * CANDIDATES
    for place, (name, chance) in enumerate(likeliest[:CANDIDATES]):
        codes[place], chances[place] = code_within(name, site), round(chance * CERTAIN)

    along_m, clarity, wall = located.position_m[0] if located.position_m else None, 0, site.aisle.cages
    if located.clarity_db is not None:
        clarity = _within(CLARITY_STEPS * (located.clarity_db - LEAST_CLARITY_DB), 0xFF)
        mics_m = [mic[0] for mic in site.array.mics_m]
        if along_m is None and max(mics_m) - min(mics_m) <= SHORT_ARRAY_M:
            along_m = sum(mics_m) / len(mics_m)
    along_dm, board = (0, False) if along_m is None else (_within(10 * along_m, 0xFFFF), site.array.is_board)
    stretch = sorted(_within(x_m / wall.width_m + 0.5, wall.columns) for x_m in located.stretch_m or ()) or [0, 0]
    outcome = OUTCOMES.index(located.outcome)
    return hour, _PACK(offset, *codes, *chances, outcome, board, settled, clarity, along_dm, *stretch)


def _within(value: float, most: int) -> int:
    return 1 if math.isnan(value) else round(min(max(value, 1), most))


def split_span(start_sample: int, end_sample: int, step_s: int = HOUR_S) -> Iterator[Piece]:
    """`step_s` must divide an hour."""
    step = step_s * RATE
    for first in range(start_sample - start_sample % step, end_sample, step):
        hour = first // HOUR_SAMPLES
        start, end = max(start_sample, first) - hour * HOUR_SAMPLES, min(end_sample, first + step) - hour * HOUR_SAMPLES
        yield Piece(hour, start, range(-(-start // RATE), -(-end // RATE)), Counter())


def split_sounds(sounds: Sounds, step_s: int = HOUR_S) -> list[Piece]:
    if sounds.seconds > MAX_SPAN_HOURS * HOUR_S:
        raise InputError(f"chunk {sounds.id} spans {sounds.seconds:.0f} s; the limit is {MAX_SPAN_HOURS} hours")
    pieces, step = list(split_span(sounds.start_sample, sounds.end_sample, step_s)), step_s * RATE
    for sound in sounds.sounds:
        if not sounds.start_sample <= sound.start_sample < sounds.end_sample:
            raise InputError(f"chunk {sounds.id} holds a sound that starts outside it, at {sound.start_sample}")
        counts = pieces[sound.start_sample // step - sounds.start_sample // step].counts
        counts[f"label:{sound.label}"] += 1
        if sound.label == "normal" and not sound.continues_call:
            counts[f"call:{sound.behavior or 'unknown'}"] += 1
    return pieces
