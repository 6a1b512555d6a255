"""The forms that an argument may take, and the one form that the library works with."""

import os
from collections.abc import Iterable
from datetime import tzinfo
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from flockear.audio.clock import parse_zone
from flockear.audio.samples import Samples
from flockear.errors import InputError
from flockear.farm import Farm
from flockear.farm.file import load_farm

PathLike: TypeAlias = str | os.PathLike[str]
SamplesLike: TypeAlias = NDArray[Any] | tuple[NDArray[Any], float]  # alone, or with their rate in Hz


def as_path(value: object, name: str) -> Path:
    if not isinstance(value, str | os.PathLike):
        raise InputError(f"{name} is of type {type(value).__name__}; give a path")
    return Path(value)


def as_list(value: object) -> list[object]:
    """One value or several."""
    return list(value) if isinstance(value, Iterable) and not isinstance(value, str | bytes) else [value]


def as_farm(farm: Farm | PathLike) -> Farm:
    return farm if isinstance(farm, Farm) else load_farm(as_path(farm, "farm"))


def as_zone(timezone: object) -> tzinfo:
    return timezone if isinstance(timezone, tzinfo) else parse_zone(str(timezone))


def as_samples(recording: object, rate: float | None) -> Samples | None:
    """None where the recording is not held in memory."""
    if isinstance(recording, np.ndarray):
        if rate is None:
            raise InputError("an array of samples needs its rate; add rate=, in Hz")
        return Samples(recording, rate)
    if rate is not None:
        raise InputError("rate= goes only with a NumPy array of samples; a file states its own rate")
    if isinstance(recording, tuple) and len(recording) == 2 and isinstance(recording[0], np.ndarray):
        return Samples(*recording)
    return None
