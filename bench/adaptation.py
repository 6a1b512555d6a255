"""What 100 reviews do for a later night on farms with a machine that fools the model, and what wrong reviews do.

python -m bench.adaptation [--sounds FOLDER]
"""

from pathlib import Path

import click
import numpy as np
from msgspec.structs import replace

from flockear.recognition.model import load_model
from flockear.simulation.settings import Settings
from flockear.simulation.sounds import synthesise
from flockear.training.adaptation.adapt import adapt
from flockear.training.adaptation.recall import MAX_LOST
from flockear.training.adaptation.references import simulated_references
from flockear.training.recorded_sounds import RecordedSounds
from flockear_services.runtime.options import PATH, model_option
from tests.support.nights import hear_farm, hear_night
from tests.support.reviewers import REVIEWERS, effect, true_reviews

NIGHTS_S = [200.0, 200.0, 600.0]  # two to review, and a later one with about 200 coughs
DAY_S = 300  # of a full house, which no review shows
KINDS, FIRST_SEED = ("flutter", "valve"), 201  # neither was used to choose a constant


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
    busy = Settings(seed=FIRST_SEED, hour="day", sounds_per_s=1, cough_share=1, spaced=True)
    day, day_changes = hear_night(model, hens, busy, number=0, seconds=DAY_S), []
    effects: dict[str, list[tuple[bool, float, float]]] = {name: [] for name in [*REVIEWERS, "embedded anew"]}
    for seed in range(FIRST_SEED, FIRST_SEED + farms):
        *reviewed, later = hear_farm(model, KINDS[seed % len(KINDS)], seed, NIGHTS_S, hens)
        reviews = true_reviews(reviewed)
        for name, reviewer in REVIEWERS.items():
            effects[name].append(effect(model, references, reviews, later, reviewer, seed))
        if head := adapt(model, reviews, references).head:
            day_changes.append(100 * (day.score(head)[1] - day.score(model.head)[1]))
        # As after a change of network, when only the clips' audio is of use.
        stale = [one._replace(clip=replace(one.clip, network="earlier")) for one in reviews]
        effects["embedded anew"].append(effect(model, references, stale, later, REVIEWERS["all right"], seed))
        (false, recall), (_, removed, gain) = later.score(model.head), effects["all right"][-1]
        click.echo(f"farm {seed}: {false} false coughs, {removed:.0%} removed; recall {recall:.1%} {100 * gain:+.1f}")
    for name, results in effects.items():
        report(name, results)
    if day_changes:
        click.echo(f"in a full house by day: recall {np.mean(day_changes):+.1f} points (least {min(day_changes):+.1f})")


if __name__ == "__main__":
    main()
