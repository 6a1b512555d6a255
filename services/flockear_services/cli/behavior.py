"""`flockear behavior`"""

import json
from pathlib import Path

import click
import numpy as np

from flockear.audio.recordings import find_recordings
from flockear.behavior.model import MAX_CLUSTERS, MAX_NAMES, UNKNOWN, BehaviorModel, load_behavior_model
from flockear.errors import InputError
from flockear.recognition.model import load_model
from flockear.report.render import counted
from flockear.training.behavior import methods
from flockear.training.behavior.clusters import as_name, fit_clusters, k_means, renamed, require_calls
from flockear.training.behavior.collect import read_calls, read_labels
from flockear.training.behavior.naming import FOLDS, learn_names, rehearse, takes_of
from flockear.training.behavior.page import write_clusters_page
from flockear.training.behavior.scores import confusion_table, mean_and_range, score
from flockear_services.cli.guards import require_training_extra, require_writable
from flockear_services.runtime.options import PATH, behavior_model_option, json_option, model_option, seed_option

SUFFIX = ".behavior"

paths_argument = click.argument("paths", metavar="AUDIO...", nargs=-1, required=True, type=PATH)


@click.group()
def command() -> None:
    """Cluster normal calls into behaviours.

    AUDIO is files or folders. A file of under 6 s is one call; in a longer one, the classifier finds the calls.
    """


@command.command()
@paths_argument
@click.option("--out", type=PATH, default=f"calls{SUFFIX}", help="The bundle to write. Its page goes beside it.")
@click.option(
    "--clusters", "count", type=click.IntRange(2, MAX_CLUSTERS), show_default="the clearest of 2 to 8", help="How many."
)
@click.option("--labelled", is_flag=True, help="Learn names from the calls' labels, as `evaluate` reads them.")
@click.option("--new-encoder", is_flag=True, help="Train the encoder afresh on invented calls. Needs the train extra.")
@click.option("--replace", is_flag=True, help="Write over --out, and so over the names in it.")
@seed_option
@model_option
def fit(
    paths: tuple[Path, ...],
    out: Path,
    count: int | None,
    labelled: bool,
    new_encoder: bool,
    replace: bool,
    seed: int,
    model_path: Path | None,
) -> None:
    """Cluster a farm's own calls, and write a page on which to hear and name the clusters."""
    if out.suffix != SUFFIX:
        raise InputError(f"--out is {out}; name a file that ends in {SUFFIX}")
    page = out.with_name(out.name + ".html")
    require_writable([out, page], [model_path, *paths])
    if out.exists() and not replace:
        raise InputError(f"{out} exists, and fitting would lose its names; give another --out, or add --replace")
    if new_encoder:
        require_training_extra("--new-encoder")
    labels = {path: as_name(label) for path, label in read_labels(paths).items()} if labelled else {}
    if (kinds := len(set(labels.values()) - {UNKNOWN})) > MAX_NAMES:
        raise InputError(f"the calls have {kinds} labels, and a bundle learns {MAX_NAMES}; label the rarest {UNKNOWN}")
    cough_model, rng = load_model(model_path), np.random.default_rng(seed)
    calls, found = read_calls(list(labels) or find_recordings(paths), cough_model, seed)
    if new_encoder:
        from flockear.training.behavior.encoder import make_examples, train_encoder

        encoder = train_encoder(make_examples(rng), rng)
    else:
        encoder = load_behavior_model().encoder
    embeddings = np.array([encoder.embed(call.audio) for call in calls])
    model = fit_clusters(encoder, embeddings, count=count, seed=seed)
    if labelled:
        truth, examples = [labels[call.path] for call in calls], rehearse(calls, encoder, cough_model, rng)
        model = BehaviorModel(encoder, model.scale, model.clusters, learn_names(examples, truth, takes_of(calls), seed))
    model.save(out)
    write_clusters_page(page, out, model, calls, embeddings, found=found)
    _list_clusters(model)
    if few := sorted(set(labels.values()) - {UNKNOWN, *(name.name for name in model.names)}):
        click.echo(f"Not learned, since two or more labels must each have {FOLDS} files or minutes: {', '.join(few)}")
    click.echo(f"Wrote {out}. Open {page} to hear the clusters and name them.")


@command.command()
@click.argument("bundle", type=PATH)
@click.argument("pairs", metavar="[CLUSTER=NAME]...", nargs=-1)
def name(bundle: Path, pairs: tuple[str, ...]) -> None:
    """Name a bundle's clusters, as in `1=greeting 2=foraging`, and list them. CLUSTER is a number or a present name."""
    model = load_behavior_model(bundle)
    names: dict[str, str] = {}
    for pair in pairs:
        key, equals, given = pair.partition("=")
        if not equals:
            raise InputError(f'{pair!r} is not CLUSTER=NAME; write 1=greeting, or "1=egg song" for two words')
        if names.setdefault(key, given) != given:
            raise InputError(f"cluster {key} is given two names; keep one")
    if names:
        model = renamed(model, names)
        model.save(bundle)
    _list_clusters(model)


@command.command()
@paths_argument
@behavior_model_option
@click.option(
    "--refit",
    type=click.Choice(["traits", "paper", "mfcc"]),
    help="Cluster these calls afresh, into as many clusters as labels, by our method, the paper's or MFCC statistics.",
)
@click.option("--seeds", type=click.IntRange(1, 1000), default=10, help="How many times --refit clusters them.")
@model_option
@json_option
def evaluate(
    paths: tuple[Path, ...],
    behavior_path: Path | None,
    refit: str | None,
    seeds: int,
    model_path: Path | None,
    as_json: bool,
) -> None:
    """Give accuracy, NMI and a confusion matrix on labelled calls.

    A file's label is the name of its folder. AUDIO may also be a CSV table with the columns `file` and `behavior`.
    """
    if refit == "paper":
        require_training_extra("--refit paper")
    model, labels = load_behavior_model(behavior_path), read_labels(paths)
    calls, _ = read_calls(list(labels), load_model(model_path))
    audio, truth = [call.audio for call in calls], [labels[call.path] for call in calls]
    if (kinds := len(set(truth))) < 2:
        raise InputError(f"found calls of {counted(kinds, 'behaviour')}; put two or more in folders named for them")
    if refit:
        require_calls(len(calls), kinds)
        method = {"traits": methods.traits(model.encoder), "paper": methods.paper, "mfcc": methods.mfcc}[refit]
        runs = [score(truth, (k_means(method(audio, seed)(audio), kinds, seed) + 1).tolist()) for seed in range(seeds)]
    else:
        runs = [score(truth, [model.name_of(model.encoder.describe(call)) for call in audio])]
    if as_json:
        for run in runs:
            click.echo(json.dumps({"calls": len(calls), **run._asdict()}))
        return
    click.echo(f"{counted(len(calls), 'call')}{f', {seeds} seeds; the table is of the first' if refit else ''}")
    click.echo(
        f"Accuracy, pairing each label with one cluster: {mean_and_range([run.accuracy for run in runs], '.1%')}"
    )
    if runs[0].named_share:
        click.echo(f"Accuracy, by name, counting a call without one as wrong: {runs[0].named_accuracy:.1%}")
        right = runs[0].named_accuracy / runs[0].named_share
        click.echo(f"Given a name: {runs[0].named_share:.1%} of the calls, and {right:.1%} of those rightly")
    click.echo(f"NMI: {mean_and_range([run.nmi for run in runs], '.2f')}\n\n{confusion_table(runs[0])}")


def _list_clusters(model: BehaviorModel) -> None:
    for number, cluster in enumerate(model.clusters, 1):
        click.echo(f"{number:>2}  {cluster.name:<20} {counted(cluster.calls, 'call'):>11}")
    for name in model.names:
        if name.threshold is not None:
            click.echo(f"    {name.name:<20} right for {name.right:.0%} of the left-out calls that got it")
        elif name.name != UNKNOWN:
            click.echo(f"    {name.name:<20} never given, since it was wrong too often on left-out calls")
