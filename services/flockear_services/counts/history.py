"""Turns stored tallies into counts for each cage, by the hour or by the farm's own day."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from datetime import datetime, time, timedelta, tzinfo
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from flockear.farm import Aisle, House
from flockear.ndarrays import Doubles, Mask
from flockear.outbreaks.bouts import CAGE_TALLY, Tally
from flockear.outbreaks.hours import HOUR_S, cage_of, moment_of
from flockear.outbreaks.layout import Layout
from flockear.outbreaks.state import current_name
from flockear.outbreaks.totals import Heard, add_up
from flockear_services.counts.keys import Place

Signed = Sequence[tuple[int, Mapping[Place, Tally]]]  # tallies to add (1) or to take away (-1)


class CageCount(NamedTuple):
    start: datetime  # in the farm's time zone
    cage: str
    coughs: int
    bouts: float


class AisleHours(NamedTuple):
    starts: list[datetime]
    coughs: NDArray[np.int_]  # (hours, sides, columns, tiers), like the next two; without the rejected ones
    bouts: Doubles
    heard_h: Doubles  # times hearing; 0 where no array answers
    stretch_bouts: Doubles  # (hours, columns): those that have a stretch but no cage
    all_bouts: Doubles  # (hours,): with or without a place
    calls: list[dict[str, int]]  # by behaviour
    heard: Mask  # (hours,): whether there was any hearing


def midnight_cut_s(hour: int, timezone: tzinfo) -> int:
    """The second of that hour at which the farm's day changes; 0 if it does not, or at its start."""
    tomorrow = datetime.fromtimestamp(hour * HOUR_S, timezone).date() + timedelta(days=1)
    cut_s = int(datetime.combine(tomorrow, time(), timezone).timestamp()) - hour * HOUR_S
    return cut_s if 0 < cut_s < HOUR_S else 0


def trimmed(hour: int, tallies: Mapping[Place, Tally], start_s: float, end_s: float) -> tuple[datetime, Signed]:
    """The part of an hour that lies between two midnights. In release 0.1's tallies it all belongs to the first day."""
    early = {place: tally.until_midnight or tally for place, tally in tallies.items()}
    if hour * HOUR_S < start_s:
        return moment_of(start_s), [(1, tallies), (-1, early)]
    return moment_of(hour * HOUR_S), [(1, early if (hour + 1) * HOUR_S > end_s else tallies)]


def of_layout(layout: Layout, tallies: Mapping[Place, Tally]) -> list[Heard]:
    """Aisles that have left the farm file are left out."""
    numbers = layout.aisles_by_any_id
    return [Heard(numbers[place.aisle], place.array, t) for place, t in tallies.items() if place.aisle in numbers]


def aisles_hours(
    layout: Layout, aisles: Iterable[Aisle], parts: Sequence[tuple[datetime, Signed]]
) -> dict[str, AisleHours]:
    cells = np.zeros((3, len(parts), layout.size))
    columns = np.zeros((2, len(parts), layout.nobody + 1))
    calls = [[Counter[str]() for _ in layout.aisles] for _ in parts]
    for row, (_, signed) in enumerate(parts):
        for sign, tallies in signed:
            if tallies:
                totals = add_up(layout, of_layout(layout, tallies))
                cells[:, row] += sign * np.array([totals.coughs, totals.bouts, totals.heard_h[layout.column]])
                columns[:, row] += sign * np.array([totals.stretch_bouts, totals.other_bouts])
                for total, own in zip(calls[row], totals.calls, strict=True):
                    (total.update if sign > 0 else total.subtract)(own)
    grid, found = cells.reshape(3, len(parts), *layout.shape), {}
    for aisle in aisles:
        number, wall = layout.aisles[aisle.id], aisle.cages
        own_cells = grid[:, :, : wall.tiers, : wall.columns, 2 * number : 2 * number + 2].clip(0)
        coughs, bouts, heard_h = own_cells.transpose(0, 1, 4, 3, 2)
        stretch, other = columns[:, :, layout.columns_of(number, slice(wall.columns))].clip(0)
        found[aisle.id] = AisleHours(
            starts=[start for start, _ in parts],
            coughs=coughs.astype(int),
            bouts=bouts,
            heard_h=heard_h,
            stretch_bouts=stretch,
            all_bouts=bouts.sum((1, 2, 3)) + (stretch + other).sum(1),
            calls=[dict(+hour[number]) for hour in calls],
            heard=heard_h.any((1, 2, 3)),
        )
    return found


def cage_counts(start: datetime, parts: Iterable[tuple[House, Signed]]) -> Iterator[CageCount]:
    """Summed, in order of cage. Those that have left the farm file are still there."""
    coughs: Counter[str] = Counter()
    bouts: dict[str, float] = defaultdict(float)
    for house, signed in parts:
        for sign, tallies in signed:
            for place, tally in tallies.items():
                aisle = current_name(house, f"{place.house}/{place.aisle}").partition("/")[2]
                for code, cage_coughs, cage_bouts in np.frombuffer(tally.cages, CAGE_TALLY).tolist():
                    cage = str(cage_of(code, house.id, aisle))
                    coughs[cage] += sign * cage_coughs
                    bouts[cage] += sign * cage_bouts
    return (CageCount(start, cage, coughs[cage], bouts[cage]) for cage in sorted(+coughs))
