"""The life of a spike in a cage, a group of neighbours or a stretch: which cages it names, and when it ends."""

import numpy as np
from msgspec.structs import replace

from flockear.ndarrays import Doubles
from flockear.outbreaks.baseline import HALO_COLUMNS, HALO_TIERS, STRAY_COLUMNS, Baseline, spike_rows
from flockear.outbreaks.daily_pattern import DAY_HOURS
from flockear.outbreaks.hearing import DEAF
from flockear.outbreaks.layout import Cells, Layout
from flockear.outbreaks.ledger import TINY
from flockear.outbreaks.scan import ScanWindow, surprise
from flockear.outbreaks.spike import ROUNDING_BOUTS, Spike

DOMINANT_SHARE = 0.5  # a cage with this much of a scan window's excess is the source, and the rest may be its strays
STRAY_SHARE = 0.25  # the most of a cage's excess that the localizer is taken to put in any one neighbour
JOIN_SURPRISE = 4  # that a neighbour needs, beyond such strays, to be named as well
STRETCH_SHARE = 0.8  # of the excess near it lies in the stretch that a spike names
HYSTERESIS = 3  # in surprise: about one bout, so that one rejected cough does not withdraw a spike
QUIET_HOURS = (6, 12, DAY_HOURS)  # of hearing; a spike resolves after the first that could have shown it
QUIET_BOUTS = 20  # the excess that the spike would have made in that time, had it gone on
# Quiet is within one standard deviation of healthy or, with no more than this share of that excess left, within three.
RECOVERED_SHARE, MAX_QUIET_SIGMAS = 0.2, 3


def raise_cage_spike(baseline: Baseline, window: ScanWindow) -> Spike:
    history, layout = baseline.history, baseline.history.layout
    bouts, expected = (matrix[-window.hours :, window.cells] for matrix in (baseline.bouts, baseline.expected))
    # The durations are coarse; it began with the hour from which the bouts are least likely.
    tails = [matrix.sum(1, dtype=float)[::-1].cumsum() for matrix in (bouts, expected)]
    hours = int(surprise(tails[0], tails[1], np.array(0.0)).argmax()) + 1
    bouts, expected = bouts[-hours:], expected[-hours:]
    excess = (bouts - expected).sum(0)
    order = np.argsort(-excess, kind="stable")
    dominant = excess.max() >= DOMINANT_SHARE * excess.sum()
    named = order[:1] if dominant else order[excess[order] >= STRAY_SHARE * excess.max()]
    first_row = history.rows - hours + int(bouts.sum(1).nonzero()[0][0])
    aisle, since = layout.cage(int(window.cells[0])).aisle, history.start(first_row)
    zone, cells, stretch_m = window.cells, window.cells[named], None

    # Cages are named only if placed coughs, and not shares of stretches, make most of their excess.
    columns = layout.column[cells]
    shared = (baseline.stretch_bouts[-hours:, columns] / layout.column_cages[columns]).sum()
    if shared > excess[named].sum() / 2:
        zone = cells = _likeliest_stretch(baseline, window.cells, hours)
        stretch_m = _ends_m(layout, cells)
    cages = [] if stretch_m else layout.names(cells)
    where = f"{layout.house.id}/{aisle}/{stretch_m[0]:g}m" if stretch_m else cages[0]
    found, usual = (float(matrix[-hours:, cells].sum()) for matrix in (baseline.bouts, baseline.expected))
    return Spike(
        id=f"{where}@{since:%Y%m%dT%H}",
        scope="stretch" if stretch_m else "cage",
        house=layout.house.id,
        aisle=aisle,
        cages=cages,
        stretch_m=stretch_m,
        bouts=found,
        expected=usual,
        bouts_at_raise=found,
        since=since,
        time=history.now,
        zone=layout.names(zone),
        founding_bouts=float(baseline.bouts[first_row - history.rows :, zone].sum()),
        bar=float(window.bar),
        first_named=len(cages),
    )


def _likeliest_stretch(baseline: Baseline, cells: Cells, hours: int) -> Cells:
    """The cages of the middle columns that hold most of the excess around `cells`."""
    layout = baseline.history.layout
    near = layout.around(cells, columns=STRAY_COLUMNS // 2, tiers=layout.shape[0])
    columns, place = np.unique(layout.column[near], return_inverse=True)
    excess = np.bincount(place, (baseline.bouts[-hours:, near] - baseline.expected[-hours:, near]).sum(0)).clip(0)
    tails = np.array([1 - STRETCH_SHARE, 1 + STRETCH_SHARE]) / 2
    first, last = excess.cumsum().searchsorted(tails * excess.sum()).clip(max=len(columns) - 1)
    stretch: Cells = near[(place >= first) & (place <= last)]
    return stretch


def _ends_m(layout: Layout, cells: Cells) -> tuple[float, float]:
    along_m, half_m = layout.along_m(cells), layout.widths_m[layout.column[cells[0]] // layout.shape[1]] / 2
    return round(float(along_m.min() - half_m), 1), round(float(along_m.max() + half_m), 1)


def is_supported(baseline: Baseline, spike: Spike) -> bool:
    """False once the bouts that raised it are gone, as when a person has rejected them."""
    layout, rows = baseline.history.layout, spike_rows(baseline.history, spike)
    if not len(layout.cells(spike.suspects)):
        return False
    if baseline.history.row(spike.since) < 0:
        return True
    founding = slice(rows.start, spike.hour_raised - baseline.history.first_hour + 1)
    if baseline.of(layout.cells(spike.zone), founding)[0].sum() >= spike.founding_bouts - ROUNDING_BOUTS:
        return True
    for cells in layout.cells(spike.zone), layout.cells(spike.suspects):
        bouts, expected = (matrix.cumsum(0) for matrix in baseline.of(cells, rows))
        variance = baseline.overdispersion.variance(expected, np.arange(len(bouts))[:, None] + 1, baseline.doubt[cells])
        relative = variance.sum(1) / np.maximum(expected.sum(1), TINY) ** 2
        if surprise(bouts.sum(1), expected.sum(1), relative).max(initial=0) >= spike.bar - HYSTERESIS:
            return True
    return False


def follow_cage_spike(baseline: Baseline, spike: Spike, *, taken: set[str]) -> tuple[Spike, bool]:
    """The spike as it now stands, and whether it has died down. Cages that are `taken` belong to other spikes."""
    layout, rows = baseline.history.layout, spike_rows(baseline.history, spike)
    joining = layout.names(_sick_neighbours(baseline, layout.cells(spike.cages), rows)) if spike.cages else []
    cages = spike.cages + [cage for cage in joining if cage not in taken]
    cells = layout.cells(cages or spike.zone)
    bouts, expected = (matrix.sum(1) for matrix in baseline.of(cells, rows))
    spike = replace(spike, cages=cages, bouts=float(bouts.sum()), expected=float(expected.sum()))

    heard = baseline.history.heard[rows, layout.column[cells]].mean(1)
    listened = (heard * (heard > 1.01 * DEAF))[::-1].cumsum()
    for quiet in QUIET_HOURS:
        hours = int(listened.searchsorted(quiet)) + 1
        if hours >= len(listened):
            break
        late_bouts, late_expected = bouts[-hours:].sum(), expected[-hours:].sum()
        missed, deviation = _missed_bouts(bouts - expected, heard, hours), np.sqrt(late_expected)
        if late_bouts > late_expected + np.clip(RECOVERED_SHARE * missed, deviation, MAX_QUIET_SIGMAS * deviation):
            continue
        if quiet == QUIET_HOURS[-1] or missed >= QUIET_BOUTS:
            return spike, True
    return spike, False


def _missed_bouts(excess: Doubles, heard: Doubles, hours: int) -> float:
    """What the last hours would have held, going by the same times of day earlier in the spike.

    A cage that can be heard only in the dark has never shown an excess by day, so a quiet day does not end its spike.
    """
    clock = np.arange(len(excess)) % DAY_HOURS
    earlier, hours_heard = (np.bincount(clock[:-hours], each[:-hours], DAY_HOURS) for each in (excess, heard))
    rates = np.minimum(earlier / np.maximum(hours_heard, DEAF), excess.sum() / heard.sum())
    return float(rates[clock[-hours:]] @ heard[-hours:])


def _sick_neighbours(baseline: Baseline, cells: Cells, rows: slice) -> Cells:
    near = baseline.history.layout.around(cells, columns=HALO_COLUMNS, tiers=HALO_TIERS)
    bouts, expected = (matrix[-DAY_HOURS:].sum(0) for matrix in baseline.of(near, rows))
    strays = STRAY_SHARE * max((bouts - expected).max(), 0)
    variance = baseline.overdispersion.variance(expected, np.array(DAY_HOURS), baseline.doubt[near])
    relative = variance / np.maximum(expected + strays, TINY) ** 2
    return np.setdiff1d(near[surprise(bouts, expected + strays, relative) >= JOIN_SURPRISE], cells)
