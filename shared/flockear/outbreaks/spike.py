"""The events that a farm is told about, each once."""

from collections.abc import Sequence
from datetime import datetime, tzinfo
from typing import Literal

import msgspec

from flockear.outbreaks.hours import HOUR_S

ALL_CALLS = "all"
ROUNDING_BOUTS = 0.1  # sums of fractions of bouts can differ by this with nothing lost
MAX_LISTED = 8  # cages in a sentence


def local_time(moment: datetime, timezone: tzinfo) -> str:
    return f"{moment.astimezone(timezone):%Y-%m-%d %H:%M %Z}"


def listed(names: Sequence[str]) -> str:
    more = len(names) - MAX_LISTED
    return ", ".join(names[:MAX_LISTED]) + (f" and {more} more" if more > 0 else "")


class Spike(msgspec.Struct, frozen=True, kw_only=True):
    id: str  # the same from when it is raised until it resolves
    scope: Literal["cage", "stretch", "house"]
    house: str
    aisle: str | None  # None for a rise in the whole house
    cages: list[str]  # first the one that coughed most when it was raised; empty for the other scopes
    bouts: float  # from `since` to now, or to `resolved`; a bout that may be another cage's counts in part
    expected: float
    since: datetime  # the start of its first hour, or of listening
    time: datetime  # when the evidence became enough; like the others, this is event time
    resolved: datetime | None = None
    zone: list[str] = msgspec.field(default_factory=list, name="patch")  # the cages of the scan window that raised it
    founding_bouts: float = 0  # how many they were
    bar: float = 0  # and the surprise that they needed
    first_named: int = 0  # how many of `cages` it named when it was raised; the others joined later
    # What it stands out from: the same hours of other days, the last two weeks' trend, or the house's other aisles.
    kind: Literal["sudden", "slow", "against_others"] = "sudden"
    stretch_m: tuple[float, float] | None = None  # along the aisle; `zone` then holds the stretch's cages
    incident: str = ""
    bouts_at_raise: float | None = None  # these two are None in a spike that release 0.1 raised
    expected_at_raise: float | None = None

    @property
    def hour_raised(self) -> int:
        """`time` is the end of a second, which can be the end of this hour."""
        return int(self.time.timestamp() - 1) // HOUR_S

    @property
    def suspects(self) -> list[str]:
        """The cages whose coughs it accounts for. A rise in an aisle or a house has none."""
        return self.cages or self.zone

    @property
    def place(self) -> str:
        if self.cages:
            return listed(self.cages)
        if self.stretch_m:
            return f"{self.house}/{self.aisle}, {self.stretch_m[0]:g} to {self.stretch_m[1]:g} m along"
        return f"house {self.house}" + (f", aisle {self.aisle}" if self.aisle else "")

    def sentence(self, timezone: tzinfo) -> str:
        what = "Spike at" if self.scope != "house" else "Slow rise in" if self.kind == "slow" else "Rise in"
        expected = f"{self.expected:.{0 if self.scope == 'house' else 2}f} expected"
        expected += " from the other aisles" * (self.kind == "against_others")
        return (
            f"{what} {self.place}: {self.bouts:.0f} bouts against {expected} since {local_time(self.since, timezone)}."
        )


class Shift(msgspec.Struct, frozen=True, kw_only=True):
    """An aisle has one at a time, named for what had changed most clearly when it began."""

    house: str
    aisle: str
    behavior: str  # whose share of the calls changed, or ALL_CALLS for the calling rate
    calls: float
    expected: float
    since: datetime
