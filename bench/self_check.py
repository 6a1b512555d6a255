"""How soon the self-check names a fault in a simulated full house, and whether it ever accuses a sound array.

    python -m bench.self_check --sounds DATA

A swap exchanges two channels of a recording. A move changes one microphone's place in the farm file.
"""

import itertools
import time
from collections.abc import Iterable, Iterator
from pathlib import Path

import click
import numpy as np
from msgspec.structs import replace

from bench.fit_plan import planned
from bench.full_house import sounds_from
from flockear.audio import RATE, Pcm
from flockear.chunking.chunks import array_chunks
from flockear.farm import Farm, Site
from flockear.location.wiring.arrivals import time_arrivals
from flockear.location.wiring.watch import Watch
from flockear.messages import Chunk
from flockear.messages.wiring import Arrivals, Wiring
from flockear.simulation.benchmark import full_house
from flockear.simulation.examples import example_farm
from flockear.simulation.scenes import Scene
from flockear.simulation.sounds import Draw
from flockear.training.corpus import SPLITS

FAULT_MINUTES, SOUND_MINUTES = 15, 30  # of each scene
LONG_SWAPS, MOVES, MOVED_M = 20, 8, 0.5
SOUND_ARRAYS = ((4, 9.6), (8, 9.6), (4, 42), (6, 15), (4, 6), (3, 9), (12, 30))  # microphones, and metres of aisle


def chunks_of(scene: Scene, minutes: float) -> Iterator[Chunk]:
    return array_chunks(scene.blocks(seconds=minutes * 60), scene.farm.site(None).array, 0)


def verdicts(site: Site, arrivals: Iterable[Arrivals | None]) -> list[Wiring]:
    watch = Watch(site)
    return [*filter(None, map(watch.add, filter(None, arrivals))), watch.judge()]


def swapped(chunk: Chunk, pair: tuple[int, int]) -> Chunk:
    order = np.arange(chunk.pcm.channels)
    order[list(pair)] = pair[::-1]
    return replace(chunk, pcm=Pcm.from_audio(chunk.pcm.integers().take(order, axis=1)))


def swaps(name: str, farm: Farm, pairs: list[tuple[int, int]], draw: Draw, seed: int) -> None:
    scene, site = full_house(farm, "dusk", coughs_per_minute=0, draw=draw, seed=seed), farm.site(None)
    timed = [[time_arrivals(swapped(chunk, pair)) for pair in pairs] for chunk in chunks_of(scene, FAULT_MINUTES)]
    histories = [verdicts(site, arrivals) for arrivals in zip(*timed, strict=True)]
    named = [
        [verdict for verdict in history if any(pair in swap for swap in verdict.swapped)]
        for pair, history in zip(pairs, histories, strict=True)
    ]
    report(name, named, [len(history[-1].distrusted) > 2 for history in histories])


def moves(name: str, farm: Farm, draw: Draw, seed: int) -> None:
    scene, site = full_house(farm, "dusk", coughs_per_minute=0, draw=draw, seed=seed), farm.site(None)
    arrivals = list(map(time_arrivals, chunks_of(scene, 2 * FAULT_MINUTES)))
    named, others = [], []
    for mic, way in enumerate(np.random.default_rng(seed).normal(size=(MOVES, 3))):
        mics_m = np.array(site.array.mics_m)
        mics_m[mic] += MOVED_M * way / np.linalg.norm(way)
        history = verdicts(site._replace(array=site.array.model_copy(update={"mics_m": mics_m.tolist()})), arrivals)
        named.append([verdict for verdict in history if mic in verdict.misplaced])
        others.append(bool(history[-1].distrusted - {mic}))
    report(name, named, others)


def report(name: str, named: list[list[Wiring]], others: list[bool]) -> None:
    minutes = [history[0].end_sample / RATE / 60 for history in named if history] or [np.nan]
    found = f"{sum(map(bool, named))} of {len(named)}"
    print(f"| {name} | {found} | {np.median(minutes):.0f} | {max(minutes):.0f} | {sum(others)} |", flush=True)


def sound_arrays(hours: float, draw: Draw, seed: int) -> None:
    """Each scene has its own array, hour, echo, fans, temperature and errors of the tape measure."""
    rng, accused, cost_s, mic_s = np.random.default_rng(seed), 0, 0.0, 0
    for number in range(scenes := round(hours * 60 / SOUND_MINUTES)):
        farm, hour = planned(*SOUND_ARRAYS[number % len(SOUND_ARRAYS)]), ("dusk", "night", "day")[number % 3]
        house = {"rt60_s": rng.uniform(0.3, 0.9), "snr_db": rng.uniform(8, 30), "mic_error_m": rng.uniform(0, 0.04)}
        scene = full_house(farm, hour, coughs_per_minute=rng.choice([0, 2]), draw=draw, seed=seed + number, **house)
        site = farm.site(None)
        stated = site.house.model_copy(update={"temperature_c": site.house.temperature_c + rng.uniform(-12, 8)})
        watch, faults = Watch(site._replace(house=stated)), set[int]()
        for chunk in chunks_of(scene, SOUND_MINUTES):
            began_s = time.process_time()
            if (arrivals := time_arrivals(chunk)) and (verdict := watch.add(arrivals)):
                faults |= verdict.distrusted
            cost_s += time.process_time() - began_s
        accused, mic_s = accused + bool(faults), mic_s + len(site.array.mics_m) * SOUND_MINUTES * 60
    print(f"Sound arrays accused: {accused} of {scenes}, in {hours:g} hours.")
    print(f"CPU for a second of one microphone: {cost_s / mic_s * 1e6:.0f} microseconds.")


@click.command(help=__doc__)
@click.option("--sounds", "folder", type=Path, help="The public recordings; otherwise sounds are synthesised.")
@click.option("--split", default="test", type=click.Choice(SPLITS))
@click.option("--faults/--no-faults", default=True)
@click.option("--hours", default=10.0, help="Of sound arrays; 0 leaves them out.")
@click.option("--seed", default=1)
def main(folder: Path | None, split: str, faults: bool, hours: float, seed: int) -> None:
    draw = sounds_from(folder, split)
    if faults:
        print("| Fault | Named | Median minutes | Most minutes | Others named too |\n|---|---|---|---|---|")
        of_four, of_sixteen = (list(itertools.combinations(range(count), 2)) for count in (4, 16))
        drawn = [of_sixteen[index] for index in np.random.default_rng(seed).choice(len(of_sixteen), LONG_SWAPS, False)]
        swaps("Swaps of 4 along 9.6 m, evenly spaced", example_farm("spread"), of_four, draw, seed)
        swaps("Swaps of 4 along 9.6 m, as planned", planned(4, 9.6), of_four, draw, seed)
        swaps("Swaps of 16 along 42 m", planned(16, 42), drawn, draw, seed)
        moves(f"One of 8 along 9.6 m moved by {MOVED_M} m", planned(MOVES, 9.6), draw, seed)
    if hours:
        sound_arrays(hours, draw, seed)


if __name__ == "__main__":
    main()
