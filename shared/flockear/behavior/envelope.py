"""How far each microphone of a chunk stands above its own background, every 20 ms."""

from functools import cache

import numpy as np

from flockear.audio import RATE
from flockear.messages import Chunk
from flockear.ndarrays import Floats, Indices

STEP = RATE // 50  # samples
# Power is estimated from the differences between every eighth sample. That is eight times cheaper than from all,
# discounts the fans' rumble, and favours 0.5 to 1.5 kHz, where a hen's voice is strongest.
STRIDE = 8
BACKGROUND_QUANTILE = 0.3  # of the steps


class Envelope:
    def __init__(self, chunk: Chunk) -> None:
        count, self.channels = chunk.pcm.channels, chunk.healthy or list(range(chunk.pcm.channels))
        frames = np.frombuffer(chunk.pcm.data, f"V{2 * count}")[::STRIDE]  # whole frames are copied far faster
        samples = np.frombuffer(frames.copy(), "<i2").astype(np.float32)
        squares = np.zeros((-(-chunk.pcm.frames // STEP), STEP // STRIDE * count), np.float32)
        np.subtract(samples[count:], samples[:-count], out=squares.ravel()[count : len(samples)])
        squares *= squares
        power = (squares @ _summing(count))[:, self.channels]
        rank = int(BACKGROUND_QUANTILE * len(power))
        background = np.partition(power, rank, axis=0)[rank] + 1
        self.heights: Floats = np.maximum(power / background - 1, 0)  # (steps, healthy channels), in backgrounds

    def places(self, starts: Indices, ends: Indices) -> Floats:
        """For each stretch of frames, its mean heights as a unit vector, which is alike for sounds from one cage."""
        totals = self._reduced(np.add, starts, ends)
        places: Floats = totals / (np.sqrt(np.vecdot(totals, totals))[:, None] + np.float32(1e-9))
        return places

    def peaks(self, starts: Indices, ends: Indices) -> Floats:
        """(stretches, healthy channels)"""
        return self._reduced(np.maximum, starts, ends)

    def _reduced(self, operation: np.ufunc, starts: Indices, ends: Indices) -> Floats:
        edges = np.empty(2 * len(starts), np.intp)
        edges[::2], edges[1::2] = starts // STEP, -(-ends // STEP)
        reduced: Floats = operation.reduceat(self.heights, np.minimum(edges, len(self.heights) - 1))[::2]
        return reduced


@cache
def _summing(channels: int) -> Floats:
    return np.tile(np.eye(channels, dtype=np.float32), (STEP // STRIDE, 1))
