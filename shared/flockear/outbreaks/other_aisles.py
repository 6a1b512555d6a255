"""An aisle against the others of its house, for hens that came ill and so have no healthy days to be compared with."""

from typing import NamedTuple

import numpy as np

from flockear.ndarrays import Doubles
from flockear.outbreaks.daily_pattern import DAY_HOURS
from flockear.outbreaks.ledger import TINY

NEW_HOURS = 3 * DAY_HOURS  # an aisle that has been heard for longer is judged by its own history alone
AISLE_DEVIATION = 0.25  # of the log rates of healthy aisles; an assumption
MIN_RATIO, MIN_SIGMAS = 2.5, 3.5
OVER_RATIO = 1.5
MIN_HOURS = 3  # of hearing; in less, a noise that passes could make the difference


class Contrast(NamedTuple):
    """For each aisle."""

    bouts: Doubles
    expected: Doubles  # at the median rate of the others, in the hours in which both were heard
    sigmas: Doubles
    hours: Doubles  # of hearing

    def stands_out(self, aisle: int) -> bool:
        large = self.bouts[aisle] >= MIN_RATIO * self.expected[aisle] > 0
        return bool(large and self.sigmas[aisle] >= MIN_SIGMAS and self.hours[aisle] >= MIN_HOURS)

    def is_over(self, aisle: int) -> bool:
        return bool(self.bouts[aisle] < OVER_RATIO * self.expected[aisle] and self.hours[aisle] >= MIN_HOURS)


def contrast(bouts: Doubles, cage_hours: Doubles, cages: Doubles) -> Contrast:
    """From (hours, aisles), and each aisle's number of cages."""
    rate = bouts.sum(1) / np.maximum(cage_hours.sum(1), TINY)
    shared = np.count_nonzero(cage_hours, axis=1) > 1
    own, usual = shared @ bouts, (rate * shared) @ cage_hours
    levels = np.where(usual > 0, (own + 1) / np.maximum(usual, TINY), np.inf)

    # The median of the others is the middle of all, or its neighbour for an aisle that lies at or below the middle.
    order, middle = np.argsort(levels, kind="stable"), max(int(np.count_nonzero(usual)) - 1, 1) // 2
    peer = order[np.minimum(middle + (order.argsort() <= middle), len(order) - 1)]
    expected = np.where(usual[peer] > 0, levels[peer], 0) * usual
    variance = AISLE_DEVIATION**2 + 1 / (own + 1) + 1 / (own[peer] + 1)
    sigmas = np.log((own + 1) / (expected + 1)) / np.sqrt(variance)
    return Contrast(own, expected, sigmas, shared @ cage_hours / np.maximum(cages, 1))
