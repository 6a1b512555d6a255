"""Either method, in an aisle or in open space, behind one call."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from flockear.errors import InputError
from flockear.farm import Farm, Point, Site
from flockear.farm.cages import aisle_cages, cage_centres_m, cage_size_m
from flockear.farm.coverage import within_reach
from flockear.location.locate import Locator
from flockear.location.paper import PaperMethod, Variant
from flockear.location.position import as_point, likeliest_position
from flockear.location.region import Box, box_cells
from flockear.location.steered_response import SteeredResponse
from flockear.messages import Cough, Outcome

PAPER_METHODS: dict[str, Variant] = {"paper": "refined", "paper-phat": "phat", "paper-gcc": "gcc"}
METHODS = ["default", *PAPER_METHODS]
FARTHEST_M = 200  # longer than any house


class Answer(NamedTuple):
    position_m: Point | None = None
    cage: str | None = None
    cage_probability: float | None = None
    outcome: Outcome | None = None  # only the default method in an aisle has one


Method = Callable[[Cough], Answer]


def in_aisle(method: str, farm: Farm, site: Site) -> Method:
    if method in PAPER_METHODS:
        return _paper_in_aisle(PAPER_METHODS[method], site)
    locator = Locator(farm)

    def answer(sound: Cough) -> Answer:
        located = locator.locate(sound)
        return Answer(located.position_m, located.cage, located.cage_probability, located.outcome)

    return answer


def in_box(method: str, mics_m: Sequence[Point], box: Box, temperature_c: float) -> Method:
    """Raises InputError for a box that lies far from the microphones."""
    origin_m = np.mean(mics_m, axis=0)
    if abs(box - origin_m.repeat(2)).max() > FARTHEST_M:
        raise InputError(f"--box reaches more than {FARTHEST_M} m from the microphones; write both in the same metres")
    if method in PAPER_METHODS:
        paper = PaperMethod(mics_m, box, temperature_c, PAPER_METHODS[method])
        return lambda sound: Answer() if (position_m := paper.find(sound)) is None else Answer(as_point(position_m))
    response = SteeredResponse(mics_m - origin_m, box_cells(box - origin_m.repeat(2)), temperature_c)

    def answer(sound: Cough) -> Answer:
        if (belief := response.find(sound)) is None:
            return Answer()
        return Answer(as_point(likeliest_position(belief.points_m, belief.probability) + origin_m))

    return answer


def _paper_in_aisle(variant: Variant, site: Site) -> Method:
    """The paper ends at a position. Here it searches the box around the cages in reach, and names the nearest."""
    house, aisle, array = site
    cages, centres_m, half_m = aisle_cages(house, aisle), cage_centres_m(aisle), cage_size_m(aisle) / 2
    near_m = centres_m[within_reach(array.mics_m, centres_m)]
    if not len(near_m):
        raise InputError(f"array {array.id} hangs out of reach of its aisle's cages; check its mics_m")
    box = np.transpose([near_m.min(axis=0) - half_m, near_m.max(axis=0) + half_m]).ravel()
    paper = PaperMethod(array.mics_m, box, house.temperature_c, variant)

    def answer(sound: Cough) -> Answer:
        if (position_m := paper.find(sound)) is None:
            return Answer()
        return Answer(as_point(position_m), str(cages[np.linalg.norm(centres_m - position_m, axis=1).argmin()]))

    return answer
