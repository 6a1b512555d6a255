"""The method of "Improved BiLSTM-TDOA-Based Localization Method for Laying Hen Cough Sounds", for comparison.

Each pair's delay is the peak of its generalised cross-correlation (equations 12-18), and the position is the grid point
whose path differences fit those best (19-22). Equation 19 prints a sum of distances; their difference is meant.
"""

from typing import Literal

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import fft

from flockear.audio import RATE
from flockear.errors import InputError
from flockear.farm.boards import aperture_m
from flockear.location.channels import usable_mics
from flockear.location.correlate import all_pairs
from flockear.location.region import Box
from flockear.location.steered_response import speed_of_sound
from flockear.messages import Excerpt
from flockear.ndarrays import Doubles

Variant = Literal["gcc", "phat", "refined"]

GRID_M = 0.05
MAX_DISTANCES = 40_000_000  # from grid points to microphones; 160 MB


def delay_samples(one: NDArray[np.floating], other: NDArray[np.floating], *, reach: int, variant: Variant) -> float:
    """How much later `one` heard the sound. Only lags within `reach` count, as no longer one is possible."""
    length = fft.next_fast_len(len(one) + reach + 2, real=True)
    cross = fft.rfft(one, length) * fft.rfft(other, length).conj()
    if variant != "gcc":
        cross /= np.maximum(np.abs(cross), 1e-12)
    curve = fft.irfft(cross, length).take(np.arange(-reach - 1, reach + 2), mode="wrap")
    peak = 1 + int(curve[1:-1].argmax())
    before, top, after = curve[peak - 1 : peak + 2].tolist()
    bend = before - 2 * top + after
    offset = (before - after) / (2 * bend) if variant == "refined" and bend < 0 and top >= max(before, after) else 0.0
    return float(peak - 1 - reach + offset)


class PaperMethod:
    def __init__(self, mics_m: ArrayLike, box: Box, temperature_c: float, variant: Variant = "refined") -> None:
        """Raises InputError for a box too large to search point by point."""
        mics = np.asarray(mics_m, float)
        self.variant, self.sample_m = variant, speed_of_sound(temperature_c) / RATE
        self.reach = int(aperture_m(mics) / self.sample_m) + 1
        self.axes_m = [np.arange(low, high + GRID_M / 2, GRID_M) for low, high in np.reshape(box, (3, 2))]
        if (points := np.prod([len(axis) for axis in self.axes_m])) * len(mics) > MAX_DISTANCES:
            raise InputError(f"the paper's {GRID_M} m grid would have {points:,} points here; search a smaller --box")
        self.pairs = all_pairs(len(mics))
        x_m, y_m, z_m = np.ix_(*self.axes_m)
        self.ranges_m = np.empty((len(mics), points), np.float32)
        for row, (x, y, z) in zip(self.ranges_m, mics, strict=True):
            row[:] = np.sqrt((x_m - x) ** 2 + (y_m - y) ** 2 + (z_m - z) ** 2).ravel()

    def find(self, sound: Excerpt) -> Doubles | None:
        """The paper's method always answers, so this is None only with a dead channel, or where all are copies."""
        clip = sound.pcm.rows(sound.span.start, sound.span.stop)
        if len(usable_mics(clip, 0, {})) < len(clip):
            return None
        delays = [delay_samples(clip[i], clip[j], reach=self.reach, variant=self.variant) for i, j in self.pairs]
        return self.search(np.array(delays) * self.sample_m)

    def search(self, differences_m: Doubles) -> Doubles:
        """The grid point with the least squared error against each pair's path difference."""
        cost = np.zeros(self.ranges_m.shape[1], np.float32)
        for (i, j), difference_m in zip(self.pairs, differences_m.tolist(), strict=True):
            cost += (self.ranges_m[i] - self.ranges_m[j] - difference_m) ** 2
        best = np.unravel_index(cost.argmin(), [len(axis) for axis in self.axes_m])
        return np.array([axis[index] for axis, index in zip(self.axes_m, best, strict=True)])
