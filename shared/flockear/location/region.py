"""The space that an array searches, cut into cells that never straddle two cages."""

import math
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from flockear.farm import Cages
from flockear.location.search import Cells
from flockear.ndarrays import Doubles, Floats, Indices

CELL_M = 0.7  # at most; a small cage is one cell
MIN_BOX_CELLS, MAX_BOX_CELLS = 10, 20_000  # along a box's longest side, and in all
BEHIND_M = (0.25, 0.6, 1.1, 1.6, 2.2, 2.9, 3.7, 4.6)  # cell edges behind a wall: two more aisles, ever more coarsely
FADE_M = 1.2  # a cough from this much farther behind a wall is e times less often heard through the cages
WALKWAY_ODDS = 0.05  # of a cough from a cubic metre of walkway, against one of cage: heads at the trough, and people

Box = NDArray[np.float64]  # x0, x1, y0, y1, z0, z1, in metres
Extents = tuple[tuple[range, int], ...]  # of each side: its columns, and its tiers


class Stretch(NamedTuple):
    """Some columns of an aisle, with what lies behind them."""

    cells: Cells
    sides: Indices  # the wall that each cell belongs to; -1 for none
    cages: Indices  # its cage in that wall, by column and then tier


def box_cells(box: Box) -> Cells:
    """Equal cells. One or two axes may have no length."""
    lengths_m = box[1::2] - box[::2]
    cell_m = min(CELL_M, lengths_m.max() / MIN_BOX_CELLS)
    while np.prod(counts := np.maximum(np.ceil(lengths_m / cell_m), 1)) > MAX_BOX_CELLS:
        cell_m *= 1.1
    centres_m, sizes_m = _tile(list(map(np.linspace, box[::2], box[1::2], counts.astype(int) + 1)))
    return Cells(centres_m, sizes_m, np.zeros(centres_m.shape[1], np.float32), float(sizes_m.max()))


@lru_cache(maxsize=32)
def aisle_stretch(cages: Cages, width_m: float, columns: int, real: Extents, elsewhere_odds: float) -> Stretch:
    """`columns` columns from x = 0, of which those in `real` hold cages: the rest lie past the ends of that side.

    A hen is equally likely anywhere in any cage, and `elsewhere_odds` times as likely behind the walls or past the
    ends. The half of the walkway nearest a cage counts as that cage. Where there are no cages, hens use the walkway's
    litter too, and each half of it belongs to the lowest zone beside it.
    """
    front_m, back_m = width_m / 2, width_m / 2 + cages.depth_m
    across_m = np.r_[front_m / 2, front_m + _divide(cages.depth_m, 1), back_m + np.array(BEHIND_M)]
    middle_m = [] if cages.kind == "cages" else [0.0]
    centres_m, sizes_m = _tile(
        [
            _divide(cages.width_m, columns),
            np.r_[-across_m[::-1], middle_m, across_m],
            cages.floor_gap_m + _divide(cages.height_m, cages.tiers),
        ]
    )
    x_m, y_m, z_m = centres_m
    column, tier = x_m // cages.width_m, (z_m - cages.floor_gap_m) // cages.height_m
    start, stop, tiers = np.array([(wall.start, wall.stop, tiers) for wall, tiers in real])[(y_m < 0).astype(int)].T
    inside = (abs(y_m) < back_m) & (column >= start) & (column < stop) & (tier < tiers)
    litter = (tier == 0) & (cages.kind != "cages")
    odds = np.where(inside, 1, elsewhere_odds * np.exp(-np.maximum(abs(y_m) - back_m, 0) / FADE_M))
    odds *= np.where((abs(y_m) < front_m) & ~litter, WALKWAY_ODDS, 1)
    sides = np.where(inside & ((abs(y_m) > front_m / 2) | litter), y_m < 0, -1)
    usual_m = float(sizes_m[:, abs(abs(y_m) - (front_m + back_m) / 2) < cages.depth_m / 2].max())
    log_prior = np.log(odds * sizes_m.prod(axis=0)).astype(np.float32)
    return Stretch(Cells(centres_m, sizes_m, log_prior, usual_m), sides, (column * cages.tiers + tier).astype(np.intp))


def _divide(size_m: float, count: int) -> Doubles:
    """The edges that cut `count` cages in a row into whole cells."""
    return np.linspace(0, size_m * count, count * math.ceil(size_m / CELL_M) + 1)


def _tile(edges_m: list[Doubles]) -> tuple[Floats, Floats]:
    centres_m = np.meshgrid(*[(edges[1:] + edges[:-1]) / 2 for edges in edges_m], indexing="ij")
    sizes_m = np.meshgrid(*[np.diff(edges) for edges in edges_m], indexing="ij")
    return np.array(centres_m, np.float32).reshape(3, -1), np.array(sizes_m, np.float32).reshape(3, -1)
