"""The one audio format inside FlockEar: 16 kHz, frames by channels."""

import math

import msgspec
import numpy as np
from numpy.typing import NDArray

RATE = 16_000  # Hz; hens' respiratory sounds lie below 4 kHz, and the common boards deliver this rate
MAX_CHANNELS = 64  # of one array; as many as a MADI link or a large network interface carries on one clock
FULL_SCALE = 32_768  # of 16-bit PCM
MIN_EXPONENT, MAX_EXPONENT = -24, 32  # below is the noise of any converter; above is more than 32-bit PCM holds

Audio = NDArray[np.float32]  # (frames, channels) or, for one channel, (frames,); full scale is 1
Block = NDArray[np.float32 | np.int16]  # as decoded; 16-bit samples stay so, which halves the cost of reading


def as_audio(block: Block) -> Audio:
    return np.multiply(block, np.float32(1 / FULL_SCALE if block.dtype == np.int16 else 1), dtype=np.float32)


class Pcm(msgspec.Struct, frozen=True):
    """Interleaved little-endian 16-bit samples, times 2**exponent.

    The exponent keeps the detail of a quiet 24-bit recording, and the peaks of a float one that exceeds full scale.
    """

    channels: int
    data: bytes
    exponent: int = 0

    def __post_init__(self) -> None:
        if not 1 <= self.channels <= MAX_CHANNELS:
            raise ValueError(f"audio has {self.channels} channels; FlockEar takes 1 to {MAX_CHANNELS}")
        if not self.data or len(self.data) % (2 * self.channels):
            raise ValueError(f"{len(self.data)} bytes are not whole frames of {self.channels} 16-bit channels")
        if not MIN_EXPONENT <= self.exponent <= MAX_EXPONENT:
            raise ValueError(f"exponent {self.exponent} is outside {MIN_EXPONENT} to {MAX_EXPONENT}")

    @classmethod
    def from_audio(cls, audio: Block) -> "Pcm":
        """Pack finite samples. Those that came from 16-bit PCM are kept exactly."""
        is_whole = audio.dtype == np.int16
        peak = max(float(audio.max()), -float(audio.min())) / (FULL_SCALE if is_whole else 1)
        exponent = min(max(math.frexp(peak)[1], MIN_EXPONENT), MAX_EXPONENT) - (peak == 1)
        if is_whole:
            scaled = audio * np.int16(2**-exponent)
        else:
            scaled = audio * np.float32(FULL_SCALE / 2.0**exponent)
            np.rint(scaled, out=scaled)
            if peak * FULL_SCALE / 2.0**exponent > FULL_SCALE - 1:
                np.clip(scaled, -FULL_SCALE, FULL_SCALE - 1, out=scaled)
        return cls(audio.size // len(audio), scaled.astype("<i2", copy=False).tobytes(), exponent)

    @property
    def frames(self) -> int:
        return len(self.data) // (2 * self.channels)

    def integers(self) -> NDArray[np.int16]:
        """A read-only (frames, channels) view, for work that does not depend on gain."""
        return np.frombuffer(self.data, "<i2").reshape(-1, self.channels)

    def audio(self) -> Audio:
        return np.multiply(self.integers(), np.float32(2.0**self.exponent / FULL_SCALE), dtype=np.float32)

    def rows(self, start: int = 0, end: int | None = None) -> NDArray[np.float32]:
        """(channels, samples) of frames `start` to `end`, in steps of the 16-bit samples."""
        return self.integers()[start:end].T.astype(np.float32, order="C")

    def channel(self, number: int) -> "Pcm":
        return Pcm(1, self.integers()[:, number].tobytes(), self.exponent)

    def cut(self, start: int, end: int) -> "Pcm":
        """Frames `start` to `end`, which must overlap the audio."""
        width = 2 * self.channels
        return Pcm(self.channels, self.data[max(start, 0) * width : end * width], self.exponent)
