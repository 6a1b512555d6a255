"""Which parts of each channel's spectrogram are a cough's direct sound. The classifier says; the localizer listens."""

from typing import Annotated

import msgspec
import numpy as np

from flockear.audio import RATE
from flockear.audio.spectra import TINY, frame, spectra_of
from flockear.ndarrays import Floats, Spectra

FRAME, HOP = 128, 64  # samples: 8 ms frames part the pulses of a rattle from most of their echoes
BINS = slice(2, 34)  # 250 to 4,125 Hz
BANDS = BINS.stop - BINS.start
MAX_FRAMES = RATE // HOP  # a second
WINDOW = np.sin(np.pi * (np.arange(FRAME) + 0.5) / FRAME).astype(np.float32)
CERTAIN = 255  # a weight is kept in a byte

Decibels = Annotated[float, msgspec.Meta(ge=-400, le=400)]


class CoughMask(msgspec.Struct, frozen=True, kw_only=True):
    """A weight from 0 to 1 for each cell. Frame f begins f * HOP samples after `start_sample`."""

    start_sample: Annotated[int, msgspec.Meta(ge=0)]
    channels: Annotated[list[Annotated[int, msgspec.Meta(ge=0)]], msgspec.Meta(min_length=1)]  # those that were heard
    data: bytes  # (channels, frames, BANDS)
    levels_db: list[Decibels]  # the cough's energy at each of those channels, on any one scale
    clarities_db: list[Decibels]  # the same, against all else that the channel heard meanwhile

    def __post_init__(self) -> None:
        frames, spare = divmod(len(self.data), len(self.channels) * BANDS)
        if spare or not 1 <= frames <= MAX_FRAMES or len(set(self.channels)) < len(self.channels):
            raise ValueError(f"a mask has 1 to {MAX_FRAMES} frames of {BANDS} bands for each of its channels")
        if not len(self.levels_db) == len(self.clarities_db) == len(self.channels):
            raise ValueError("a mask has a level and a clarity for each of its channels")

    def weights(self) -> Floats:
        """(channels, frames, BANDS)"""
        return np.frombuffer(self.data, np.uint8).reshape(len(self.channels), -1, BANDS).astype(
            np.float32
        ) / np.float32(CERTAIN)


def pack_weights(weights: Floats) -> bytes:
    return np.rint(weights * CERTAIN).astype("u1").tobytes()


def cells(channels: Floats, rows: list[int], first: int, frames: int) -> Spectra:
    """The spectrogram that a mask weights, (rows, frames, BANDS), from sample `first` of (channels, samples).

    Frames that the audio does not reach are silent.
    """
    samples, before = (frames - 1) * HOP + FRAME, max(-first, 0)
    held = channels[rows, first + before : first + samples]
    if held.shape[1] < samples:
        held = np.pad(held, ((0, 0), (before, samples - before - held.shape[1])))
    return spectra_of(frame(held, FRAME, HOP), WINDOW)[..., BINS]


def phases(spectra: Spectra) -> Spectra:
    return spectra * (1 / (np.abs(spectra) + np.float32(TINY)))


def resynthesised(spectra: Spectra) -> Floats:
    """From a mask's cells back to (channels, samples), from the first frame's first sample."""
    whole = np.zeros((*spectra.shape[:2], FRAME // 2 + 1), np.complex64)
    whole[..., BINS] = spectra
    frames = np.fft.irfft(whole) * WINDOW
    hops = np.zeros((len(frames), frames.shape[1] + 1, HOP), np.float32)
    hops[:, :-1] = frames[..., :HOP]
    hops[:, 1:] += frames[..., HOP:]
    return hops.reshape(len(hops), -1)


def weighted_phases(channels: Floats, rows: list[int], first: int, weights: Floats) -> Floats:
    """What the localizer listens to: (rows, samples) from sample `first`, with each cell as loud as its weight."""
    return resynthesised(phases(cells(channels, rows, first, weights.shape[1])) * weights)
