"""The vet's tables. A CSV file and a JSON answer of the same name hold the same rows."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from datetime import datetime
from typing import NamedTuple

import numpy as np

from flockear.errors import InputError
from flockear.farm import Aisle, House
from flockear.farm.cages import aisle_cages, has_cage
from flockear.ndarrays import Mask
from flockear_services.console import visits
from flockear_services.console.context import Console
from flockear_services.console.flock import archive, chronicle, diary, incidents
from flockear_services.console.flock.archive import CageCounts
from flockear_services.console.flock.days import Days
from flockear_services.console.flock.figures import PERIODS, Day, figures_of
from flockear_services.console.flock.rates import pooled

MAX_ROWS = 1_500_000  # of counts by day: five weeks of 33,000 cages, and more than a spreadsheet opens
INDEX_COLUMNS = [
    prefix + name
    for prefix in ("", "night_", "day_")
    for name in ("bouts", "hours_heard", "index", "index_low", "index_high")
]

Row = Sequence[object]


class Table(NamedTuple):
    columns: Sequence[str]
    rows: Callable[[Console, House, Days], Iterable[Row]]


def _days(console: Console, house: House, days: Days) -> Iterator[Row]:
    figures = figures_of(console.folder, house, days.last, first=days.first)
    for day in figures.between(*days):
        on = day.counts.day
        yield on, house.id, day.flock.placed, day.flock.age_on(on), day.flock.hens, int(day.empty), *_index([day])


def _weeks(console: Console, house: House, days: Days) -> Iterator[Row]:
    figures = figures_of(console.folder, house, days.last, first=days.first)
    for flock in figures.flocks:
        for age, week in figures.weeks(flock).items():
            if week := [day for day in week if day.counts.day <= days.last]:
                yield house.id, flock.placed, age, week[0].counts.day, week[-1].counts.day, flock.hens, *_index(week)


def _index(days: list[Day]) -> Iterator[float | None]:
    for period in PERIODS:
        rate, sums = pooled(day.rate(period) for day in days), [day.sums(period) for day in days]
        yield from (round(sum(bouts for bouts, _ in sums), 1), round(sum(hours for _, hours in sums), 2))
        yield from (None,) * 3 if rate.value is None else (round(value, 2) for value in (rate.value, *rate.interval))


def _behaviours(console: Console, house: House, days: Days) -> Iterator[Row]:
    for total in archive.house_days(console.folder, house, *days):
        calls = sum(total.calls.values())
        for name, count in sorted(total.calls.items()):
            if count:
                yield total.day, house.id, name, count, round(count / calls, 4), round(total.heard_h, 2)


def _counts_in_all(console: Console, house: House, days: Days) -> Iterator[Row]:
    for aisle in house.aisles:
        counts = archive.cage_counts(console.folder, house, aisle, *days)
        yield from _cage_rows(
            f"{days.first} to {days.last}", house, aisle, _names(house, aisle), counts, has_cage(aisle)
        )


def _counts_by_day(console: Console, house: House, days: Days) -> Iterator[Row]:
    kept = archive.house_days(console.folder, house, *days)
    if (rows := sum(total.cages for total in kept)) > MAX_ROWS:
        raise InputError(f"That is {rows:,} rows for house {house.id}. Choose fewer days, or count them all together.")
    walls = [(aisle, _names(house, aisle), has_cage(aisle)) for aisle in house.aisles]
    for total in kept:
        for aisle, names, there in walls:
            counts = archive.cage_counts(console.folder, house, aisle, total.day, total.day)
            yield from _cage_rows(total.day, house, aisle, names, counts, there)


def _counts_by_hour(console: Console, house: House, days: Days) -> Iterator[Row]:
    """From Redis, and only the cages that coughed."""
    names = {aisle.id: _names(house, aisle) for aisle in house.aisles}
    for total in archive.house_days(console.folder, house, *days)[-chronicle.STORED_DAYS - 1 :]:
        found = console.store.day_hours(house, total.day)
        for row, start in enumerate(found[house.aisles[0].id].starts):
            for aisle in house.aisles:
                counts = chronicle.cage_sums(aisle, found[aisle.id], slice(row, row + 1))
                when = _local(console, start.timestamp())
                yield from _cage_rows(when, house, aisle, names[aisle.id], counts, counts.coughs > 0)


def _cage_rows(
    when: object, house: House, aisle: Aisle, names: list[str], counts: CageCounts, wanted: Mask
) -> Iterator[Row]:
    chosen = np.flatnonzero(wanted)
    columns = (
        chosen,
        counts.coughs[chosen].round().astype(int),
        counts.bouts[chosen].round(1),
        counts.heard_h[chosen].round(2),
    )
    for index, *figures in zip(*(column.tolist() for column in columns), strict=True):
        yield when, house.id, aisle.id, names[index], *figures


def _visits(console: Console, house: House, days: Days) -> Iterator[Row]:
    for visit in visits.visits_in(console.folder, house, *days.seconds(console.farm.timezone)):
        finding = visits.FINDINGS[visit["finding"]]
        yield _local(console, visit["at_s"]), visit["place"], finding, visit["note"], visit["spike"]


def _diary(console: Console, house: House, days: Days) -> Iterator[Row]:
    for entry in diary.during(diary.entries(console.folder, house), days):
        yield house.id, entry.kind, entry.first_day, entry.last_day, entry.age_weeks, entry.hens, entry.note


def _incidents(console: Console, house: House, days: Days) -> Iterator[Row]:
    for course in incidents.between(console.folder, house, *days.seconds(console.farm.timezone)):
        since, ended = (time and _local(console, time.timestamp()) for time in (course.since, course.ended))
        reached = [*course.reached.cages, *(f"{house.id}/{aisle}" for aisle in course.reached.aisles)]
        yield course.id, house.id, since, ended, course.origin, " ".join(reached)


def _local(console: Console, at_s: float) -> str:
    return datetime.fromtimestamp(at_s, console.farm.timezone).strftime("%Y-%m-%d %H:%M%z")


def _names(house: House, aisle: Aisle) -> list[str]:
    return [str(cage) for cage in aisle_cages(house, aisle)]


_COUNTED = ("house", "aisle", "cage", "coughs", "bouts", "hours_heard")
COUNTS = {
    "day": Table(("day", *_COUNTED), _counts_by_day),
    "hour": Table(("hour", *_COUNTED), _counts_by_hour),
    "all": Table(("days", *_COUNTED), _counts_in_all),
}
TABLES = {
    "days": Table(("day", "house", "flock_placed", "age_days", "hens", "empty", *INDEX_COLUMNS), _days),
    "weeks": Table(("house", "flock_placed", "age_weeks", "first_day", "last_day", "hens", *INDEX_COLUMNS), _weeks),
    "counts": COUNTS["day"],
    "behaviours": Table(("day", "house", "behaviour", "calls", "share", "hours_heard"), _behaviours),
    "incidents": Table(("incident", "house", "since", "ended", "origin", "reached"), _incidents),
    "diary": Table(("house", "kind", "first_day", "last_day", "age_weeks", "hens", "note"), _diary),
    "visits": Table(("time", "place", "finding", "note", "spike"), _visits),
}
