"""`flockear adapt`"""

from pathlib import Path

import click

from flockear.errors import InputError
from flockear.recognition.model import load_model
from flockear.training.adaptation.outcome import Outcome
from flockear_services.cli.guards import require_writable
from flockear_services.console import history
from flockear_services.console.adapting import adapt_to_reviews
from flockear_services.console.export import training_files
from flockear_services.console.folder import DATABASE, Folder, data_option
from flockear_services.runtime.options import PATH, model_option
from flockear_services.streaming.heads import adapted


@click.command()
@data_option
@model_option
@click.option("--dry-run", is_flag=True, help="Compare, and change nothing.")
@click.option("--rollback", is_flag=True, help="Go back to the model before the one in service.")
@click.option("--out", type=PATH, help="Only write the model in service to this file, for --model elsewhere.")
@click.option("--export", type=PATH, help="Only write the reviews to this new folder, for `flockear train`.")
def command(
    data_path: Path, model_path: Path | None, dry_run: bool, rollback: bool, out: Path | None, export: Path | None
) -> None:
    """Refit the model from the console's reviews, and put it in service if it is better.

    Run it where the console's data folder is. The console passes a change on to the classifiers.
    """
    if sum(map(bool, (dry_run, rollback, out, export))) > 1:
        raise InputError("give only one of --dry-run, --rollback, --out and --export")
    folder = Folder(data_path, create=False)
    require_writable([out], [model_path, folder.path / DATABASE])
    if export:
        _export(folder, export)
        return
    base = load_model(model_path)
    if rollback:
        if not (attempt := history.standing(folder, base)):
            raise InputError("no adapted model is in service, so there is nothing to roll back")
        history.roll_back(folder, attempt.id)
    elif not out:
        _show(adapt_to_reviews(folder, base, dry_run=dry_run), dry_run)
    model = adapted(base, history.head_in_service(folder, base))
    click.echo(f"In service: {model.name}")
    if out:
        model.save(out)
        click.echo(f"Wrote it to {out}")


def _show(outcome: Outcome, dry_run: bool) -> None:
    if both := outcome.comparison:
        old, new = both.old, both.new
        for name, before, after in (
            ("On nights left out in turn", "old", "new"),
            (f"False coughs, of {both.rejected} other sounds", old.false_coughs, new.false_coughs),
            (f"Coughs found, of {both.confirmed}", old.coughs_found, new.coughs_found),
            ("Simulated coughs found", f"{old.simulated_found:.0%}", f"{new.simulated_found:.0%}"),
        ):
            click.echo(f"{name:<36}{before:>6}{after:>6}")
        click.echo(f"Of the coughs that the unadapted model finds, it very likely loses under {both.most_lost:.1%}.")
    verdict = "Not put in service" if not outcome.head else "It would be accepted" if dry_run else "Accepted"
    click.echo(f"{verdict}. {outcome.reason}")


def _export(folder: Folder, target: Path) -> None:
    if target.exists() and any(target.iterdir()):
        raise InputError(f"{target} is not empty; name a new folder, so that no clip keeps an old label")
    clips = 0
    for name, data in training_files(folder):
        (target / name).parent.mkdir(parents=True, exist_ok=True)
        (target / name).write_bytes(data)
        clips += name.endswith(".wav")
    click.echo(f"Wrote {clips} reviewed clips to {target}")
