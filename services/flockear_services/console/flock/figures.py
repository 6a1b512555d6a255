"""The index of a house by day and by week of age. Pages, messages, files and metrics all take it from here.

The index is bouts of coughing for each 1,000 hens and each hour of hearing.
"""

import bisect
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import date, timedelta
from functools import cached_property
from typing import Literal, NamedTuple

from flockear.farm import House
from flockear.outbreaks.diary import Entry
from flockear_services.console.flock import archive, diary
from flockear_services.console.flock.archive import HouseDay
from flockear_services.console.flock.rates import Rate, change, pooled
from flockear_services.console.folder import Folder

PER = 1000  # hens
WEEK = 7  # days
Period = Literal["dark", "light", "all"]
PERIODS: tuple[Period, ...] = ("all", "dark", "light")


class Flock(NamedTuple):
    first_day: date  # date.min for whatever was there before the first placement in the diary
    last_day: date  # date.max for the present one
    age_days: int | None = None  # on the first day
    hens: int | None = None

    @property
    def name(self) -> str:
        return f"Placed {self.first_day.day} {self.first_day:%b %Y}" if self.placed else "Placement not entered"

    @property
    def placed(self) -> date | None:
        return None if self.first_day == date.min else self.first_day

    def age_on(self, day: date) -> int | None:
        """In days."""
        return None if self.age_days is None else self.age_days + (day - self.first_day).days

    def week_of(self, day: date) -> int | None:
        """Whole weeks of age."""
        age_days = self.age_on(day)
        return None if age_days is None else age_days // WEEK


class Day(NamedTuple):
    counts: HouseDay
    flock: Flock
    empty: bool  # by the diary

    def sums(self, period: Period) -> tuple[float, float]:
        """Its bouts, and its hours of hearing."""
        counts = self.counts
        if period == "all":
            return counts.dark_bouts + counts.light_bouts, counts.heard_h
        return (
            (counts.dark_bouts, counts.dark_heard_h) if period == "dark" else (counts.light_bouts, counts.light_heard_h)
        )

    def rate(self, period: Period, *, per_hens: bool = True) -> Rate:
        """For each 1,000 hens, or else cages. It has no value if the house was empty, or its hens are not known."""
        size = 0 if self.empty else (self.flock.hens or 0) if per_hens else self.counts.cages
        bouts, heard_h = self.sums(period)
        return Rate(bouts, heard_h * size / PER) if heard_h and size else Rate()


@dataclass(frozen=True)
class Figures:
    """A house's history, seen from one of its flocks."""

    house: House
    entries: list[Entry]
    flocks: list[Flock]  # the oldest first
    flock: Flock
    days: dict[date, Day]  # in order; those on which something was heard

    @property
    def per_hens(self) -> bool:
        return bool(self.flock.hens)

    @property
    def unit(self) -> str:
        return f"bouts per {PER:,} {'hens' if self.per_hens else self.house.aisles[0].cages.noun + 's'} per hour"

    @cached_property
    def _dates(self) -> list[date]:
        return list(self.days)

    def between(self, first: date, last: date) -> list[Day]:
        dates = self._dates
        return [self.days[on] for on in dates[bisect.bisect_left(dates, first) : bisect.bisect(dates, last)]]

    def rate(self, days: Iterable[Day], period: Period = "all") -> Rate:
        return pooled(day.rate(period, per_hens=self.per_hens) for day in days)

    def week_to(self, last: date, flock: Flock | None = None) -> list[Day]:
        """Seven days, less any that belong to another flock."""
        days = (self.days.get(last - timedelta(back)) for back in range(WEEK))
        return [day for day in days if day and day.flock == (flock or self.flock)]

    def weeks(self, flock: Flock) -> dict[int, list[Day]]:
        """By week of age. There are none if its age was not entered."""
        weeks = defaultdict(list)
        for day in self.between(flock.first_day, flock.last_day):
            if not day.empty and (week := flock.week_of(day.counts.day)) is not None:
                weeks[week].append(day)
        return weeks

    def earlier(self) -> list[Flock]:
        """Those that this flock can be compared with, the latest first."""
        known = [flock for flock in self.flocks if flock.hens and flock.age_days is not None]
        return known[: known.index(self.flock)][::-1] if self.flock in known else []

    def changes(self, last: date) -> dict[str, tuple[Rate, str]]:
        """By what the week to `last` is compared with: the rate then, and how it has changed since."""
        weeks = {"the week before": self.week_to(last - timedelta(WEEK))}
        if earlier := self.earlier():
            weeks["the last flock at this age"] = self._week_at_same_age(last, earlier[0])
        now, rates = self.rate(self.week_to(last)), {name: self.rate(week) for name, week in weeks.items()}
        return {name: (rate, change(now, rate)) for name, rate in rates.items()}

    def _week_at_same_age(self, last: date, other: Flock) -> list[Day]:
        """The other flock's seven days up to the age that this one had on `last`."""
        since_placed = (self.flock.age_on(last) or 0) - (other.age_days or 0)
        return self.week_to(other.first_day + timedelta(since_placed), other)


def figures_of(folder: Folder, house: House, on: date, *, first: date = date.min) -> Figures:
    """From the flock that was there `on` that day. Days before `first` are not read."""
    entries = diary.entries(folder, house)
    flocks = _flocks(entries)
    starts, empty = [flock.first_day for flock in flocks], diary.empty_spans(entries)

    def flock_on(day: date) -> Flock:
        return flocks[bisect.bisect(starts, day) - 1]

    days = {
        counts.day: Day(counts, flock_on(counts.day), any(start <= counts.day <= end for start, end in empty))
        for counts in archive.house_days(folder, house, first)
    }
    return Figures(house, entries, flocks, flock_on(on), days)


def _flocks(entries: Sequence[Entry]) -> list[Flock]:
    placed: dict[date, tuple[int | None, int | None]] = {date.min: (None, None)}
    for entry in entries:
        if entry.kind == "placement" and (entry.hens or entry.first_day not in placed):
            placed[entry.first_day] = (None if entry.age_weeks is None else round(entry.age_weeks * WEEK), entry.hens)
    starts = sorted(placed)
    ends = [start - timedelta(1) for start in starts[1:]] + [date.max]
    return [Flock(start, end, *placed[start]) for start, end in zip(starts, ends, strict=True)]
