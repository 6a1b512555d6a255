"""How well coughs are heard and placed in a simulated full house.

    python -m bench.full_house --layout spread --layout eight --hour night --hour day --sounds DATA --split val

Each row joins two kinds of scene: one with coughs, for recall, precision, the right cage and overconfidence, and one
of a healthy flock with none, for the false coughs. Scenes are kept under out/bench, so a second model costs only its
analysis; delete them after a change to the simulator.
"""

import hashlib
from functools import cache
from pathlib import Path
from typing import Any

import click

import flockear
from deploy.local.install import ROOT
from flockear.farm import Farm
from flockear.simulation.benchmark import Score, full_house, score
from flockear.simulation.examples import LAYOUTS, example_farm
from flockear.simulation.outputs import FARM, write_scene
from flockear.simulation.scenes import Scene
from flockear.simulation.settings import HOURS
from flockear.simulation.sounds import Draw, synthesise
from flockear.training.corpus import SPLITS
from flockear.training.recorded_sounds import RecordedSounds

WITH_COUGHS = ("recall", "precision", "right_cage", "overconfidence")
HEALTHY = ("false_per_minute", "false_per_cage_hour")


@cache
def sounds_from(folder: Path | None, split: str, cough_db: float = 0) -> Draw:
    draw = RecordedSounds(folder, split) if folder else synthesise
    return lambda label, rng: draw(label, rng) * 10 ** (cough_db / 20 if label == "cough" else 0)


def rendered(
    farm: Farm, hour: str, minutes: float, sounds: tuple[Path | None, str, float], **settings: Any
) -> tuple[Scene, Path]:
    """A scene, and the folder that holds its recording."""
    scene = full_house(farm, hour, draw=sounds_from(*sounds), **settings)
    key = hashlib.sha256(repr((farm.model_dump_json(), scene.settings, minutes, sounds)).encode()).hexdigest()
    folder = ROOT / f"out/bench/full-house-{hour}-{key[:12]}"
    if not (folder / FARM).exists():
        write_scene(scene, folder, minutes * 60)
    return scene, folder


def measure(
    farm: Farm, hour: str, minutes: float, sounds: tuple[Path | None, str, float], model: Path | None, **settings: Any
) -> Score:
    scene, folder = rendered(farm, hour, minutes, sounds, **settings)
    heard = flockear.analyze(folder, folder / FARM, model=model)
    return score(scene, minutes * 60, (sound for sound in heard if sound.label == "cough"))


@click.command(help=__doc__)
@click.option("--layout", "layouts", multiple=True, default=["spread"], help="An example's name, or a farm file.")
@click.option("--hour", "hours", multiple=True, default=list(HOURS), type=click.Choice(list(HOURS)))
@click.option("--seed", "seeds", multiple=True, default=[1])
@click.option("--minutes", default=5.0, help="Of each scene with coughs; 0 leaves them out.")
@click.option("--healthy-minutes", default=5.0, help="Of each scene without; 0 leaves them out.")
@click.option("--coughs", default=12.0, help="In a minute, in each 10 m of aisle.")
@click.option("--model", type=Path, help="A model bundle, in place of the shipped one.")
@click.option("--sounds", "folder", type=Path, help="The public recordings; otherwise sounds are synthesised.")
@click.option("--split", default="val", type=click.Choice(SPLITS))
@click.option("--cough-db", default=0.0, help="A cough's level against a call's.")
@click.option("--snr", "snr_db", type=float)
@click.option("--rt60", "rt60_s", default=0.5)
@click.option("--mic-error", "mic_error_m", default=0.0)
def main(
    layouts: tuple[str, ...],
    hours: tuple[str, ...],
    seeds: tuple[int, ...],
    minutes: float,
    healthy_minutes: float,
    coughs: float,
    model: Path | None,
    folder: Path | None,
    split: str,
    cough_db: float,
    **settings: Any,
) -> None:
    columns = ["layout", "hour", "coughs", *WITH_COUGHS, *HEALTHY]
    print(f"| {' | '.join(columns)} |\n|{'---|' * len(columns)}")
    for layout in layouts:
        farm = example_farm(layout) if layout in LAYOUTS else flockear.load_farm(layout)
        for hour in hours:
            sick, healthy = Score(), Score()
            for seed in seeds:
                common = {"sounds": (folder, split, cough_db), "model": model, "seed": seed, **settings}
                if minutes:
                    sick += measure(farm, hour, minutes, coughs_per_minute=coughs, **common)
                if healthy_minutes:
                    healthy += measure(farm, hour, healthy_minutes, coughs_per_minute=0, **common)
            figures = [*map(sick.figures().get, WITH_COUGHS), *map(healthy.figures().get, HEALTHY)]
            cells = ["" if figure is None else f"{figure:.2f}" for figure in figures]
            print(f"| {layout} | {hour} | {sick.coughs} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
