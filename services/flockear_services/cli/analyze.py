"""`flockear analyze`"""

import os
import sys
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

import click
from tqdm import tqdm

from flockear.audio.recordings import date_recordings, duration_s, find_recordings
from flockear.errors import InputError
from flockear.farm import Array, Farm
from flockear.farm.file import load_farm
from flockear.pipeline.parallel import MIN_PARALLEL_S, run_all
from flockear.pipeline.stages import Pipeline, Recording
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
    farm = load_farm(farm_path) if farm_path else None
    pipeline = Pipeline(farm, model_path, behavior_path)
    outputs = Outputs(farm, as_json=as_json, csv_path=csv_path, report_path=report_path)
    failures = []

    def fail(error: InputError) -> None:
        failures.append(error)
        tqdm.write(f"Error: {error}", sys.stderr)

    files = find_recordings(paths)
    owned = _by_array(files, farm, farm_path.parent, array_id) if farm and farm_path else [(None, files)]
    recordings = [
        Recording(path, array, start)
        for array, own in owned
        for path, start in date_recordings(own, outputs.timezone, fail).items()
    ]
    total_s = sum(duration_s(recording.path) or 0 for recording in recordings)
    jobs = jobs or (os.cpu_count() or 1 if total_s >= MIN_PARALLEL_S else 1)

    with progress_bar("Analysing", total_s) as progress:
        for recording, chunks in run_all(pipeline, recordings, jobs=jobs, keep_clips=report_path is not None):
            try:
                for findings in chunks:
                    outputs.add(recording, findings)
                    progress.update(findings.sounds.seconds)
            except InputError as error:
                fail(error)
    outputs.finish()
    sys.exit(1 if failures else 0)


def _by_array(
    files: list[Path], farm: Farm, folder: Path, array_id: str | None
) -> Sequence[tuple[Array | None, list[Path]]]:
    """A file is of the array that --array names; or else of the one whose `source` holds it, or the only one."""
    sources = {} if array_id else {(folder / site.array.source).resolve(): name for name, site in farm.sites.items()}
    owned = defaultdict(list)
    for path in files:
        places = (path.resolve(), *path.resolve().parents)
        owned[next((sources[place] for place in places if place in sources), array_id)].append(path)
    return [(farm.site(name).array, own) for name, own in owned.items()]
