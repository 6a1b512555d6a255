"""Keeps the parts of a sound that came straight from the source, and drops its echoes and the background.

A band's first moments after a rise in level hold little but the direct sound, since every echo has farther to go.
So each cell of the spectrogram is weighted by how far it stands above that band's recent past and its noise floor.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from flockear.audio import RATE
from flockear.audio.spectra import frame, power_of, spectra_of
from flockear.farm.boards import aperture_m, is_board
from flockear.ndarrays import Floats, Spectra

FRAME, HOP = 128, 32  # samples: 8 ms frames, 2 ms apart, part a rise from all but its first echoes
RUN_UP = 8 * HOP  # samples heard before the given start, which a detector may set late
BLOCK = 8  # frames that are averaged, for a level steady enough to compare
MIN_RISE = 8.0  # times the floor, in some block of some band; steady noise does not reach it
MAX_TONE_SHARE = 0.985  # of the power, in three neighbouring bands; a tone fits every delay a period apart
ROUNDING = 1.0  # the power that rounding to whole samples leaves in a band, roughly
FRAMEWISE_M = 0.12  # across; on a wider board, correlating frame by frame puts fewer coughs in the right cage

HZ = np.fft.rfftfreq(FRAME, 1 / RATE)
WINDOW = np.sin(np.pi * (np.arange(FRAME) + 0.5) / FRAME).astype(np.float32)
FRAMEWISE_WINDOW = WINDOW**1.5  # frames that are correlated as they are need one that leaks less
# Fans and mains lie below the band, and anti-alias filters above. High bands hold fewer rises than their width implies.
BAND = (((HZ > 200) & (HZ < 7400)) * (1 + HZ / 500) ** -0.3).astype(np.float32)
BLUR = sum(share * np.eye(len(HZ), k=k, dtype=np.float32) for k, share in ((-1, 0.3), (0, 0.4), (1, 0.3)))
NEIGHBOURS = np.sign(BLUR)
BLOCK_MEAN = np.full(BLOCK, 1 / BLOCK, np.float32)


class Weighting(NamedTuple):
    """A cell's weight is (level / (level + past * recent level + floor * noise floor)) ** sharpness."""

    past: float
    floor: float
    sharpness: int
    memory_s: float  # how fast the recent level is forgotten
    shared: bool  # one weight for all microphones, where each rise reaches them in the same frame
    framewise: bool = False  # the frames are correlated as they are, and not joined into a signal first

    @property
    def window(self) -> Floats:
        return FRAMEWISE_WINDOW if self.framewise else WINDOW


def weighting_for(mics_m: ArrayLike) -> Weighting:
    if not is_board(mics_m):
        return Weighting(past=8, floor=6, sharpness=2, memory_s=0.012, shared=False)
    if aperture_m(mics_m) > FRAMEWISE_M:
        return Weighting(past=16, floor=10, sharpness=3, memory_s=0.025, shared=True)
    return Weighting(past=32, floor=10, sharpness=3, memory_s=0.025, shared=True, framewise=True)


def direct_spectra(clip: Floats, start: int, weighting: Weighting) -> Spectra | None:
    """Weight a (mics, samples) clip, in units of 16-bit samples, whose sound begins near sample `start`.

    Returns (mics, frames, bands); None for a tone, and where nothing rises above the background.
    """
    first = max(start - RUN_UP, 0)
    if clip.shape[1] - first < 3 * FRAME:
        return None
    spectra = spectra_of(frame(clip, FRAME, HOP, first=first), weighting.window)
    level, floor = power_of(spectra), _noise_floor(clip, first, weighting.window)
    mean_level, mean_floor = _mean(level), _mean(floor)
    if not _is_locatable(mean_level, mean_floor):
        return None
    if weighting.shared:
        level, floor = (mean_level @ BLUR)[None], (mean_floor @ BLUR)[None]
    level += ROUNDING

    rise = _recent(level, math.exp(-HOP / RATE / weighting.memory_s), weighting.past)
    rise += weighting.floor * floor
    rise += level
    np.divide(level, rise, out=rise)
    weights = np.divide(BAND, np.sqrt(level, out=level), out=level)
    for _ in range(weighting.sharpness):
        weights *= rise
    spectra *= weights.astype(np.complex64)
    return spectra


def _noise_floor(clip: Floats, lead: int, window: Floats) -> Floats:
    """(mics, 1, bands). The lead's quietest block, as an earlier sound may linger. Too short a lead is silence."""
    blocks, spare = divmod(lead, BLOCK * FRAME)
    if not blocks:
        return np.full((len(clip), 1, len(HZ)), ROUNDING, np.float32)
    power = power_of(spectra_of(clip[:, spare:lead].reshape(len(clip), blocks, BLOCK, FRAME), window))
    floor: Floats = (BLOCK_MEAN @ power @ BLUR).min(axis=1, keepdims=True) + ROUNDING
    return floor


def _is_locatable(level: Floats, floor: Floats) -> bool:
    blocks = BLOCK_MEAN @ level[: len(level) // BLOCK * BLOCK].reshape(-1, BLOCK, len(HZ)) @ BLUR
    risen = blocks.max(axis=0) > MIN_RISE * floor[0]
    excess = np.maximum(_mean(level) - floor[0], 0) * risen
    return bool(risen @ BAND and (excess @ NEIGHBOURS).max() < MAX_TONE_SHARE * excess.sum())


def _mean(values: Floats) -> Floats:
    """Along the first axis. On arrays this small, `np.mean` is slower (bench.shortcuts)."""
    mean: Floats = np.add.reduce(values) * (1 / len(values))
    return mean


def _recent(level: Floats, decay: float, gain: float) -> Floats:
    """`gain` times an exponential average of the frames before each one, built by doubling its span."""
    recent = np.concatenate([level[:, :1] / (1 - decay), level[:, :-1]], axis=1)
    recent *= gain * (1 - decay)
    span = 1
    while decay**span > 0.1:
        recent[:, span:] += decay**span * recent[:, :-span]
        span *= 2
    return recent


def overlap_add(spectra: Spectra) -> Floats:
    """Back to (mics, samples)."""
    frames = np.fft.irfft(spectra)
    frames *= WINDOW
    mics, count, _ = frames.shape
    hops = np.zeros((mics, count + FRAME // HOP - 1, HOP), np.float32)
    for part in range(FRAME // HOP):
        hops[:, part : part + count] += frames[:, :, part * HOP : (part + 1) * HOP]
    return hops.reshape(mics, -1)
