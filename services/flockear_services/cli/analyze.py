"""`flockear analyze`"""

import os
import sys
from pathlib import Path

import click
from tqdm import tqdm

from flockear import analyze
from flockear.errors import InputError
from flockear.progress import progress_bar
from flockear_services.cli.analyze_outputs import Outputs, Paths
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


def _file_or_folder(_context: click.Context, _option: click.Parameter, text: str | None) -> Path | None:
    """A path that ends in a slash is a folder, which is made if need be."""
    if text and text.endswith(("/", os.sep)):
        Path(text).mkdir(parents=True, exist_ok=True)
    return Path(text) if text else None


@click.command()
@click.argument("paths", metavar="RECORDINGS...", nargs=-1, required=True, type=PATH)
@farm_option(required=False)
@array_option
@click.option(
    "--start", show_default="their own", help="When the first recording began, in ISO 8601; the rest follow it."
)
@click.option(
    "--timezone", show_default="the farm's, or UTC", help="Of the recorder's clock, as Europe/Berlin or +08:00."
)
@model_option
@click.option("--threshold", type=float, show_default="the model's", help="The probability that makes a sound a cough.")
@behavior_model_option
@json_option
@click.option("--csv", "csv_path", type=PATH, help="Write one row for each sound to this file.")
@click.option(
    "--hearing", "hearing_path", type=PATH, help="Write each array's hearing in each minute to this CSV file."
)
@click.option(
    "--raven",
    "raven_path",
    metavar="PATH",
    callback=_file_or_folder,
    help="Write the coughs as a Raven selection table: a file or folder.",
)
@click.option(
    "--audacity",
    "audacity_path",
    metavar="PATH",
    callback=_file_or_folder,
    help="Write the coughs as Audacity labels: a file or folder.",
)
@report_option
@click.option("--jobs", type=click.IntRange(1), show_default="one for each core", help="Recordings analysed at once.")
def command(
    paths: tuple[Path, ...],
    farm_path: Path | None,
    array_id: str | None,
    start: str | None,
    timezone: str | None,
    model_path: Path | None,
    threshold: float | None,
    behavior_path: Path | None,
    as_json: bool,
    csv_path: Path | None,
    hearing_path: Path | None,
    raven_path: Path | None,
    audacity_path: Path | None,
    report_path: Path | None,
    jobs: int | None,
) -> None:
    """Find the coughs in recordings or folders of them, and with --farm their cages and spikes.

    A recording is dated by the time that its recorder wrote into it, else by a time in its name, such as
    20270301_043000, else by when it was last written; --start replaces all three. One that cannot be read is reported,
    the rest are analysed, and the exit status is 1.
    """
    if array_id and not farm_path:
        raise InputError("--array names an array of the farm file; add --farm")
    annotation_files = [path for path in (raven_path, audacity_path) if path and not path.is_dir()]
    written = [csv_path, hearing_path, report_path, *annotation_files]
    require_writable(written, [farm_path, model_path, behavior_path, *paths])
    analysis = analyze(
        paths,
        farm_path,
        array=array_id,
        start=start,
        timezone=timezone,
        model=model_path,
        behavior_model=behavior_path,
        threshold=threshold,
        jobs=jobs,
        on_error=lambda error: tqdm.write(f"Error: {error}", sys.stderr),
    )
    files = Paths(csv_path, hearing_path, report_path, raven_path, audacity_path)
    with progress_bar("Analysing", analysis.duration_s) as progress:
        outputs = Outputs(analysis, files, progress.update, as_json=as_json)
        for recording, findings in analysis.findings(keep_clips=report_path is not None, on_heard=outputs.hear):
            outputs.add(recording, findings)
    outputs.finish()
    sys.exit(1 if analysis.tally.failures else 0)
