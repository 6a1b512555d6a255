"""Fits the constants of flockear/farm/coverage.py to what the localizer does in simulated houses.

python -m bench.fit_coverage

Arrays are hung at random, and the constants are those that best predict which coughs get the right cage. Every fourth
placement is kept back, to compare the fitted constants with the shipped ones. Nothing is written.
"""

from typing import NamedTuple
from unittest.mock import patch

import click
import numpy as np
from numpy.random import Generator
from scipy.optimize import minimize

from bench.location import Bench
from flockear.farm import Aisle, coverage
from flockear.farm.boards import PRESETS, place
from flockear.farm.cages import aisle_cages, cage_centres_m
from flockear.location.locate import Locator
from flockear.ndarrays import Doubles, Mask
from flockear.simulation.sounds import synthesise
from flockear.simulation.trials import as_cough, hens, one_aisle

NAMES = [
    *("PATH_ERROR", "BEARING_ERROR", "BOARD_HALF_M", "SPREAD_HALF_M", "FADE"),
    *("DEPTH_DOUBT", "FREE_M", "BEHIND_LOSS", "BEHIND_M", "MIRROR_SLACK"),
]
LEEWAY = 10  # a constant is sought within this factor of the shipped one
SUREST = 0.999  # of any prediction, so that one surprise cannot decide the fit


class Trial(NamedTuple):
    aisle: Aisle
    centres_m: Doubles  # of each cough's cage
    right: Mask


def hang(rng: Generator, *, board: bool) -> tuple[Doubles, int]:
    """Microphones, and the columns of cages beside them."""
    if board:
        centre_m = (rng.uniform(1.5, 3), rng.uniform(-0.3, 0.3), rng.uniform(2, 3.1))
        angles = (rng.uniform(-30, 30), rng.uniform(-30, 30), rng.uniform(0, 360))
        return place(PRESETS[rng.choice(sorted(PRESETS))], centre_m, angles), 8
    columns = int(rng.integers(8, 21))
    along_m = (np.arange(4) + rng.uniform(0.1, 0.9, 4)) * 0.6 * columns / 4
    return np.c_[along_m, rng.uniform(-0.5, 0.5, 4), rng.uniform(0.35, 2.9, 4)], columns


def play(bench: Bench, mics_m: Doubles, columns: int) -> Trial:
    """Cages that the array does not cover are left out, since the localizer never names them."""
    farm = one_aisle(mics_m, columns=columns)
    (house, aisle, _), locator = farm.site(None), Locator(farm)
    names, owners = [str(cage) for cage in aisle_cages(house, aisle)], coverage.assign_cages(aisle)[0]
    cages, right = [], []
    for ears in bench.houses(mics_m):
        for cage, place_m in hens(farm, bench.each, bench.rng):
            if owners[names.index(cage)] >= 0:
                cages.append(names.index(cage))
                right.append(locator.locate(as_cough(ears.hear(place_m))).cage == cage)
    return Trial(aisle, cage_centres_m(aisle)[cages], np.array(right, bool))


def log_loss(log_values: Doubles, trials: list[Trial]) -> float:
    with patch.multiple(coverage, **dict(zip(NAMES, np.exp(log_values), strict=True))):
        chances = [coverage.chances(aisle, aisle.arrays[0].mics_m, centres_m) for aisle, centres_m, _ in trials]
    chance, right = np.concatenate(chances).clip(1 - SUREST, SUREST), np.concatenate([one.right for one in trials])
    return float(-np.log(np.where(right, chance, 1 - chance)).mean())


@click.command()
@click.option("--placements", default=56, type=click.IntRange(4), help="A third of them are boards.")
@click.option("--coughs", default=150, help="For each placement.")
@click.option("--seed", default=101, help="Not that of bench.location, which tests the result.")
def main(placements: int, coughs: int, seed: int) -> None:
    bench = Bench(coughs, synthesise, seed)
    played = (play(bench, *hang(bench.rng, board=number % 3 == 0)) for number in range(placements))
    trials = [trial for trial in played if len(trial.right)]
    fitted_to, kept_back = [trial for number, trial in enumerate(trials) if number % 4], trials[::4]
    shipped = np.log([getattr(coverage, name) for name in NAMES])
    bounds = shipped[:, None] + np.log([1 / LEEWAY, LEEWAY])
    bounds[NAMES.index("BEHIND_LOSS"), 1] = 0  # it is a share
    fitted = minimize(log_loss, shipped, args=(fitted_to,), bounds=bounds, tol=1e-4).x
    click.echo(f"{'':<20}{'shipped':>10}{'fitted':>10}")
    for name, old, new in zip(NAMES, np.exp(shipped), np.exp(fitted), strict=True):
        click.echo(f"{name:<20}{old:10.3g}{new:10.3g}")
    for name, some in ("log loss, fitted", fitted_to), ("log loss, kept back", kept_back):
        click.echo(f"{name:<20}{log_loss(shipped, some):10.3f}{log_loss(fitted, some):10.3f}")


if __name__ == "__main__":
    main()
