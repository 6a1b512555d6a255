"""How many bouts each healthy cage should have had in each hour.

    expected = the cage's own factor  x  the house's rate in that hour  x  its exposure (time x hearing)

The house's rate starts from its pattern for the time of day and follows what the other cages really did, so a noisy
day or a change of the clocks moves every cage alike. A factor starts at 1 and moves as the cage's history grows: it
is the gamma-Poisson estimate of Clayton and Kaldor (1987, Empirical Bayes estimates of age-standardized relative risks
for use in disease mapping, Biometrics 43).
"""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from flockear.ndarrays import Doubles, Mask
from flockear.outbreaks.daily_pattern import learn_pattern
from flockear.outbreaks.layout import Cells, Layout
from flockear.outbreaks.ledger import TINY, Counts, History
from flockear.outbreaks.overdispersion import cage_spread, measure_overdispersion
from flockear.outbreaks.spike import Spike

RECENT_HOURS = 48  # under test, so not learned from: a slow rise must not become the cage's normal
HALO_COLUMNS, HALO_TIERS = 2, 1  # how far from a sick cage its coughs are misplaced
STRAY_COLUMNS = 12  # how far the stretches of its unplaced coughs reach
PATTERN_BOUTS = 10  # the weight of the pattern against what the house did in the hour itself
FIRST_DAY_BOUTS, FIRST_DAY_RATE = 0.5, 0.3  # the same with no pattern yet, and a guess in bouts per cage-hour
MIN_DRIFT = 0.01  # a relative variance: no cage keeps its factor to better than 10%


class Masked(NamedTuple):
    """Hours of some cages that are not normal."""

    cells: Cells
    hours: Mask  # (hours, cells)


def mask_spikes(history: History, spikes: Iterable[Spike], *, halo: bool = False) -> Masked:
    """The `halo` takes in the cages around each spike, and the hours in which it may have been building up."""
    layout, lead_hours = history.layout, RECENT_HOURS * halo
    spans = [
        (halo_of(layout, spike) if halo else layout.cells(spike.suspects), spike_rows(history, spike, lead_hours))
        for spike in spikes
        if spike.suspects
    ]
    every = np.unique(np.concatenate([np.empty(0, np.intp), *(cells for cells, _ in spans)]))
    hours = np.zeros((history.rows, len(every)), bool)
    for cells, rows in spans:
        hours[rows, every.searchsorted(cells)] = True
    return Masked(every, hours)


def halo_of(layout: Layout, spike: Spike) -> Cells:
    columns = HALO_COLUMNS if spike.cages else STRAY_COLUMNS // 2
    return layout.around(layout.cells(spike.suspects), columns=columns, tiers=HALO_TIERS)


def spike_rows(history: History, spike: Spike, lead_hours: int = 0) -> slice:
    end = history.rows if spike.resolved is None else history.row(spike.resolved) + 1
    return slice(max(history.row(spike.since) - lead_hours, 0), max(end, 0))


def outside_rises(history: History, spikes: Iterable[Spike]) -> Mask:
    """(hours, 1): the hours from which a house's pattern may be learned."""
    normal = ~history.vaccinated[:, None]
    for spike in spikes:
        if spike.scope == "house" and spike.kind == "sudden":
            normal[spike_rows(history, spike)] = False
    return normal


class Baseline:
    """Learns from everything but `spikes` and the cages around them."""

    def __init__(self, history: History, spikes: Sequence[Spike]) -> None:
        self.history = history
        column, bouts, heard = history.layout.column, history.cage_bouts, history.located_exposure
        sick, near = mask_spikes(history, spikes), mask_spikes(history, spikes, halo=True)
        sick_heard = heard[:, column[sick.cells]] * sick.hours
        house_bouts = (bouts.sum(1) - (bouts[:, sick.cells] * sick.hours).sum(1)).astype(float).clip(0)

        def cage_hours(factors: Doubles) -> Doubles:
            total: Doubles = heard @ np.bincount(column, factors, heard.shape[1]) - sick_heard @ factors[sick.cells]
            return total.clip(0)

        plain_hours = cage_hours(np.ones(len(column)))
        plain_rate = house_bouts / np.maximum(plain_hours, TINY)

        def totals(rows: slice) -> tuple[Doubles, Doubles]:
            """Each cage's bouts, and an average cage's in the same time."""
            own, usual = bouts[rows].sum(0).astype(float), (plain_rate[rows] @ heard[rows])[column]
            kept = ~near.hours[rows]
            own[near.cells] = (bouts[rows, near.cells] * kept).sum(0)
            usual[near.cells] = plain_rate[rows] @ (heard[rows, column[near.cells]] * kept)
            return own, usual

        recent = slice(-RECENT_HOURS, None)
        (old, old_usual), (new, new_usual) = totals(slice(-RECENT_HOURS)), totals(recent)
        shape = 1 / cage_spread(old + new, old_usual + new_usual)
        self.factors: Doubles = (shape + old) / (shape + old_usual)  # the mean of a gamma posterior
        self.doubt: Doubles = 1 / (shape + old) + MIN_DRIFT  # and its relative variance

        for row in np.unique(history.setup_rows[history.setup_rows > 0]).tolist():
            # A new setup may favour other cages, so each is taken to be at least as loud as it has been since.
            changed, (since, since_usual) = history.setup_rows[column] == row, totals(slice(row, -RECENT_HOURS))
            self.factors[changed] = np.maximum(self.factors, (shape + since) / (shape + since_usual))[changed]
            self.doubt[changed] = 1 / (shape + since[changed]) + MIN_DRIFT

        hours = cage_hours(self.factors)
        pattern = learn_pattern(history, house_bouts[:, None], hours[:, None], outside_rises(history, spikes))
        known = pattern.known[:, 0]
        self.usual_rate: Doubles = np.where(known, pattern.most[:, 0] / np.maximum(hours, TINY), FIRST_DAY_RATE)
        weight = np.where(known & ~history.vaccinated, PATTERN_BOUTS, FIRST_DAY_BOUTS)
        self.rate: Doubles = (weight + house_bouts) / (weight / self.usual_rate + hours)
        self.rate_bouts: Doubles = (weight + house_bouts) * (hours > 0)  # how many bouts each hour's rate rests on
        if not known[-1]:
            self.usual_rate[-1] = self.rate[-1]

        # (recent hours, cells), with nothing where a spike already accounts for the cage
        self.bouts: Counts = bouts[recent].copy()
        self.expected: Counts = (self.rate[recent, None] * heard[recent]).astype(np.float32).take(column, 1)
        self.expected *= self.factors.astype(np.float32)
        self.stretch_bouts: Counts = history.stretch_bouts[recent].copy()  # (recent hours, columns + 1)
        if self.stretch_bouts.any():
            self._drop_strays(spikes)
        for matrix in self.bouts, self.expected:
            matrix[:, near.cells] *= ~near.hours[recent]
        self.overdispersion = measure_overdispersion(self.bouts, self.expected, self.doubt, 1 / shape)

    def _drop_strays(self, spikes: Sequence[Spike]) -> None:
        """Near a sick cage, the coughs that have only a stretch are most likely its own."""
        history, layout = self.history, self.history.layout
        stray = np.zeros(history.stretch_bouts.shape, bool)
        for spike in spikes:
            if spike.cages:
                near = layout.around(layout.cells(spike.cages), columns=STRAY_COLUMNS, tiers=0)
                stray[spike_rows(history, spike, RECENT_HOURS), layout.column[near]] = True
        if (strays := self.stretch_bouts * stray[-RECENT_HOURS:]).any():
            self.stretch_bouts -= strays
            self.bouts -= (strays / np.maximum(layout.column_cages, 1)).take(layout.column, 1)
            self.bouts.clip(0, out=self.bouts)

    def usual_coughs_per_hour(self) -> Doubles:
        """For each cell, in an hour of hearing at this time of day. It is for display: spikes are judged in bouts."""
        coughs_per_bout = (self.history.placed_coughs.sum() + 1) / (self.history.cage_bouts.sum() + 1)
        scale = self.history.located_exposure[-1] / np.maximum(self.history.heard[-1], TINY)
        scale = np.where(scale > 0, scale, 1)[self.history.layout.column]
        rates: Doubles = self.factors * scale * float(self.usual_rate[-1] * coughs_per_bout)
        return rates

    def of(self, cells: Cells, rows: slice) -> tuple[Doubles, Doubles]:
        """Bouts and expected bouts, (hours, cells), whether or not they are in a spike."""
        heard = self.history.located_exposure[rows, self.history.layout.column[cells]]
        return self.history.cage_bouts[rows, cells].astype(float), self.rate[rows, None] * heard * self.factors[cells]
