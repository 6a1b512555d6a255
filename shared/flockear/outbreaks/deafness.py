"""Notices an array that hears far less than it does at this time of day, and hens in a house that is marked empty."""

from collections.abc import Mapping, Sequence
from datetime import datetime

import msgspec
import numpy as np

from flockear.outbreaks.daily_pattern import DAY_HOURS
from flockear.outbreaks.hearing import DEAF
from flockear.outbreaks.hours import HOUR_S, moment_of
from flockear.outbreaks.ledger import History, Ledger
from flockear.outbreaks.totals import UNMEASURED

FAR_LESS = 0.5  # of the usual hearing
RECOVERY = 1.3  # times the bar, before a deafness ends
MIN_HOUR_HEARD = 0.25  # of an hour, for it to show what is usual
# A flock makes thousands of calls in an hour at each array. Washing and repairs may be mistaken for a few.
HENS_CALLS, HENS_CALLS_PER_HOUR = 50, 200


class Deafness(msgspec.Struct, frozen=True, kw_only=True):
    house: str
    aisle: str
    array: str
    hearing: float
    usual: float | None  # at this time of day; None until a day has been heard
    since: datetime

    def sentence(self) -> str:
        usual = "" if self.usual is None else f", against {self.usual:.0%} at this time on other days"
        return f"Array {self.array} in {self.house}/{self.aisle} would find {self.hearing:.0%} of coughs{usual}."


def find_deafness(history: History, hearing: Mapping[str, float], before: Sequence[Deafness]) -> list[Deafness]:
    """`hearing` is that of the last few minutes, for each array that measures it."""
    layout, was, found = history.layout, {deafness.array: deafness for deafness in before}, []
    for array, aisle in layout.aisle_of_array.items():
        if array not in hearing or hearing[array] >= FAR_LESS * RECOVERY:
            continue
        usual = _usual_hearing(history, layout.columns_of(aisle, layout.coverages[array].columns))
        if hearing[array] < max(DEAF, FAR_LESS * (usual or 0)) * (RECOVERY if array in was else 1):
            since = was[array].since if array in was else history.now
            place = {"house": layout.house.id, "aisle": layout.house.aisles[aisle].id, "array": array}
            found.append(Deafness(**place, hearing=hearing[array], usual=usual, since=since))
    return found


def _usual_hearing(history: History, columns: slice) -> float | None:
    """The lowest of this hour and those beside it, since the lights and the feeders do not keep to whole hours."""
    listened, heard = history.listened[:, columns].sum(1), history.heard[:, columns].sum(1)
    measured = (history.setups[:, columns] > UNMEASURED).any(1) & (
        listened >= MIN_HOUR_HEARD * (columns.stop - columns.start)
    )
    telling = measured & (heard > 1.01 * DEAF * listened)
    telling[-DAY_HOURS // 2 :] = False
    telling[: history.setup_rows[columns].max(initial=0)] = False
    hours = [telling & (history.facts["clock"] == (history.facts["clock"][-1] + n) % DAY_HOURS) for n in (-1, 0, 1)]
    medians = [float(np.median(heard[rows] / listened[rows])) for rows in hours if rows.any()]
    return min(medians) if hours[1].any() else None


def hens_heard(ledger: Ledger, before: datetime | None) -> datetime | None:
    """Since when, if the last two hours of a house that is marked empty sound like a flock."""
    if not ledger.calendar.empty(ledger.last_hour):
        return None
    per_hour = 0 if before else HENS_CALLS_PER_HOUR  # once they have been heard, a quiet night does not end it
    for hour, arrays in sorted(ledger.empty_hours.items()):
        for tally in (one.tally for one in arrays if hour >= ledger.last_hour - 1):
            if sum(tally.calls.values()) >= max(HENS_CALLS, per_hour * tally.heard_s / HOUR_S):
                return before or moment_of(hour * HOUR_S + tally.first_s)
    return None
