"""Notices when an aisle's calling rate, or its mix of behaviours, leaves its own pattern for the time of day."""

from collections.abc import Sequence

import numpy as np

from flockear.outbreaks.daily_pattern import DAY_HOURS, departures, learn_pattern
from flockear.outbreaks.hours import HOUR_S, moment_of
from flockear.outbreaks.ledger import History
from flockear.outbreaks.spike import ALL_CALLS, Shift

WINDOWS_H = np.array([2, 4, 8, DAY_HOURS])
LOOKS_PER_MONTH = 90  # how many independent tests those windows amount to. Set on `python -m bench.alerts`
MIN_LEARNED_HOURS = 2 * DAY_HOURS  # calls vary more than coughs do, and a guess at how much would not be safe
MIN_RATIO = 1.25  # up or down; a smaller change is not worth a walk, however sure
HYSTERESIS = 4  # in surprise


def find_shifts(history: History, shifts: Sequence[Shift], *, false_alarms: float) -> list[Shift]:
    """The shifts from now on, given those so far. The history must end with a whole hour. `false_alarms` is per month.

    A change that lasts is learned within days, unlike an outbreak: flocks do change their habits.
    """
    if not history.calls:
        return []
    house, behaviors = history.layout.house, [ALL_CALLS, *history.calls]
    # Another model names and counts calls in its own way, so each aisle starts afresh with its present setup.
    setup_rows = history.setup_rows[:-1].reshape(len(house.aisles), -1).max(1)
    current = np.arange(history.rows)[:, None] >= setup_rows
    each = [calls.astype(float) * current for calls in history.calls.values()]
    total, heard = np.sum(each, 0), history.cage_hours(history.heard) * current
    counts, exposure = np.hstack([total, *each]), np.hstack([heard, *[total] * len(each)])
    pattern = learn_pattern(history, counts, exposure, np.ones((history.rows, 1), bool))
    found = departures(pattern, WINDOWS_H)

    large = abs(np.log((found.counts + 1) / (found.expected + 1))) >= np.log(MIN_RATIO)
    ready = np.count_nonzero(heard[:-DAY_HOURS], axis=0) >= MIN_LEARNED_HOURS
    by_aisle = (len(WINDOWS_H), len(behaviors), len(house.aisles))
    surprise = (abs(found.surprise) * large).reshape(by_aisle) * ready
    bar = np.log(2 * LOOKS_PER_MONTH * counts.shape[1] / false_alarms)

    before, after = {shift.aisle: shift for shift in shifts}, []
    for number, aisle in enumerate(house.aisles):
        old, own = before.get(aisle.id), surprise[:, :, number]
        if own.max() < (max(bar - HYSTERESIS, 1) if old else bar):
            continue
        if old and old.behavior in behaviors:
            kind = behaviors.index(old.behavior)
        else:
            old, kind = None, int(own.max(0).argmax())
        window = own[:, kind].argmax()
        calls, expected = (float(matrix.reshape(by_aisle)[window, kind, number]) for matrix in found[:2])
        since = old.since if old else moment_of((history.first_hour + history.rows - int(WINDOWS_H[window])) * HOUR_S)
        after.append(
            Shift(house=house.id, aisle=aisle.id, behavior=behaviors[kind], calls=calls, expected=expected, since=since)
        )
    return after
