"""What a farm is made of: houses, aisles, cages and arrays.

In an aisle, x runs along it from its first cage, y across it from its centre line (side L is y > 0) and z up from
the floor, in metres.
"""

import itertools
import math
from collections import Counter
from collections.abc import Iterable, Sequence
from functools import cached_property
from typing import Annotated, Any, NamedTuple, Self
from zoneinfo import ZoneInfo

from pydantic import (
    Field,
    ValidationError,
    field_validator,
    model_validator,
)

from flockear.audio import MAX_CHANNELS
from flockear.errors import DeploymentError, InputError
from flockear.farm.boards import PRESETS, is_board, place
from flockear.farm.values import Angle, Clock, Day, Id, Part, Point, Size
from flockear.farm.walls import Cages, Floor

MIN_MICS = 4  # three delays fix a point in space
MIN_APART_M = 0.005  # no capsule is smaller
MAX_ALONG_M, MAX_ACROSS_M = 150, 40  # the longest house; no house is wider or higher, and no cough carries farther
MAX_VACCINATION_DAYS = 60  # reactions last a week or two, and a longer entry would silence the alerts unnoticed
MAX_FORMER_IDS = 20


def _require_unique(what: str, values: Iterable[object]) -> None:
    for value, count in Counter(values).items():
        if count > 1:
            raise ValueError(f"{what} {value!r} appears {count} times; make each one different")


def require_apart(mics_m: Sequence[Point]) -> None:
    """Raises ValueError for microphones that no array can have, which is most often a slip of units."""
    _require_unique("microphone position", mics_m)
    for one, other in itertools.combinations(mics_m, 2):
        apart_m, along_m, across_m = math.dist(one, other), abs(one[0] - other[0]), math.dist(one[1:], other[1:])
        if apart_m < MIN_APART_M or along_m > MAX_ALONG_M or across_m > MAX_ACROSS_M:
            raise ValueError(
                f"the microphones at {one} and {other} are {apart_m:.3g} m apart; write metres, and keep them at "
                f"least {MIN_APART_M} m apart and within {MAX_ALONG_M} m along x and {MAX_ACROSS_M} m across it"
            )


class Board(Part):
    """A known board, with its centre at `position_m`. It is turned about x, then y, then z of the aisle."""

    model: str
    position_m: Point
    roll_deg: Angle = 0
    pitch_deg: Angle = 0
    yaw_deg: Angle = 0

    @field_validator("model")
    @classmethod
    def _is_known(cls, model: str) -> str:
        if model not in PRESETS:
            raise ValueError(f"choose one of {', '.join(PRESETS)}, or list the microphones under mics_m")
        return model


class Array(Part):
    """Microphones on one clock: `channels[i]` of the source is the microphone at `mics_m[i]`.

    A `board` fills in `mics_m`, and `channels` unless they are given.
    """

    id: Id
    source: str = Field(min_length=1, repr=False)  # a URL may hold a password
    node: str | None = None  # in Kubernetes, the machine with the sound card
    board: Board | None = Field(default=None, exclude=True)  # a dump holds its microphones instead
    channels: list[Annotated[int, Field(ge=0, le=255)]]
    mics_m: list[Point] = Field(min_length=1, max_length=MAX_CHANNELS)

    @model_validator(mode="before")
    @classmethod
    def _place_the_board(cls, keys: Any) -> Any:
        if not isinstance(keys, dict) or keys.get("board") is None:
            return keys
        if "mics_m" in keys:
            raise ValueError("it has both board and mics_m; keep one")
        try:
            board = Board.model_validate(keys["board"])
        except ValidationError:
            return keys  # the field reports it, under its own key
        preset = PRESETS[board.model]
        mics_m = place(preset, board.position_m, (board.roll_deg, board.pitch_deg, board.yaw_deg))
        return {"channels": preset.channels, "mics_m": mics_m.tolist()} | keys

    @model_validator(mode="after")
    def _one_channel_for_each_microphone(self) -> Self:
        if len(self.channels) != len(self.mics_m):
            raise ValueError(f"{len(self.channels)} channels for {len(self.mics_m)} mics_m; list one channel for each")
        _require_unique("channel", self.channels)
        require_apart(self.mics_m)
        return self

    @property
    def is_board(self) -> bool:
        return is_board(self.mics_m)


class Renamable(Part):
    id: Id
    former_ids: list[Id] = Field(default=[], max_length=MAX_FORMER_IDS)  # oldest first

    @property
    def ids(self) -> list[str]:
        """All that it has had, oldest first."""
        return list(dict.fromkeys([*self.former_ids, self.id]))

    @property
    def first_id(self) -> str:
        """Its history is stored under this one."""
        return self.ids[0]


class Aisle(Renamable):
    """A `floor` fills in `width_m` and `cages`."""

    floor: Floor | None = Field(default=None, exclude=True)  # a dump holds its zones instead
    width_m: Size
    cages: Cages
    arrays: list[Array]

    @model_validator(mode="before")
    @classmethod
    def _divide_the_floor(cls, keys: Any) -> Any:
        if not isinstance(keys, dict) or keys.get("floor") is None:
            return keys
        if "cages" in keys or "width_m" in keys:
            raise ValueError("a floor takes the place of the aisle's width_m and cages; remove them")
        try:
            return Floor.model_validate(keys["floor"]).as_aisle() | keys
        except ValidationError:
            return keys  # the field reports it, under its own key

    @property
    def length_m(self) -> float:
        return self.cages.columns * self.cages.width_m

    @model_validator(mode="after")
    def _microphones_are_in_the_house(self) -> Self:
        for array in self.arrays:
            for x, y, z in array.mics_m:
                if max(-x, x - self.length_m, abs(y), abs(z)) > MAX_ACROSS_M:
                    raise ValueError(
                        f"array {array.id} has a microphone at {(x, y, z)}, far outside this aisle of "
                        f"{self.length_m:.4g} m; write metres, from the start of the aisle's first cage"
                    )
        return self


class Vaccination(Part):
    """Days, both included and in the farm's time zone, on which respiratory sounds are expected."""

    first_day: Day
    last_day: Day

    @model_validator(mode="after")
    def _in_order(self) -> Self:
        if self.last_day < self.first_day:
            raise ValueError(f"last_day {self.last_day} is before first_day {self.first_day}; swap them")
        if (days := (self.last_day - self.first_day).days + 1) > MAX_VACCINATION_DAYS:
            raise ValueError(
                f"last_day {self.last_day} makes it {days:,} days long, and a rise would be expected on all of them; "
                f"correct it to at most {MAX_VACCINATION_DAYS} days"
            )
        return self


class House(Renamable):
    lights_on: Clock | None = None  # alerts learn the pattern of the day from the house itself
    lights_off: Clock | None = None
    temperature_c: float = Field(ge=-10, le=50)
    flock_placed: Day | None = None  # history before this day belongs to other birds
    vaccinations: list[Vaccination] = Field(default=[])
    aisles: list[Aisle] = Field(min_length=1)

    @model_validator(mode="after")
    def _aisles_differ(self) -> Self:
        _require_unique("aisle id", (each for aisle in self.aisles for each in aisle.ids))
        return self


class Site(NamedTuple):
    """An array and where it hangs."""

    house: House
    aisle: Aisle
    array: Array


class Farm(Part):
    timezone: ZoneInfo
    false_alarms_per_house_month: float = Field(default=1, ge=0.001, le=100)
    houses: list[House] = Field(min_length=1)

    @model_validator(mode="after")
    def _ids_differ(self) -> Self:
        _require_unique("house id", (each for house in self.houses for each in house.ids))
        _require_unique("array id", (site.array.id for site in self._sites()))
        return self

    def _sites(self) -> list[Site]:
        return [Site(house, aisle, array) for house in self.houses for aisle in house.aisles for array in aisle.arrays]

    @cached_property
    def sites(self) -> dict[str, Site]:
        """By array id."""
        return {site.array.id: site for site in self._sites()}

    @cached_property
    def aisles(self) -> dict[tuple[str, str], tuple[House, Aisle]]:
        """By the ids of house and aisle."""
        return {(house.id, aisle.id): (house, aisle) for house in self.houses for aisle in house.aisles}

    def site(self, array_id: str | None) -> Site:
        """Find an array. The id may be None where the farm has only one."""
        if array_id in self.sites:
            return self.sites[array_id]
        if array_id is None and len(self.sites) == 1:
            return next(iter(self.sites.values()))
        known = ", ".join(list(self.sites)[:8]) + (", ..." if len(self.sites) > 8 else "")
        if array_id is None:
            raise InputError(f"the farm has {len(self.sites)} arrays; choose one with --array ({known})")
        raise DeploymentError(f"the farm file has no array {array_id!r}; its arrays are {known}")
