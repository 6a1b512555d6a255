"""What adapting takes and gives: reviews in, and a head or the reason for refusing one out."""

from collections.abc import Mapping
from typing import NamedTuple

import msgspec

from flockear.messages import Clip, Label
from flockear.recognition.bundle import Head


class Review(NamedTuple):
    id: int
    night: str
    label: Label
    cage: str | None
    clip: Clip


class Score(msgspec.Struct, frozen=True):
    """Of one model, on reviews from nights that the new one did not learn from, and on simulated sounds."""

    false_coughs: int
    coughs_found: int
    simulated_found: float  # the share of simulated coughs


class Comparison(msgspec.Struct, frozen=True):
    rejected: int  # reviews that say it was no cough
    confirmed: int
    nights: int
    old: Score
    new: Score
    # The share of the unadapted model's coughs that the new one may lose, with 90% confidence. Version 1 had none.
    most_lost: float | None = None


class Outcome(msgspec.Struct, frozen=True):
    reason: str  # a sentence or two for the farmer
    comparison: Comparison | None = None  # None where there were too few reviews to make one
    head: Head | None = None  # None where the candidate was refused
    doubted: list[int] = []  # the sounds whose reviews others contradict, the most plainly first
    learned: dict[int, Label] = {}  # the reviews that `head` was fitted to, by sound


class Incumbent(NamedTuple):
    """The head in service, and the reviews that it was fitted to."""

    head: Head
    learned: Mapping[int, Label]
