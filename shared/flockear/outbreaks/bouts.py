"""Turns an hour's coughs into bouts for each cage. The result does not depend on the order in which they came."""

import msgspec
import numpy as np
from numpy.typing import NDArray

from flockear.audio import RATE
from flockear.ndarrays import Doubles, Indices
from flockear.outbreaks.hours import CERTAIN, HOUR_S, NEIGHBOUR, NO_CAGE, RECORD, Hour, unpack_codes

BOUT_GAP_S = 8  # a hen that coughs again this soon has not begun a new bout
UNPLACED_GAP_S = 2  # with no cage to go by, a longer gap would join different hens
MAX_BOUT_S = 45  # so that a cage that never stops is not one bout for ever
MAX_LOOK_BACK = 64  # coughs; bounds the work in an hour of uproar

CAGE_TALLY = np.dtype([("code", "<u2"), ("coughs", "<u2"), ("bouts", "<f4")])


class Tally(msgspec.Struct, frozen=True, array_like=True):
    """One array's hour, summed. Bouts count only in seconds that were heard; coughs count regardless."""

    heard_s: int
    first_s: int  # the first second heard, within the hour
    end_s: int  # the end of the last one
    bouts: int  # with or without a cage
    cages: bytes  # CAGE_TALLYs
    calls: dict[str, int]


def tally_hour(hour: Hour, *, until_s: int = HOUR_S) -> Tally:
    """`until_s` gives the hour as it stood at that second."""
    coughs = np.frombuffer(hour.coughs, RECORD)
    coughs = coughs[np.argsort(coughs["offset"], kind="stable")]
    heard = np.unpackbits(np.frombuffer(bytes(hour.heard).ljust(HOUR_S // 8 + 1, b"\0"), np.uint8))
    if len(coughs) < hour.tagged:
        # The localizer is behind. Seconds whose coughs are still on their way must not count as quiet ones.
        until_s = min(until_s, int(coughs["offset"][-1]) // RATE + 1 if len(coughs) else 0)
    heard[until_s:] = 0
    if hour.rejected:
        coughs = coughs[~np.isin(coughs["offset"], hour.rejected)]
    coughs = coughs[coughs["cages"][:, 0] != NEIGHBOUR]

    second = coughs["offset"] // RATE
    counted = (heard[second] | heard[second + 1]).astype(bool)  # a chunk can begin within a second
    top = coughs["cages"][:, 0]
    bout = group_bouts(coughs["offset"][counted] / RATE, top[counted])

    # A bout is one piece of evidence, shared among cages as the mean of its placed coughs' probabilities.
    placed_in_bout = np.bincount(bout, top[counted] != NO_CAGE)
    share = np.zeros(len(coughs))
    share[counted] = 1 / np.maximum(placed_in_bout[bout], 1) / CERTAIN
    codes, place = np.unique(coughs["cages"], return_inverse=True)
    place = place.reshape(coughs["cages"].shape)
    cages = np.empty(len(codes), CAGE_TALLY)
    cages["code"] = codes
    cages["coughs"] = np.bincount(place[:, 0], minlength=len(codes)).clip(max=0xFFFF)
    cages["bouts"] = np.bincount(place.ravel(), (coughs["chances"] * share[:, None]).ravel(), len(codes))

    (seconds,) = heard.nonzero()
    first_s, end_s = (int(seconds[0]), int(seconds[-1]) + 1) if len(seconds) else (0, 0)
    return Tally(len(seconds), first_s, end_s, len(placed_in_bout), cages[codes != NO_CAGE].tobytes(), hour.calls)


def group_bouts(times_s: Doubles, codes: NDArray[np.uint16]) -> Indices:
    """Number the bouts of coughs that are in order of time.

    A cough continues the latest one that came shortly before it from the same cage or one beside, above or across from
    it, since the coughs of one bout are often placed a cage apart.
    """
    _, column, tier = unpack_codes(codes)
    own = np.arange(len(codes))
    parent = own.copy()
    seeking = own[1:]
    for back in range(1, MAX_LOOK_BACK + 1):
        seeking = seeking[seeking >= back]
        gap_s = times_s[seeking] - times_s[seeking - back]
        seeking, gap_s = seeking[gap_s <= BOUT_GAP_S], gap_s[gap_s <= BOUT_GAP_S]
        if not len(seeking):
            break
        earlier = seeking - back
        near = (abs(column[seeking] - column[earlier]) <= 1) & (abs(tier[seeking] - tier[earlier]) <= 1)
        has_cage, had_cage = codes[seeking] != NO_CAGE, codes[earlier] != NO_CAGE
        # An unplaced cough may follow any other, but leads no placed one: it would chain far cages together.
        joins = np.where(has_cage, had_cage & near, gap_s <= UNPLACED_GAP_S)
        parent[seeking[joins]] = earlier[joins]
        seeking = seeking[~joins]
    while not np.array_equal(root := parent[parent], parent):
        parent = root
    part = ((times_s - times_s[parent]) // MAX_BOUT_S).astype(np.intp)
    return np.unique(part * len(codes) + parent, return_inverse=True)[1]
