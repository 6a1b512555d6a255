"""Keeps rates comparable across a change of model or of microphones.

A model that hears more is not an outbreak. So the flock is taken to cough in the first day of a new setup as it did
just before, and the new setup's exposure is scaled to make that so, for each hour of the day. What was in a rise stays
in it.
"""

from collections.abc import Sequence

import numpy as np

from flockear.ndarrays import Doubles, Indices, Mask
from flockear.outbreaks.baseline import mask_spikes
from flockear.outbreaks.daily_pattern import DAY_HOURS
from flockear.outbreaks.ledger import TINY, Counts, History
from flockear.outbreaks.spike import Spike

REFERENCE_HOURS = 7 * DAY_HOURS
PRIOR_BOUTS = 10  # that an hour or an aisle needs before its own ratio counts as much as the common one


def across_setups(history: History, spikes: Sequence[Spike]) -> History:
    listening = history.setups > 0
    latest = history.setups[history.rows - 1 - listening[::-1].argmax(0), np.arange(listening.shape[1])]
    if not ((history.setups != latest) & listening).any():
        return history
    rows = np.arange(history.rows)[:, None]
    last_heard = np.maximum.accumulate(np.where(listening, rows, listening.argmax(0)), 0)
    setups = np.take_along_axis(history.setups, last_heard, 0)
    changes = setups != np.r_[setups[:1], setups[:-1]]

    sick = mask_spikes(history, spikes)
    in_spikes = np.zeros_like(history.all_bouts)
    np.add.at(in_spikes.T, history.layout.column[sick.cells], (history.cage_bouts[:, sick.cells] * sick.hours).T)
    counts = [(bouts - in_spikes).clip(0) for bouts in (history.located_bouts, history.all_bouts)]
    exposures = [history.heard.copy(), history.heard.copy()]
    for row in np.flatnonzero(changes.any(1)).tolist():
        columns = np.flatnonzero(changes[row])
        after = ~np.logical_or.accumulate(setups[row:, columns] != setups[row, columns])
        after &= (history.heard[row:, columns] > 0).cumsum(0) <= DAY_HOURS
        before = slice(_reference_start(history, spikes, row), row)
        for bouts, exposure in zip(counts, exposures, strict=True):
            exposure[row:, columns] *= _ratios(history, bouts[:, columns], exposure[:, columns], columns, before, after)
    return history._replace(
        located_exposure=exposures[0], all_exposure=exposures[1], setup_rows=(changes * rows).max(0)
    )


def _reference_start(history: History, spikes: Sequence[Spike], row: int) -> int:
    """A rise that was open at the change is compared with itself, and not with the healthy days before it."""
    start = max(row - REFERENCE_HOURS, 0)
    for spike in spikes:
        if spike.scope == "house" and spike.hour_raised - history.first_hour <= row:
            end = row if spike.resolved is None else history.row(spike.resolved)
            start = max(start, end if end < row else max(history.row(spike.since), row - 2 * DAY_HOURS))
    return min(start, row - 1)


def _ratios(history: History, bouts: Counts, exposure: Counts, columns: Indices, before: slice, after: Mask) -> Doubles:
    """(hours from the change, columns): the rate under the new setup, over that under the old."""
    row, clock, dark = before.stop, history.facts["clock"], history.facts["dark"].astype(np.intp)
    aisle = columns // history.layout.shape[1]

    # The old rate at each time of day. An hour that the reference lacks follows the pattern of all earlier days.
    old_bouts, old_exposure = bouts[:row].sum(1, dtype=float), exposure[:row].sum(1, dtype=float)
    mean = (old_bouts.sum() + 1) / max(old_exposure.sum(), TINY)
    pattern = _shrunk(clock[:row], old_bouts, mean * old_exposure, np.ones(DAY_HOURS), 1) * mean
    usual = pattern[clock, None] * exposure
    level = (bouts[before].sum() + 1) / (usual[before].sum() + 1)
    levels = np.full(len(history.layout.aisles), level)
    usual = usual[row:] * _shrunk(aisle, bouts[before].sum(0), usual[before].sum(0), levels)[aisle] * after

    seen, clock, dark = bouts[row:] * after, clock[row:], dark[row:]
    overall = (seen.sum() + 1) / (usual.sum() + 1)
    by_light = _shrunk(dark, seen.sum(1), usual.sum(1), np.full(2, overall), 1)
    priors = np.full(DAY_HOURS, overall)
    priors[clock] = by_light[dark]
    by_hour = _shrunk(clock, seen.sum(1), usual.sum(1), priors)[clock, None]
    by_aisle = _shrunk(aisle, seen.sum(0), (usual * by_hour).sum(0), np.ones(len(levels)))
    ratios: Doubles = by_hour * by_aisle[aisle]
    return ratios


def _shrunk(group: Indices, seen: Doubles, usual: Doubles, priors: Doubles, weight: float = PRIOR_BOUTS) -> Doubles:
    """For each group, seen over usual, drawn toward its prior by so many bouts."""
    ratios: Doubles = (np.bincount(group, seen, len(priors)).astype(float) + weight) / (
        np.bincount(group, usual, len(priors)) + weight / priors
    )
    return ratios
