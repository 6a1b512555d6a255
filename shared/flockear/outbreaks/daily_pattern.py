"""What a count usually is at this time of day, and how surprising a departure from that is.

The house's cough rate and each aisle's calls are judged alike: a column of counts against its own earlier days. As in
Farrington et al. (1996, A statistical algorithm for the early detection of outbreaks of infectious disease, JRSS A
159), the reference is the same period of earlier cycles, with overdispersion and without earlier outbreaks.
"""

from typing import NamedTuple

import numpy as np

from flockear.ndarrays import Doubles, Indices, Mask
from flockear.outbreaks.ledger import TINY, History

DAY_HOURS = 24
MONTH_HOURS = 30 * DAY_HOURS
MIN_SHARE_HEARD = 0.25  # of an hour's exposure; a time of day with less history than this has no pattern yet
PRIOR_DAILY_DEVIATION = 0.22  # the standard deviation of a whole day's log rate, until the farm's own days show it
PRIOR_DAYS = 3  # how many days of evidence that guess is worth
PSEUDO_COUNT = 0.5  # keeps the logarithm of a silent hour finite


class Pattern(NamedTuple):
    """Each is (hours, columns). Where `known` is false, the other counts are zero."""

    counts: Doubles
    least: Doubles  # expected; see `learn_pattern` for why there are two
    most: Doubles
    basis: Doubles  # the share of the expected count that is owed to the error of learning it
    known: Mask
    learned: Mask


class Departure(NamedTuple):
    """Each is (windows, columns)."""

    counts: Doubles
    expected: Doubles
    surprise: Doubles  # minus the log of the chance of so large a departure; negative for a fall


def learn_pattern(history: History, counts: Doubles, exposure: Doubles, normal: Mask) -> Pattern:
    """Learn from the `normal` hours before the last day, and expect of each hour what the other days showed.

    When the clocks change, a farm may move its lights with them or keep to the sun. So the rate is learned by both
    clocks, and only a count above the higher or below the lower is a departure. Likewise, around a
    switch of the lights the rate may be that of the hour before or after.
    """
    learned = normal & (exposure > 0)
    learned[-DAY_HOURS:] = False
    own = np.stack([counts * learned, exposure * learned])
    utc_hours = (history.first_hour + np.arange(history.rows)) % DAY_HOURS
    clocks = [utc_hours] + [history.facts["clock"]] * bool(np.ptp((history.facts["clock"] - utc_hours) % DAY_HOURS))
    sums = [(np.arange(DAY_HOURS)[:, None] == clock).astype(float) @ own for clock in clocks]
    others = [by_hour[:, clock] - own for by_hour, clock in zip(sums, clocks, strict=True)]
    for shift in -1, 1:
        beside = sums[-1][:, (clocks[-1] + shift) % DAY_HOURS]
        usable = history.facts["twilight"][:, None] & (beside[1] >= MIN_SHARE_HEARD * exposure)
        others.append(np.where(usable, beside, others[0]))
    other_counts, other_exposure = np.stack(others, 1)
    known = (exposure > 0) & (other_exposure.min(0) >= MIN_SHARE_HEARD * exposure)
    scale = known * exposure / np.maximum(other_exposure, TINY)
    expected = (other_counts + PSEUDO_COUNT) * scale
    return Pattern(counts * known, expected.min(0), expected.max(0), (expected * scale).max(0), known, learned & known)


def departures(pattern: Pattern, windows: Indices, *, end: int | None = None, hourly: Doubles | float = 0) -> Departure:
    """Judge the windows of so many hours that end before row `end`, each against how far such windows have strayed.

    The log of count over expected has a Poisson part and an overdispersion from day to day. That is learned from few
    days, so the tail is Student's. `hourly` is a further variance of single hours, for each column.
    """
    if not pattern.known.any():
        return Departure(*np.zeros((3, len(windows), pattern.known.shape[1])))
    from scipy.special import stdtr  # slow to import, and of no use to a recording of less than a day

    end = len(pattern.counts) if end is None else end
    totals = np.stack([pattern.counts, pattern.least, pattern.most, pattern.basis, pattern.learned]).cumsum(1)
    totals = np.pad(totals, ((0, 0), (1, 0), (0, 0)))
    days = totals[4, -1] / DAY_HOURS

    ends = np.arange(len(pattern.counts) + 1)[::-3]  # windows that overlap more add nothing
    earlier = totals[:, None, ends] - totals[:, np.maximum(ends - windows[:, None], 0)]
    log_ratio, noise, _ = _compare(*earlier[:4])
    weight = (earlier[4] > windows[:, None, None] / 2) / (PRIOR_DAILY_DEVIATION**2 + noise) ** 2
    measured = (weight * (log_ratio**2 - noise)).sum(1) / np.maximum(weight.sum(1), TINY)
    prior = PRIOR_DAILY_DEVIATION**2 * (1 + 1 / np.maximum(days, 1))
    freedom = PRIOR_DAYS + np.maximum(days - 1, 0)
    daily_variance = (PRIOR_DAYS * prior + (freedom - PRIOR_DAYS) * np.maximum(measured, 0)) / freedom

    now = totals[:, None, end] - totals[:, np.maximum(end - windows, 0)]
    log_ratio, noise, expected = _compare(*now[:4])
    chance = stdtr(freedom, -abs(log_ratio) / np.sqrt(daily_variance + noise + hourly / windows[:, None]))
    return Departure(now[0], expected, -np.log(np.maximum(chance, TINY)) * np.sign(log_ratio))


def roughness(pattern: Pattern) -> Doubles:
    """For each column, the variance of the log rate from one learned hour to the next, beyond that of counting."""
    log_ratio, noise, _ = _compare(*pattern[:4])
    pairs = pattern.learned[1:] & pattern.learned[:-1]
    excess = (np.diff(log_ratio, axis=0) ** 2 - noise[1:] - noise[:-1]) / 2
    variance: Doubles = (excess * pairs).sum(0) / (pairs.sum(0) + DAY_HOURS)
    return variance.clip(0)


def _compare(counts: Doubles, least: Doubles, most: Doubles, basis: Doubles) -> tuple[Doubles, Doubles, Doubles]:
    """The log ratio, its variance from counting alone, and the expected count."""
    expected = np.clip(counts, least, most)
    seen, usual = counts + PSEUDO_COUNT, expected + PSEUDO_COUNT
    return np.log(seen / usual), (1 + basis / usual) / np.sqrt(seen * usual), expected
