"""Behaviour clusters on the public calls, dry and in a simulated aisle: python -m bench.behavior"""

import time
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import click
import numpy as np
from scipy import fft
from sklearn.model_selection import StratifiedGroupKFold

import flockear
from flockear.audio import RATE
from flockear.audio.recordings import read_audio
from flockear.behavior.features import MOVEMENT
from flockear.behavior.model import UNKNOWN, BehaviorModel, load_behavior_model
from flockear.behavior.tag import tag_calls
from flockear.chunking.chunks import cut_chunks
from flockear.ndarrays import Floats, Mask
from flockear.recognition.classify import classify
from flockear.recognition.model import load_model
from flockear.simulation.benchmark import full_house
from flockear.simulation.settings import HOURS, Settings
from flockear.simulation.sounds import shaped
from flockear.training.behavior import methods
from flockear.training.behavior.clusters import fit_clusters, k_means, renamed
from flockear.training.behavior.collect import Heard, loudest_stretch
from flockear.training.behavior.naming import FOLDS, Examples, learn_names, rehearse, takes_of
from flockear.training.behavior.plays import PLAY, Aisle
from flockear.training.behavior.scores import Scores, is_named, mean_and_range, score
from flockear.training.recorded_sounds import RecordedSounds
from flockear_services.runtime.options import PATH

PAPER_CALLS = ("greeting", "eating", "tidbitting_hen")
OTHER_CALLS = ("where_is_everyone", "hungry", "disturbed_in_nest_box", "ouch")  # all that have three clips or more
COPIES = {"do-you-have-food-for-me5": "do-you-have-food-for-me1", "whats-up7": "hello"}  # the same audio twice
NAMELESS_CALLS = ("where_is_everyone",)  # from which the shipped bundle learns what has none of its names
UNMET_CALLS = ("hungry", "disturbed_in_nest_box", "ouch", "need_nest_box")  # no bundle is fitted on these
CHORUS, STRANGER = "chorus", "stranger"  # in place of a label
SEEDS, CLUSTERS = 10, 8
REPEATS, BACKGROUND_S = 2, 40  # of each left-out clip, and of each house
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


def report(title: str, runs: Sequence[Scores]) -> None:
    accuracy = mean_and_range([run.accuracy for run in runs], ".1%")
    click.echo(f"{title:<34} {accuracy:<26} NMI {mean_and_range([run.nmi for run in runs], '.2f')}")


def cluster_all(title: str, method: methods.Method, clips: Sequence[Floats], labels: Sequence[str]) -> None:
    groups = [k_means(method(clips, seed)(clips), len(set(labels)), seed) for seed in range(SEEDS)]
    report(title, [score(labels, found.tolist()) for found in groups])


def heard_in(
    aisle: Aisle, clips: Sequence[Floats], labels: Sequence[str], bundle: Path, rng: np.random.Generator
) -> Iterator[tuple[str, str]]:
    """The label and the behaviour of each normal sound that `analyze` reports of the clips and around them."""
    plays = [aisle.play(clip, rng) for clip in clips]
    audio = np.concatenate([play.audio for play in plays])
    for sound in flockear.analyze(audio, rate=RATE, behavior_model=bundle):
        index, start = divmod(int(sound.start_s * RATE), PLAY)
        if sound.behavior:
            end, loudest = start + int((sound.end_s - sound.start_s) * RATE), plays[index].call.std(axis=0).argmax()
            yield labels[index] if plays[index].is_of_the_call(start, end, int(loudest)) else CHORUS, sound.behavior


def fitted(calls: Sequence[Heard], examples: Examples, kept: Mask, seed: int) -> BehaviorModel:
    """As `make behavior-model` fits it, on the `kept` calls alone."""
    labels = [call.path.parent.name for call in calls]
    model = fit_clusters(
        MODEL.encoder, examples.descriptions[: len(calls), :-MOVEMENT][kept], count=CLUSTERS, seed=seed
    )
    names = learn_names(Examples._make(part[kept[examples.calls]] for part in examples), labels, takes_of(calls), seed)
    return renamed(
        BehaviorModel(model.encoder, model.scale, model.clusters, names), dict.fromkeys(NAMELESS_CALLS, UNKNOWN)
    )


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
        return
    muffled = [shaped(clip, NO_CHICKS).astype(np.float32) for clip in clips]
    for name in sorted(set(names) - {"paper"}):
        cluster_all(f"{name}, below 2.4 kHz", METHODS[name], muffled, labels)


@main.command()
@data_option
@click.option("--seeds", default="1,2,3", help="Each draws the folds, the aisles and the cages anew.")
def named(data: Path, seeds: str) -> None:
    """Fit on four fifths of the clips, and let `analyze` name the others in each kind of house."""
    paths, clips, labels = read_clips(data, (*PAPER_CALLS, *NAMELESS_CALLS))
    calls = [Heard(path, 0, clip) for path, clip in zip(paths, clips, strict=True)]
    originals = [(path.parent, COPIES.get(path.stem, path.stem)) for path in paths]
    numbers = np.array([originals.index(original) for original in originals])
    _, strangers, _ = read_clips(data, UNMET_CALLS)
    chorus, heard = RecordedSounds(data, "test"), defaultdict[str, list[tuple[str, str]]](list)
    for seed in map(int, seeds.split(",")):
        rng = np.random.default_rng(seed)
        examples = rehearse(calls, MODEL.encoder, load_model(), rng)
        aisles = {
            hour or "quiet room": Aisle(Settings(seed=seed, hour=hour, sounds_per_s=0), BACKGROUND_S, chorus)
            for hour in (None, *HOURS)
        }
        folds = StratifiedGroupKFold(FOLDS, shuffle=True, random_state=seed).split(labels, labels, numbers)
        for fold, (_, left_out) in enumerate(folds):
            scored = [index for index in left_out if labels[index] in PAPER_CALLS] * REPEATS
            played = [clips[index] for index in scored] + strangers[fold::FOLDS]
            truth = [labels[index] for index in scored] + [STRANGER] * len(strangers[fold::FOLDS])
            with TemporaryDirectory() as folder:
                bundle = Path(folder, "fold.behavior")
                fitted(calls, examples, ~np.isin(np.arange(len(calls)), left_out), seed).save(bundle)
                for title, aisle in aisles.items():
                    heard[title] += heard_in(aisle, played, truth, bundle, rng)
    for title, pairs in heard.items():
        named = Counter(label for label, behavior in pairs if is_named(behavior))
        found, right = Counter(label for label, _ in pairs), Counter(label for label, given in pairs if label == given)
        known, of_known = (sum(counts[label] for label in PAPER_CALLS) for counts in (found, named))
        given = Counter(behavior for label, behavior in pairs if label in PAPER_CALLS)
        each = ", ".join(f"{label} {right[label]}/{given[label]}" for label in PAPER_CALLS)
        click.echo(
            f"{title}: {known} sounds, {of_known / known:.0%} named, {right.total() / max(of_known, 1):.0%} right "
            f"({each}); also named: {named[STRANGER]} of {found[STRANGER]} calls of other behaviours, "
            f"{named[CHORUS]} of {found[CHORUS]} of the chorus"
        )


@main.command()
@data_option
@click.option("--seconds", default=120)
def house(data: Path, seconds: int) -> None:
    """The calling rate, the behaviours and the processor time for tagging, with four channels in a full house."""
    model, draw = load_model(), RecordedSounds(data, "test")
    for hour in HOURS:
        blocks = full_house("spread", hour, coughs_per_minute=0, draw=draw, seed=1).blocks(None, seconds)
        heard = [(chunk, classify(chunk, model).sounds) for chunk in cut_chunks(blocks, array="a")]
        start = time.process_time()
        sounds = [sound for pair in heard for sound in tag_calls(*pair, MODEL).sounds]
        each_ms = (time.process_time() - start) / len(heard) * 1e3
        calls = [sound.behavior for sound in sounds if sound.behavior and not sound.continues_call]
        click.echo(
            f"{hour}: {len(calls) / seconds * 60:.0f} calls a minute, {sum(map(is_named, calls))} named and "
            f"{calls.count(UNKNOWN)} unknown of {len(calls)}; {each_ms:.2f} ms a chunk"
        )


if __name__ == "__main__":
    main()
