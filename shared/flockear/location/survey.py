"""Finds the simplest change to an array that explains claps at known places.

The accounts that compete are the array as stated, its channels in another order, some microphones elsewhere, and a
board moved and turned. Each is fitted, and scored by its evidence (Laplace's approximation), so that a freer account
wins only by fitting much better.
"""

import itertools
from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np
from scipy.optimize import least_squares, linear_sum_assignment
from scipy.spatial.transform import Rotation

from flockear.farm.boards import aperture_m, is_board
from flockear.farm.coverage import paths
from flockear.ndarrays import Doubles

CLAP_DOUBT_M = np.array([0.1, 0.15, 0.1])  # hands miss the middle of a cage's front by about this
PATH_DOUBT_M, BOARD_DOUBT = 0.025, 0.03  # of a measured path: in metres, and for a board as a share of its width
ONE_MOVED_M, ALL_MOVED_M, BOARD_MOVED_M = 0.7, 0.2, 0.3  # how far each kind of mistake is expected to go
BOARD_TILT, BOARD_TURN = 0.3, 1.5  # radians; boards are hung nearly as meant, or a quarter or half turn off
SURPRISE = 7.0  # twice the log-odds against any one mistake, so that a sound array is seldom corrected
TAILS = 6.0  # degrees of freedom of a clap's error; a clap at the wrong cage must not drag the fit
MISFIT = 8.0  # squared error for each delay, above which a clap is not explained
FITTED_ORDERS = 3  # channel orders that are also tried with moved microphones

Shape = Callable[[Doubles], Doubles]  # from parameters with standard normal priors to (mics, 3) positions


class Survey(NamedTuple):
    cost: float  # minus twice the log evidence
    rows: tuple[int, ...]  # microphone i is heard on row rows[i] of the audio
    mics_m: Doubles
    turn: Rotation  # of a board, about its centre
    explained: list[bool]  # for each clap


def survey(mics_m: Doubles, claps_m: Doubles, lengths_m: Doubles) -> Survey:
    """`lengths_m` is (claps, rows of the audio): the path lengths, less their mean, from the places `claps_m`."""
    board = is_board(mics_m)
    fitter = _Fitter(mics_m, claps_m, lengths_m, BOARD_DOUBT * aperture_m(mics_m) if board else PATH_DOUBT_M)
    accounts = sorted(map(fitter.unmoved, _orders(mics_m, claps_m, lengths_m)), key=lambda account: account.cost)
    for rows in sorted({fitter.stated_rows, *(account.rows for account in accounts[:FITTED_ORDERS])}):
        accounts += fitter.turned(rows) if board else fitter.moved(rows)
    return min(accounts, key=lambda account: account.cost)


def _orders(mics_m: Doubles, claps_m: Doubles, lengths_m: Doubles) -> list[tuple[int, ...]]:
    """Rotations, single swaps, and the best match of each microphone's expected paths to a row's."""
    stated = np.arange(len(mics_m))
    expected_m = paths(mics_m, claps_m)[0]
    expected_m -= expected_m.mean(axis=1, keepdims=True)
    orders = [linear_sum_assignment(abs(expected_m[:, :, None] - lengths_m[:, None]).sum(axis=0))[1]]
    orders += [np.roll(stated, shift) for shift in stated]
    orders += [np.select([stated == i, stated == j], [j, i], stated) for i, j in itertools.combinations(stated, 2)]
    return sorted({tuple(order.tolist()) for order in orders})


class _Fitter:
    def __init__(self, mics_m: Doubles, claps_m: Doubles, lengths_m: Doubles, doubt_m: float) -> None:
        self.mics_m, self.claps_m, self.lengths_m, self.doubt_m = mics_m, claps_m, lengths_m, doubt_m
        self.stated_rows = tuple(range(len(mics_m)))

    def unmoved(self, rows: tuple[int, ...]) -> Survey:
        return self._fit(rows, lambda _: self.mics_m, np.zeros(1), 0)[0]

    def moved(self, rows: tuple[int, ...]) -> Iterator[Survey]:
        """Each microphone alone, the likeliest of those with each other one, and all of them a little."""
        alone = [self._move(rows, [mic], ONE_MOVED_M, 1) for mic in self.stated_rows]
        worst = int(np.argmin([account.cost for account in alone]))
        yield from alone
        yield from (self._move(rows, [worst, mic], ONE_MOVED_M, 2) for mic in self.stated_rows if mic != worst)
        yield self._move(rows, list(self.stated_rows), ALL_MOVED_M, 1)

    def turned(self, rows: tuple[int, ...]) -> Iterator[Survey]:
        """From each quarter turn in the board's plane, face up and face down."""
        centre_m = self.mics_m.mean(axis=0)
        axes = np.linalg.svd(self.mics_m - centre_m)[2]
        scales = axes * np.array([[BOARD_TILT], [BOARD_TILT], [BOARD_TURN]])
        for flips, quarters in itertools.product((0, 1), (0, 1, -1, 2)):
            flip = Rotation.from_rotvec(flips * np.pi * axes[0])

            def turn(pose: Doubles, flip: Rotation = flip) -> Rotation:
                return Rotation.from_rotvec(pose[:3] @ scales) * flip

            def shape(pose: Doubles) -> Doubles:
                return np.asarray(turn(pose).apply(self.mics_m - centre_m) + centre_m + BOARD_MOVED_M * pose[3:])

            account, pose = self._fit(
                rows, shape, np.r_[0, 0, quarters * np.pi / 2 / BOARD_TURN, 0, 0, 0], 1 + flips / 2
            )
            yield account._replace(turn=turn(pose))

    def _move(self, rows: tuple[int, ...], mics: list[int], scale_m: float, mistakes: int) -> Survey:
        chosen = scale_m * np.eye(len(self.mics_m))[:, mics]
        start = np.zeros(3 * len(mics))
        return self._fit(rows, lambda by: self.mics_m + chosen @ by.reshape(-1, 3), start, mistakes)[0]

    def _fit(self, rows: tuple[int, ...], shape: Shape, start: Doubles, mistakes: float) -> tuple[Survey, Doubles]:
        def residuals(parameters: Doubles) -> Doubles:
            errors = self._errors(rows, shape(parameters))
            squares = (errors**2).sum(axis=1, keepdims=True) + 1e-12
            softened = errors * np.sqrt((TAILS + len(rows) - 1) * np.log1p(squares / TAILS) / squares)
            return np.concatenate([softened.ravel(), parameters])

        fit = least_squares(residuals, start, ftol=1e-4, max_nfev=30)
        cost = (
            2 * fit.cost
            + np.linalg.slogdet(fit.jac.T @ fit.jac)[1]
            + SURPRISE * (mistakes + (rows != self.stated_rows))
        )
        squares = (self._errors(rows, shape(fit.x)) ** 2).sum(axis=1)
        explained = (squares < MISFIT * (len(rows) - 1)).tolist()
        return Survey(cost, rows, shape(fit.x), Rotation.identity(), explained), fit.x

    def _errors(self, rows: tuple[int, ...], mics_m: Doubles) -> Doubles:
        """(claps, mics), in standard deviations. A clap that is a little off moves all its paths together."""
        ranges_m, slopes = paths(mics_m, self.claps_m)
        errors_m = self.lengths_m[:, rows] - ranges_m + ranges_m.mean(axis=1, keepdims=True)
        covariance = (slopes * CLAP_DOUBT_M**2) @ slopes.mT + self.doubt_m**2 * np.eye(len(rows))
        return np.linalg.solve(np.linalg.cholesky(covariance), errors_m[:, :, None])[:, :, 0]
