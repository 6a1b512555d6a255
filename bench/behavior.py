"""Behaviour clusters on the public calls, dry and in a simulated aisle: python -m bench.behavior"""

import time
from collections import Counter
from collections.abc import Iterator, Sequence
from functools import partial
from itertools import islice
from pathlib import Path

import click
import numpy as np
from scipy import fft
from sklearn.cluster import KMeans

from flockear.audio import RATE
from flockear.audio.recordings import read_audio
from flockear.behavior.calls import Call, find_calls
from flockear.behavior.model import UNKNOWN, load_behavior_model
from flockear.behavior.tag import tag_calls
from flockear.chunking.chunks import SPAN, cut_chunks
from flockear.farm.cages import cage_centres_m
from flockear.messages import Chunk, Sound, Sounds
from flockear.ndarrays import Floats
from flockear.recognition.classify import classify
from flockear.recognition.energy_detector import detect
from flockear.recognition.model import load_model
from flockear.simulation.examples import example_farm
from flockear.simulation.fans import BLOCK, fan_noise
from flockear.simulation.houses import room_around
from flockear.simulation.scenes import LEVEL, Scene
from flockear.simulation.settings import Settings
from flockear.simulation.sounds import at_unit_level, band_level, shaped
from flockear.training.behavior import methods
from flockear.training.behavior.clusters import RESTARTS, fit_clusters, k_means, named_by_labels
from flockear.training.behavior.collect import loudest_stretch
from flockear.training.behavior.scores import Scores, confusion_table, mean_and_range, score
from flockear_services.runtime.options import PATH

PAPER_CALLS = ("greeting", "eating", "tidbitting_hen")
OTHER_CALLS = ("where_is_everyone", "hungry", "disturbed_in_nest_box", "ouch")  # all that have three clips or more
COPIES = {"do-you-have-food-for-me5": "do-you-have-food-for-me1", "whats-up7": "hello"}  # the same audio twice
SEEDS, FOLDS = 10, 5
PAPER_ROOM_SEEDS = 1  # each trains five autoencoders
COUNTS = (3, 8)  # of clusters: one for each label, and as shipped
NO_CHICKS = ((2000, 0), (2400, -60))  # chicks peep above this behind most of the tidbitting clips
QUIET_SHARE = 0.1  # of a clip's frames, which the control takes for its background
BACKGROUND_SHAPE = 4  # cepstral coefficients; few, so that the length counts too


def background_and_length(call: Floats) -> Floats:
    levels = methods.log_mel(call)
    quietest = np.argsort(np.exp(levels).sum(axis=1))[: max(int(QUIET_SHARE * len(levels)), 3)]
    return np.append(fft.dct(levels[quietest].mean(axis=0))[:BACKGROUND_SHAPE], np.log(len(call)))


MODEL = load_behavior_model()
METHODS: dict[str, methods.Method] = {
    "traits": methods.traits(MODEL.encoder),
    "paper": methods.paper,
    "mfcc": methods.mfcc,
    "control": partial(methods.standardised, background_and_length),
}


def read_clips(data: Path, behaviors: Sequence[str]) -> tuple[list[Path], list[Floats], list[str]]:
    paths = [path for kind in behaviors for path in sorted((data / "chicken-language/single" / kind).glob("*.flac"))]
    if not paths:
        raise click.ClickException(f"{data} does not hold the public recordings")
    return (
        paths,
        [loudest_stretch(path, read_audio(path)).audio for path in paths],
        [path.parent.name for path in paths],
    )


def report(title: str, runs: Sequence[Scores], *, named: bool = False) -> None:
    accuracy = mean_and_range([run.named_accuracy if named else run.accuracy for run in runs], ".1%")
    click.echo(f"{title:<34} {accuracy:<26} NMI {mean_and_range([run.nmi for run in runs], '.2f')}")


def cluster_all(title: str, method: methods.Method, clips: Sequence[Floats], labels: Sequence[str]) -> None:
    groups = [k_means(method(clips, seed)(clips), len(set(labels)), seed) for seed in range(SEEDS)]
    report(title, [score(labels, found.tolist()) for found in groups])


def played(clips: Sequence[Floats], seed: int) -> Iterator[Chunk]:
    """Each clip, with its own background, from a random cage of the example aisle."""
    rng, settings = np.random.default_rng(seed), Settings()
    house, aisle, array = example_farm().site(None)
    room, cages_m = room_around(house, settings.rt60_s), cage_centres_m(aisle)
    fans = fan_noise(room, np.array(array.mics_m), rng)
    for clip in clips:
        audio = np.concatenate(list(islice(fans, SPAN // BLOCK))) * np.float32(10 ** (-settings.din.snr_db / 20))
        heard = room.hear(at_unit_level(clip), rng.choice(cages_m), array.mics_m)
        audio[RATE : RATE + len(heard)] += heard
        yield next(cut_chunks([audio * LEVEL], array=array.id))


def all_normal(chunk: Chunk) -> Sounds:
    """The cough model is left out, because it was trained on these clips."""
    found = [Sound(start_sample=a, end_sample=b, label="normal", cough_probability=0) for a, b in detect(chunk)]
    start, end = chunk.start_sample, chunk.end_sample
    return Sounds(array=chunk.array, model="none", sounds=found, faults={}, start_sample=start, end_sample=end)


def loudest(calls: Sequence[Call]) -> Floats | None:
    return max((call.audio for call in calls), key=lambda call: band_level(call) ** 2 * len(call), default=None)


def tag_left_out(
    name: str, clips: Sequence[Floats], labels: Sequence[str], calls: Sequence[Floats], seed: int
) -> dict[int, list[str]]:
    """By number of clusters, the names that `calls` get. Only `traits`, which runs as shipped, can say unknown."""
    if name == "traits":
        fitted, heard = (np.array([MODEL.encoder.embed(call) for call in part]) for part in (clips, calls))
        models = {count: fit_clusters(MODEL.encoder, fitted, count=count, seed=seed) for count in COUNTS}
        return {count: list(map(named_by_labels(one, fitted, labels).name_of, heard)) for count, one in models.items()}
    describe = METHODS[name](clips, seed)
    fitted, heard, tags = describe(clips), describe(calls), {}
    for count in COUNTS:
        means = KMeans(count, n_init=RESTARTS, random_state=seed).fit(fitted)
        names = [Counter(np.array(labels)[means.labels_ == index]).most_common(1)[0][0] for index in range(count)]
        tags[count] = [names[index] for index in means.predict(heard)]
    return tags


data_option = click.option("--data", type=PATH, envvar="FLOCKEAR_DATA", required=True, help="The public recordings.")
method_option = click.option(
    "--method", "names", type=click.Choice(list(METHODS)), multiple=True, default=list(METHODS)
)


@click.group()
def main() -> None:
    pass


@main.command()
@data_option
@method_option
@click.option("--others", is_flag=True, help="The behaviours that played no part in choosing the method.")
def dry(data: Path, names: Sequence[str], others: bool) -> None:
    """Cluster the clips as recorded, with one cluster for each label."""
    _, clips, labels = read_clips(data, OTHER_CALLS if others else PAPER_CALLS)
    click.echo(f"{len(clips)} calls; {Counter(labels).most_common(1)[0][1] / len(clips):.1%} have the commonest label")
    for name in names:
        cluster_all(name, METHODS[name], clips, labels)
    if others:
        click.echo(confusion_table(score(labels, [MODEL.name_of(MODEL.encoder.embed(clip)) for clip in clips])))
        return
    muffled = [shaped(clip, NO_CHICKS).astype(np.float32) for clip in clips]
    for name in sorted(set(names) - {"paper"}):
        cluster_all(f"{name}, below 2.4 kHz", METHODS[name], muffled, labels)


@main.command()
@data_option
@method_option
def room(data: Path, names: Sequence[str]) -> None:
    """Fit on four fifths of the clips, and tag the others in the aisle. A call that is missed or unknown is wrong."""
    paths, clips, labels = read_clips(data, PAPER_CALLS)
    originals = np.unique([COPIES.get(path.stem, path.stem) for path in paths], return_inverse=True)[1]
    runs: dict[tuple[str, int], list[Scores]] = {(name, count): [] for count in COUNTS for name in names}
    for seed in range(SEEDS):
        calls = [loudest(find_calls(chunk, all_normal(chunk))) for chunk in played(clips, seed)]
        folds = np.random.default_rng(seed).permutation(originals.max() + 1)[originals] % FOLDS
        for name in [name for name in names if name != "paper" or seed < PAPER_ROOM_SEEDS]:
            tags = {count: np.full(len(clips), UNKNOWN, object) for count in COUNTS}
            for fold in range(FOLDS):
                kept = np.flatnonzero(folds != fold)
                left = {index: call for index, call in enumerate(calls) if folds[index] == fold and call is not None}
                given = tag_left_out(name, [clips[i] for i in kept], [labels[i] for i in kept], [*left.values()], seed)
                for count in COUNTS:
                    tags[count][list(left)] = given[count]
            for count in COUNTS:
                runs[name, count].append(score(labels, tags[count].tolist()))
    for (name, count), scores in runs.items():
        report(f"{name}, {count} clusters, {len(scores)} seeds", scores, named=True)
    for (name, count), scores in runs.items():
        if name == "traits":
            click.echo(f"\n{name}, {count} clusters, all seeds")
            for label in PAPER_CALLS:
                click.echo(f"  {label}: {dict(sum((Counter(run.confusion[label]) for run in scores), Counter()))}")


@main.command()
@data_option
def speed(data: Path) -> None:
    """Processor time for tagging, on four channels."""
    cough_model, clips = load_model(), read_clips(data, PAPER_CALLS)[1]
    scenes = {
        "public calls": [(chunk, all_normal(chunk)) for chunk in played(clips, 0)],
        "simulated flock": [
            (chunk, classify(chunk, cough_model)[0])
            for chunk in cut_chunks(Scene(example_farm(), Settings(sounds_per_s=2)).blocks(None, 120), array="a")
        ],
    }
    for title, chunks in scenes.items():
        calls, start = sum(len(find_calls(chunk, sounds)) for chunk, sounds in chunks), time.process_time()
        for chunk, sounds in chunks * SEEDS:
            tag_calls(chunk, sounds, MODEL)
        click.echo(f"{title}: {(time.process_time() - start) / SEEDS / calls * 1e3:.2f} ms a call, over {calls} calls")


if __name__ == "__main__":
    main()
