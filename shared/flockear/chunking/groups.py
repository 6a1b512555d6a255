"""Which microphones of a long array are heard together, so that a sound costs the same however long the array is."""

from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from flockear.ndarrays import Doubles, Indices

SHORT_M = 12.0  # an array no longer than this is one group
GROUP_M = 9.5  # along the aisle; in a full house a microphone farther off adds nothing to the nearest
AROUND_M, EARSHOT_M = 7.5, 15.0  # a cough is placed by the microphones within the first, or failing that the second
FEWEST, MOST = 4, 8  # microphones that place a cough on a long array


class Groups(NamedTuple):
    """Neighbouring groups overlap by half, so that every place lies between the microphones of one."""

    members: Indices  # (groups, size); a small group repeats its microphones
    homes: Indices  # for each microphone, the group in whose middle it hangs
    along_m: Doubles  # of each microphone


def is_long(along_m: Sequence[float]) -> bool:
    return max(along_m, default=0) - min(along_m, default=0) > SHORT_M


@lru_cache(maxsize=256)
def group_mics(along_m: tuple[float, ...]) -> Groups:
    places_m = np.array(along_m, float)
    order = np.argsort(places_m, kind="stable")
    ordered_m, reach_m = places_m[order], GROUP_M if is_long(along_m) else SHORT_M
    groups: list[Indices] = []
    first = end = 0
    while end < len(order):
        end = int(ordered_m.searchsorted(ordered_m[first] + reach_m, "right"))
        if end == first + 1 < len(order) and ordered_m[end] - ordered_m[first] <= EARSHOT_M:
            end += 1
        if not groups or order[end - 1] not in groups[-1]:
            groups.append(order[first:end])
        first += max((end - first) // 2, 1)
    size = max(map(len, groups))
    middles_m = np.array([(places_m[group[0]] + places_m[group[-1]]) / 2 for group in groups])
    is_member = np.array([np.isin(np.arange(len(order)), group) for group in groups])
    homes = np.where(is_member, abs(middles_m[:, None] - places_m), np.inf).argmin(axis=0)
    return Groups(np.array([np.resize(group, size) for group in groups]), homes, places_m)


def mics_around(along_m: Sequence[float], mic: int) -> list[int]:
    """The microphones of a long array that place a sound which was loudest at `mic`, in order."""
    ranked = sorted((abs(x_m - along_m[mic]), other) for other, x_m in enumerate(along_m))[:MOST]
    return sorted(
        other for rank, (apart_m, other) in enumerate(ranked) if apart_m <= (EARSHOT_M if rank < FEWEST else AROUND_M)
    )
