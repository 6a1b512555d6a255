"""`flockear simulate`"""

import signal
import socket
from contextlib import suppress
from pathlib import Path
from typing import Any

import click
import numpy as np
from click.core import ParameterSource

from flockear.errors import InputError
from flockear.farm import Farm
from flockear.farm.cages import Cage, aisle_cages, cage_centres_m, has_cage
from flockear.farm.file import load_farm
from flockear.progress import progress_bar
from flockear.simulation.examples import LAYOUTS, example_farm
from flockear.simulation.outputs import FARM, TRUTH, write_live_farm, write_scene
from flockear.simulation.scenes import Scene
from flockear.simulation.settings import HOURS, Settings, require_within
from flockear.simulation.sounds import Draw, synthesise
from flockear.training.corpus import SPLITS
from flockear.training.recorded_sounds import RecordedSounds
from flockear_services.runtime.options import PATH, farm_option
from flockear_services.simulator.live import LiveServer


@click.command()
@click.argument("out", type=PATH, required=False)
@farm_option(required=False)
@click.option(
    "--layout", type=click.Choice(list(LAYOUTS)), show_default="spread", help="An example farm, in place of --farm."
)
@click.option("--hour", type=click.Choice(list(HOURS)), help="A full house at that hour, in place of a quiet room.")
@click.option("--minutes", default=5.0, help="The length of the recordings.")
@click.option(
    "--sick", multiple=True, metavar="CAGE", show_default="one near an array", help="As h1/a1/L007-3; repeatable."
)
@click.option("--healthy", is_flag=True, help="No cage is sick.")
@click.option("--sick-from", "sick_from_s", default=0.0, metavar="SECONDS", help="When the bouts begin.")
@click.option(
    "--bout-every", "bout_every_s", default=float(Settings.bout_every_s), metavar="SECONDS", help="Between bouts."
)
@click.option(
    "--sounds-per-s", type=float, show_default="by the hour", help="From random cages, in each 10 m of aisle."
)
@click.option("--cough-share", default=Settings.cough_share, help="The share of those sounds that are coughs.")
@click.option("--spaced", is_flag=True, help="Those sounds keep an even pace, and so rarely overlap.")
@click.option(
    "--snr", "snr_db", type=float, show_default="by the hour", metavar="DB", help="A sound at 1 m over the fans."
)
@click.option("--rt60", "rt60_s", default=Settings.rt60_s, metavar="SECONDS", help="For an echo to fall by 60 dB.")
@click.option("--mic-error", "mic_error_m", default=0.0, metavar="METRES", help="How badly microphones are placed.")
@click.option("--seed", default=Settings.seed, help="The same seed gives the same audio.")
@click.option("--sounds", "folder", type=PATH, help="Real sounds: subfolders cough, normal and noise, or a files.csv.")
@click.option("--split", type=click.Choice(SPLITS), help="Take only this part of those sounds.")
@click.option("--replace", is_flag=True, help="Replace files in OUT that no simulation wrote.")
@click.option("--live", is_flag=True, help="Serve each array at http://HOST:PORT/ID.wav until stopped.")
@click.option("--host", default="127.0.0.1", help="The address to serve on.")
@click.option("--port", default=9106, type=click.IntRange(0, 65535), help="0 takes a free one.")
@click.option("--advertise", metavar="NAME", show_default="--host", help="The host name in the farm file's URLs.")
def command(
    out: Path | None,
    farm_path: Path | None,
    layout: str | None,
    minutes: float,
    sick: tuple[str, ...],
    healthy: bool,
    folder: Path | None,
    split: str | None,
    replace: bool,
    live: bool,
    host: str,
    port: int,
    advertise: str | None,
    **settings: Any,
) -> None:
    """Make a virtual house's audio, to a file or live.

    Writes OUT/farm.yaml, OUT/ID.wav for each array, and OUT/truth.csv. With --live, it writes only the farm file.
    """
    if healthy and sick:
        raise InputError("--healthy and --sick contradict each other; give one")
    if layout and click.get_current_context().get_parameter_source("farm_path") is ParameterSource.COMMANDLINE:
        raise InputError("--layout and --farm each choose a farm; give one")
    flags = {option.name: option.opts[0] for option in click.get_current_context().command.params}
    for name, value in (settings | {"minutes": minutes}).items():
        require_within(name, value, shown_as=flags[name])
    if out is None and not live:
        raise InputError("name a folder to write into, or add --live")
    farm = load_farm(farm_path) if farm_path and not layout else example_farm(layout or "spread")
    if not farm.sites:
        raise InputError(f"{farm_path}: no aisle has an array to listen through; add one")
    cages = () if healthy else tuple(map(Cage.parse, sick)) or (_cage_near_first_array(farm),)
    scene = Scene(farm, Settings(sick=cages, **settings), _draw(folder, split))
    flock = f"Sick: {', '.join(map(str, cages))}." if cages else "No cage is sick."

    signal.signal(signal.SIGTERM, signal.default_int_handler)  # stops as Ctrl-C does, leaving no drafts
    if live:
        with LiveServer(scene, host, port) as server, suppress(KeyboardInterrupt):
            name = advertise or (socket.gethostname() if host in ("0.0.0.0", "::") else host)
            url = f"http://{f'[{name}]' if ':' in name else name}:{server.server_port}/"
            if out:
                write_live_farm(farm, out, url, replace=replace)
            click.echo(f"Serving {url}{next(iter(farm.sites))}.wav, and any other array by its id. {flock}")
            server.serve_forever()
    elif out:
        with progress_bar("Simulating", minutes * 60 * len(farm.sites)) as progress:
            write_scene(scene, out, minutes * 60, replace=replace, advance=progress.update)
        click.echo(f"Wrote {minutes:g} min of each array, {FARM} and {TRUTH} into {out}. {flock}")


def _cage_near_first_array(farm: Farm) -> Cage:
    house, aisle, array = next(iter(farm.sites.values()))
    distances_m = np.linalg.norm(cage_centres_m(aisle) - np.mean(array.mics_m, axis=0), axis=1)
    distances_m[~has_cage(aisle)] = np.inf
    return aisle_cages(house, aisle)[int(distances_m.round(3).argmin())]


def _draw(folder: Path | None, split: str | None) -> Draw:
    if folder is None:
        if split:
            raise InputError("--split chooses among real sounds; add --sounds")
        return synthesise
    recorded = RecordedSounds(folder, split)
    if recorded.missing:
        click.echo(f"{folder} gave no {' or '.join(recorded.missing)} sounds, so those are synthesised.", err=True)
    return recorded
