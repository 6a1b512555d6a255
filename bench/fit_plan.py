"""Fits what `flockear plan` expects to what `analyze` does in simulated full houses, and tests it on other layouts.

    python -m bench.fit_plan --sounds DATA --write

The fit is to random walls and arrays, with the validation split's sounds. The test is on named layouts, with the test
split's. Scenes are kept under out/bench, so a new detector costs only its analysis.
"""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import click
import numpy as np
from numpy.random import Generator
from scipy.optimize import minimize
from scipy.special import expit

import flockear
from bench.full_house import rendered
from flockear.farm import Aisle, Farm
from flockear.farm.boards import PRESETS, place
from flockear.farm.walls import Floor
from flockear.location.planning.expectation import HOURS, NEAR_M, WEIGHTS, Chances, Prospects, predict, prospects
from flockear.location.planning.layouts import hang
from flockear.ndarrays import Doubles, Mask
from flockear.simulation.benchmark import SAME_HEN_M, SLACK_S
from flockear.simulation.examples import example_farm
from flockear.simulation.outputs import FARM
from flockear.simulation.trials import one_aisle

COUGHS_A_MINUTE = 30  # in each 10 m, or in all of a shorter aisle; more would overlap
RIDGE = 0.5  # keeps weights finite where some kind of array always fails
WALLS: list[dict[str, Any]] = [
    {},
    {"width_m": 0.45, "height_m": 0.45, "tiers": 5},
    {},
    {"width_m": 1.2, "height_m": 0.7, "tiers": 3, "depth_m": 0.65},
    {},
    {"kind": "aviary", "width_m": 2.0, "height_m": 0.9, "tiers": 3, "depth_m": 1.0, "floor_gap_m": 0},
    {},
]


class Played(NamedTuple):
    seen: Prospects  # of each cough's cage
    outcomes: Mask  # (coughs, 3): found, near and in its cage


def planned(count: int, length_m: float, **wall: Any) -> Farm:
    """One array, as `plan` would hang it."""
    wall["columns"] = round(length_m / wall.get("width_m", 0.6))
    return one_aisle(*hang(_aisle(one_aisle(**wall)), count, count), **wall)


def drawn(number: int, rng: Generator) -> Farm:
    """Of every ten, one is a board, three are thin, and two are hung carelessly."""
    wall, kind = dict(WALLS[number % len(WALLS)]), number % 10
    if kind == 0:
        centre_m, turn_deg = (rng.uniform(1.5, 3), rng.uniform(-0.3, 0.3), rng.uniform(2.7, 3.1)), rng.uniform(0, 360)
        mics_m = place(PRESETS[rng.choice(sorted(PRESETS))], centre_m, (0, 0, turn_deg))
        return one_aisle(mics_m, columns=round(4.5 / wall.get("width_m", 0.6)), **wall)
    if kind in (1, 4, 7):
        count = 1 + number // 3 % 4
        return planned(count, count * rng.uniform(4.5, 12), **wall)
    count = int(rng.choice([4, 4, 4, 5, 6, 8, 10]))
    farm = planned(count, count * np.exp(rng.uniform(np.log(max(5 / count, 0.8)), np.log(4.5))), **wall)
    if kind in (2, 6):
        mics_m = np.array(_aisle(farm).arrays[0].mics_m)
        mics_m[:, 1] = rng.uniform(-0.5, 0.5, count) * (rng.random() < 0.7)
        mics_m[:, 2] = rng.uniform(0.4, 2.7, count) if rng.random() < 0.6 else 2.8
        return one_aisle(mics_m.round(2), columns=_aisle(farm).cages.columns, **wall)
    return farm


def named() -> Iterator[tuple[str, Farm]]:
    yield "4 along 9.6 m", example_farm("spread")
    yield "8 along 9.6 m", example_farm("eight")
    yield "A board, 3.6 m", example_farm("board")
    yield "12 along 24 m", planned(12, 24)
    yield "16 along 42 m", planned(16, 42)
    yield "4 along 42 m", planned(4, 42)
    yield "1 in 12 m", planned(1, 12)
    yield "6 along 15 m, one side", planned(6, 15, sides="left")
    yield "6 along 18 m, colony cages", planned(6, 18, width_m=1.8, height_m=0.75, tiers=3)
    strip = Floor(length_m=15, width_m=6).as_aisle()
    aisle = Aisle.model_validate({"id": "a1", "arrays": [], **strip})
    farm = one_aisle(*hang(aisle, 6, 6)).model_dump()
    farm["houses"][0]["aisles"][0] |= strip
    yield "6 over a floor of 15 x 6 m", Farm.model_validate(farm)


def play(farm: Farm, hour: str, coughs: int, sounds: tuple[Path | None, str, float], seed: int) -> Played:
    aisle = _aisle(farm)
    rate = COUGHS_A_MINUTE * max(10 / aisle.length_m, 1)
    minutes = round(max(coughs / (rate * aisle.length_m / 10), 1), 1)
    scene, folder = rendered(farm, hour, minutes, sounds, coughs_per_minute=rate, seed=seed, mic_error_m=0.015)
    reports = [sound for sound in flockear.analyze(folder, folder / FARM) if sound.label == "cough"]
    cages, outcomes = [], []
    for event in (event for event in scene.events(minutes * 60) if event.label == "cough"):
        end_s = scene.end_s(event) + SLACK_S
        at_once = [report for report in reports if report.start_s < end_s and report.end_s > event.start_s]
        off_m = [abs(report.position_m[0] - event.position_m[0]) for report in at_once if report.position_m]
        is_found = len(off_m) < len(at_once) or min(off_m, default=np.inf) < SAME_HEN_M
        in_cage = any(report.cage == str(event.cage) for report in at_once)
        cages.append(event.cage.index_in(aisle))
        outcomes.append((is_found, min(off_m, default=np.inf) <= NEAR_M, in_cage))
    return Played(Prospects._make(part[cages] for part in prospects(aisle)), np.array(outcomes))


def fit(played: list[Played]) -> dict[str, list[float]]:
    features, covered, nameable = map(np.concatenate, zip(*(one.seen for one in played), strict=True))
    outcomes = np.concatenate([one.outcomes for one in played]).T
    asked = covered, covered & outcomes[0], nameable & outcomes[0]
    return {
        name: _regress(features[rows], outcome[rows])
        for name, outcome, rows in zip(Chances._fields, outcomes, asked, strict=True)
    }


def _regress(features: Doubles, happened: Mask) -> list[float]:
    def loss(weights: Doubles) -> tuple[float, Doubles]:
        odds = features @ weights
        value = (np.logaddexp(0, odds) - happened * odds).sum() + RIDGE * weights @ weights / 2
        return value, (expit(odds) - happened) @ features + RIDGE * weights

    weights: list[float] = minimize(loss, np.zeros(features.shape[1]), jac=True).x.round(3).tolist()
    return weights


def _aisle(farm: Farm) -> Aisle:
    return farm.houses[0].aisles[0]


@click.command(help=__doc__)
@click.option("--sounds", "folder", type=Path, help="The public recordings; otherwise sounds are synthesised.")
@click.option("--layouts", default=40, help="Random ones to fit to; 0 tests the shipped weights.")
@click.option("--coughs", default=200, help="For each named layout and hour; 0 leaves the test out.")
@click.option("--write", is_flag=True, help="Replace the shipped weights.")
def main(folder: Path | None, layouts: int, coughs: int, write: bool) -> None:
    farms = [drawn(number, np.random.default_rng(number)) for number in range(layouts)]
    weights = {
        hour: fit([play(farm, hour, 60, (folder, "val", 0), 100 + seed) for seed, farm in enumerate(farms)])
        for hour in (HOURS if farms else ())
    } or json.loads(WEIGHTS.read_text())
    if write:
        WEIGHTS.write_text(json.dumps(weights).replace("], ", "],\n  ").replace("}, ", "},\n ") + "\n")
    columns = [f"{hour}, {outcome}" for hour in HOURS for outcome in Chances._fields]
    print(f"Expected / measured, in percent\n\n| Layout | {' | '.join(columns)} |\n|---|{'---|' * len(columns)}")
    for seed, (name, farm) in enumerate(named() if coughs else ()):
        cells = []
        for hour in HOURS:
            seen, outcomes = play(farm, hour, coughs, (folder, "test", 0), seed)
            pairs = zip(predict(seen, weights[hour]), outcomes.T, strict=True)
            cells += [f"{100 * expected.mean():.0f} / {100 * measured.mean():.0f}" for expected, measured in pairs]
        print(f"| {name} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
