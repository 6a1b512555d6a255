"""Learns short noises that come at the same time on different days, such as a belt's, and allows for them.

A burst is far too many bouts for at most two hours, with the hours on each side both heard and quiet. A sick hen does
not stop like that, even one that can be heard only in the dark. Bursts at one time of day on two days are a routine.
"""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from datetime import datetime
from typing import NamedTuple

import msgspec
import numpy as np

from flockear.ndarrays import Doubles, Indices
from flockear.outbreaks.daily_pattern import DAY_HOURS
from flockear.outbreaks.layout import Cells, Layout
from flockear.outbreaks.ledger import TINY, Counts, History
from flockear.outbreaks.scan import surprise
from flockear.outbreaks.spike import listed

MIN_BOUTS, MIN_RATIO = 3.5, 3  # in a burst's loudest hour, and over what is usual in it
SHOULDER = 0.25  # of that hour's ratio; an hour beside it with more belongs to the burst
FLANK_HOURS, QUIET_SHARE = 2, 0.2  # on each side of a burst, and how much of its ratio they may show
MIN_MISSED_BOUTS = 5  # that each flank would have had, had the burst gone on
BURST_DOUBT, BURST_COST = 0.15, 4  # the relative variance of a healthy hour, and the surprise that chance supplies
CHANCE_SURPRISE = 3  # beyond the log of the places and hours tried; a routine is then seldom listed by chance
ALLOWANCE, ALLOWANCE_SIGMAS = 1.3, 3  # over a routine's own bouts. What is beyond these counts as coughing
MAX_BURSTS = 20_000  # of the loudest are examined, which bounds the work in an uproar


class Routine(msgspec.Struct, frozen=True, kw_only=True):
    aisles: list[str]
    cages: list[str]  # empty where its sounds have no cage
    columns: list[tuple[int, int]]  # where they have none: the number of the aisle, and the column, both from 0
    hours: list[int]  # of the farm's clock, in order
    days_seen: int
    last_seen: datetime
    bouts: float  # in its loudest hour, on average
    usual: float  # a cage's bouts in an hour without it

    def sentence(self) -> str:
        where = listed(self.cages) or f"aisle{'s' * (len(self.aisles) > 1)} {listed(self.aisles)}"
        when = f"between {self.hours[0]:02}:00 and {(self.hours[-1] + 1) % DAY_HOURS:02}:00"
        return f"About {self.bouts:.0f} bouts an hour at {where}, {when}, on {self.days_seen} days."


class _Burst(NamedTuple):
    unit: int
    peak: int
    rows: range
    bouts: float
    usual: float
    surprise: float


def find_routines(history: History) -> list[Routine]:
    """In single cages first, and then in what is left of columns and of whole aisles."""
    if history.rows <= DAY_HOURS + FLANK_HOURS:
        return []
    layout, cages = history.layout, history.layout.column_cages.astype(np.float32)
    found = _recurring(history, history.cage_bouts, history.located_exposure, layout.column)
    routines = [_routine(history, bursts, cells=units) for units, bursts in found]

    rest = without_routines(history, routines)
    found = _recurring(history, rest.all_bouts, rest.all_exposure * cages, np.arange(len(cages)))
    routines += [_routine(history, bursts, columns=units) for units, bursts in found]

    rest = without_routines(history, routines) if found else rest
    bouts, exposure = layout.by_aisle(rest.all_bouts), rest.cage_hours(rest.all_exposure)
    for units, bursts in _recurring(history, bouts, exposure, np.arange(len(layout.aisles))):
        if not history.facts["twilight"][bursts[0].peak]:  # a change of the lights has leeway of its own
            columns = np.flatnonzero(np.isin(np.arange(len(cages)) // layout.shape[1], units) & (cages > 0))
            routines.append(_routine(history, bursts, columns=columns))
    return routines


def without_routines(history: History, routines: Sequence[Routine]) -> History:
    """Takes out what each routine may make in its hours, on every day, down to the usual rate."""
    if not routines:
        return history
    layout, cage_bouts = history.layout, history.cage_bouts.copy()
    located, stretch, every = history.located_bouts.copy(), history.stretch_bouts.copy(), history.all_bouts.copy()
    for routine in routines:
        rows = np.flatnonzero(np.isin(history.facts["clock"], routine.hours))[:, None]
        if routine.cages:
            cells = layout.around(layout.cells(routine.cages), columns=1, tiers=1)  # some of its sounds are misplaced
            columns = layout.column[cells]
            kept = _kept(routine, cage_bouts[rows, cells], history.located_exposure[rows, columns])
            for matrix in located, every:
                np.subtract.at(matrix, (rows, columns), cage_bouts[rows, cells] * (1 - kept))
        else:
            columns = _columns(layout, routine)
            cells = np.flatnonzero(np.isin(layout.column, columns))
            kept = _kept(
                routine, every[rows, columns], history.all_exposure[rows, columns] * layout.column_cages[columns]
            )
            for matrix in located, stretch, every:
                matrix[rows, columns] *= kept
        cage_bouts[rows, cells] *= kept
    return history._replace(
        cage_bouts=cage_bouts, located_bouts=located.clip(0), stretch_bouts=stretch, all_bouts=every.clip(0)
    )


def _kept(routine: Routine, bouts: Counts, cage_hours: Counts | Doubles) -> Doubles:
    """The share of each hour's bouts that still count."""
    total, allowed = (
        bouts.sum(1, keepdims=True),
        ALLOWANCE * routine.bouts + ALLOWANCE_SIGMAS * math.sqrt(routine.bouts),
    )
    usual = routine.usual * cage_hours.sum(1, keepdims=True)
    share: Doubles = np.maximum(total - allowed, np.minimum(total, usual)) / np.maximum(total, TINY)
    return share


def _columns(layout: Layout, routine: Routine) -> Indices:
    aisle, column = np.array(routine.columns, np.intp).T
    columns: Indices = (aisle * layout.shape[1] + column)[(aisle < len(layout.aisles)) & (column < layout.shape[1])]
    return columns


def _recurring(
    history: History, bouts: Counts | Doubles, exposure: Counts | Doubles, column: Indices
) -> list[tuple[Indices, list[_Burst]]]:
    """For each time of day, the units that burst then on two days or more. Unit i has exposure[:, column[i]]."""
    clock = history.facts["clock"]
    by_hour: dict[tuple[int, int], list[_Burst]] = defaultdict(list)
    for burst in _bursts(clock, bouts[:-1], exposure[:-1], column):
        for row in burst.rows:
            by_hour[int(clock[row]), burst.unit].append(burst)
    bar = math.log(len(column) * DAY_HOURS) + CHANCE_SURPRISE
    passed: dict[int, list[_Burst]] = defaultdict(list)
    taken: set[_Burst] = set()
    for (hour, _), bursts in sorted(by_hour.items(), key=lambda item: -len(item[1])):
        # The strongest is left out of the evidence, since one burst, however loud, is no routine.
        evidence = sorted(burst.surprise - BURST_COST for burst in bursts if burst not in taken)
        if len(evidence) > 1 and sum(evidence[:-1]) + evidence[-2] >= bar:
            passed[hour] += bursts
            taken.update(bursts)
    return [(np.unique([burst.unit for burst in bursts]), bursts) for _, bursts in sorted(passed.items())]


def _bursts(clock: Indices, bouts: Counts | Doubles, exposure: Counts | Doubles, column: Indices) -> Iterator[_Burst]:
    hours = exposure @ np.bincount(column, minlength=exposure.shape[1]).astype(exposure.dtype)
    total = bouts.sum(1)
    rate = (total + 1) / np.maximum(hours, TINY) * (hours > 0)
    rate = np.minimum(rate, _lower_medians(rate, clock[:-1]))
    row, unit = np.divmod(np.flatnonzero(bouts >= MIN_BOUTS), bouts.shape[1])
    seen, heard = bouts[row, unit], exposure[row, column[unit]]

    # A large routine raises the house's rate in its own hour, so the rate is taken again from the other units.
    hot = seen >= MIN_RATIO * rate[row] * heard
    cool_bouts, cool_hours = (
        whole - np.bincount(row, part * hot, len(whole)) for whole, part in ((total, seen), (hours, heard))
    )
    rate = np.where(cool_hours > hours / 3, (cool_bouts + 1) / np.maximum(cool_hours, TINY), rate)
    hot = np.flatnonzero(seen >= MIN_RATIO * rate[row] * heard)
    hot = hot[np.argsort(-seen[hot], kind="stable")[:MAX_BURSTS]]
    row, unit = row[hot], unit[hot]

    # Each unit has a level of its own, which is taken without its hot hours.
    units, place = np.unique(unit, return_inverse=True)
    counts, usual = bouts[:, units].astype(float), rate[:, None] * exposure[:, column[units]]
    cool = np.ones(counts.shape, bool)
    cool[row, place] = False
    usual *= np.maximum(((counts * cool).sum(0) + 1) / ((usual * cool).sum(0) + 1), 1)
    surprises = surprise(counts[row, place], usual[row, place], np.array(BURST_DOUBT)) if len(row) else np.empty(0)
    for at in np.flatnonzero(surprises > BURST_COST).tolist():
        peak, own, own_usual = int(row[at]), counts[:, place[at]], usual[:, place[at]]
        if rows := _extent(own, own_usual, peak):
            yield _Burst(int(unit[at]), peak, rows, float(own[peak]), float(rate[peak]), float(surprises[at]))


def _extent(bouts: Doubles, usual: Doubles, peak: int) -> range | None:
    """The rows of the burst whose loudest hour is `peak`, if it is one. Two hours can touch three of the clock's."""
    if (
        not FLANK_HOURS <= peak < len(bouts) - FLANK_HOURS
        or bouts[peak - 1] >= bouts[peak]
        or bouts[peak + 1] > bouts[peak]
    ):
        return None
    ratio = bouts[peak] / max(usual[peak], TINY)
    early, late = (bool(bouts[row] > max(SHOULDER * ratio * usual[row], 1)) for row in (peak - 1, peak + 1))
    rows = range(peak - early, peak + late + 1)
    if len(rows) == 3 and bouts[peak - 1] + bouts[peak + 1] > (1 + SHOULDER) * bouts[peak]:
        return None
    if rows.start < FLANK_HOURS or rows.stop + FLANK_HOURS > len(bouts):
        return None
    for flank in slice(rows.start - FLANK_HOURS, rows.start), slice(rows.stop, rows.stop + FLANK_HOURS):
        expected = usual[flank].sum()
        if ratio * expected < MIN_MISSED_BOUTS or bouts[flank].sum() > (1 + QUIET_SHARE * (ratio - 1)) * expected:
            return None
    return rows


def _lower_medians(rate: Doubles, clock: Indices) -> Doubles:
    """For each hour, of the days on which its time was heard."""
    medians = np.zeros(DAY_HOURS)
    for hour in range(DAY_HOURS):
        if days := sorted(filter(None, rate[clock == hour].tolist())):
            medians[hour] = days[(len(days) - 1) // 2]
    return medians[clock]


def _routine(
    history: History, bursts: list[_Burst], *, cells: Cells | None = None, columns: Indices | None = None
) -> Routine:
    layout, clock = history.layout, history.facts["clock"]
    own = layout.column[cells] if columns is None else columns
    aisles, places = np.divmod(own, layout.shape[1])
    # Its hours are those that a fair share of its bursts touch, within one of the commonest.
    touched = np.bincount([clock[row] for burst in bursts for row in burst.rows], minlength=DAY_HOURS)
    around = (touched.argmax() + np.arange(-1, 2)) % DAY_HOURS
    by_unit = defaultdict(list)
    for burst in bursts:
        by_unit[burst.unit].append(burst.bouts)
    peaks = np.unique([burst.peak for burst in bursts])
    return Routine(
        aisles=[layout.house.aisles[number].id for number in np.unique(aisles)],
        cages=[] if cells is None else sorted(layout.names(cells)),
        columns=[] if columns is None else list(zip(aisles.tolist(), places.tolist(), strict=True)),
        hours=around[touched[around] > touched.max() / 3].tolist(),
        days_seen=1 + int((np.diff(peaks) > DAY_HOURS / 2).sum()),
        last_seen=history.start(int(peaks[-1])),
        bouts=float(sum(map(np.mean, by_unit.values()))),
        usual=float(np.median([burst.usual for burst in bursts])),
    )
