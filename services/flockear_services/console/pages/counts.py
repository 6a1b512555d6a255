"""The last day's coughs as the alerting service counts them, without the rejected ones."""

import time
from collections.abc import Collection
from typing import NamedTuple

import numpy as np
from flask import url_for
from markupsafe import Markup

from flockear.farm import Aisle, House
from flockear.farm.cages import Cage
from flockear.outbreaks.hours import HOUR_S
from flockear.report.wall import cage_wall
from flockear_services.console.flock.archive import CageCounts
from flockear_services.console.flock.chronicle import cage_sums
from flockear_services.counts.history import AisleHours
from flockear_services.counts.store import Store

HOURS = 24
FAINTEST_TOP = 10  # coughs; with fewer, a single one would be drawn in the strongest red
MIN_HEARD_H = 1 / 60  # with less, a cage with no cough is drawn as not heard
MAX_DRAWN_MICS = 64  # more would be a line of dots


class AisleDay(NamedTuple):
    house: House
    aisle: Aisle
    first_hour: int
    hours: AisleHours

    @property
    def period(self) -> tuple[int, int]:
        """In seconds."""
        return self.first_hour * HOUR_S, (self.first_hour + HOURS) * HOUR_S

    @property
    def on_stretches(self) -> float:
        """Bouts that have no cage, but a stretch."""
        return float(self.hours.stretch_bouts.sum())

    def of(self, cage: Cage) -> list[tuple[int, bool]]:
        """Its coughs in each hour, and whether it was heard."""
        coughs, heard_h = (
            v.reshape(HOURS, -1)[:, cage.index_in(self.aisle)] for v in (self.hours.coughs, self.hours.heard_h)
        )
        return list(zip(coughs.tolist(), (heard_h >= MIN_HEARD_H).tolist(), strict=True))

    def wall(self, marks: Collection[Cage], mark_name: str = "spike") -> Markup:
        return cough_wall(self.house, self.aisle, cage_sums(self.aisle, self.hours), marks, mark_name)


def cough_wall(house: House, aisle: Aisle, counts: CageCounts, marks: Collection[Cage], mark_name: str) -> Markup:
    """Where most bouts have only a stretch, it shows bouts, since no cough would be in any cage."""
    unit, values = (
        ("bouts", counts.bouts) if counts.bouts.sum() > 2 * counts.coughs.sum() else ("coughs", counts.coughs)
    )
    home, mics_m = url_for("walk.home"), [point for array in aisle.arrays for point in array.mics_m]
    return cage_wall(
        house,
        aisle,
        np.where((values > 0) | (counts.heard_h >= MIN_HEARD_H), values, np.nan),
        unit=unit,
        top=max(round(values.max()), FAINTEST_TOP),
        link=lambda cage: f"{home}cages/{cage}",
        marks=marks,
        mark_name=mark_name,
        mics_m=mics_m if len(mics_m) <= MAX_DRAWN_MICS else (),
    )


def aisle_day(store: Store, house: House, aisle: Aisle) -> AisleDay:
    """Up to the last hour that was heard in the house, which for a recording need not be today. Raises OutageError."""
    state = store.states().get(house.id)
    first = (state.last_hour if state and state.last_hour >= 0 else int(time.time()) // HOUR_S) - HOURS + 1
    return AisleDay(house, aisle, first, store.aisle_hours(house, aisle, range(first, first + HOURS)))
