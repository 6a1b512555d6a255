"""`flockear evaluate`"""

from pathlib import Path

import click

from flockear.errors import InputError
from flockear.recognition.model import load_model
from flockear.training.corpus import SPLITS, read_corpus
from flockear.training.scores import score
from flockear_services.cli.guards import require_writable
from flockear_services.cli.score_outputs import show
from flockear_services.runtime.options import PATH, json_option, model_option, plot_option


@click.command()
@click.argument("sources", metavar="DATA...", type=PATH, nargs=-1, required=True)
@model_option
@click.option(
    "--split", type=click.Choice([*SPLITS, "all"]), default="test", help="Use all for a model that saw none of DATA."
)
@plot_option
@json_option
def command(sources: tuple[Path, ...], model_path: Path | None, split: str, plot: Path, as_json: bool) -> None:
    """Score a cough model on labelled audio.

    DATA is a folder with cough, normal and noise folders in it, a files.csv, or recordings with Audacity or Raven label
    files beside them. It is split by recording, as `flockear train` splits it.
    """
    require_writable([plot], [model_path, *sources])
    model, recordings = load_model(model_path), read_corpus(sources)
    chosen = [recording for recording in recordings if split in ("all", recording.split)]
    if not chosen:
        raise InputError(f"none of the {len(recordings)} recordings is in the {split} split; use --split all")
    click.echo(f"Scoring {len(chosen)} of {len(recordings)} recordings (--split {split})", err=True)
    show(score(chosen, model), model, plot=plot, as_json=as_json)
