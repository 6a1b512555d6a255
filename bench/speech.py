"""The speech rule in a simulated full house: python -m bench.speech"""

import time
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import click
import numpy as np

from flockear.audio import RATE
from flockear.audio.recordings import find_recordings, read_audio
from flockear.chunking.excerpts import AFTER, BEFORE
from flockear.ndarrays import Floats
from flockear.recognition import speech
from flockear.simulation.benchmark import full_house
from flockear.simulation.houses import full_house_around
from flockear.simulation.scenes import LEVEL
from flockear.simulation.settings import HOURS
from flockear.simulation.sounds import Draw, at_unit_level, band_level
from flockear.training.corpus import SPLITS
from flockear.training.recorded_sounds import RecordedSounds
from flockear_services.runtime.options import PATH

SECONDS = 240  # of each hour
TALKS = 3  # times that each clip is heard with someone talking
TURN_S = 4  # of a recording of a voice
VOICE_DB = (-10, 6)  # against a call at 1 m: from an ordinary voice to a shout
RAISED = (1, 1.15)  # speeds; people raise their pitch in a din
AUDIBLE_DB, PLAIN_DB = -5, 5  # the speech against all else in the clip

data_option = click.option("--data", type=PATH, envvar="FLOCKEAR_DATA", required=True, help="The public recordings.")


class Trial(NamedTuple):
    label: str
    speech_db: float  # against all else; minus infinity where nobody talks
    clip: Floats


def trials(hour: str, draw: Draw, voices: list[Floats], seed: int) -> Iterator[Trial]:
    """Each sound's clip, from its nearest microphone, and the same with someone talking somewhere in the aisle."""
    scene = full_house("spread", hour, draw=draw, seed=seed, sounds_per_s=1.2, cough_share=0.4)
    (house, aisle, array), audio, rng = scene.farm.site(None), scene.audio(SECONDS), np.random.default_rng(seed)
    acoustics, mics_m = full_house_around(house, aisle, scene.settings.rt60_s), np.array(array.mics_m)
    for event in scene.events(SECONDS):
        mic = np.linalg.norm(mics_m - event.position_m, axis=1).argmin()
        clip = audio[max(int(event.start_s * RATE) - BEFORE, 0) : int(scene.end_s(event) * RATE) + AFTER, mic].copy()
        yield Trial(event.label, -np.inf, clip)
        for _ in range(TALKS):
            voice = voices[rng.integers(len(voices))]
            turn = voice[rng.integers(max(len(voice) - TURN_S * RATE, 1)) :][: TURN_S * RATE]
            turn = at_unit_level(np.interp(np.arange(0, len(turn), rng.uniform(*RAISED)), np.arange(len(turn)), turn))
            heard = acoustics.hear(turn, (rng.uniform(0, aisle.length_m), rng.uniform(-0.3, 0.3), 1.6), mics_m[mic])
            heard = np.resize(heard[rng.integers(max(len(turn) - len(clip), 1)) :, 0], len(clip))
            heard *= LEVEL * 10 ** (rng.uniform(*VOICE_DB) / 20)
            yield Trial(event.label, 20 * np.log10(band_level(heard) / band_level(clip) + 1e-9), clip + heard)


@click.group()
def main() -> None:
    pass


@main.command()
@data_option
def fit(data: Path) -> None:
    """Train the shipped network again. It needs PyTorch and espeak-ng."""
    from flockear.training.speech.examples import Clips
    from flockear.training.speech.network import train_network

    speech.NETWORK.write_bytes(train_network(Clips(data, np.random.default_rng(0))))


@main.command()
@click.argument("paths", metavar="VOICES...", nargs=-1, required=True, type=PATH)
@data_option
@click.option("--split", default="val", type=click.Choice(SPLITS), help="Of the hens' sounds.")
@click.option("--seed", default=1)
def measure(paths: tuple[Path, ...], data: Path, split: str, seed: int) -> None:
    """The miss rate on these recordings of people, and the share of clips that are withheld for nothing."""
    voices, draw = [read_audio(path)[:, 0] for path in find_recordings(paths)], RecordedSounds(data, split)
    for hour in HOURS:
        made, began = list(trials(hour, draw, voices, seed)), time.process_time()
        withheld = np.array([speech.is_speech_like(trial.clip) for trial in made])
        each_ms = (time.process_time() - began) / len(made) * 1e3
        labels, speech_db = np.array([trial.label for trial in made]), np.array([trial.speech_db for trial in made])
        shares = {
            "missed, plain": ~withheld[speech_db >= PLAIN_DB],
            "missed, about as loud as the rest": ~withheld[(speech_db >= AUDIBLE_DB) & (speech_db < PLAIN_DB)],
            "coughs withheld for nothing": withheld[np.isinf(speech_db) & (labels == "cough")],
            "calls withheld for nothing": withheld[np.isinf(speech_db) & (labels == "normal")],
        }
        figures = "; ".join(f"{name} {cases.mean():.1%} of {len(cases)}" for name, cases in shares.items())
        click.echo(f"{hour}: {figures}; {each_ms:.2f} ms a clip")


if __name__ == "__main__":
    main()
