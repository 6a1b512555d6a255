"""What a simulated flock does, and how hard its house makes it to hear."""

from dataclasses import dataclass
from typing import NamedTuple

from flockear.errors import InputError
from flockear.farm.cages import Cage


class Hour(NamedTuple):
    calls_per_hen_hour: float  # in the chorus
    sounds_per_s: float  # on top of it, unless the settings say otherwise
    snr_db: float  # likewise


QUIET_ROOM = Hour(0, 0.67, 25)
HOURS = {"night": Hour(0.25, 0.02, 20), "dusk": Hour(3, 0.1, 20), "day": Hour(9, 0.3, 20)}
LIMITS = {
    "minutes": (0.01, 100_000),  # of a recording; from less than a second to ten weeks
    "seed": (0, 2**63),
    "sounds_per_s": (0, 50),
    "cough_share": (0, 1),
    "bout_every_s": (5, 86_400),  # the longest bout must end before the next begins
    "sick_from_s": (0, 1e9),
    "snr_db": (-20, 60),
    "rt60_s": (0.1, 3),
    "mic_error_m": (0, 0.1),
}


@dataclass(frozen=True, kw_only=True)
class Settings:
    """With no sick cage and a high `cough_share`, coughs come evenly from all cages, as a benchmark needs."""

    seed: int = 0
    hour: str | None = None  # one of HOURS makes a full house; without one it is a quiet, empty room
    sounds_per_s: float | None = None  # from random cages, in each 10 m of aisle; bouts and the chorus come on top
    cough_share: float = 0.02  # of those sounds; the rest are calls and noises
    spaced: bool = False  # those sounds keep an even pace, and so rarely overlap
    sick: tuple[Cage, ...] = ()
    bout_every_s: float = 17  # in each sick cage, on average
    sick_from_s: float = 0
    snr_db: float | None = None  # of a sound at 1 m over the fans, within 0.5-3 kHz
    rt60_s: float = 0.5
    mic_error_m: float = 0  # each microphone hangs up to this far, on each axis, from where the farm file says

    def __post_init__(self) -> None:
        for name, value in vars(self).items():
            require_within(name, value, shown_as=name)
        if self.hour is not None and self.hour not in HOURS:
            raise InputError(f"hour is {self.hour!r}; choose from {', '.join(HOURS)}")

    @property
    def din(self) -> Hour:
        """The hour's figures, with those that were given in their place."""
        given = {name: value for name, value in vars(self).items() if name in Hour._fields and value is not None}
        return (HOURS[self.hour] if self.hour else QUIET_ROOM)._replace(**given)


def require_within(name: str, value: float | None, *, shown_as: str) -> None:
    if name in LIMITS and value is not None and not LIMITS[name][0] <= value <= LIMITS[name][1]:
        raise InputError(f"{shown_as} is {value}; choose from {LIMITS[name][0]:g} to {LIMITS[name][1]:g}")
