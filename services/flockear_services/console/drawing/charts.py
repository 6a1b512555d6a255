"""Lines with their uncertainty, and stacked shares. A chart is 100 wide and 100 high, and the page stretches it."""

import itertools
import math
import statistics
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field

from flockear_services.console.flock.rates import Rate

MAX_TICKS = 6  # that fit across a phone
MAX_SHARES = 5  # colours in the stylesheet; rarer behaviours are drawn together
OTHERS = "others"
BRIEF = 0.1  # of the usual hearing; a day with less does not set the scale, and is drawn at the top if it is over
BAND_ROOM = 1.5  # times the highest value: a band is cut off there, or one hour of hearing would flatten the chart


@dataclass
class Chart:
    """Its x is a whole number of days or weeks, each of which has a slot of the same width."""

    slots: range
    top: float = 1
    shapes: list[tuple[str, str]] = field(default_factory=list)  # a CSS class and an SVG path
    ticks: list[tuple[float, str]] = field(default_factory=list)
    marks: list[tuple[float, str, str]] = field(default_factory=list)  # with a letter, and what it stands for
    gaps: list[tuple[float, float]] = field(default_factory=list)  # what was not heard, from left to right

    def x(self, slot: float) -> float:
        """Of the slot's middle."""
        return round(10_000 * (slot - self.slots.start + 0.5) / len(self.slots)) / 100

    def y(self, value: float) -> float:
        return round(1000 * (1 - min(value / self.top, 1))) / 10

    def tick_slots(self, steps: Iterable[int]) -> range:
        step = next((step for step in steps if len(self.slots) / step <= MAX_TICKS), len(self.slots) // MAX_TICKS + 1)
        return range(-(-self.slots.start // step) * step, self.slots.stop, step)

    def spans(self, slots: Iterable[int]) -> list[tuple[float, float]]:
        """The left and right edge of each unbroken run."""
        return [(self.x(run[0] - 0.5), self.x(run[-1] + 0.5)) for run in _runs(slots)]

    def shade(self, name: str, slots: Iterable[int]) -> None:
        """Over the whole height, and behind everything else."""
        if path := "".join(f"M{left} 0H{right}V100H{left}z" for left, right in self.spans(slots)):
            self.shapes.insert(0, (name, path))


def bar_chart(slots: range, values: Mapping[int, float], top: float) -> Chart:
    chart = Chart(slots, top)
    chart.shapes.append(("bars", _steps(chart, values)))
    return chart


def rate_chart(slots: range, lines: Mapping[str, Mapping[int, Rate]], *, banded: Sequence[str]) -> Chart:
    """`lines` are by CSS class. A line breaks where nothing was heard."""
    heard = {
        name: {x: rate for x, rate in line.items() if rate.exposure and x in slots} for name, line in lines.items()
    }
    bands = {name: {x: rate.interval for x, rate in heard[name].items()} for name in banded}
    rates = [rate for line in heard.values() for rate in line.values()]
    enough = BRIEF * statistics.median([rate.exposure for rate in rates] or [0])
    highest = max((rate.bouts / rate.exposure for rate in rates if rate.exposure >= enough), default=0)
    widest = max((high for band in bands.values() for _, high in band.values()), default=0)
    chart = Chart(slots, _round_up(min(max(widest, highest), BAND_ROOM * highest) or widest or 1))
    for name, band in bands.items():
        outlines = []
        for run in _runs(band):
            edges = [(run[0] - 0.5, run[0]), *zip(run, run, strict=True), (run[-1] + 0.5, run[-1])]
            points = [(x, band[slot][1]) for x, slot in edges] + [(x, band[slot][0]) for x, slot in edges[::-1]]
            outlines.append(_path(chart, points) + "z")
        chart.shapes.append((f"band {name}", "".join(outlines)))
    for name, line in heard.items():
        paths = (_path(chart, [(x, line[x].bouts / line[x].exposure) for x in run]) + "h0" for run in _runs(line))
        chart.shapes.append((f"line {name}", "".join(paths)))
    return chart


def share_chart(slots: range, counts: Mapping[int, Mapping[str, int]]) -> tuple[Chart, dict[str, float]]:
    """Also each name's share over all the slots, in the order of its colour."""
    shown = {x: Counter(count) for x, count in counts.items() if x in slots and any(count.values())}
    totals: Counter[str] = Counter()
    for count in shown.values():
        totals.update(count)
    names = [name for name, _ in totals.most_common(MAX_SHARES)]
    layers = {name: [name] for name in names} | (
        {OTHERS: list(totals.keys() - names)} if len(totals) > len(names) else {}
    )
    chart, floor = Chart(slots, 100), dict.fromkeys(shown, 0.0)
    for number, members in enumerate(layers.values()):
        roof = {x: floor[x] + 100 * sum(count[name] for name in members) / count.total() for x, count in shown.items()}
        chart.shapes.insert(0, (f"share{number}", _steps(chart, roof)))
        floor = roof
    return chart, {name: sum(totals[one] for one in members) / totals.total() for name, members in layers.items()}


def _steps(chart: Chart, values: Mapping[int, float]) -> str:
    """The area under them."""
    return "".join(
        f"M{chart.x(run[0] - 0.5)} 100" + "".join(f"V{chart.y(values[x])}H{chart.x(x + 0.5)}" for x in run) + "V100z"
        for run in _runs(values)
    )


def _path(chart: Chart, points: Iterable[tuple[float, float]]) -> str:
    return "M" + " ".join(f"{chart.x(x)},{chart.y(value)}" for x, value in points)


def _runs(slots: Iterable[int]) -> list[list[int]]:
    """Unbroken ones."""
    groups = itertools.groupby(enumerate(sorted(slots)), lambda pair: pair[1] - pair[0])
    return [[slot for _, slot in run] for _, run in groups]


def _round_up(value: float) -> float:
    decade = 10.0 ** math.floor(math.log10(value))
    return next(step * decade for step in (1, 1.6, 2, 3, 4, 6, 8, 10, 20) if step * decade >= value)
