"""Picks one position, or one stretch of the aisle, out of a probability over space."""

import numpy as np

from flockear.farm import Point
from flockear.ndarrays import Doubles, Floats

DRAWS = 48  # points that stand for the whole belief
CROWD_M = 0.6  # places this close are taken as one answer
STRETCH_SHARE, STRETCH_MARGIN_M = 0.8, 0.3


def likeliest_position(points_m: Floats, weights: Floats) -> Doubles:
    """The middle of the heaviest crowd of (3, points). A plain mean would fall between a place and its mirror image."""
    totals = np.cumsum(weights)
    draws_m = points_m[:, np.searchsorted(totals, (np.arange(DRAWS) + 0.5) / DRAWS * totals[-1])]
    apart_m = np.linalg.norm(draws_m[:, None] - draws_m[:, :, None], axis=0)
    centre_m = draws_m[:, np.minimum(apart_m, 2 * CROWD_M).sum(axis=0).argmin(), None]
    crowd = weights.astype(np.float64) * (np.linalg.norm(points_m - centre_m, axis=0) < CROWD_M)
    position_m: Doubles = points_m @ crowd / crowd.sum()
    return position_m


def as_point(position_m: Doubles) -> Point:
    """To the millimetre."""
    x, y, z = position_m.round(3).tolist()
    return x, y, z


def likeliest_stretch(along_m: Floats, weights: Floats) -> tuple[float, float]:
    """The shortest stretch of x that holds STRETCH_SHARE of the weight, widened by the width of a cell."""
    order = along_m.argsort()
    ordered_m, totals = along_m[order], np.r_[0, weights[order].cumsum(dtype=float)]
    ends = totals.searchsorted(totals[:-1] + STRETCH_SHARE * totals[-1]) - 1
    (starts,) = (ends < len(order)).nonzero()
    start = starts[(ordered_m[ends[starts]] - ordered_m[starts]).argmin()]
    return float(ordered_m[start]) - STRETCH_MARGIN_M, float(ordered_m[ends[start]]) + STRETCH_MARGIN_M
