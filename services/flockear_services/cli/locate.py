"""`flockear locate`"""

import json
from collections.abc import Iterator, Sequence
from pathlib import Path

import click
from tqdm import tqdm

from flockear.audio import RATE, Block
from flockear.audio.recordings import duration_s, read_blocks
from flockear.chunking.chunks import cut_chunks
from flockear.chunking.excerpts import cut_sound
from flockear.errors import InputError
from flockear.farm.file import load_farm
from flockear.location.methods import METHODS, Answer, in_aisle, in_box
from flockear.messages import Cough
from flockear.pipeline.open_space import parse_box, read_mics
from flockear.pipeline.windows import cut_windows, read_windows
from flockear.progress import progress_bar
from flockear.recognition.energy_detector import detect
from flockear_services.runtime.options import PATH, array_option, farm_option, json_option

ROOM_C = 20.0  # open space has no farm file to give a temperature
HEADER = " start_s    end_s      x_m     y_m     z_m  cage"


@click.command()
@click.argument("recording", type=PATH)
@farm_option(required=False)
@array_option
@click.option("--mics", "mics_path", type=PATH, help="In place of a farm: a CSV file of channel,x_m,y_m,z_m.")
@click.option("--box", metavar="X0,X1,Y0,Y1,Z0,Z1", help="With --mics: the space to search, in metres.")
@click.option(
    "--temperature", type=click.FloatRange(-40, 60), show_default=f"{ROOM_C:g}", help="With --mics: degrees C."
)
@click.option("--windows", "windows_path", type=PATH, help="A CSV file of start_s,end_s, in place of finding sounds.")
@click.option("--method", type=click.Choice(METHODS), default="default", help="The paper's are for comparison.")
@json_option
def command(
    recording: Path,
    farm_path: Path | None,
    array_id: str | None,
    mics_path: Path | None,
    box: str | None,
    temperature: float | None,
    windows_path: Path | None,
    method: str,
    as_json: bool,
) -> None:
    """Find where each sound in a recording came from: its cage with --farm, or its position with --mics and --box."""
    if mics_path and box:
        mics_m, array = read_mics(mics_path), "mics"
        channels = list(mics_m)
        answer = in_box(method, list(mics_m.values()), parse_box(box), ROOM_C if temperature is None else temperature)
    elif farm_path and not mics_path and not box and temperature is None:
        farm = load_farm(farm_path)
        site = farm.site(array_id)
        channels, array, answer = site.array.channels, site.array.id, in_aisle(method, farm, site)
    else:
        raise InputError("give either --farm, or --mics with --box and perhaps --temperature")

    blocks = read_with_progress(recording, channels)
    if windows_path:
        windows = read_windows(windows_path)
        answers = {window.row.line: answer(sound) for window, sound in cut_windows(blocks, windows, array)}
        found = ((window.start, window.end, answers[window.row.line]) for window in windows)
    else:
        found = ((sound.start_sample, sound.end_sample, answer(sound)) for sound in find_sounds(blocks, array))
    count = 0
    for count, (start, end, place) in enumerate(found, 1):
        if as_json:
            line = json.dumps({"start_s": round(start / RATE, 4), "end_s": round(end / RATE, 4)} | place._asdict())
        else:
            line = f"{HEADER}\n" * (count == 1) + f"{start / RATE:8.2f} {end / RATE:8.2f} {_describe(place)}"
        tqdm.write(line)
    if not count:
        click.echo(f"No sounds in {windows_path or recording}.", err=True)


def read_with_progress(recording: Path, channels: Sequence[int]) -> Iterator[Block]:
    with progress_bar("Locating", duration_s(recording) or 0) as progress:
        for block in read_blocks(recording, channels):
            yield block
            progress.update(len(block) / RATE)


def find_sounds(blocks: Iterator[Block], array: str) -> Iterator[Cough]:
    """Each sound of any class, with its clip. Times count from the start of the audio."""
    for chunk in cut_chunks(blocks, array=array):
        for start_sample, end_sample in detect(chunk):
            yield cut_sound(chunk, start_sample, end_sample)


def _describe(answer: Answer) -> str:
    if answer.position_m is None:
        return "  no position"
    sure = "" if answer.cage_probability is None else f" ({answer.cage_probability:.0%})"
    return "{:8.2f}{:8.2f}{:8.2f}".format(*answer.position_m) + f"  {answer.cage or answer.outcome or '-'}{sure}"
