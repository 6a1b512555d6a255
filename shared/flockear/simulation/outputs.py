"""Writes a scene into a folder, without touching what a person put there."""

import csv
import json
import os
import shutil
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import soundfile
import yaml
from numpy.typing import NDArray

from flockear.audio import FULL_SCALE, RATE, Audio
from flockear.errors import InputError
from flockear.farm import Array, Farm
from flockear.simulation.scenes import Scene

FARM, TRUTH = "farm.yaml", "truth.csv"
MANIFEST = ".simulated-v1.json"  # the size and time of each file that was written, to tell it from one that was edited
MAX_WAV_BYTES = 2**32 - 2**16  # a longer recording needs the RF64 header


def card_channels(array: Array) -> int:
    return max(array.channels) + 1


def as_card(block: Audio, array: Array) -> NDArray[np.int16]:
    """What the array's sound card delivers: each microphone on its channel, and silence on the others."""
    frames = np.zeros((len(block), card_channels(array)), "<i2")
    frames[:, array.channels] = np.rint(block * (FULL_SCALE - 1))
    return frames


def write_scene(
    scene: Scene, out: Path, seconds: float, *, replace: bool = False, advance: Callable[[float], object] = float
) -> None:
    """Write the farm file, each array's WAV and the truth. `advance` is given the seconds of each block."""
    arrays = {f"{site.array.id}.wav": site.array for site in scene.farm.sites.values()}
    sizes = {name: int(seconds * RATE) * 2 * card_channels(array) for name, array in arrays.items()}
    with _replacing(out, [*arrays, TRUTH, FARM], replace) as draft:
        needed, free = sum(sizes.values()), shutil.disk_usage(draft).free
        if needed > free:
            raise InputError(f"{out}: needs {needed / 1e9:,.1f} GB and has {free / 1e9:,.1f}; simulate fewer minutes")
        for name, array in arrays.items():
            kind = "WAV" if sizes[name] < MAX_WAV_BYTES else "RF64"
            with soundfile.SoundFile(draft / name, "w", RATE, card_channels(array), "PCM_16", format=kind) as file:
                for block in scene.blocks(array.id, seconds):
                    file.write(as_card(block, array))
                    advance(len(block) / RATE)
        with (draft / TRUTH).open("w", newline="") as table:
            writer = csv.writer(table, lineterminator="\n")
            writer.writerow(["start_s", "end_s", "label", "x_m", "y_m", "z_m", "cage"])
            for event in scene.events(seconds):
                times_s = np.round([event.start_s, scene.end_s(event)], 3)
                writer.writerow([*times_s, event.label, *event.position_m.round(3), event.cage])
        (draft / FARM).write_text(_farm_text(scene.farm, ""))
        ended_s = int((draft / FARM).stat().st_mtime)
        for name in arrays:  # `analyze` dates a recording by this, and the arrays listened together
            os.utime(draft / name, (ended_s, ended_s))


def write_live_farm(farm: Farm, out: Path, url: str, *, replace: bool = False) -> None:
    """Write the farm file whose sources are the streams under `url`."""
    with _replacing(out, [FARM], replace) as draft:
        (draft / FARM).write_text(_farm_text(farm, url))


def _farm_text(farm: Farm, prefix: str) -> str:
    tree = farm.model_dump(mode="json", exclude_defaults=True)
    for array in (array for house in tree["houses"] for aisle in house["aisles"] for array in aisle["arrays"]):
        array["source"] = f"{prefix}{array['id']}.wav"
    return yaml.safe_dump(tree, sort_keys=False, default_flow_style=None, width=120)


@contextmanager
def _replacing(out: Path, names: Sequence[str], replace: bool) -> Iterator[Path]:
    """A folder for drafts of these files, which move into `out` once all are whole."""
    out.mkdir(parents=True, exist_ok=True)
    written: dict[str, str] = {}
    with suppress(FileNotFoundError, ValueError, TypeError):
        written.update(json.loads((out / MANIFEST).read_bytes()))
    for name in names:
        if (out / name).exists() and written.get(name) != _stamp(out / name) and not replace:
            raise InputError(
                f"{out / name} is not as a simulation left it; choose another folder, or add --replace to replace it"
            )
    with TemporaryDirectory(prefix=".draft-", dir=out) as draft:
        yield Path(draft)
        written |= {name: _stamp(Path(draft, name)) for name in names}
        (out / MANIFEST).write_text(json.dumps(written))
        for name in names:
            Path(draft, name).replace(out / name)


def _stamp(path: Path) -> str:
    status = path.stat()
    return f"{status.st_size} {status.st_mtime_ns}"
