"""How well a hen somewhere in the house explains a sound's timings, were sound a little faster or slower.

Where hens are is a mixture of normal distributions across the aisle and up it. From each of them a few Gauss-Newton
steps find the best place, and Laplace's approximation gives the likelihood.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from flockear.farm import Aisle
from flockear.location.wiring.order import Paths
from flockear.ndarrays import Doubles

ALONG_M = 2.5  # the deviation of a loud sound's place from the microphone that it reached first
BEHIND = ((0.3, 0.25, 0.3), (1.5, 0.7, 0.15))  # other rows: metres behind the wall, deviation, and odds against it
WALKWAY_ODDS = 0.05
STEPS, LONGEST_STEP_M = 5, 1.0
DOUBT_M = 0.025  # the deviation of a right timing, with that of its microphone's place
WRONG_M = 1.0  # a timing that is an echo's or another sound's is off by about this


class Fit(NamedTuple):
    """For each sound and each part of the mixture, were all paths longer by each of some shares."""

    odds: Doubles  # (sounds, parts, stretches): that the timings are right, and come from that part
    places_m: Doubles  # (sounds, parts, 3), with no stretch
    drifts_m: Doubles  # likewise: the derivative of that place by the stretch


def fit_sounds(aisle: Aisle, mics_m: Doubles, sounds: Sequence[Paths], stretches: Doubles) -> Fit:
    size = max(map(len, sounds))
    used = np.arange(size) < np.array([len(sound) for sound in sounds])[:, None]
    paths_m, places_m = np.zeros(used.shape), np.zeros((*used.shape, 3))
    paths_m[used] = [path_m for sound in sounds for path_m in sound.values()]
    places_m[used] = mics_m[[mic for sound in sounds for mic in sound]]
    delays = used.sum(axis=1)[:, None, None] - 1
    # It takes away when the sound left, and leaves errors in deviations: (sounds, 1, size, size).
    centring = (used[:, :, None] * used[:, None] * (np.eye(size) - 1 / (delays + 1)) / DOUBT_M)[:, None]

    means_m, deviations_m, shares = _where_hens_are(aisle)
    first_m = places_m[np.arange(len(sounds)), np.where(used, paths_m, np.inf).argmin(axis=1)]
    means_m = means_m + first_m[:, None] * [1, 0, 0]
    offsets = np.zeros(means_m.shape)  # (sounds, components, 3), in deviations
    for step in range(STEPS):
        rays_m = (means_m + offsets * deviations_m)[:, :, None] - places_m[:, None]
        ranges_m = np.sqrt(np.vecdot(rays_m, rays_m)) + 1e-6
        slopes = centring @ (rays_m / ranges_m[..., None] * deviations_m[:, None])
        errors = np.vecdot(centring, (paths_m[:, None] - ranges_m)[:, :, None])
        curvature, pull = slopes.mT @ slopes + np.eye(3), np.vecdot(slopes.mT, errors[:, :, None]) - offsets
        if step < STEPS - 1:
            move = np.linalg.solve(curvature, pull[..., None])[..., 0]
            offsets += move / np.maximum(abs(move * deviations_m).max(axis=2, keepdims=True) / LONGEST_STEP_M, 1)

    # What is left after one more step is a parabola in the stretch.
    longer = np.vecdot(centring, paths_m[:, None, None])
    pulls = np.stack([pull, np.vecdot(slopes.mT, longer[:, :, None])], axis=3)
    moves = np.linalg.solve(curvature, pulls)
    mended = pulls.mT @ moves
    constant = np.vecdot(errors, errors) + np.vecdot(offsets, offsets) - mended[..., 0, 0]
    linear, square = np.vecdot(errors, longer) - mended[..., 0, 1], np.vecdot(longer, longer) - mended[..., 1, 1]
    squares = constant[..., None] + (2 * linear[..., None] + square[..., None] * stretches) * stretches
    weights = shares / np.sqrt(np.linalg.det(curvature))
    odds = weights[..., None] * np.exp(-squares.clip(0, 200) / 2) * (WRONG_M * (1 + stretches) / DOUBT_M) ** delays
    return Fit(odds, means_m + (offsets + moves[..., 0]) * deviations_m, moves[..., 1] * deviations_m)


def _where_hens_are(aisle: Aisle) -> tuple[Doubles, Doubles, Doubles]:
    """Means (components, 3), deviations likewise, and shares."""
    cages, front_m = aisle.cages, aisle.width_m / 2
    across = [(front_m + cages.depth_m * share, cages.depth_m / 5, 0.5) for share in (0.25, 0.75)]
    across += [(front_m + cages.depth_m + behind_m, deviation_m, odds) for behind_m, deviation_m, odds in BEHIND]
    across += [(-y_m, deviation_m, odds) for y_m, deviation_m, odds in across] + [(0, front_m / 2, WALKWAY_ODDS)]
    y_m, deviation_m, odds = np.array(across).T
    height_m, ones = cages.tiers * cages.height_m, np.ones(len(across))
    means_m = np.stack([0 * ones, y_m, (cages.floor_gap_m + height_m / 2) * ones], axis=1)
    return means_m, np.stack([ALONG_M * ones, deviation_m, height_m / 3 * ones], axis=1), odds / odds.sum()
