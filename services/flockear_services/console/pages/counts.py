"""The last day's coughs as the alerting service counts them, without the rejected ones."""

import time
from collections.abc import Collection
from typing import NamedTuple

import numpy as np
from flask import url_for
from markupsafe import Markup
from numpy.typing import NDArray

from flockear.farm import Aisle, House
from flockear.farm.cages import Cage
from flockear.ndarrays import Mask
from flockear.outbreaks.hours import HOUR_S
from flockear.report.wall import cage_wall
from flockear_services.counts.store import Store

HOURS = 24
FAINTEST_TOP = 10  # coughs; with fewer, a single one would be drawn in the strongest red
MAX_DRAWN_MICS = 64  # more would be a line of dots


class AisleDay(NamedTuple):
    house: House
    aisle: Aisle
    first_hour: int
    coughs: NDArray[np.int_]  # (hours, sides, columns, tiers)
    heard: Mask  # (hours,)

    @property
    def period(self) -> tuple[int, int]:
        """In seconds."""
        return self.first_hour * HOUR_S, (self.first_hour + HOURS) * HOUR_S

    def of(self, cage: Cage) -> list[int]:
        """Its coughs in each hour."""
        return list(self.coughs.reshape(HOURS, -1)[:, cage.index_in(self.aisle)].tolist())

    def wall(self, marks: Collection[Cage], mark_name: str = "spike") -> Markup:
        totals, home = self.coughs.sum(axis=0), url_for("walk.home")
        mics_m = [point for array in self.aisle.arrays for point in array.mics_m]
        return cage_wall(
            self.house,
            self.aisle,
            totals if self.heard.any() else np.where(totals, totals, np.nan),
            top=max(int(totals.max()), FAINTEST_TOP),
            link=lambda cage: f"{home}cages/{cage}",
            marks=marks,
            mark_name=mark_name,
            mics_m=mics_m if len(mics_m) <= MAX_DRAWN_MICS else (),
        )


def aisle_day(store: Store, house: House, aisle: Aisle) -> AisleDay:
    """Up to the last hour that was heard in the house, which for a recording need not be today. Raises OutageError."""
    state = store.states().get(house.id)
    first = (state.last_hour if state and state.last_hour >= 0 else int(time.time()) // HOUR_S) - HOURS + 1
    hours = store.aisle_hours(house, aisle, range(first, first + HOURS))
    return AisleDay(house, aisle, first, hours.coughs, hours.heard)
