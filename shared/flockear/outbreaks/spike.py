"""The events that a farm is told about, each once."""

from datetime import datetime, tzinfo
from typing import Literal

import msgspec

from flockear.outbreaks.hours import HOUR_S

ALL_CALLS = "all"
ROUNDING_BOUTS = 0.1  # sums of fractions of bouts can differ by this with nothing lost
MAX_LISTED = 8  # cages in a sentence


def local_time(moment: datetime, timezone: tzinfo) -> str:
    return f"{moment.astimezone(timezone):%Y-%m-%d %H:%M %Z}"


class Spike(msgspec.Struct, frozen=True, kw_only=True):
    id: str  # the same from when it is raised until it resolves
    scope: Literal["cage", "house"]
    house: str
    aisle: str | None  # None for a rise in the whole house
    cages: list[str]  # first the one that coughed most when it was raised; empty for scope `house`
    bouts: float  # from `since` to now, or to `resolved`; a bout that may be another cage's counts in part
    expected: float
    since: datetime  # the start of its first hour, or of listening
    time: datetime  # when the evidence became enough; like the others, this is event time
    resolved: datetime | None = None
    zone: list[str] = msgspec.field(default_factory=list, name="patch")  # the cages of the scan window that raised it
    founding_bouts: float = 0  # how many they were
    bar: float = 0  # and the surprise that they needed
    first_named: int = 0  # how many of `cages` it named when it was raised; the others joined later

    @property
    def hour_raised(self) -> int:
        """`time` is the end of a second, which can be the end of this hour."""
        return int(self.time.timestamp() - 1) // HOUR_S

    def sentence(self, timezone: tzinfo) -> str:
        if self.cages:
            more = len(self.cages) - MAX_LISTED
            what = "Spike at " + ", ".join(self.cages[:MAX_LISTED]) + (f" and {more} more" if more > 0 else "")
        else:
            what = f"Rise in house {self.house}" + (f", aisle {self.aisle}" if self.aisle else "")
        since, expected = local_time(self.since, timezone), f"{self.expected:.{2 if self.cages else 0}f}"
        return f"{what}: {self.bouts:.0f} bouts against {expected} expected since {since}."


class Shift(msgspec.Struct, frozen=True, kw_only=True):
    """An aisle has one at a time, named for what had changed most clearly when it began."""

    house: str
    aisle: str
    behavior: str  # whose share of the calls changed, or ALL_CALLS for the calling rate
    calls: float
    expected: float
    since: datetime


class HouseState(msgspec.Struct, frozen=True, kw_only=True):
    """What one evaluation leaves for the next."""

    last_hour: int = -1
    spikes: list[Spike] = []  # open and resolved
    shifts: list[Shift] = []
    noticed_s: dict[str, float] = {}  # by the id of an open spike; wall time, unlike its own times
    bouts_per_hour: float | None = None  # the house's, over its last whole hour
    expected_per_hour: float | None = None
