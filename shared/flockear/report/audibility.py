"""How far a count of nothing can be trusted, in the words of both the summary and the report."""

from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from flockear.audio import RATE
from flockear.report.listened import Minute
from flockear.report.tally import Tally
from flockear.report.words import counted, duration

POOR = 0.5  # hearing below which most coughs are missed
HISTORY = 86_400 * RATE  # that a rise in a whole aisle is judged against, at the least
TOO_SHORT = (
    "A rise in a whole aisle shows only against earlier days: analyse several together, or use flockear backtest."
)


class ArrayAudibility(NamedTuple):
    array: str
    listened_s: float
    unheard_s: float
    hearing: float | None  # the mean of all its time; None where it was not measured
    unheard_cages: int


class Audibility:
    def __init__(self, tally: Tally) -> None:
        minutes: dict[str, list[Minute]] = defaultdict(list)
        for (_, array), listened in tally.recordings.items():
            minutes[array] += listened.minutes()
        self.arrays = [_of_array(array, own, tally.arrays[array].unheard_cages) for array, own in minutes.items()]
        self.unheard_s = sum(array.unheard_s for array in self.arrays)
        self.heard_s = sum(array.listened_s - array.unheard_s for array in self.arrays)
        self.unheard_cages = sum(array.unheard_cages for array in self.arrays if array.unheard_s < array.listened_s)
        self.hearing = _mean([minute for own in minutes.values() for minute in own])
        self.unread_files, self._noun = len(tally.failures), tally.noun
        self._is_stricter = tally.is_stricter
        times = [time for one in tally.recordings.values() for time in (one.start_sample, one.end_sample)]
        unplaced = tally.outcomes["stretch"] + tally.outcomes["unclear"]
        is_short = max(times, default=0) - min(times, default=0) < HISTORY
        self.caveat = TOO_SHORT if is_short and unplaced > tally.outcomes["placed"] else None  # to having no spike

    def gaps(self) -> Iterator[str]:
        """What the counts leave out. Where there is any, "no spike" and "no coughs" cannot be said of the whole."""
        if self.unheard_s:
            yield f"{duration(self.unheard_s)} could not be heard"
        if self.unheard_cages:
            yield f"{counted(self.unheard_cages, self._noun)} could not be heard"
        if self.unread_files:
            yield f"{counted(self.unread_files, 'file')} could not be read"
        if self._is_stricter:
            yield "the raised threshold misses more coughs than hearing shows"
        if self.hearing is not None and self.hearing < POOR and not self.unheard_s:
            yield f"only about {self.hearing:.0%} of coughs could be heard"


def _of_array(array: str, minutes: list[Minute], unheard_cages: int) -> ArrayAudibility:
    unheard = [minute for minute in minutes if not minute.is_heard]
    return ArrayAudibility(array, _seconds(minutes), _seconds(unheard), _mean(minutes), unheard_cages)


def _seconds(minutes: list[Minute]) -> float:
    return sum(end - start for start, end, _ in minutes) / RATE


def _mean(minutes: list[Minute]) -> float | None:
    measured = [(end - start, hearing) for start, end, hearing in minutes if hearing is not None]
    return sum(size * hearing for size, hearing in measured) / sum(size for size, _ in measured) if measured else None
