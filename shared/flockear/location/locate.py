"""The localizer's stage: a cough in, its cage out."""

import math
from collections.abc import Collection
from functools import lru_cache, partial
from typing import NamedTuple

import numpy as np
from msgspec.structs import replace
from numpy.typing import NDArray

from flockear.audio import RATE
from flockear.errors import DeploymentError
from flockear.farm import Aisle, Farm, Site
from flockear.farm.cages import Cage
from flockear.farm.coverage import assign_cages
from flockear.location.channels import MIN_WORKING_MICS
from flockear.location.masked import find_masked
from flockear.location.position import as_point, likeliest_position, likeliest_stretch
from flockear.location.rescoring import rescore
from flockear.location.search import Belief
from flockear.location.search_area import CACHED_LAYOUTS, SearchArea
from flockear.location.steered_response import SteeredResponse
from flockear.messages import Cough, Fault, Located, Outcome
from flockear.ndarrays import Doubles, Indices, Mask

OPENING = RATE // 5  # samples that are tried first; what follows adds little but echoes and other hens
SURELY_OUTSIDE, LIKELY_INSIDE = 0.25, 0.5  # of the probability that lies in the aisle's covered cages
# A mask finds faint coughs of the next aisle too, and three microphones leave a curve of places that crosses this one.
# So neither names a cage with more than this probability behind the aisle's walls.
MAX_BEHIND = 0.07
CLEAR_DB, MAX_BEHIND_IF_CLEAR = 11, 0.3  # a cough that stands out so far has seldom come through a row of cages
MIN_CAGE_PROBABILITY = 0.25  # below it, naming one cage would mislead
MAX_STRETCH_M = 15  # a longer one says no more than the array does
MAX_CANDIDATES, MIN_CANDIDATE = 6, 0.02  # a cage and its neighbours; less likely ones add nothing to an alert
# A board's line of sight clips the corners of other cages, where a hen's head seldom is. This power of the cages'
# probabilities makes them come true; bench.fit_boards fits it, and the next.
BOARD_SHARPENING = 1.8
# Two boards each tend to place a cough at their seam a little too far off, and would leave it to each other. So a board
# weighs its own cages this many times when it chooses; as many coughs are then counted twice as are lost.
BOARD_SEAM_FAVOUR = 2


class _CageLookup(NamedTuple):
    area: SearchArea
    cell_cages: Indices  # each cell's cage; one past the last, where no array of the aisle covers it
    mine: Mask  # for each cage, whether this array answers for it


class Locator:
    """Deterministic, and stateless but for caches."""

    def __init__(self, farm: Farm) -> None:
        self._farm = farm
        self._owners: dict[tuple[str, str], NDArray[np.int16]] = {}
        self._cage_lookup = lru_cache(CACHED_LAYOUTS)(self._build_cage_lookup)

    def locate(self, cough: Cough, *, temperature_c: float | None = None, distrusted: Collection[int] = ()) -> Located:
        """`temperature_c` replaces the farm file's, and the array's microphones in `distrusted` are left out.

        Raises DeploymentError if the farm file lacks the array, or gives it other microphones.
        """
        site = self._farm.site(cough.array)
        mics = _mics_of(cough, site)
        if distrusted:
            doubted: dict[int, Fault] = {row: "noisy" for row, mic in enumerate(mics) if mic in distrusted}
            cough = replace(cough, faults=cough.faults | doubted)
        located = partial(
            Located,
            array=cough.array,
            start_sample=cough.start_sample,
            end_sample=cough.end_sample,
            cough_probability=cough.cough_probability,
            model=cough.model,
            clarity_db=round(max(cough.mask.clarities_db), 1) if cough.mask else None,
        )
        temperature_c = site.house.temperature_c if temperature_c is None else temperature_c
        area, cell_cages, mine = self._cage_lookup(cough.array, mics, temperature_c)
        if (belief := _belief(area.method, cough)) is None:
            return located(outcome="unclear")

        cages = cell_cages.take(belief.cells)
        shares = ranks = np.asarray(np.bincount(cages, belief.probability, len(mine) + 1)[:-1], np.float64)
        if area.method.is_board:
            shares = _sharpened(shares)
            ranks = np.where(mine, BOARD_SEAM_FAVOUR * shares, shares)
        best = int(ranks.argmax())
        outcome = _outcome(shares.sum(), shares[best], mine[best])
        is_sure = area.method.is_board or _behind(belief, site.aisle) <= _allowed_behind(cough)
        if outcome == "placed" and not (is_sure and _working(cough) >= MIN_WORKING_MICS):
            outcome = "unclear"
        if outcome != "placed":
            position_m = likeliest_position(belief.points_m, belief.probability)
            stretch_m = _stretch(belief, area, site.aisle.length_m) if outcome == "unclear" else None
            candidates = _candidates(site, shares) if outcome == "unclear" else {}
            point_m = as_point(position_m + area.origin_m)
            return located(outcome=outcome, position_m=point_m, stretch_m=stretch_m, candidates=candidates)

        candidates = _candidates(site, shares)
        weights, cage = belief.probability * (cages == best), _name(site, best)
        point_m = as_point(belief.points_m.dot(weights) / weights.sum() + area.origin_m)
        return located(
            outcome=outcome, position_m=point_m, cage=cage, cage_probability=candidates[cage], candidates=candidates
        )

    def _build_cage_lookup(self, array_id: str, mics: tuple[int, ...], temperature_c: float) -> _CageLookup:
        house, aisle, array = self._farm.site(array_id)
        if (house.id, aisle.id) not in self._owners:
            self._owners[house.id, aisle.id], _ = assign_cages(aisle)
        owners, area = (
            self._owners[house.id, aisle.id],
            SearchArea.of(aisle, [array.mics_m[mic] for mic in mics], temperature_c),
        )
        cages = area.cages()
        cages[(cages < 0) | (owners[cages] < 0)] = len(owners)
        return _CageLookup(area, cages, owners == aisle.arrays.index(array))


def _mics_of(cough: Cough, site: Site) -> tuple[int, ...]:
    """The array's microphone for each channel."""
    count = len(site.array.mics_m)
    if max(cough.mics) >= count if cough.mics else cough.pcm.channels != count:
        sent = f"microphone {max(cough.mics) + 1}" if cough.mics else f"{cough.pcm.channels} channels"
        raise DeploymentError(
            f"array {cough.array} sent {sent} and the farm file gives it {count} microphones; "
            "give every service the same farm file"
        )
    return tuple(cough.mics or range(count))


def _working(cough: Cough) -> int:
    """A clipped channel keeps its timing."""
    return cough.pcm.channels - sum(fault != "clipped" for fault in cough.faults.values())


def _belief(response: SteeredResponse, cough: Cough) -> Belief | None:
    """A board's microphones, and a sound that has no mask, are weighted by the rises in their own level."""
    if cough.mask and not (response.is_board and _working(cough) >= MIN_WORKING_MICS):
        belief, clues = find_masked(response, cough, cough.mask) or (None, None)
        return rescore(belief, clues) if belief and clues else belief
    belief = response.find(replace(cough, end_sample=min(cough.end_sample, cough.start_sample + OPENING)))
    return response.find(cough) if belief is None and cough.end_sample - cough.start_sample > OPENING else belief


def _behind(belief: Belief, aisle: Aisle) -> float:
    return float(belief.probability[abs(belief.points_m[1]) > aisle.width_m / 2 + aisle.cages.depth_m].sum())


def _allowed_behind(cough: Cough) -> float:
    if _working(cough) <= MIN_WORKING_MICS:
        return MAX_BEHIND
    if not cough.mask:
        return 1
    return MAX_BEHIND_IF_CLEAR if max(cough.mask.clarities_db) >= CLEAR_DB else MAX_BEHIND


def _stretch(belief: Belief, area: SearchArea, length_m: float) -> tuple[float, float] | None:
    from_m, to_m = (x_m + area.origin_m[0] for x_m in likeliest_stretch(belief.points_m[0], belief.probability))
    from_m, to_m = round(max(from_m, 0.0), 1), round(min(to_m, length_m), 1)
    return (from_m, to_m) if 0 < to_m - from_m <= MAX_STRETCH_M else None


def _candidates(site: Site, shares: Doubles) -> dict[str, float]:
    (likely,) = (shares >= MIN_CANDIDATE).nonzero()
    ranked = sorted(zip(likely.tolist(), shares[likely].tolist(), strict=True), key=lambda pair: -pair[1])
    # Rounding down keeps the sum at most 1.
    return {_name(site, cage): math.floor(share * 999.9) / 1000 for cage, share in ranked[:MAX_CANDIDATES]}


def _sharpened(probabilities: Doubles) -> Doubles:
    """The same order and the same sum."""
    powers = probabilities**BOARD_SHARPENING
    return powers * float(probabilities.sum() / (powers.sum() or 1))


def _outcome(inside: float, best: float, is_mine: bool) -> Outcome:
    """Every array weighs all the aisle's covered cages, so those that hear a cough agree on whose it is."""
    if inside < LIKELY_INSIDE:
        return "outside" if inside < SURELY_OUTSIDE else "unclear"
    if not is_mine:
        return "neighbour"
    return "placed" if best >= MIN_CAGE_PROBABILITY else "unclear"


def _name(site: Site, cage: int) -> str:
    return str(Cage.at(site.house, site.aisle, cage))
