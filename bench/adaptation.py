"""What 100 reviews do for a later night on farms with a machine that fools the model, and what wrong reviews do.

python -m bench.adaptation [--sounds FOLDER]
"""

import tempfile
from collections.abc import Callable
from datetime import UTC
from pathlib import Path

import click
import numpy as np
from msgspec.structs import replace
from numpy.random import Generator

from bench.nights import Night, hear_farm, review
from flockear.ndarrays import Mask
from flockear.recognition.model import Model, load_model
from flockear.simulation.sounds import synthesise
from flockear.training.adaptation.adapt import MAX_LOST, adapt
from flockear.training.adaptation.outcome import Review
from flockear.training.adaptation.references import Labelled, simulated_references
from flockear.training.recorded_sounds import RecordedSounds
from flockear_services.console.folder import Folder
from flockear_services.console.reviews import labelled_clips
from flockear_services.console.sounds import add_clip
from flockear_services.runtime.options import PATH, model_option

REVIEWS = 100
NIGHTS_S = [200.0, 200.0, 600.0]  # two to review, and a later one with about 200 coughs
KINDS, FIRST_SEED = ("flutter", "valve"), 201  # neither was used to choose a constant

Reviewer = Callable[[Mask, Mask, Generator], Mask]  # from which are coughs and which of night one, to the wrong answers


def _slips(share: float) -> Reviewer:
    return lambda cough, _, rng: rng.permutation(len(cough)) < share * len(cough)


REVIEWERS: dict[str, Reviewer] = {
    "all right": _slips(0),
    **{f"{share:.0%} wrong": _slips(share) for share in (0.05, 0.1, 0.2, 0.3, 0.5)},
    "all wrong": _slips(1),
    "one night wrong": lambda _, first, rng: first,
    "rejects 1 cough in 4": lambda cough, _, rng: cough & (rng.random(len(cough)) < 0.25),
    "rejects 1 cough in 2": lambda cough, _, rng: cough & (rng.random(len(cough)) < 0.5),
    "rejects 3 coughs in 4": lambda cough, _, rng: cough & (rng.random(len(cough)) < 0.75),
    "confirms half the rest": lambda cough, _, rng: ~cough & (rng.random(len(cough)) < 0.5),
}


def true_reviews(nights: list[Night]) -> list[Review]:
    with tempfile.TemporaryDirectory() as scratch:
        folder = Folder(Path(scratch), durable=False)
        for clip in (clip for night in nights for clip in night.clips):
            add_clip(folder, clip, UTC)
        review(folder, nights, REVIEWS)
        return list(labelled_clips(folder))


def effect(
    model: Model, references: Labelled, reviews: list[Review], later: Night, reviewer: Reviewer, seed: int
) -> tuple[bool, float, float]:
    """Whether it was accepted; the share of the later night's false coughs that went; and the change in recall."""
    cough = np.array([one.label == "cough" for one in reviews])
    wrong = reviewer(cough, np.array([one.night == reviews[0].night for one in reviews]), np.random.default_rng(seed))
    said = [
        one._replace(label="noise" if one.label == "cough" else "cough") if slip else one
        for one, slip in zip(reviews, wrong, strict=True)
    ]
    head = adapt(model, model.head, said, references).head
    (false, recall), (new_false, new_recall) = later.score(model.head), later.score(head or model.head)
    return head is not None, 1 - new_false / false, new_recall - recall


def report(name: str, effects: list[tuple[bool, float, float]]) -> None:
    accepted = np.array([effect[1:] for effect in effects if effect[0]]).reshape(-1, 2)
    worse = int(((accepted[:, 0] < 0) | (accepted[:, 1] < -MAX_LOST)).sum())
    line = f"{name:<24} accepted {len(accepted):>2} of {len(effects)}, worse {worse}"
    if len(accepted):
        removed, points = accepted[:, 0], 100 * accepted[:, 1]
        line += f"; false coughs removed {removed.mean():.0%} (least {removed.min():.0%})"
        line += f", recall {points.mean():+.1f} points (least {points.min():+.1f})"
    click.echo(line)


@click.command()
@model_option
@click.option("--sounds", type=PATH, help="Take the hens' sounds from the test split of these recordings.")
@click.option("--farms", default=6, type=click.IntRange(1))
def main(model_path: Path | None, sounds: Path | None, farms: int) -> None:
    model = load_model(model_path)
    references, hens = simulated_references(model), RecordedSounds(sounds, "test") if sounds else synthesise
    click.echo(model.name)
    effects: dict[str, list[tuple[bool, float, float]]] = {name: [] for name in [*REVIEWERS, "embedded anew"]}
    for seed in range(FIRST_SEED, FIRST_SEED + farms):
        *reviewed, later = hear_farm(model, KINDS[seed % len(KINDS)], seed, NIGHTS_S, hens)
        reviews = true_reviews(reviewed)
        for name, reviewer in REVIEWERS.items():
            effects[name].append(effect(model, references, reviews, later, reviewer, seed))
        # As after a change of network, when only the clips' audio is of use.
        stale = [one._replace(clip=replace(one.clip, network="earlier")) for one in reviews]
        effects["embedded anew"].append(effect(model, references, stale, later, _slips(0), seed))
        (false, recall), (_, removed, gain) = later.score(model.head), effects["all right"][-1]
        click.echo(f"farm {seed}: {false} false coughs, {removed:.0%} removed; recall {recall:.1%} {100 * gain:+.1f}")
    for name, results in effects.items():
        report(name, results)


if __name__ == "__main__":
    main()
