"""The self-check's two messages: the evidence that a chunk gives, and the verdict that goes back to the localizers."""

from typing import Annotated

import msgspec

from flockear.audio import MAX_CHANNELS, RATE
from flockear.messages.kinds import Span

MAX_TIMED_MICS = 7  # of one sound; in a full house no more hear it clearly
ECHOES = 2  # of one sound at one microphone: the floor's and the roof's, as a rule
MAX_SOUNDS = 64  # of one chunk

Mic = Annotated[int, msgspec.Meta(ge=0, lt=MAX_CHANNELS)]  # an index into the array's mics_m
Lag = Annotated[int, msgspec.Meta(ge=-RATE, le=RATE)]
Timing = Annotated[dict[Mic, Lag], msgspec.Meta(min_length=2, max_length=MAX_TIMED_MICS)]
Echoes = Annotated[
    dict[Mic, Annotated[list[Lag], msgspec.Meta(min_length=ECHOES, max_length=ECHOES)]],
    msgspec.Meta(max_length=MAX_TIMED_MICS),
]


class Arrivals(Span, frozen=True, kw_only=True):
    """When a chunk's loudest sounds reached the microphones. It holds no audio."""

    mics: Annotated[int, msgspec.Meta(ge=1, le=MAX_CHANNELS)]  # that the array has
    # For each sound and each microphone that heard it clearly: samples after it reached the one where it was loudest.
    timings: Annotated[list[Timing], msgspec.Meta(max_length=MAX_SOUNDS)]
    # For each of those sounds and microphones: samples by which the strongest echoes followed it. It may be empty.
    echoes: Annotated[tuple[Echoes, ...], msgspec.Meta(max_length=MAX_SOUNDS)] = ()

    def __post_init__(self) -> None:
        super().__post_init__()
        if any(max(timing) >= self.mics for timing in self.timings):
            raise ValueError(f"a timing names a microphone that an array of {self.mics} lacks")


class Wiring(Span, frozen=True, kw_only=True):
    """What the flock's sounds say about an array, up to the end of its span. Each replaces the one before."""

    layout: int  # a checksum of the channels and positions that were tested; it says nothing about any others
    temperature_c: Annotated[float, msgspec.Meta(ge=-10, le=50)] | None = None  # None: the farm file's fits
    swapped: list[list[tuple[Mic, Mic]]]  # for each swap, the pairs that it could be, which sound alike
    misplaced: list[Mic]  # not where the farm file says, and no one swap explains it

    @property
    def distrusted(self) -> frozenset[int]:
        return frozenset([*self.misplaced, *(mic for pairs in self.swapped for pair in pairs for mic in pair)])
