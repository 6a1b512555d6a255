"""The charts of a house's figures, for its page and for the vet's report."""

from collections.abc import Sequence
from datetime import date
from typing import NamedTuple

from flockear_services.console.drawing.charts import Chart, bar_chart, rate_chart, share_chart
from flockear_services.console.flock import diary
from flockear_services.console.flock.figures import Figures, Period

DAY_STEPS, WEEK_STEPS = (1, 2, 7, 14, 28, 56, 91, 182), (1, 2, 5, 10, 20)  # between ticks
COMPARED = 2  # earlier flocks; more lines could not be told apart
HOURS_IN_DAY = 24
APART: tuple[Period, ...] = ("dark", "light")


class Trend(NamedTuple):
    by_day: Chart
    hearing: Chart
    calls: Chart
    shares: dict[str, float]  # by behaviour, in the order of their colours
    letters: list[tuple[str, str]]  # those that mark the diary's entries, and what they mean


def trend(figures: Figures, first: date, last: date, incidents: Sequence[tuple[date, date]]) -> Trend:
    """`incidents` are the first and last day of each."""
    slots = range(first.toordinal(), last.toordinal() + 1)
    days = {day.counts.day.toordinal(): day for day in figures.between(first, last)}
    lines = {
        str(period): {x: day.rate(period, per_hens=figures.per_hens) for x, day in days.items()} for period in APART
    }
    by_day = rate_chart(slots, lines, banded=APART)
    empty = _covered(slots, diary.empty_spans(figures.entries))
    by_day.shade("incident", _covered(slots, incidents))
    by_day.shade("vacant", empty)
    by_day.gaps = by_day.spans(set(slots) - days.keys() - empty)
    shown = [entry for entry in figures.entries if first <= entry.first_day <= last]
    by_day.marks = [(by_day.x(e.first_day.toordinal()), diary.letter(e.kind), diary.sentence(e)) for e in shown]
    hearing = bar_chart(slots, {x: day.counts.heard_h for x, day in days.items()}, HOURS_IN_DAY)
    calls, shares = share_chart(slots, {x: day.counts.calls for x, day in days.items()})
    ticks = [(by_day.x(x), f"{date.fromordinal(x):%d %b}".removeprefix("0")) for x in by_day.tick_slots(DAY_STEPS)]
    by_day.ticks = hearing.ticks = calls.ticks = ticks
    letters = [(diary.letter(kind), diary.KINDS[kind].lower()) for kind in dict.fromkeys(e.kind for e in shown)]
    return Trend(by_day, hearing, calls, shares, letters)


def by_age(figures: Figures) -> dict[Period, Chart]:
    """The flock beside earlier ones, at night and by day. There are none if its age was not entered."""
    flocks = [figures.flock, *figures.earlier()[:COMPARED]]
    weeks = [figures.weeks(flock) for flock in flocks]
    if not (ages := [age for own in weeks for age in own]):
        return {}
    charts = {}
    for period in APART:
        names = [period, *(f"earlier{number}" for number in range(COMPARED))]
        lines = {
            name: {age: figures.rate(days, period) for age, days in own.items()}
            for name, own in reversed(list(zip(names, weeks, strict=False)))
        }
        chart = charts[period] = rate_chart(range(min(ages), max(ages) + 1), lines, banded=[period])
        chart.ticks = [(chart.x(age), str(age)) for age in chart.tick_slots(WEEK_STEPS)]
        chart.marks = [
            (chart.x(age), diary.letter(entry.kind), diary.sentence(entry))
            for entry in figures.entries
            if entry.kind in ("vaccination", "treatment")
            and figures.flock.first_day <= entry.first_day <= figures.flock.last_day
            and (age := figures.flock.week_of(entry.first_day) or 0) in chart.slots
        ]
    return charts


def _covered(slots: range, spans: Sequence[tuple[date, date]]) -> set[int]:
    return {
        x
        for first, last in spans
        for x in range(max(first.toordinal(), slots[0]), min(last.toordinal(), slots[-1]) + 1)
    }
