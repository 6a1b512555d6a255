"""The life of a spike in a cage or a group of neighbours: which cages it names, and when it ends."""

import numpy as np
from msgspec.structs import replace

from flockear.outbreaks.baseline import HALO_COLUMNS, HALO_TIERS, Baseline, spike_rows
from flockear.outbreaks.daily_pattern import DAY_HOURS, TINY
from flockear.outbreaks.hours import moment_of
from flockear.outbreaks.layout import Cells
from flockear.outbreaks.scan import ScanWindow, surprise
from flockear.outbreaks.spike import ROUNDING_BOUTS, Spike

DOMINANT_SHARE = 0.5  # a cage with this much of a scan window's excess is the source, and the rest may be its strays
STRAY_SHARE = 0.25  # the most of a cage's excess that the localizer is taken to put in any one neighbour
JOIN_SURPRISE = 4  # that a neighbour needs, beyond such strays, to be named as well
HYSTERESIS = 3  # in surprise: about one bout, so that one rejected cough does not withdraw a spike
QUIET_HOURS = (6, 12, DAY_HOURS)  # of listening; a spike resolves after the first that could have shown it
QUIET_BOUTS = 20  # the excess that the spike would have made in that time, had it gone on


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
    cages, since = layout.names(window.cells[named]), moment_of(int(history.spans_s[first_row, 0]))
    return Spike(
        id=f"{cages[0]}@{since:%Y%m%dT%H}",
        scope="cage",
        house=layout.house.id,
        aisle=layout.cage(int(window.cells[0])).aisle,
        cages=cages,
        bouts=float(bouts[:, named].sum()),
        expected=float(expected[:, named].sum()),
        since=since,
        time=moment_of(int(history.spans_s[-1, 1])),
        zone=layout.names(window.cells),
        founding_bouts=float(bouts.sum()),
        bar=float(window.bar),
        first_named=len(cages),
    )


def is_supported(baseline: Baseline, spike: Spike) -> bool:
    """False once the bouts that raised it are gone, as when a person has rejected them."""
    layout, rows = baseline.history.layout, spike_rows(baseline.history, spike)
    if not len(layout.cells(spike.cages)):
        return False
    if baseline.history.row(spike.since) < 0:
        return True
    founding = slice(rows.start, spike.hour_raised - baseline.history.first_hour + 1)
    if baseline.of(layout.cells(spike.zone), founding)[0].sum() >= spike.founding_bouts - ROUNDING_BOUTS:
        return True
    for cells in layout.cells(spike.zone), layout.cells(spike.cages):
        bouts, expected = (matrix.cumsum(0) for matrix in baseline.of(cells, rows))
        variance = baseline.overdispersion.variance(expected, np.arange(len(bouts))[:, None] + 1, baseline.doubt[cells])
        relative = variance.sum(1) / np.maximum(expected.sum(1), TINY) ** 2
        if surprise(bouts.sum(1), expected.sum(1), relative).max(initial=0) >= spike.bar - HYSTERESIS:
            return True
    return False


def follow_cage_spike(baseline: Baseline, spike: Spike, *, taken: set[str]) -> tuple[Spike, bool]:
    """The spike as it now stands, and whether it has died down. Cages that are `taken` belong to other spikes."""
    layout, rows = baseline.history.layout, spike_rows(baseline.history, spike)
    joining = layout.names(_sick_neighbours(baseline, layout.cells(spike.cages), rows))
    cages = spike.cages + [cage for cage in joining if cage not in taken]
    cells = layout.cells(cages)
    bouts, expected = (matrix.sum(1) for matrix in baseline.of(cells, rows))
    spike = replace(spike, cages=cages, bouts=float(bouts.sum()), expected=float(expected.sum()))

    listened = baseline.history.heard[rows, layout.listener[cells]].mean(1)[::-1].cumsum()
    for quiet in QUIET_HOURS:
        hours = int(listened.searchsorted(quiet)) + 1
        if hours >= len(listened):
            break
        late_bouts, late_expected = bouts[-hours:].sum(), expected[-hours:].sum()
        if late_bouts > late_expected + np.sqrt(late_expected):
            continue
        if quiet == QUIET_HOURS[-1] or (spike.bouts / spike.expected - 1) * late_expected >= QUIET_BOUTS:
            return spike, True
    return spike, False


def _sick_neighbours(baseline: Baseline, cells: Cells, rows: slice) -> Cells:
    near = baseline.history.layout.around(cells, columns=HALO_COLUMNS, tiers=HALO_TIERS)
    bouts, expected = (matrix[-DAY_HOURS:].sum(0) for matrix in baseline.of(near, rows))
    strays = STRAY_SHARE * max((bouts - expected).max(), 0)
    variance = baseline.overdispersion.variance(expected, np.array(DAY_HOURS), baseline.doubt[near])
    relative = variance / np.maximum(expected + strays, TINY) ** 2
    return np.setdiff1d(near[surprise(bouts, expected + strays, relative) >= JOIN_SURPRISE], cells)
