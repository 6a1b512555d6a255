"""From simulated audio of a full house to counts and alerts: python -m bench.alerts_audio"""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import click
import numpy as np

from flockear.audio import RATE
from flockear.chunking.chunks import array_chunks
from flockear.farm import Farm
from flockear.farm.cages import Cage
from flockear.messages import Located, Sounds
from flockear.outbreaks.hearing import array_hearing
from flockear.outbreaks.hours import HOUR_S, Hour
from flockear.outbreaks.replay import replay
from flockear.outbreaks.settle import settle
from flockear.pipeline.backtest import Backtest
from flockear.pipeline.stages import Pipeline
from flockear.simulation.benchmark import SLACK_S, full_house
from flockear.simulation.events import Event
from flockear.simulation.examples import CORNERS_M, LAYOUTS, example_farm
from flockear.simulation.flocks import Conditions, Flock
from flockear.simulation.scenes import Scene

SICK = Cage("h1", "a1", "L", 11, 2)


class Heard(NamedTuple):
    sounds: list[Sounds]
    coughs: list[Located]


def farm_of(columns: int, *aisles: list[list[tuple[float, float, float]]]) -> Farm:
    """Each aisle is the microphones of each of its arrays."""
    settings = example_farm().model_dump()
    house = settings["houses"][0]
    aisle = house["aisles"][0]
    house["aisles"] = [
        aisle
        | {"id": f"a{number}", "cages": aisle["cages"] | {"columns": columns}}
        | {
            "arrays": [
                {"id": f"a{number}-{n}", "source": "none.wav", "channels": list(range(len(mics_m))), "mics_m": mics_m}
                for n, mics_m in enumerate(arrays)
            ]
        }
        for number, arrays in enumerate(aisles, 1)
    ]
    return Farm.model_validate(settings)


def listen(scene: Scene, seconds: float) -> Heard:
    pipeline, heard = Pipeline(scene.farm, None, None), Heard([], [])
    for array, site in scene.farm.sites.items():
        for findings in pipeline.run(array_chunks(scene.blocks(array, seconds), site.array, 0)):
            heard.sounds.append(findings.sounds)
            heard.coughs.extend(findings.located)
    return heard


def reports(scene: Scene, seconds: float, coughs: list[Located]) -> Iterator[tuple[Event, list[Located]]]:
    """Each true cough, with what was reported at its onset. Those too close to be told apart are left out."""
    truth = [event for event in scene.events(seconds) if event.label == "cough"]
    for event in truth:
        if sum(abs(other.start_s - event.start_s) < 4 * SLACK_S for other in truth) == 1:
            yield event, [each for each in coughs if abs(each.start_sample / RATE - event.start_s) < 2 * SLACK_S]


def between_arrays(farm: Farm, hour: str, seconds: float, seed: int) -> Iterator[str]:
    scene = full_house(farm, hour, seed=seed, spaced=False, coughs_per_minute=20)
    found = listen(scene, seconds).coughs
    for name, coughs in ("apart", found), ("settled", settle(found, farm)):
        named = [(event, [str(c.cage) for c in own if c.cage]) for event, own in reports(scene, seconds, coughs)]
        twice = sum(len(cages) > 1 for _, cages in named)
        astray = sum(any(Cage.parse(cage).aisle != event.cage.aisle for cage in cages) for event, cages in named)
        right = sum(str(event.cage) in cages for event, cages in named)
        yield f"{name}: of {len(named)} coughs, {right} in the right cage, {twice} in two, {astray} in another aisle"


def seam(hour: str, seconds: float, seed: int) -> Iterator[str]:
    first = LAYOUTS["spread"][1]
    return between_arrays(farm_of(32, [first, [(x + 9.6, y, z) for x, y, z in first]]), hour, seconds, seed)


def boards(hour: str, seconds: float, seed: int) -> Iterator[str]:
    columns, board = LAYOUTS["board"]
    return between_arrays(farm_of(columns, [board], [board]), hour, seconds, seed)


def bouts(hour: str, seconds: float, seed: int) -> Iterator[str]:
    farm = example_farm()
    sick = tuple(SICK._replace(side="LR"[n % 2], column=2 * n + 1, tier=(n + seed) % 4 + 1) for n in range(8))
    scene = full_house(farm, hour, seed=seed, coughs_per_minute=0, sick=sick, bout_every_s=40)
    found = listen(scene, seconds).coughs
    for name, coughs in ("each alone", found), ("pooled", settle(found, farm)):
        named = [(str(event.cage), c) for event, own in reports(scene, seconds, coughs) for c in own if c.cage]
        right, said = sum(cage == c.cage for cage, c in named), sum(c.cage_probability or 0 for _, c in named)
        yield f"{name}: {right} of {len(named)} named cages right, where their probabilities said {said:.0f}"


def thin(hour: str, seconds: float, seed: int) -> Iterator[str]:
    farm = farm_of(80, [[(3.0 + 14 * n, *corner) for n, corner in enumerate(CORNERS_M)]])
    sick = SICK._replace(column=int(np.random.default_rng(seed).integers(1, 81)))
    heard, past = (
        listen(full_house(farm, hour, seed=seed, coughs_per_minute=0.4, sick=(sick,)), seconds),
        Backtest(farm),
    )
    messages: list[Sounds | Located] = [*heard.sounds, *heard.coughs]
    for message in messages:
        past.add(message)
    yield f"{sick} is {sick.along_m(farm.houses[0].aisles[0]):.1f} m along"
    yield from (f"after {spike.time.timestamp():.0f} s: {spike.sentence(farm.timezone)}" for spike in past.spikes())


def fans(hour: str, seconds: float, seed: int) -> Iterator[str]:
    """Days of a healthy flock whose coughs are found, and whose hearing is measured, as they were in the audio."""
    farm, measured = example_farm(), []
    for snr_db in 5, 20:
        scene = full_house(farm, hour, seed=seed, snr_db=snr_db, coughs_per_minute=20)
        heard = listen(scene, seconds)
        recall = float(np.mean([bool(own) for _, own in reports(scene, seconds, heard.coughs)]))
        hearing = float(np.mean([array_hearing(farm.site(None), each.hearing) for each in heard.sounds]))
        measured.append((recall, hearing))
        yield f"{snr_db} dB over the fans: recall {recall:.2f}, hearing {hearing:.2f}"
    for told in False, True:
        flock = Flock(Conditions(aisles=4, days=6), "none", seed)
        recalls, hearings = np.repeat(measured, [120, 24], axis=0).T
        flock.rates *= recalls[:, None]
        spikes = replay(
            flock.farm, flock.farm.houses[0], _with_hearing(flock, hearings if told else hearings**0)
        ).spikes
        yield f"{'with' if told else 'without'} hearing: {len(spikes)} spikes when the fans drop by 15 dB"


def _with_hearing(flock: Flock, hearings: Iterable[float]) -> Iterator[tuple[int, dict[str, Hour]]]:
    for (hour, arrays), hearing in zip(flock.hours(), hearings, strict=True):
        for kept in arrays.values():
            kept.hearing_s, kept.measured_s = [hearing * HOUR_S], HOUR_S
        yield hour, arrays


TRIALS = {trial.__name__: trial for trial in (seam, boards, bouts, thin, fans)}


@click.command(help=__doc__)
@click.argument("names", nargs=-1, type=click.Choice(list(TRIALS)))
@click.option("--hour", "hours", multiple=True, default=["night", "day"], show_default=True)
@click.option("--minutes", default=5.0, show_default=True)
@click.option("--seed", default=1, show_default=True, help="The constants were set on seeds from 100.")
def main(names: tuple[str, ...], hours: tuple[str, ...], minutes: float, seed: int) -> None:
    for name in names or TRIALS:
        for hour in hours:
            for line in TRIALS[name](hour, 60 * minutes, seed):
                click.echo(f"{name}, {hour}, {line}")


if __name__ == "__main__":
    main()
