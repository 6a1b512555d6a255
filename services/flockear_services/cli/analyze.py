"""`flockear analyze`"""

import sys
from pathlib import Path

import click
from tqdm import tqdm

from flockear import analyze
from flockear.errors import InputError
from flockear.progress import progress_bar
from flockear_services.cli.analyze_outputs import Outputs
from flockear_services.cli.guards import require_writable
from flockear_services.runtime.options import (
    PATH,
    array_option,
    behavior_model_option,
    farm_option,
    json_option,
    model_option,
    report_option,
)


@click.command()
@click.argument("paths", metavar="RECORDINGS...", nargs=-1, required=True, type=PATH)
@farm_option(required=False)
@array_option
@model_option
@behavior_model_option
@json_option
@click.option("--csv", "csv_path", type=PATH, help="Write one row for each sound to this file.")
@report_option
@click.option("--jobs", type=click.IntRange(1), show_default="one for each core", help="Recordings analysed at once.")
def command(
    paths: tuple[Path, ...],
    farm_path: Path | None,
    array_id: str | None,
    model_path: Path | None,
    behavior_path: Path | None,
    as_json: bool,
    csv_path: Path | None,
    report_path: Path | None,
    jobs: int | None,
) -> None:
    """Find the coughs in recordings or folders of them, and with --farm their cages and spikes.

    A recording is dated by a time in its name, such as 20270301_043000, or else by when it was last written. One that
    cannot be read is reported, the rest are analysed, and the exit status is 1.
    """
    if array_id and not farm_path:
        raise InputError("--array names an array of the farm file; add --farm")
    require_writable([csv_path, report_path], [farm_path, model_path, behavior_path, *paths])
    failures = []

    def fail(error: InputError) -> None:
        failures.append(error)
        tqdm.write(f"Error: {error}", sys.stderr)

    analysis = analyze(
        paths, farm_path, array=array_id, model=model_path, behavior_model=behavior_path, jobs=jobs, on_error=fail
    )
    outputs = Outputs(analysis.farm, as_json=as_json, csv_path=csv_path, report_path=report_path)
    with progress_bar("Analysing", analysis.duration_s) as progress:
        for recording, findings in analysis.findings(keep_clips=report_path is not None):
            outputs.add(recording, findings)
            progress.update(findings.sounds.seconds)
    outputs.finish()
    sys.exit(1 if failures else 0)
