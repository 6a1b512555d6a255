"""The localizer's stage: a cough in, its cage out."""

import math
from functools import lru_cache, partial
from typing import NamedTuple

import numpy as np
from msgspec.structs import replace
from numpy.typing import NDArray

from flockear.audio import RATE
from flockear.cages import Cage
from flockear.coverage import assign_cages
from flockear.errors import DeploymentError
from flockear.farm import Farm, Site
from flockear.localizer.position import as_point, likeliest_position
from flockear.localizer.view import CACHED_LAYOUTS, View
from flockear.messages import Cough, Located, Outcome
from flockear.ndarrays import Doubles, Indices, Mask

OPENING = RATE // 5  # samples that are tried first; what follows adds little but echoes and other hens
MIN_INSIDE, SURELY_OUTSIDE = 0.5, 0.25  # of the probability that lies in the aisle's covered cages
MIN_CAGE_PROBABILITY = 0.25  # below it, naming one cage would mislead
MAX_CANDIDATES, MIN_CANDIDATE = 6, 0.02  # a cage and its neighbours; less likely ones add nothing to an alert
# A board's line of sight clips the corners of other cages, where a hen's head seldom is. This power of the cages'
# probabilities makes them come true in bench.location.
BOARD_SHARPENING = 1.8
# Two boards each tend to place a cough at their seam a little too far off, and would leave it to each other. So a board
# weighs its own cages this many times when it chooses; as many coughs are then counted twice as are lost.
BOARD_SEAM_FAVOUR = 2


class _Outlook(NamedTuple):
    view: View
    cell_cages: Indices  # each cell's cage; one past the last, where no array of the aisle covers it
    mine: Mask  # for each cage, whether this array answers for it


class Locator:
    """Deterministic, and stateless but for caches."""

    def __init__(self, farm: Farm) -> None:
        self._farm = farm
        self._owners: dict[tuple[str, str], NDArray[np.int16]] = {}
        self._outlook = lru_cache(CACHED_LAYOUTS)(self._look_out)

    def locate(self, cough: Cough) -> Located:
        """Raises DeploymentError if the farm file lacks the array, or gives it another number of microphones."""
        site = self._farm.site(cough.array)
        if cough.pcm.channels != len(site.array.mics_m):
            raise DeploymentError(
                f"array {cough.array} sent {cough.pcm.channels} channels and the farm file gives it "
                f"{len(site.array.mics_m)} microphones; give every service the same farm file"
            )
        located = partial(
            Located,
            array=cough.array,
            start_sample=cough.start_sample,
            end_sample=cough.end_sample,
            cough_probability=cough.cough_probability,
            model=cough.model,
        )
        view, cell_cages, mine = self._outlook(cough.array)
        belief = view.finder.find(replace(cough, end_sample=min(cough.end_sample, cough.start_sample + OPENING)))
        if belief is None and cough.end_sample - cough.start_sample > OPENING:
            belief = view.finder.find(cough)
        if belief is None:
            return located(outcome="unclear")

        cages = cell_cages.take(belief.cells)
        shares = ranks = np.asarray(np.bincount(cages, belief.probability, len(mine) + 1)[:-1], np.float64)
        if view.finder.is_board:
            shares = _sharpened(shares)
            ranks = np.where(mine, BOARD_SEAM_FAVOUR * shares, shares)
        best = int(ranks.argmax())
        outcome = _outcome(shares.sum(), shares[best], mine[best])
        if outcome != "placed":
            position_m = likeliest_position(belief.points_m, belief.probability)
            return located(outcome=outcome, position_m=as_point(position_m + view.origin_m))

        (likely,) = (shares >= MIN_CANDIDATE).nonzero()
        ranked = sorted(zip(likely.tolist(), shares[likely].tolist(), strict=True), key=lambda pair: -pair[1])
        # Rounding down keeps the sum at most 1.
        candidates = {_name(site, cage): math.floor(share * 999.9) / 1000 for cage, share in ranked[:MAX_CANDIDATES]}
        weights, cage = belief.probability * (cages == best), _name(site, best)
        point_m = as_point(belief.points_m.dot(weights) / weights.sum() + view.origin_m)
        return located(
            outcome=outcome, position_m=point_m, cage=cage, cage_probability=candidates[cage], candidates=candidates
        )

    def _look_out(self, array_id: str) -> _Outlook:
        house, aisle, array = site = self._farm.site(array_id)
        if (house.id, aisle.id) not in self._owners:
            self._owners[house.id, aisle.id], _ = assign_cages(aisle)
        owners, view = self._owners[house.id, aisle.id], View.of(site)
        cages = view.cages()
        cages[(cages < 0) | (owners[cages] < 0)] = len(owners)
        return _Outlook(view, cages, owners == aisle.arrays.index(array))


def _sharpened(probabilities: Doubles) -> Doubles:
    """The same order and the same sum."""
    powers = probabilities**BOARD_SHARPENING
    return powers * float(probabilities.sum() / (powers.sum() or 1))


def _outcome(inside: float, best: float, is_mine: bool) -> Outcome:
    """Every array weighs all the aisle's covered cages, so those that hear a cough agree on whose it is."""
    if inside < MIN_INSIDE:
        return "outside" if inside < SURELY_OUTSIDE else "unclear"
    if not is_mine:
        return "neighbour"
    return "placed" if best >= MIN_CAGE_PROBABILITY else "unclear"


def _name(site: Site, cage: int) -> str:
    return str(Cage.at(site.house, site.aisle, cage))
