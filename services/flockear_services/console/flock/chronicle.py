"""Sums the hours in Redis into the farm's own days, and keeps those in the archive."""

from collections import Counter
from datetime import date, timedelta

import numpy as np

from flockear.farm import Aisle, House
from flockear.farm.cages import has_cage, wall_shape
from flockear.outbreaks.diary import is_dark
from flockear.outbreaks.hours import HOUR_S
from flockear_services.console.flock import archive
from flockear_services.console.flock.archive import CageCounts, HouseDay
from flockear_services.console.folder import Folder
from flockear_services.counts.history import AisleHours
from flockear_services.counts.keys import RAW_TTL_S, TALLY_TTL_S
from flockear_services.counts.store import Store

DAY_S = 86_400
CHANGING_DAYS = RAW_TTL_S // DAY_S  # for which a rejection or a backlog can still change an hour
STORED_DAYS = TALLY_TTL_S // DAY_S


def read_day(store: Store, house: House, day: date) -> tuple[HouseDay, dict[str, CageCounts]] | None:
    """None if Redis holds nothing of it. Raises OutageError."""
    aisles = store.day_hours(house, day)
    if not any(hours.heard.any() or hours.coughs.any() for hours in aisles.values()):
        return None
    cages = sum(int(has_cage(aisle).sum()) for aisle in house.aisles)
    dark = np.array([is_dark(house, store.farm.timezone, start) for start in aisles[house.aisles[0].id].starts])
    bouts = np.sum([hours.all_bouts for hours in aisles.values()], axis=0)
    heard_h = np.sum([hours.heard_h.sum(axis=(1, 2, 3)) for hours in aisles.values()], axis=0) / cages
    calls = sum((Counter(hour) for hours in aisles.values() for hour in hours.calls), Counter[str]())
    sums = [float(values[part].sum()) for part in (dark, ~dark) for values in (bouts, heard_h)]
    total = HouseDay._make([day, cages, *sums, dict(calls)])
    return total, {aisle.id: cage_sums(aisle, aisles[aisle.id]) for aisle in house.aisles}


def cage_sums(aisle: Aisle, hours: AisleHours, rows: slice = slice(None)) -> CageCounts:
    """A bout that is known only to a stretch is shared among the cages there."""
    there = has_cage(aisle).reshape(wall_shape(aisle))
    shares = there / np.maximum(there.sum(axis=(0, 2), keepdims=True), 1)
    bouts = hours.bouts[rows].sum(axis=0) + shares * hours.stretch_bouts[rows].sum(axis=0)[:, None]
    return CageCounts(
        hours.coughs[rows].sum(axis=0, dtype=float).ravel(), bouts.ravel(), hours.heard_h[rows].sum(axis=0).ravel()
    )


def copy_days(folder: Folder, store: Store, house: House, last: date, *, thorough: bool) -> None:
    """Copy `last` and the day before. If `thorough`, also the days that can have changed, and any that were missed.

    A day is never replaced by one with less hearing, so the archive outlasts the loss of Redis. Raises OutageError.
    """
    first = last - timedelta(STORED_DAYS if thorough else 1)
    kept = {total.day: total for total in archive.house_days(folder, house, first, last)}
    for day in archive.days_from(first, last):
        old, changing = kept.get(day), (last - day).days < CHANGING_DAYS
        if not (changing or not old or _may_lack_hours(day, kept)) or not (new := read_day(store, house, day)):
            continue
        if not old or (new[0] != old and _cage_seconds(new[0]) >= _cage_seconds(old)):
            archive.keep_days(folder, house, [new])
    if thorough:
        archive.forget_old(folder, house, last)


def _may_lack_hours(day: date, kept: dict[date, HouseDay]) -> bool:
    """As the day on which the console was stopped does."""
    return day + timedelta(1) not in kept


def _cage_seconds(total: HouseDay) -> int:
    return round(total.cages * total.heard_h * HOUR_S)
