"""What happens to a house's flock, as people enter it, and what that means for each hour."""

from collections.abc import Iterable
from datetime import date, datetime, time, timedelta, tzinfo
from typing import Literal

import msgspec

from flockear.farm import House
from flockear.outbreaks.hours import hour_of

NEVER = 1 << 31  # an hour


class Entry(msgspec.Struct, frozen=True, kw_only=True):
    """Days are in the farm's time zone, and both are included.

    A vaccination with no `last_day` lasts one day. A house is empty until `last_day` or the next placement.
    """

    id: str
    kind: Literal["placement", "vaccination", "treatment", "note", "empty"]
    first_day: date
    last_day: date | None = None
    age_weeks: float | None = None
    hens: int | None = None
    note: str = ""


def entries_of(house: House, entered: Iterable[Entry]) -> list[Entry]:
    """Those that were entered and those of the farm file, whose ids begin with `farm-file`, in order of time."""
    entries = list(entered)
    if house.flock_placed:
        entries.append(Entry(id="farm-file-placement", kind="placement", first_day=house.flock_placed))
    entries += [
        Entry(id=f"farm-file-vaccination-{n}", kind="vaccination", first_day=days.first_day, last_day=days.last_day)
        for n, days in enumerate(house.vaccinations, 1)
    ]
    return sorted(entries, key=lambda entry: entry.first_day)


def is_dark(house: House, timezone: tzinfo, moment: datetime) -> bool:
    """False where the farm file does not give the lights."""
    on, off, clock = house.lights_on, house.lights_off, moment.astimezone(timezone).time()
    if on is None or off is None or on == off:
        return False
    return not on <= clock < off if on < off else off <= clock < on


class Calendar:
    """The diary by the hour."""

    def __init__(self, house: House, timezone: tzinfo, entered: Iterable[Entry] = ()) -> None:
        def midnight(day: date, later_days: int = 0) -> int:
            return hour_of(datetime.combine(day, time(), timezone) + timedelta(days=later_days))

        entries = entries_of(house, entered)
        self._placements = [midnight(entry.first_day) for entry in entries if entry.kind == "placement"]
        self._vaccinations: list[range] = []
        self._empty: list[range] = []
        for entry in entries:
            start = midnight(entry.first_day)
            end = midnight(entry.last_day, 1) if entry.last_day and entry.last_day.year < date.max.year else NEVER
            if entry.kind == "vaccination":
                self._vaccinations.append(range(start, end if entry.last_day else midnight(entry.first_day, 1)))
            elif entry.kind == "empty":
                self._empty.append(range(start, min([end, *(hour for hour in self._placements if hour >= start)])))

    def flock_hour(self, hour: int) -> int:
        """When the flock of that hour came. Earlier history belongs to other birds."""
        return max((placed for placed in self._placements if placed <= hour), default=0)

    def vaccinated(self, hour: int) -> bool:
        return any(hour in hours for hours in self._vaccinations)

    def empty(self, hour: int) -> bool:
        return any(hour in hours for hours in self._empty)
