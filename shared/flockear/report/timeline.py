"""Coughs over time, as a rate over the time that was heard, and how well each time was heard."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime, tzinfo
from typing import NamedTuple

import numpy as np

from flockear.audio import RATE
from flockear.ndarrays import Doubles
from flockear.outbreaks.hearing import DEAF
from flockear.report.listened import Minute

MAX_BARS, MIN_BAR_S = 60, 10  # a shorter bar would show single coughs as high rates
MAX_TICKS = 5  # that fit across a phone
DAY_S = 86_400
TICKS_S = (2, 5, 15, 30, 60, 120, 300, 900, 1800, 3600, 7200, 14_400, 21_600, 43_200, DAY_S)
UNDATED_BEFORE = 365 * DAY_S * RATE  # a recording with no known start counts from 1970


def elapsed(samples: int) -> str:
    """As a player shows it: 4:05, or 1:04:05."""
    minutes, seconds = divmod(samples // RATE, 60)
    return f"{minutes // 60}:{minutes % 60:02}:{seconds:02}" if minutes >= 60 else f"{minutes}:{seconds:02}"


@dataclass(frozen=True)
class Clock:
    zone: tzinfo = UTC

    def at(self, sample: int) -> datetime | None:
        return datetime.fromtimestamp(sample // RATE, self.zone) if sample >= UNDATED_BEFORE else None

    def text(self, sample: int, shape: str = "%d %b %Y %H:%M:%S") -> str:
        moment = self.at(sample)
        return moment.strftime(shape).strip() if moment else elapsed(sample)


class Bar(NamedTuple):
    start_sample: int
    listened_s: float  # summed over arrays
    heard_s: float  # the same, times hearing
    coughs: int
    singled_out: int  # of those coughs

    @property
    def hearing(self) -> float:
        return self.heard_s / self.listened_s if self.listened_s else 0

    @property
    def is_heard(self) -> bool:
        return self.hearing >= DEAF

    @property
    def per_minute(self) -> float:
        return 60 * self.coughs / self.heard_s if self.is_heard else 0


class Timeline:
    def __init__(
        self, minutes: Sequence[Minute], onsets: Sequence[int], singled_out: Sequence[int], clock: Clock
    ) -> None:
        """There is at least one minute. One whose hearing was not measured counts in full."""
        starts, ends = np.array([minute[:2] for minute in minutes]).T
        hearing = np.array([1 if minute.hearing is None else minute.hearing for minute in minutes], float)
        self.is_measured = any(minute.hearing is not None for minute in minutes)
        self.start, self.end, self.clock = int(starts.min()), int(ends.max()), clock
        count = int(np.clip((self.end - self.start) // (MIN_BAR_S * RATE), 1, MAX_BARS))
        self.bar_s = (self.end - self.start) / count / RATE
        edges = self.start + np.linspace(0, self.end - self.start, count + 1).astype(int)

        def seconds(weights: Doubles) -> Doubles:
            return np.diff([(np.clip(edge, starts, ends) - starts) @ weights for edge in edges]) / RATE

        counts = np.histogram(onsets, edges)[0], np.histogram(singled_out, edges)[0]
        columns = [edges[:-1], seconds(np.ones(len(minutes))), seconds(hearing), *counts]
        self.bars = [Bar(*row) for row in zip(*(column.tolist() for column in columns), strict=True)]
        highest = max(bar.per_minute for bar in self.bars) or 1
        decade = 10 ** math.floor(math.log10(highest))
        self.top = next(step * decade for step in (1, 2, 3, 4, 6, 8, 10) if step * decade >= highest)

    def ticks(self) -> list[tuple[float, str]]:
        """Round times, each with its share of the way from start to end."""
        span_s = (self.end - self.start) / RATE
        whole_days_s = math.ceil(span_s / MAX_TICKS / DAY_S) * DAY_S
        step_s = next((step for step in TICKS_S if span_s / step <= MAX_TICKS), whole_days_s)
        shape = "%d %b" if step_s >= DAY_S else "%a %Hh" if span_s > DAY_S else "%H:%M" if step_s >= 60 else "%H:%M:%S"
        moment = self.clock.at(self.start)
        past_s = (moment.replace(tzinfo=UTC).timestamp() if moment else self.start // RATE) % min(step_s, DAY_S)
        first = (self.start // RATE - int(past_s)) * RATE
        return [
            ((sample - self.start) / (self.end - self.start), self.clock.text(sample, shape))
            for sample in range(first, self.end + 1, step_s * RATE)
            if sample >= self.start
        ]
