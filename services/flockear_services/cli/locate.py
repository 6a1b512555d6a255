"""`flockear locate`"""

import json
from pathlib import Path

import click
from tqdm import tqdm

from flockear import Place, locate
from flockear.api.locate import COLDEST_C, HOTTEST_C, ROOM_C
from flockear.errors import InputError
from flockear.location.methods import METHODS
from flockear_services.runtime.options import PATH, array_option, farm_option, json_option

HEADER = " start_s    end_s      x_m     y_m     z_m  cage"


@click.command()
@click.argument("recording", type=PATH)
@farm_option(required=False)
@array_option
@click.option("--mics", "mics_path", type=PATH, help="In place of a farm: a CSV file of channel,x_m,y_m,z_m.")
@click.option("--box", metavar="X0,X1,Y0,Y1,Z0,Z1", help="With --mics: the space to search, in metres.")
@click.option(
    "--temperature",
    type=click.FloatRange(COLDEST_C, HOTTEST_C),
    show_default=f"{ROOM_C:g}",
    help="With --mics: degrees C.",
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
        farm_path = None  # it may come from FLOCKEAR_FARM
    elif not farm_path or mics_path or box or temperature is not None:
        raise InputError("give either --farm, or --mics with --box and perhaps --temperature")
    places = locate(
        recording,
        farm_path,
        array=array_id,
        mics=mics_path,
        box=box or None,
        temperature=temperature,
        windows=windows_path,
        method=method,
        progress=True,
    )
    count = 0
    for count, place in enumerate(places, 1):
        if as_json:
            line = json.dumps(place.as_dict())
        else:
            line = f"{HEADER}\n" * (count == 1) + f"{place.start_s:8.2f} {place.end_s:8.2f} {_describe(place)}"
        tqdm.write(line)
    if not count:
        click.echo(f"No sounds in {windows_path or recording}.", err=True)


def _describe(place: Place) -> str:
    if place.position_m is None:
        return "  no position"
    sure = "" if place.cage_probability is None else f" ({place.cage_probability:.0%})"
    return "{:8.2f}{:8.2f}{:8.2f}".format(*place.position_m) + f"  {place.cage or place.outcome or '-'}{sure}"
