"""A rise of the whole house that is too slow for any one day to stand out: a trend in the log of its daily rate."""

from typing import NamedTuple

import numpy as np

from flockear.ndarrays import Doubles, Indices
from flockear.outbreaks.daily_pattern import DAY_HOURS, PSEUDO_COUNT
from flockear.outbreaks.ledger import TINY

MIN_DAYS = 10
MIN_DAY_SHARE = 0.3  # of the exposure of the best day; a day with less is left out
PRIOR_DEVIATION, PRIOR_DAYS = (
    0.17,
    2,
)  # of a day's log rate about the trend, and the days of evidence that this is worth
LOOKS_PER_MONTH = 30  # how many independent tests a sliding trend amounts to. Set on `python -m bench.alerts`
MIN_RISE = 1.3  # from its first days to its last; less is not worth a walk, however sure
END_DAYS = 3  # make the first level and the last
FLAT_SURPRISE, OVER_RISE = 1.5, 1.1  # it ends when the trend is gone, or when the rate is back within this of the first


class Trend(NamedTuple):
    surprise: float
    rise: float  # from the first days to the last, and to the very last if that is lower
    first_row: int
    bouts: float  # from that row on
    expected: float  # at the first days' rate

    def margin(self, *, false_alarms: float) -> float:
        """From zero it is a spike. `false_alarms` is per month."""
        return self.surprise - float(np.log(LOOKS_PER_MONTH / false_alarms)) if self.rise >= MIN_RISE else -np.inf

    @property
    def is_over(self) -> bool:
        return self.surprise < FLAT_SURPRISE or self.rise < OVER_RISE


def find_trend(clock: Indices, bouts: Doubles, exposure: Doubles) -> Trend | None:
    """Over days that end with the last of these hours. None with too few, or if the last was hardly heard."""
    days = len(bouts) // DAY_HOURS
    if days < MIN_DAYS:
        return None
    from scipy.special import stdtr  # slow to import, and of no use to a short recording

    rates = np.bincount(clock, bouts, DAY_HOURS) / np.maximum(np.bincount(clock, exposure, DAY_HOURS), TINY)
    first_row = len(bouts) - days * DAY_HOURS
    seen, usual = (hours[first_row:].reshape(days, -1).sum(1) for hours in (bouts, rates[clock] * exposure))
    (day,) = (usual > MIN_DAY_SHARE * usual.max()).nonzero()
    if len(day) < MIN_DAYS or day[-1] != days - 1:
        return None
    seen, usual = seen[day], usual[day]
    levels, centred = np.log((seen + PSEUDO_COUNT) / (usual + PSEUDO_COUNT)), day - day.mean()
    slope = centred @ levels / (centred @ centred)
    squares, freedom = ((levels - levels.mean() - slope * centred) ** 2).sum(), len(day) - 2 + PRIOR_DAYS
    variance = (squares + PRIOR_DAYS * (PRIOR_DEVIATION**2 + 1 / usual.mean())) / freedom
    chance = stdtr(freedom, -slope / np.sqrt(variance / (centred @ centred)))
    first, last = np.exp(levels[:END_DAYS].mean()), np.exp(levels[-END_DAYS:].mean())
    rise = min(last, MIN_RISE * np.exp(levels[-1])) / first
    first_row += int(day[0]) * DAY_HOURS
    return Trend(
        float(-np.log(max(chance, TINY))), float(rise), first_row, float(seen.sum()), float(first * usual.sum())
    )
