"""Predicts, from geometry alone, the chance that an array names each cage, and so which array answers for it.

A cough is named rightly if its direct sound is heard, its error stays within the cage, it is not taken for one from
behind the wall, and no mirror image of it wins. The constants are fitted to 56 simulated placements in houses with
0.5 s of reverberation, where a cough at 1 m is 25 dB above the fans. `python -m bench.fit_coverage` fits those
from PATH_ERROR to MIRROR_SLACK anew, except HEAD_ROOM, which is where the simulator puts its hens.
"""

import math

import numpy as np
from numpy.typing import ArrayLike, NDArray

from flockear.farm.boards import aperture_m, is_board
from flockear.farm.cages import cage_centres_m, cage_holding, cage_size_m, has_cage
from flockear.farm.parts import MIN_MICS, Aisle
from flockear.ndarrays import Doubles, Mask

REACH_M = 3.0  # along the aisle, past the outermost microphone; farther out, most coughs get the wrong cage
THIN_GAP_M = 5.0  # microphones this far apart along the aisle seldom hear one cough well enough to tell its cage
HEARD_M = 8.0  # along the aisle from a microphone; a cough from farther is lost under the fans and the flock
NEAR_MICS = 8  # of a long array, those that have a say in a cage
MIN_CHANCE = 0.1  # below it an array answers for a cage only as part of its stretch
PATH_ERROR = 0.0017  # of a spread array's path lengths, for each metre of the hen's distance
BEARING_ERROR = 0.0052  # of a board's, for each metre of that and of the board's width
BOARD_HALF_M, SPREAD_HALF_M = 4.3, 24.0  # the distance at which echoes spoil half the coughs ...
FADE = 6.0  # ... and the power of the distance with which that sets in
HEAD_ROOM = 0.8  # the share of a cage's width and height in which a head is found
DEPTH_DOUBT = 0.26  # the deviation of a hen's place in the depth of its cage, as a share of that depth
FREE_M = 0.32  # the doubt that is left, along the aisle and up it, where the delays say nothing
BEHIND_LOSS, BEHIND_M = 0.54, 0.28  # the most that is taken for another aisle's, and the doubt that loses half of that
MIRROR_SLACK = 1.4  # widens the test of whether a mirror image fits


def is_thin(mics_m: ArrayLike) -> bool:
    """It has too few microphones, or has them too far apart, to tell most coughs' cages."""
    along_m = np.sort(np.asarray(mics_m)[:, 0])
    return len(along_m) < MIN_MICS or bool(np.ptp(along_m) / (len(along_m) - 1) > THIN_GAP_M)


def within_reach(mics_m: ArrayLike, centres_m: Doubles) -> Mask:
    along_m = np.asarray(mics_m)[:, 0]
    near: Mask = (centres_m[:, 0] > along_m.min() - REACH_M) & (centres_m[:, 0] < along_m.max() + REACH_M)
    return near


def assign_cages(aisle: Aisle) -> tuple[NDArray[np.int16], Doubles]:
    """For each cage, the index of the array that answers for it, and its chance of naming it; -1 and 0 for none.

    That is the array with the best chance. A cage that no array can name goes, with a chance of 0, to the nearest one
    whose stretch it lies in, so that the coughs that are heard there can be counted.
    """
    centres_m, there = cage_centres_m(aisle), has_cage(aisle)
    owners, best = np.full(len(centres_m), -1, np.int16), np.zeros(len(centres_m))
    for index, array in enumerate(aisle.arrays):
        near = np.flatnonzero(within_reach(array.mics_m, centres_m) & there)
        chance = chances(aisle, array.mics_m, centres_m[near])
        better = chance > np.maximum(best[near], MIN_CHANCE)
        owners[near[better]], best[near[better]] = index, chance[better]
    nearest_m = np.where((owners < 0) & there, HEARD_M, 0)
    for index, array in enumerate(aisle.arrays):
        away_m = _from_stretch_m(array.mics_m, centres_m)
        owners[away_m < nearest_m], nearest_m = index, np.minimum(away_m, nearest_m)
    return owners, best


def _from_stretch_m(mics_m: ArrayLike, centres_m: Doubles) -> Doubles:
    """Along the aisle to the nearest microphone. Only a thin array's stretch reaches past its outermost ones."""
    along_m, cages_m = np.asarray(mics_m)[:, 0], centres_m[:, 0]
    away_m: Doubles = abs(cages_m[:, None] - along_m).min(axis=1)
    return (
        away_m if is_thin(mics_m) else np.where((cages_m > along_m.min()) & (cages_m < along_m.max()), away_m, np.inf)
    )


def chances(aisle: Aisle, mics_m: ArrayLike, centres_m: Doubles) -> Doubles:
    """The chance of naming each of the (cages, 3) at `centres_m`, when a hen in it coughs."""
    mics, chance = np.asarray(mics_m, float), np.zeros(len(centres_m))
    if len(mics) < MIN_MICS or is_board(mics):
        return chance if len(mics) < MIN_MICS else _chances(aisle, mics, centres_m)
    mics, count = mics[mics[:, 0].argsort(kind="stable")], min(NEAR_MICS, len(mics))
    # The nearest microphones are neighbours. Halfway between the first of them and the next beyond, they move on.
    firsts = np.searchsorted((mics[:-count, 0] + mics[count:, 0]) / 2, centres_m[:, 0])
    for first in np.unique(firsts):
        chance[firsts == first] = _chances(aisle, mics[first : first + count], centres_m[firsts == first])
    return chance


def _chances(aisle: Aisle, mics: Doubles, centres_m: Doubles) -> Doubles:
    size_m, across_m = cage_size_m(aisle), aperture_m(mics)
    ranges_m, slopes = paths(mics, centres_m)
    board, range_m = is_board(mics), np.sort(ranges_m)[:, :MIN_MICS].mean(axis=1)
    error_m = BEARING_ERROR * across_m * range_m if board else PATH_ERROR * range_m
    information = slopes.mT @ slopes / error_m[:, None, None] ** 2
    in_wall = np.diag(np.array([FREE_M * max(size_m[0], 1), DEPTH_DOUBT * size_m[1], FREE_M]) ** -2)
    doubt_m = np.sqrt(np.linalg.inv(information + in_wall).diagonal(axis1=1, axis2=2))
    chance: Doubles = _stays_inside(doubt_m[:, ::2] / size_m[::2]).prod(axis=1)
    chance /= 1 + (np.sort(ranges_m)[:, 3] / (BOARD_HALF_M if board else SPREAD_HALF_M)) ** FADE
    if not board:
        depth_m = np.sqrt(np.linalg.inv(information + np.eye(3) / FREE_M**2)[:, 1, 1])
        chance *= 1 - BEHIND_LOSS * depth_m / (depth_m + BEHIND_M)

    # A flat array cannot tell a place from its image in the array's plane, and a narrow one the two walls apart.
    normal = np.linalg.svd(mics - mics.mean(axis=0))[2][-1]
    rivalry = np.zeros(len(centres_m))
    for images_m in (
        centres_m - 2 * np.outer((centres_m - mics.mean(axis=0)) @ normal, normal),
        centres_m * [1, -1, 1],
    ):
        rivalry = np.maximum(rivalry, _rivalry(aisle, mics, centres_m, images_m, error_m, in_wall))
    return chance / (1 + rivalry)


def paths(mics_m: Doubles, points_m: Doubles) -> tuple[Doubles, Doubles]:
    """(points, mics) distances, and their (points, mics, 3) gradients less what all microphones share."""
    rays_m = points_m[:, None] - mics_m
    ranges_m = np.linalg.norm(rays_m, axis=2) + 1e-6
    slopes = rays_m / ranges_m[:, :, None]
    return ranges_m, slopes - slopes.mean(axis=1, keepdims=True)


def _stays_inside(doubt: Doubles) -> Doubles:
    """The chance that a normal error, in units of the cage's side, leaves a head in its cage."""
    heads = np.linspace(-0.4, 0.4, 5)[:, None, None] * HEAD_ROOM
    stays: Doubles = np.vectorize(math.erf, [float])((0.5 - heads) / (np.sqrt(2) * doubt)).mean(axis=0)
    return stays


def _rivalry(
    aisle: Aisle, mics_m: Doubles, centres_m: Doubles, images_m: Doubles, error_m: Doubles, in_wall: Doubles
) -> Doubles:
    """From 0 to 1, how well another cage near each image explains the delays that the true cage gives."""
    images_m = np.c_[images_m[:, 0], np.copysign(centres_m[:, 1], images_m[:, 1]), images_m[:, 2]]
    ranges_m, slopes = paths(mics_m, images_m)
    misfit_m = paths(mics_m, centres_m)[0] - ranges_m
    misfit = (misfit_m - misfit_m.mean(axis=1, keepdims=True)) / error_m[:, None]
    slopes /= error_m[:, None, None]
    pull = slopes.mT @ misfit[:, :, None]
    moves_m = np.linalg.solve(slopes.mT @ slopes + in_wall, pull)
    squares = (misfit**2).sum(axis=1) - (pull * moves_m).sum(axis=(1, 2))
    rivals_m, size_m = images_m + moves_m[:, :, 0], cage_size_m(aisle)
    exists = cage_holding(aisle, rivals_m) >= 0
    differs = (abs(rivals_m - centres_m) > 0.75 * size_m).any(axis=1)
    rivalry: Doubles = np.exp(-squares / 2 / MIRROR_SLACK**2) * exists * differs
    return rivalry
