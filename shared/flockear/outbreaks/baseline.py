"""How many bouts each healthy cage should have had in each hour.

    expected = the cage's own factor  x  the house's rate in that hour  x  the time that the cage was heard

The house's rate starts from its pattern for the time of day and follows what the other cages really did, so a noisy
day or a change of the clocks moves every cage alike. A factor starts at 1 and moves as the cage's history grows: it
is the gamma-Poisson estimate of Clayton and Kaldor (1987, Empirical Bayes estimates of age-standardized relative risks
for use in disease mapping, Biometrics 43).
"""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from flockear.ndarrays import Doubles, Mask
from flockear.outbreaks.daily_pattern import TINY, learn_pattern
from flockear.outbreaks.layout import Cells
from flockear.outbreaks.ledger import Counts, History
from flockear.outbreaks.overdispersion import cage_spread, measure_overdispersion
from flockear.outbreaks.spike import Spike

RECENT_HOURS = 48  # under test, so not learned from: a slow rise must not become the cage's normal
HALO_COLUMNS, HALO_TIERS = 2, 1  # how far from a sick cage its coughs are misplaced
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
    spans = [(layout.cells(spike.cages), spike_rows(history, spike, lead_hours)) for spike in spikes if spike.cages]
    if halo:
        spans = [(layout.around(cells, columns=HALO_COLUMNS, tiers=HALO_TIERS), rows) for cells, rows in spans]
    every = np.unique(np.concatenate([np.empty(0, np.intp), *(cells for cells, _ in spans)]))
    hours = np.zeros((history.rows, len(every)), bool)
    for cells, rows in spans:
        hours[rows, every.searchsorted(cells)] = True
    return Masked(every, hours)


def spike_rows(history: History, spike: Spike, lead_hours: int = 0) -> slice:
    end = history.rows if spike.resolved is None else history.row(spike.resolved) + 1
    return slice(max(history.row(spike.since) - lead_hours, 0), max(end, 0))


def outside_rises(history: History, spikes: Iterable[Spike]) -> Mask:
    """(hours, 1): the hours from which a house's pattern may be learned."""
    normal = np.ones((history.rows, 1), bool)
    for spike in spikes:
        if spike.scope == "house":
            normal[spike_rows(history, spike)] = False
    return normal


class Baseline:
    """Learns from everything but `spikes` and the cages around them."""

    def __init__(self, history: History, spikes: Sequence[Spike]) -> None:
        self.history = history
        listener, bouts, heard = history.layout.listener, history.cage_bouts, history.heard
        sick, near = mask_spikes(history, spikes), mask_spikes(history, spikes, halo=True)
        sick_heard = heard[:, listener[sick.cells]] * sick.hours
        house_bouts = (bouts.sum(1) - (bouts[:, sick.cells] * sick.hours).sum(1)).astype(float).clip(0)

        def cage_hours(factors: Doubles) -> Doubles:
            total: Doubles = heard @ np.bincount(listener, factors, heard.shape[1]) - sick_heard @ factors[sick.cells]
            return total.clip(0)

        plain_hours = cage_hours(np.ones(len(listener)))
        plain_rate = house_bouts / np.maximum(plain_hours, TINY)

        def totals(rows: slice) -> tuple[Doubles, Doubles]:
            """Each cage's bouts, and an average cage's in the same time."""
            own, usual = bouts[rows].sum(0).astype(float), (plain_rate[rows] @ heard[rows])[listener]
            kept = ~near.hours[rows]
            own[near.cells] = (bouts[rows, near.cells] * kept).sum(0)
            usual[near.cells] = plain_rate[rows] @ (heard[rows, listener[near.cells]] * kept)
            return own, usual

        recent = slice(-RECENT_HOURS, None)
        (old, old_usual), (new, new_usual) = totals(slice(-RECENT_HOURS)), totals(recent)
        shape = 1 / cage_spread(old + new, old_usual + new_usual)
        self.factors: Doubles = (shape + old) / (shape + old_usual)  # the mean of a gamma posterior
        self.doubt: Doubles = 1 / (shape + old) + MIN_DRIFT  # and its relative variance

        hours = cage_hours(self.factors)
        pattern = learn_pattern(history, house_bouts[:, None], hours[:, None], outside_rises(history, spikes))
        known = pattern.known[:, 0]
        self.usual_rate: Doubles = np.where(known, pattern.most[:, 0] / np.maximum(hours, TINY), FIRST_DAY_RATE)
        weight = np.where(known, PATTERN_BOUTS, FIRST_DAY_BOUTS)
        self.rate: Doubles = (weight + house_bouts) / (weight / self.usual_rate + hours)
        self.rate_bouts: Doubles = (weight + house_bouts) * (hours > 0)  # how many bouts each hour's rate rests on
        if not known[-1]:
            self.usual_rate[-1] = self.rate[-1]

        # (recent hours, cells), with nothing where a spike already accounts for the cage
        self.bouts: Counts = bouts[recent].copy()
        self.expected: Counts = (self.rate[recent, None] * heard[recent]).astype(np.float32).take(listener, 1)
        self.expected *= self.factors.astype(np.float32)
        for matrix in self.bouts, self.expected:
            matrix[:, near.cells] *= ~near.hours[recent]
        self.overdispersion = measure_overdispersion(self.bouts, self.expected, self.doubt)

    def usual_coughs_per_hour(self) -> Doubles:
        """For each cell, at this time of day. It is for display: spikes are judged in bouts."""
        coughs_per_bout = (self.history.placed_coughs.sum() + 1) / (self.history.cage_bouts.sum() + 1)
        return self.factors * float(self.usual_rate[-1] * coughs_per_bout)

    def of(self, cells: Cells, rows: slice) -> tuple[Doubles, Doubles]:
        """Bouts and expected bouts, (hours, cells), whether or not they are in a spike."""
        heard = self.history.heard[rows, self.history.layout.listener[cells]]
        return self.history.cage_bouts[rows, cells].astype(float), self.rate[rows, None] * heard * self.factors[cells]
