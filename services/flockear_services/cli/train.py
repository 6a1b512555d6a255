"""`flockear train`"""

import re
from collections import Counter
from pathlib import Path
from typing import Literal

import click

from flockear.errors import InputError
from flockear.training.corpus import SPLITS, read_corpus
from flockear.training.scores import score
from flockear_services.cli.guards import require_training_extra, require_writable
from flockear_services.cli.score_outputs import show
from flockear_services.runtime.options import PATH, json_option, plot_option, seed_option


@click.command()
@click.argument("sources", metavar="DATA...", type=PATH, nargs=-1, required=True)
@click.option("--out", type=PATH, required=True, help="The model bundle to write, such as farm.model.")
@click.option("--title", show_default="the name of --out", help="Begins the model's name in every event.")
@click.option("--preset", type=click.Choice(["default", "paper"]), default="default", help="paper is for comparison.")
@click.option("--examples", type=click.IntRange(1), default=20_000, help="How many 4 s mixtures to train on.")
@click.option("--epochs", type=click.IntRange(1), default=20, help="With --preset paper: the most to run.")
@seed_option
@plot_option
@json_option
def command(
    sources: tuple[Path, ...],
    out: Path,
    title: str | None,
    preset: Literal["default", "paper"],
    examples: int,
    epochs: int,
    seed: int,
    plot: Path,
    as_json: bool,
) -> None:
    """Train a cough model on labelled audio, and score it on recordings that were held out.

    DATA is a folder with cough, normal and noise folders in it, a files.csv, or recordings with Audacity or Raven label
    files beside them.
    """
    title = title or out.stem
    if not re.fullmatch(r"[\w. -]{1,100}", title):
        raise InputError(f"the title is {title!r}; give --title with at most 100 letters, digits, dots and dashes")
    require_writable([out, plot], sources)
    require_training_extra("training")
    recordings = read_corpus(sources)
    counts = Counter(recording.split for recording in recordings)
    click.echo("Recordings: " + ", ".join(f"{counts[split]} {split}" for split in SPLITS), err=True)

    from flockear.training.train import train  # PyTorch is optional, and slow to import

    model = train(recordings, preset=preset, examples=examples, epochs=epochs, seed=seed, title=title)
    model.save(out)
    click.echo(f"Wrote {model.name} to {out}", err=True)
    if test := [recording for recording in recordings if recording.split == "test"]:
        show(score(test, model), model, plot=plot, as_json=as_json)
    else:
        click.echo("No recording is in the test split, so the model has not been scored", err=True)
