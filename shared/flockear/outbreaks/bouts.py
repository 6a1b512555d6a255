"""Turns an hour's coughs into bouts for each cage. The result does not depend on the order in which they came."""

from collections import Counter
from collections.abc import Mapping
from typing import TypeVar

import msgspec
import numpy as np
from msgspec.structs import replace

from flockear.audio import RATE
from flockear.ndarrays import Doubles, Indices, Mask
from flockear.outbreaks.hearing import Coverage
from flockear.outbreaks.hours import CERTAIN, HOUR_S, NEIGHBOUR, NO_CAGE, RECORD, Hour, Records, unpack_codes
from flockear.outbreaks.settle import MAX_LOOK_BACK, is_placed, settle_records

BOUT_GAP_S = 8  # a hen that coughs again this soon has not begun a new bout
UNPLACED_GAP_S = 2  # with no place to go by, a longer gap would join different hens
SAME_HEN_DM, OTHER_HEN_DM = 20, 80  # along the aisle, between two coughs that have a position but no cage
MAX_BOUT_S = 45  # so that a cage that never stops is not one bout for ever

CAGE_TALLY = np.dtype([("code", "<u2"), ("coughs", "<u2"), ("bouts", "<f4")])

Key = TypeVar("Key")


class Tally(msgspec.Struct, frozen=True, array_like=True):
    """One array's hour, summed. Bouts count only in seconds that were heard; coughs count regardless.

    Release 0.1 stored the first six fields.
    """

    heard_s: int  # listened to, however well
    first_s: int  # the first of those seconds, within the hour
    end_s: int  # the end of the last one
    bouts: int  # with or without a cage
    cages: bytes  # CAGE_TALLYs
    calls: dict[str, int]
    first_column: int = 0  # of `exposure`, counted from 0
    exposure: bytes = (
        b""  # float16 for each of the array's columns: seconds, times hearing, times its share of the cages
    )
    stretches: bytes = b""  # float32 for each column from the aisle's first: the bouts that have only a stretch
    setup: int = 0  # changes with the model and the microphones
    moved: dict[int, int] = {}  # by cage code, the coughs that settling took away, less those that it gave
    until_midnight: "Tally | None" = None  # the first part of an hour that the farm's midnight cuts


def tally_house(
    arrays: Mapping[Key, Hour],
    aisles: Mapping[Key, int],
    coverages: Mapping[Key, Coverage],
    *,
    until_s: int = HOUR_S,
    cut_s: int = 0,
) -> dict[Key, Tally]:
    """One hour of arrays that may hear each other. `aisles` has the number of each one's aisle.

    `until_s` gives the hour as it stood at that second, and `cut_s` is the second at which a new day begins.
    """
    ids = sorted(arrays, key=str)
    found = [arrays[array].records() for array in ids]
    tallies = {}
    for array, old, new in zip(ids, found, settle_records(found, [aisles[array] for array in ids]), strict=True):
        hour, coverage = arrays[array], coverages.get(array)
        tally = _tally(hour, new, coverage, until_s)
        if old.tobytes() != new.tobytes():
            moved = Counter(old["cages"][is_placed(old), 0].tolist())
            moved.subtract(new["cages"][is_placed(new), 0].tolist())
            tally = replace(tally, moved={code: coughs for code, coughs in moved.items() if coughs})
        if cut_s:
            first = _tally(hour, new[new["offset"] < cut_s * RATE], coverage, cut_s)
            calls = {name: count * first.heard_s // max(tally.heard_s, 1) for name, count in hour.calls.items()}
            tally = replace(tally, until_midnight=replace(first, calls=calls))
        tallies[array] = tally
    return tallies


def _tally(hour: Hour, coughs: Records, coverage: Coverage | None, until_s: int) -> Tally:
    heard = np.unpackbits(np.frombuffer(bytes(hour.heard).ljust(HOUR_S // 8 + 1, b"\0"), np.uint8))
    whole_s = int(np.count_nonzero(heard))
    if len(hour.coughs) // RECORD.itemsize < hour.tagged:
        # The localizer is behind. Seconds whose coughs are still on their way must not count as quiet ones.
        offsets = np.frombuffer(hour.coughs, RECORD)["offset"]
        until_s = min(until_s, int(offsets.max()) // RATE + 1 if len(offsets) else 0)
    heard[until_s:] = 0
    coughs = coughs[coughs["outcome"] != NEIGHBOUR]
    second = coughs["offset"] // RATE
    counted = (heard[second] | heard[second + 1]).astype(bool)  # a chunk can begin within a second
    bouts, cages, stretches = _share_bouts(coughs, counted)

    (seconds,) = heard.nonzero()
    first_s, end_s = (int(seconds[0]), int(seconds[-1]) + 1) if len(seconds) else (0, 0)
    first_column, exposure = 0, b""
    if coverage and len(seconds):
        exposure_s = coverage.by_column(hour.hearing_s or [0]) + max(whole_s - hour.measured_s, 0)
        exposure_s *= coverage.shares * len(seconds) / max(whole_s, hour.measured_s)
        first_column, exposure = coverage.columns.start, exposure_s.astype("<f2").tobytes()
    # An hour under two setups, of which one may be unknown, is unlike any hour under one.
    setup = (sum(hour.setups) + (0 < sum(hour.setups.values()) < whole_s)) % (1 << 32)
    return Tally(len(seconds), first_s, end_s, bouts, cages, hour.calls, first_column, exposure, stretches, setup)


def _share_bouts(coughs: Records, counted: Mask) -> tuple[int, bytes, bytes]:
    """A bout is one piece of evidence. Its placed coughs share it among cages, or else its stretches among columns."""
    placed, bout = is_placed(coughs), group_bouts(coughs[counted])
    placed_in_bout = np.bincount(bout, placed[counted])
    share = np.zeros(len(coughs))
    share[counted] = 1 / np.maximum(placed_in_bout[bout], 1) / CERTAIN
    named = coughs["cages"][placed]
    codes = np.unique(named)
    place = codes.searchsorted(named)
    cages = np.empty(len(codes), CAGE_TALLY)
    cages["code"] = codes
    cages["coughs"] = np.bincount(place[:, 0], minlength=len(codes)).clip(max=0xFFFF)
    cages["bouts"] = np.bincount(place.ravel(), (coughs["chances"] * share[:, None])[placed].ravel(), len(codes))

    first, last = coughs["stretch"][counted].astype(np.intp).T
    vague, stretches = (first > 0) & (placed_in_bout[bout] == 0), b""
    if vague.any():
        first, last, bout = first[vague], last[vague], bout[vague]
        each, columns = 1 / np.bincount(bout)[bout] / (last - first + 1), np.arange(1, last.max() + 1)[:, None]
        stretches = (((columns >= first) & (columns <= last)) @ each).astype("<f4").tobytes()
    return len(placed_in_bout), cages[codes != NO_CAGE].tobytes(), stretches


def group_bouts(coughs: Records) -> Indices:
    """Number the bouts of coughs that are in order of time.

    A cough continues the latest one that came shortly before it from the same cage or one beside, above or across from
    it, since the coughs of one bout are often placed a cage apart.
    """
    times_s: Doubles = coughs["offset"] / RATE
    placed, along_dm = is_placed(coughs), coughs["along_dm"].astype(np.intp)
    _, column, tier = unpack_codes(coughs["cages"][:, 0])
    own = np.arange(len(coughs))
    parent = own.copy()
    seeking = own[1:]
    for back in range(1, MAX_LOOK_BACK + 1):
        seeking = seeking[seeking >= back]
        gap_s = times_s[seeking] - times_s[seeking - back]
        seeking, gap_s = seeking[gap_s <= BOUT_GAP_S], gap_s[gap_s <= BOUT_GAP_S]
        if not len(seeking):
            break
        earlier = seeking - back
        joins = (
            placed[earlier] & (abs(column[seeking] - column[earlier]) <= 1) & (abs(tier[seeking] - tier[earlier]) <= 1)
        )
        if not placed[seeking].all():
            # An unplaced cough may follow any other, but leads no placed one: it would chain far cages together.
            apart_dm = abs(along_dm[seeking] - along_dm[earlier])
            known = (along_dm[seeking] > 0) & (along_dm[earlier] > 0)
            follows = (gap_s <= UNPLACED_GAP_S) & ~(known & (apart_dm > OTHER_HEN_DM))
            follows |= known & (apart_dm <= SAME_HEN_DM) & (coughs["stretch"][seeking, 0] > 0)
            joins = np.where(placed[seeking], joins, follows)
        parent[seeking[joins]] = earlier[joins]
        seeking = seeking[~joins]
    while not np.array_equal(root := parent[parent], parent):
        parent = root
    part = ((times_s - times_s[parent]) // MAX_BOUT_S).astype(np.intp)
    return np.unique(part * len(coughs) + parent, return_inverse=True)[1]
