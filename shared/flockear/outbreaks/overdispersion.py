"""How much healthy cages vary beyond chance, measured in the house itself. The more they do, the higher the bar."""

from typing import NamedTuple

import numpy as np

from flockear.ndarrays import Doubles, Indices
from flockear.outbreaks.daily_pattern import DAY_HOURS
from flockear.outbreaks.ledger import TINY, Counts

PRIOR_SPREAD, PRIOR_SPREAD_CAGES = (
    0.6,
    128,
)  # the variance of cages' factors, and the cages of one bout that outweigh it
MIN_SPREAD, MAX_SPREAD = 0.05, 3.0  # no two cages are quite alike, and beyond the second some of them are sick
TRIMMED_SHARE = 0.01  # of the cages are left out of each variance, as perhaps sick
# These make up for that, and for rates that stray farther than a gamma with the same variance does. The days that are
# measured also straddle the days whose rates differ.
SPREAD_ALLOWANCE, DAILY_ALLOWANCE = 2.0, 5.0
# Where cages differ more than this, they are taken to swing from day to day by this share of the rest, at the least.
# Their own swings take days to measure. Set on `python -m bench.alerts unsteady`.
STEADY_SPREAD, SWING_SHARE = 1.0, 0.25
UNDER_TEST_HOURS = 3  # are left out of the estimate, or a sudden outbreak would raise its own bar


class Overdispersion(NamedTuple):
    runs: float  # variance for each expected bout, from long bouts that count as several
    daily: float  # the relative variance of a cage's rate from day to day

    def variance(self, expected: Counts | Doubles, hours: Indices, doubt: Doubles) -> Doubles:
        """Of each cage's count over windows of so many hours, beyond Poisson. `doubt` is that of its factor."""
        kind = expected.dtype
        relative = doubt.astype(kind) + (self.daily * np.minimum(1, DAY_HOURS / hours)).astype(kind)
        variance: Doubles = (relative * expected + self.runs) * expected
        return variance


def cage_spread(bouts: Doubles, expected: Doubles) -> float:
    """The variance of the cages' factors, given each one's bouts and what an average cage would have had."""
    excess, _, squares = _excess(bouts[None], expected[None], np.zeros(len(bouts)))
    evidence = expected.sum() ** 2 / max(int(np.count_nonzero(expected)), 1)
    trust, variance = evidence / (evidence + PRIOR_SPREAD_CAGES), max(excess / squares, 0)
    # The more cages differ, the more a gamma understates the loudest of them.
    measured = np.clip(SPREAD_ALLOWANCE * variance * (1 + variance), MIN_SPREAD, MAX_SPREAD)
    return float(trust * measured + (1 - trust) * PRIOR_SPREAD)


def measure_overdispersion(bouts: Counts, expected: Counts, doubt: Doubles, spread: float) -> Overdispersion:
    """From (hours, cells). Each counts only as far as it exceeds its standard error."""
    bouts, expected = bouts[:-UNDER_TEST_HOURS], expected[:-UNDER_TEST_HOURS]
    least_daily = SWING_SHARE * max(spread - STEADY_SPREAD, 0)
    if not len(bouts):
        return Overdispersion(0, least_daily)
    days = np.array_split(np.arange(len(bouts)), -(-len(bouts) // DAY_HOURS))
    day_bouts, day_expected = (
        np.stack([matrix[day[0] : day[-1] + 1].sum(0) for day in days]) for matrix in (bouts, expected)
    )
    day_excess, day_total, day_squares = _excess(day_bouts, day_expected, doubt)
    hour_excess, total, squares = _excess(bouts, expected, doubt)

    # Each excess is `runs` x total + `daily` x squares, and the squares of days are far larger than those of hours.
    daily = max((day_excess - hour_excess * day_total / total) / max(day_squares - squares, squares), 0)
    runs = (hour_excess - daily * squares - np.sqrt(2 * squares)) / total
    daily = DAILY_ALLOWANCE * (daily - float(np.sqrt(2 / day_squares)))
    return Overdispersion(max(float(runs), 0), max(daily, least_daily))


def _excess(bouts: Counts | Doubles, expected: Counts | Doubles, doubt: Doubles) -> tuple[float, float, float]:
    """Over (periods, cells): squared errors beyond Poisson and `doubt`, the expected counts, and their squares."""
    errors = bouts - expected
    squares = np.einsum("ij,ij->j", expected, expected)
    excess = np.einsum("ij,ij->j", errors, errors) - bouts.sum(0) - doubt * squares
    kept = len(excess) - 1 - int(TRIMMED_SHARE * np.count_nonzero(squares))
    healthy = np.argpartition(excess, kept)[:kept]
    sums = (float(each[healthy].sum()) for each in (excess, expected.sum(0), squares))
    return next(sums), max(next(sums), TINY), max(next(sums), TINY)
