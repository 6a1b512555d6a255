"""Reads the microphones and the box of a search that has no farm file."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from flockear.audio import MAX_CHANNELS
from flockear.errors import InputError
from flockear.farm import MIN_MICS, Point, require_apart
from flockear.location.region import Box
from flockear.tables import read_table

SMALLEST_BOX_M = 0.01  # on its longest side
LAST_CHANNEL = 255  # as in the farm file


def read_mics(path: Path) -> dict[int, Point]:
    """By channel, from a table of channel, x_m, y_m and z_m. Raises InputError."""
    mics_m: dict[int, Point] = {}
    for row in read_table(path, ["channel", "x_m", "y_m", "z_m"]):
        channel = row.number("channel")
        if not channel.is_integer() or not 0 <= channel <= LAST_CHANNEL or channel in mics_m:
            raise row.error(f"channel is {row['channel']!r}; number the channels from 0, each once")
        mics_m[int(channel)] = row.number("x_m"), row.number("y_m"), row.number("z_m")
    if not MIN_MICS <= len(mics_m) <= MAX_CHANNELS:
        raise InputError(f"{path}: it has {len(mics_m)} microphones; list {MIN_MICS} to {MAX_CHANNELS}")
    try:
        require_apart(list(mics_m.values()))
    except ValueError as error:
        raise InputError(f"{path}: {error}") from error
    return mics_m


def parse_box(text: str | Sequence[float]) -> Box:
    """From six numbers, or the text of them. Raises InputError."""
    try:
        box = np.array(text.split(",") if isinstance(text, str) else text, float).reshape(6)
    except ValueError:
        raise InputError(f"--box is {text!r}; write six numbers, as in --box=-2,2,-2,2,0,2.5") from None
    lengths_m = box[1::2] - box[::2] if np.isfinite(box).all() else np.zeros(3)
    if lengths_m.min() < 0 or lengths_m.max() < SMALLEST_BOX_M:
        raise InputError(f"--box is {text!r}; write X0,X1,Y0,Y1,Z0,Z1 in metres, low before high")
    return box
