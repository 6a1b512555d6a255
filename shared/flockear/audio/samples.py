"""A recording that is held in memory, read in the same blocks as a file."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from flockear.audio.decoding import MAX_RATE, MIN_RATE, as_block, resampled
from flockear.audio.pcm import Block
from flockear.errors import InputError

MAX_DEVICE_CHANNELS = 256  # as in the farm file; an array with more columns is (channels, frames)


class Samples:
    """(frames, channels) or (frames,): floats whose full scale is 1, or PCM integers. Raises InputError."""

    def __init__(self, samples: NDArray[Any], rate: float) -> None:
        if not isinstance(rate, int | float | np.number) or not MIN_RATE <= rate <= MAX_RATE:
            raise InputError(f"rate is {rate!r}; FlockEar takes {MIN_RATE} to {MAX_RATE} Hz")
        if samples.dtype.kind != "f" and samples.dtype.name not in ("uint8", "int16", "int32"):
            raise InputError(f"the samples are {samples.dtype}; give floats, or int16, int32 or uint8 PCM")
        if samples.ndim not in (1, 2) or not samples.size:
            raise InputError(f"the samples have shape {samples.shape}; give (frames, channels), or (frames,)")
        self._samples, self._rate = samples.reshape(len(samples), -1), float(rate)
        if self._samples.shape[1] > MAX_DEVICE_CHANNELS:
            raise InputError(f"the samples have shape {samples.shape}; transpose them to (frames, channels)")
        self.duration_s = len(samples) / self._rate

    def __str__(self) -> str:
        """Stands where a file's path would."""
        return "<samples>"

    def blocks(self, channels: Sequence[int] | None, block_s: float) -> Iterator[Block]:
        step = round(block_s * self._rate)
        parts = (self._samples[first : first + step] for first in range(0, len(self._samples), step))
        try:
            yield from resampled((as_block(part, channels), self._rate) for part in parts)
        except InputError as error:
            raise InputError(f"{self}: {error}") from error
