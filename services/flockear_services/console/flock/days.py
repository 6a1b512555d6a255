"""A range of the farm's days."""

from datetime import date, datetime, time, timedelta, tzinfo
from typing import NamedTuple


class Days(NamedTuple):
    """Both are included."""

    first: date
    last: date

    def seconds(self, timezone: tzinfo) -> tuple[float, float]:
        """Its start and its end."""
        start, end = (datetime.combine(day, time(), timezone) for day in (self.first, self.last + timedelta(1)))
        return start.timestamp(), end.timestamp()
