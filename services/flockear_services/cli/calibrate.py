"""`flockear calibrate`"""

import heapq
import json
import sys
from collections.abc import Iterator
from pathlib import Path

import click
import numpy as np
import yaml

from flockear.audio import Block
from flockear.audio.recordings import read_with_progress
from flockear.errors import InputError
from flockear.farm import Site
from flockear.farm.cages import Cage
from flockear.farm.file import load_farm
from flockear.location.calibrate import Calibration, calibrate
from flockear.messages import Cough
from flockear.pipeline.windows import cut_windows, find_sounds, read_windows
from flockear_services.runtime.options import PATH, array_option, farm_option, json_option


@click.command()
@click.argument("recording", type=PATH)
@click.argument("cages", nargs=-1)
@farm_option()
@array_option
@click.option("--windows", "windows_path", type=PATH, help="A CSV file of start_s,end_s,cage, in place of CAGES.")
@json_option
def command(
    recording: Path,
    cages: tuple[str, ...],
    farm_path: Path,
    array_id: str | None,
    windows_path: Path | None,
    as_json: bool,
) -> None:
    """Check an array from a recording of one clap at each of CAGES, in order, such as L001-1 R001-4 ...

    Clap at the middle of each cage's front, at about eight cages: near and far, high and low, on both sides. The claps
    must be the loudest sounds. Test a long array about 10 m at a time. The exit status is 1 if the claps cannot be
    explained.
    """
    if bool(cages) == bool(windows_path):
        raise InputError("name the cages that were clapped at, in order, or give --windows; one of the two")
    farm = load_farm(farm_path)
    site = farm.site(array_id)
    blocks = read_with_progress(recording, site.array.channels, "Locating")
    if windows_path:
        clips = cut_windows(blocks, read_windows(windows_path, "cage"), site.array.id)
        claps = [(_cage(window.row["cage"], site), clip) for window, clip in clips]
    else:
        named = [_cage(name, site) for name in cages]
        claps = list(zip(named, _loudest(blocks, site.array.id, len(named)), strict=True))
    result = calibrate(farm, site, claps)
    if as_json:
        click.echo(json.dumps(result._asdict() | {"claps": [clap._asdict() for clap in result.claps]}))
    else:
        click.echo("\n".join(_text_lines(result, site)))
    sys.exit(0 if result.trusted else 1)


def _cage(name: str, site: Site) -> Cage:
    """The house and aisle may be left out."""
    return Cage.parse(name if "/" in name else f"{site.house.id}/{site.aisle.id}/{name.upper()}")


def _loudest(blocks: Iterator[Block], array: str, count: int) -> list[Cough]:
    """In order of time."""
    sounds = heapq.nlargest(count, find_sounds(blocks, array), lambda sound: np.ptp(sound.pcm.audio()[sound.span]))
    if len(sounds) < count:
        raise InputError(
            f"{count} cages are named and {len(sounds)} sounds were heard; clap once at each, seconds apart"
        )
    return sorted(sounds, key=lambda sound: sound.start_sample)


def _text_lines(result: Calibration, site: Site) -> Iterator[str]:
    yield f"{'clap at':>9}  {'cage':<20}{'error':>8}" + f"{'corrected':>11}" * bool(result.corrected)
    for clap in result.claps:
        before, after = ("-" if error is None else f"{error:.2f} m" for error in (clap.error_m, clap.corrected_error_m))
        note = "" if clap.explained else "  does not fit the others"
        yield f"{clap.start_s:7.1f} s  {clap.cage:<20}{before:>8}" + f"{after:>11}" * bool(result.corrected) + note
    yield ""
    if len(result.tested_channels) < len(site.array.channels):
        yield f"These claps test only channels {', '.join(map(str, result.tested_channels))}."
    if not result.trusted:
        yield "No change to the array explains these claps. Check the times above, and the cages and their order."
    elif not result.corrected:
        yield f"Array {site.array.id} agrees with the farm file."
    else:
        yield from result.findings
        yield f"Put this in the farm file for array {site.array.id}, then check it with claps at other cages:\n"
        yield yaml.safe_dump(result.corrected, default_flow_style=None, sort_keys=False).rstrip()
