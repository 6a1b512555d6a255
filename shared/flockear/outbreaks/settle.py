"""Settles what one chunk cannot: which of several arrays counts a cough, and the cage of a whole bout.

Both depend only on the coughs themselves, not on the order in which they came, so a replay gives the same counts.
"""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence

import numpy as np
from msgspec.structs import replace

from flockear.audio import RATE
from flockear.farm import Farm, Site
from flockear.farm.cages import cage_centres_m
from flockear.messages import OUTCOMES, Located
from flockear.ndarrays import Indices, Mask
from flockear.outbreaks.hours import (
    CERTAIN,
    HOUR_SAMPLES,
    NEIGHBOUR,
    NO_CAGE,
    OUTSIDE,
    PLACED,
    RECORD,
    UNCLEAR,
    Records,
    cage_of,
    pack_cough,
)

SAME_S = 0.2  # between two arrays' onsets of one cough: the sound's travel, the detector's jitter and their clocks
# Along the aisle between the two positions: if both are sure of a cage; across aisles; and otherwise, since an array
# puts a cough from beyond its end somewhere near that end. Set on `python -m bench.alerts_audio`.
SURE_DM, ACROSS_DM, ALONG_DM = 20, 50, 120
SURE = 0.9  # of a cage's probability
REACH_AISLES = 1  # in the farm file's order; farther off, a cough is lost behind the cages
CONTEXT_S = 8  # coughs farther apart than this say nothing about each other
MATE_S = 3  # the chance that two coughs are one hen's fades by e in this time
# A bout's coughs share their errors, so a mate that is sure of a cage multiplies its odds by only one more than this.
MATE_WEIGHT = 4
MIN_POOLED = 0.5  # the probability that an unclear cough needs before it takes its mates' cage
MAX_LOOK_BACK = 64  # coughs; bounds the work in an hour of uproar


def settle(coughs: Sequence[Located], farm: Farm) -> list[Located]:
    """The same coughs in the same order, as they are counted. One that another array counts is a `neighbour`."""
    groups: dict[tuple[str, int], dict[str, list[int]]] = defaultdict(lambda: defaultdict(list))
    for place, cough in sorted(enumerate(coughs), key=lambda pair: pair[1].start_sample):
        groups[farm.site(cough.array).house.id, cough.start_sample // HOUR_SAMPLES][cough.array].append(place)
    settled = list(coughs)
    for arrays in groups.values():
        sites = [farm.site(array) for array in sorted(arrays)]
        packed = [b"".join(pack_cough(coughs[at], site)[1] for at in arrays[site.array.id]) for site in sites]
        before = [np.frombuffer(records, RECORD) for records in packed]
        aisles = [[aisle.id for aisle in site.house.aisles].index(site.aisle.id) for site in sites]
        for site, old, new in zip(sites, before, settle_records(before, aisles), strict=True):
            for row in np.flatnonzero(old != new):
                place = arrays[site.array.id][row]
                settled[place] = _revised(coughs[place], site, old[row], new[row])
    return settled


def settle_records(arrays: Sequence[Records], aisles: Sequence[int]) -> list[Records]:
    """One hour of a house: each array's coughs in order of time, with its aisle's number. Ties go to the first."""
    if not arrays:
        return []
    sizes = [len(coughs) for coughs in arrays]
    coughs = np.frombuffer(b"".join(own.tobytes() for own in arrays), RECORD).copy()
    array = np.arange(len(arrays)).repeat(sizes)
    if len(arrays) > 1:
        _count_once(coughs, array, np.asarray(aisles)[array])
    _pool_bouts(coughs, array)
    return np.split(coughs, np.cumsum(sizes)[:-1])


def is_placed(coughs: Records) -> Mask:
    placed: Mask = (coughs["outcome"] == PLACED) & (coughs["cages"][:, 0] != NO_CAGE)
    return placed


def _close_pairs(times: Indices, within: float) -> Iterator[tuple[Indices, Indices]]:
    """Of sorted times, the earlier and the later of each pair. No time is twice on one side of a batch."""
    later = np.arange(len(times))
    for back in range(1, MAX_LOOK_BACK + 1):
        later = later[later >= back]
        later = later[times[later] - times[later - back] <= within]
        if not len(later):
            return
        yield later - back, later


def _count_once(coughs: Records, array: Indices, aisle: Indices) -> None:
    offsets, along_dm = coughs["offset"].astype(np.intp), coughs["along_dm"].astype(np.intp)
    known = np.flatnonzero((along_dm > 0) & (coughs["settled"] == 0))
    known = known[np.argsort(offsets[known], kind="stable")]
    if not (pairs := list(_close_pairs(offsets[known], SAME_S * RATE))):
        return
    earlier, later = known[np.concatenate(pairs, axis=1)]
    one, other = np.r_[earlier, later], np.r_[later, earlier]
    placed, outcome, clarity = is_placed(coughs), coughs["outcome"], coughs["clarity"].copy()
    apart = abs(aisle[one] - aisle[other])
    sure = placed & (coughs["chances"][:, 0] >= SURE * CERTAIN)
    reach_dm = np.where(apart > 0, ACROSS_DM, np.where(sure[one] & sure[other], SURE_DM, ALONG_DM))
    same = (array[one] != array[other]) & (abs(along_dm[one] - along_dm[other]) <= reach_dm)

    def beaten(*keys: Indices | Mask) -> Mask:
        rank = np.lexsort((-array, coughs["chances"][:, 0], *reversed(keys))).argsort()
        worse: Mask = rank[one] < rank[other]
        return worse

    # Where two arrays meet, the one that names a cage counts it. If each leaves it to the other, one takes it anyway.
    seam = same & (apart == 0) & beaten(sure, placed, outcome == UNCLEAR, outcome == NEIGHBOUR, clarity)
    outcome[other[seam & (outcome[other] == NEIGHBOUR)]] = UNCLEAR
    outcome[one[seam]] = NEIGHBOUR
    np.maximum.at(clarity, other[seam], clarity[one[seam]])

    # Across aisles the clearest wins. But a spread array that names a cage has measured the distance, and is believed.
    doubtful = ~placed | (coughs["board"] > 0)
    across = same & (apart > 0) & (apart <= REACH_AISLES) & doubtful[one] & (outcome[other] != NEIGHBOUR)
    outcome[one[across & beaten(~doubtful, outcome != OUTSIDE, clarity)]] = NEIGHBOUR


def _pool_bouts(coughs: Records, array: Indices) -> None:
    """Weigh each cough's candidate cages by how much the placed coughs just before and after it favour them."""
    open_to_doubt = np.isin(coughs["outcome"], (PLACED, UNCLEAR)) & (coughs["settled"] == 0)
    rows = np.flatnonzero(open_to_doubt & (coughs["cages"][:, 0] != NO_CAGE))
    codes, chances, placed = coughs["cages"][rows], coughs["chances"][rows] / CERTAIN, is_placed(coughs)[rows]
    if not (chances[:, 0] < 1).any():
        return
    times = coughs["offset"][rows] + 2 * HOUR_SAMPLES * array[rows]
    support = np.zeros_like(chances)
    for earlier, later in _close_pairs(times, CONTEXT_S * RATE):
        weight = np.exp((times[earlier] - times[later]) / (MATE_S * RATE))
        for own, mate in (earlier, later), (later, earlier):
            agreed = ((codes[own, :, None] == codes[mate, None]) * chances[mate, None]).sum(2)
            support[own] += (weight * placed[mate])[:, None] * agreed
    odds = chances * (1 + MATE_WEIGHT * support)
    pooled = odds / np.maximum(odds.sum(1) + (1 - chances.sum(1)).clip(0), 1e-9)[:, None]
    changes = support.any(1) & (placed | (pooled.max(1) >= MIN_POOLED))
    order, rows = np.argsort(-pooled[changes], kind="stable"), rows[changes]
    coughs["cages"][rows] = np.take_along_axis(codes[changes], order, 1)
    coughs["chances"][rows] = np.rint(CERTAIN * np.take_along_axis(pooled[changes], order, 1))
    coughs["outcome"][rows] = PLACED


def _revised(cough: Located, site: Site, old: np.void, new: np.void) -> Located:
    if new["outcome"] != PLACED:
        outcome = OUTCOMES[int(new["outcome"])]
        return replace(cough, outcome=outcome, cage=None, cage_probability=None, candidates={}, stretch_m=None)
    cages = [cage_of(code, site.house.id, site.aisle.id) for code in new["cages"].tolist() if code != NO_CAGE]
    shares = new["chances"] / max(CERTAIN, int(new["chances"].sum()))
    candidates = {str(cage): math.floor(share * 999.9) / 1000 for cage, share in zip(cages, shares, strict=False)}
    if new["cages"][0] != old["cages"][0] or old["outcome"] != PLACED:
        x_m, y_m, z_m = cage_centres_m(site.aisle)[cages[0].index_in(site.aisle)].tolist()
        cough = replace(cough, position_m=(x_m, y_m, z_m), stretch_m=None)
    cage = str(cages[0])
    return replace(cough, outcome="placed", cage=cage, cage_probability=candidates[cage], candidates=candidates)
