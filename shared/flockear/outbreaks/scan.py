"""A prospective space-time scan for too many bouts.

A scan window is a zone (a cage, a rectangle of neighbours, or a stretch of the aisle) over a duration that ends now,
from an hour to two days.

The scan is expectation-based (Neill et al. 2005, Detection of emerging space-time clusters, KDD), with negative
binomial counts (Tango et al. 2011, A space-time scan statistic for detecting emerging outbreaks, Biometrics 67).
Its bar comes from the number of windows, not from Monte Carlo replicates, which would be too slow to run live.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from flockear.ndarrays import Doubles
from flockear.outbreaks.baseline import RECENT_HOURS, Baseline
from flockear.outbreaks.daily_pattern import MONTH_HOURS
from flockear.outbreaks.layout import Cells
from flockear.outbreaks.ledger import TINY, Counts

WINDOWS_H = np.array([1, 2, 3, 4, 6, 8, 12, 16, 24, 34, RECENT_HOURS])
# Long windows get fewer of the false alarms: a higher bar delays a slow rise by little, beside the day it takes anyway.
WINDOW_SHARES = np.array([4, 4, 4, 4, 4, 4, 2, 1, 1, 1, 1]) / 30
# (tiers, columns): its share of the false alarms. Most outbreaks begin in one cage.
SHAPES = {(1, 1): 0.4, (1, 3): 0.05, (3, 1): 0.05, (2, 2): 0.15, (2, 3): 0.15, (3, 3): 0.1, (4, 5): 0.07, (8, 9): 0.03}
# Where coughs have only a stretch: its length in metres, and its share. It takes in both sides and every tier.
STRETCHES_M = {4: 0.04, 8: 0.04, 14: 0.02}
DISTINCT_STRETCHES = 3  # within the length of one; those between them hold nearly the same bouts
STRETCH_DOUBT = 0.1  # a relative variance: a thin array hears some stretches better than others
# Windows and shapes overlap, so a false alarm is several crossings at once. Set on `python -m bench.alerts`.
CROSSINGS_PER_ALARM = 4
SCREEN_SIGMAS, SCREEN_BOUTS = 2.5, 1.5  # an excess below this is far from any bar, and is not scored
SURROUNDING_COLUMNS = 8  # to each side: about one array's stretch
SURROUNDING_BOUTS = 20  # that the surroundings need before they count as much as the house

_log_gamma = np.vectorize(math.lgamma, [float])


class ScanWindow(NamedTuple):
    cells: Cells
    hours: int
    bar: float
    margin: float  # its surprise less the bar; a spike from zero


def surprise(bouts: Doubles, expected: Doubles, relative_variance: Doubles) -> Doubles:
    """Minus the log of the rate at which a healthy count reaches `bouts`, per length of its window.

    A sliding count arrives at n about n x P(n) times per window. P is negative binomial, since the healthy rate is
    itself in doubt.
    """
    expected, shape = np.maximum(expected, TINY), 1 / np.maximum(relative_variance, 1e-6)
    log_chance = _log_gamma(bouts + shape) - _log_gamma(shape) - _log_gamma(bouts + 1)
    log_chance += bouts * np.log(expected / (expected + shape)) - shape * np.log1p(expected / shape)
    return np.where(bouts > expected, -log_chance - np.log(np.maximum(bouts, 1)), 0)


def strongest_window(baseline: Baseline, *, false_alarms: float) -> ScanWindow | None:
    """The scan window that is farthest above its bar, or least below it. `false_alarms` is per month."""
    layout, rows = baseline.history.layout, len(baseline.bouts)
    windows = WINDOWS_H[: WINDOWS_H.searchsorted(rows) + 1].clip(max=rows)
    within = (np.arange(rows) >= rows - windows[:, None]).astype(np.float32)
    sums = np.empty((3, len(windows), layout.size), np.float32)  # bouts, expected, and the variance of the expected
    np.matmul(within, baseline.bouts, out=sums[0])
    np.matmul(within, baseline.expected, out=sums[1])
    sums[2] = baseline.overdispersion.variance(sums[1], windows[:, None], baseline.doubt)
    grid = sums.reshape(3, len(windows), *layout.shape)
    house_bouts = within @ baseline.rate_bouts[-rows:]
    by_column = grid[:2].reshape(2, len(windows), *layout.shape[:2], -1, 2).sum(2, dtype=float).sum(-1)
    along_aisle = np.pad(by_column.cumsum(2), ((0, 0), (0, 0), (1, 0), (0, 0)))

    best = None
    zones = [(grid, 1, tiers, columns, share) for (tiers, columns), share in SHAPES.items()]
    if baseline.stretch_bouts.any():
        aisles, width_m = grid[..., ::2] + grid[..., 1::2], layout.widths_m.mean()
        zones += [
            (aisles, 2, layout.shape[0], math.ceil(long_m / width_m), share) for long_m, share in STRETCHES_M.items()
        ]
    for walls, sides, tiers, columns, share in zones:
        tiers, columns = min(tiers, layout.shape[0]), min(columns, layout.shape[1])
        boxes = _slide(_slide(walls, tiers, axis=2), columns, axis=3)
        screened = np.flatnonzero(boxes[0] > boxes[1] + SCREEN_SIGMAS * np.sqrt(boxes[1]) + SCREEN_BOUTS)
        if not len(screened):
            continue
        window, tier, column, wall = np.unravel_index(screened, boxes.shape[1:])
        bouts, expected, variance = boxes[:, window, tier, column, wall].astype(float)
        wall, variance = wall * sides, variance + (sides > 1) * STRETCH_DOUBT * expected**2

        # The zone must stand out both from the rest of the house and from the cages around it.
        others = np.maximum(house_bouts[window] - bouts, 0) + 1
        house_level = others / (np.maximum(house_bouts[window] - expected, 0) + 1)
        left = np.maximum(column - SURROUNDING_COLUMNS, 0)
        right = np.minimum(column + columns + SURROUNDING_COLUMNS, layout.shape[1])
        near = along_aisle[:, window, right, wall // 2] - along_aisle[:, window, left, wall // 2] - [bouts, expected]
        near_level = (near[0] + SURROUNDING_BOUTS) / (near[1] + SURROUNDING_BOUTS / house_level)
        level = np.maximum(house_level, near_level)

        places = len(layout.covered) * boxes[0, 0].size / layout.size
        places /= max(columns / DISTINCT_STRETCHES, 1) if sides > 1 else 1
        looks = max(places, 1) * MONTH_HOURS / windows[window]
        bars = np.log(looks / (CROSSINGS_PER_ALARM * share * WINDOW_SHARES[window] * false_alarms))
        margins = surprise(bouts, expected * level, variance / np.maximum(expected, TINY) ** 2 + 1 / others) - bars
        at = margins.argmax()
        if best is None or margins[at] > best.margin:
            box = np.ix_(tier[at] + np.arange(tiers), column[at] + np.arange(columns), wall[at] + np.arange(sides))
            cells = np.ravel_multi_index(box, layout.shape).ravel()
            best = ScanWindow(cells[sums[1, window[at], cells] > 0], int(windows[window[at]]), bars[at], margins[at])
    return best


def _slide(grid: Counts, length: int, *, axis: int) -> NDArray[np.float32]:
    """Sums of `length` neighbours along an axis."""
    if length == 1:
        return grid
    places = grid.shape[axis] - length + 1
    parts = [grid[(slice(None),) * axis + (slice(start, start + places),)] for start in range(length)]
    total = parts[0] + parts[1]
    for part in parts[2:]:
        total += part
    return total
