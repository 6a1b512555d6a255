"""How far each channel stands above its own noise floor, moment by moment.

The floor is measured afresh around knots that fall on a chunk's edges and evenly between them. A knot on an edge uses
only audio that both neighbours hold, so they see the same levels there, and agree on whose sound it is.
"""

from functools import lru_cache

import numpy as np

from flockear.audio.spectra import TINY, frame, probe_power, probes
from flockear.ndarrays import Floats, Indices

HOP = 200  # samples in a frame, which do not overlap; divides a chunk's span and margins, so neighbours share a grid
PROBES_HZ = np.geomspace(400 + 1500, 4000 + 1500, 32) - 1500  # above mains hum and fan rumble; closest where coughs lie
BANDS = 8  # of four probes each, which is enough to be steady
BLOCK = 4  # frames averaged before the floor is picked; 50 ms fits between the bursts of a train
KNOT_STEP = 25  # blocks; 1.25 s, a quarter of a span
KNOT_REACH = 14  # blocks each way; 0.7 s, inside a chunk's margins
FLOOR_QUANTILE = 0.2  # low enough to find the gaps when four fifths of the time is taken
DEPTH = 1e-5  # no floor is over 50 dB below the loudest band nearby, or a tone's leakage would count as sound
SMOOTHING = 5  # frames; 62 ms joins the crackles of one breath

_TAPER = np.sin(np.pi * (np.arange(HOP, dtype=np.float32) + 0.5) / HOP)
_PROBES = probes(_TAPER, PROBES_HZ)
_PROBES -= np.outer(_TAPER, _PROBES.sum(axis=0) / _TAPER.sum())  # deaf to a DC offset
_POOLING = np.tile(np.eye(BANDS, dtype=np.float32).repeat(len(PROBES_HZ) // BANDS, axis=0), (2, 1))
_BLOCK_MEAN = np.full(BLOCK, 1 / BLOCK, np.float32)


def band_levels(channels: Floats) -> Floats:
    """Power, (channels, frames, bands), of (channels, samples). Frame f starts at sample f * HOP."""
    return probe_power(frame(channels, HOP, HOP), _PROBES, _POOLING)


def above_floor(power: Floats, origin: int) -> Floats:
    """Power as a multiple of the floor, (channels, frames), averaged over bands. `origin` is a knot's frame."""
    channels, frames, bands = power.shape
    first = origin % BLOCK
    count = (frames - first) // BLOCK
    if count == 0:
        return np.ones((channels, frames), np.float32)
    blocks = _BLOCK_MEAN @ power[:, first : first + count * BLOCK].reshape(channels, count, BLOCK, bands)
    knots = range(min(origin // BLOCK % KNOT_STEP, count), count + 1, KNOT_STEP)
    low, high = np.empty((2, channels, len(knots), bands), np.float32)
    for number, knot in enumerate(knots):
        near = blocks[:, max(knot - KNOT_REACH, 0) : knot + KNOT_REACH].copy()
        near.sort(axis=1)
        low[:, number], high[:, number] = near[:, int(FLOOR_QUANTILE * near.shape[1])], near[:, -1]
    floors = np.maximum(low, DEPTH * high.max(axis=2, keepdims=True) + TINY)
    by_knot = power @ (1 / (bands * SMOOTHING * floors)).mT
    ratio = by_knot.reshape(channels, -1).take(_own_knots(frames, first, knots), axis=1)
    smooth: Floats = sum(ratio[:, shift : shift + frames] for shift in range(SMOOTHING))  # type: ignore[assignment]
    return smooth


@lru_cache(maxsize=8)
def _own_knots(frames: int, first: int, knots: range) -> Indices:
    """Where each frame meets its nearest knot in a flat (frames, knots) table. The ends repeat, for the smoothing."""
    borders = [first + knot * BLOCK - KNOT_STEP * BLOCK // 2 for knot in knots[1:]]
    padded = np.arange(-(SMOOTHING // 2), frames + SMOOTHING // 2).clip(0, frames - 1)
    places: Indices = padded * len(knots) + np.searchsorted(borders, padded, side="right")
    return places
