"""Each incident's course. Alerting knows where one is now; this keeps where it was on each day, for years."""

from collections.abc import Sequence
from datetime import date, datetime, tzinfo

import msgspec

from flockear.farm import House
from flockear.farm.cages import Cage
from flockear_services.console.folder import Folder


class Extent(msgspec.Struct, frozen=True, array_like=True):
    cages: list[str]
    aisles: list[str]  # those in which coughing is up in no one cage


class Course(msgspec.Struct, frozen=True, kw_only=True):
    id: str
    since: datetime
    ended: datetime | None
    origin: str  # the name of a cage, an aisle or the house
    days: dict[date, Extent]  # all that it held on each day on which that changed, in order
    latest: Extent
    stage: int = 0  # how often it has clearly grown
    reopened: int = 0  # as undoing a rejection does
    lost: bool = False  # alerting dropped it without saying that it had ended

    @property
    def origin_cage(self) -> Cage | None:
        return Cage.parse(self.origin) if self.origin.count("/") == 2 else None

    @property
    def first_middle(self) -> Cage | None:
        """It stands for the origin of one that began on a stretch."""
        cages = sorted(map(Cage.parse, next(iter(self.days.values())).cages), key=lambda cage: cage.column)
        return cages[len(cages) // 2] if cages else None

    @property
    def reached(self) -> Extent:
        """All that it ever held."""
        return joined(list(self.days.values()))

    def span(self, timezone: tzinfo) -> tuple[date, date]:
        """Its first and last day."""
        return self.since.astimezone(timezone).date(), self.ended.astimezone(
            timezone
        ).date() if self.ended else date.max

    def extents(self, first: date, last: date) -> list[Extent]:
        """All that it had on those days."""
        at_first = next(
            (extent for on, extent in reversed(self.days.items()) if on <= first), next(iter(self.days.values()))
        )
        return [at_first, *(extent for on, extent in self.days.items() if first < on <= last)]


def joined(extents: Sequence[Extent]) -> Extent:
    cages = [cage for extent in extents for cage in extent.cages]
    return Extent(list(dict.fromkeys(cages)), list(dict.fromkeys(aisle for e in extents for aisle in e.aisles)))


def keep(folder: Folder, house: House, course: Course) -> None:
    times_s = course.since.timestamp(), course.ended and course.ended.timestamp()
    with folder.db as db:
        values = (course.id, house.first_id, *times_s, msgspec.msgpack.encode(course))
        db.execute("REPLACE INTO incidents VALUES (?, ?, ?, ?, ?)", values)


def find(folder: Folder, incident_id: str) -> Course | None:
    return next(iter(_courses(folder, "id = ?", incident_id)), None)


def still_open(folder: Folder, house: House) -> list[Course]:
    return _courses(folder, "house = ? AND ended_s IS NULL", house.first_id)


def between(folder: Folder, house: House, start_s: float, end_s: float) -> list[Course]:
    """Those that were open at some time then, the oldest first."""
    return _courses(folder, "house = ? AND since_s < ? AND coalesce(ended_s >= ?, 1)", house.first_id, end_s, start_s)


def _courses(folder: Folder, where: str, *values: object) -> list[Course]:
    rows = folder.db.execute(f"SELECT course FROM incidents WHERE {where} ORDER BY since_s", values)
    return [msgspec.msgpack.decode(course, type=Course) for (course,) in rows]
