"""Guesses when arrays were listening, from a table that has only the times of their coughs."""

from collections.abc import Callable, Mapping

import numpy as np

from flockear.ndarrays import Doubles
from flockear.outbreaks.bouts import BOUT_GAP_S
from flockear.outbreaks.daily_pattern import DAY_HOURS
from flockear.outbreaks.hours import HOUR_S

MISSING_BOUTS = 20  # that a silence should have held before it is taken for an outage
MIN_OUTAGE_S, SURE_OUTAGE_S = HOUR_S, DAY_HOURS * HOUR_S

Expected = Callable[[float, float], float]  # bouts, between two times


def listening_spans(times_s: Mapping[str, Doubles]) -> tuple[list[tuple[str, float, float]], float]:
    """From the sorted times of each array of a house: its spans, and the array-seconds that lie in none.

    A silence is judged by that time of day on the other days, and by what the house's other arrays found meanwhile.
    """
    every_s = np.sort(np.concatenate([np.empty(0), *times_s.values()]))
    if not len(every_s):
        return [], 0
    bouts_s = {array: own_s[np.diff(own_s, prepend=-np.inf) > BOUT_GAP_S] for array, own_s in times_s.items()}
    house_s, spans = np.sort(np.concatenate(list(bouts_s.values()))), []
    for start_s, end_s in _unbroken(every_s, _by_time_of_day(house_s)):
        for array, own_s in times_s.items():
            usual, share = _by_time_of_day(bouts_s[array]), len(bouts_s[array]) / max(len(house_s), 1)

            def expected(from_s: float, to_s: float, usual: Expected = usual, share: float = share) -> float:
                return max(usual(from_s, to_s), share * float(np.ptp(house_s.searchsorted([from_s, to_s]))))

            within_s = np.r_[start_s, own_s[(own_s >= start_s) & (own_s <= end_s)], end_s]
            spans += [(array, *span_s) for span_s in _unbroken(within_s, expected)]
    return spans, len(times_s) * float(np.ptp(every_s)) - sum(end_s - start_s for _, start_s, end_s in spans)


def _by_time_of_day(bouts_s: Doubles) -> Expected:
    days = max(len(np.unique(bouts_s // SURE_OUTAGE_S)), 1)
    per_hour = np.bincount((bouts_s // HOUR_S).astype(np.intp) % DAY_HOURS, minlength=DAY_HOURS) / days

    def expected(from_s: float, to_s: float) -> float:
        return float(per_hour[np.arange(int(from_s // HOUR_S) + 1, int(to_s // HOUR_S)) % DAY_HOURS].sum())

    return expected


def _unbroken(times_s: Doubles, expected: Expected) -> list[tuple[float, float]]:
    gaps_s = np.diff(times_s)
    long = np.flatnonzero(gaps_s > MIN_OUTAGE_S).tolist()
    cuts = [at + 1 for at in long if gaps_s[at] > SURE_OUTAGE_S or expected(*times_s[at : at + 2]) >= MISSING_BOUTS]
    return [(float(part[0]), float(part[-1])) for part in np.split(times_s, cuts)]
