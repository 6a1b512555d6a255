"""What the speech network sees: a spectrogram that is fine enough to part the harmonics of a deep voice."""

import numpy as np

from flockear.audio import RATE
from flockear.audio.spectra import TINY, band_power, frame, hann, triangles
from flockear.ndarrays import Floats

WINDOW, HOP = 640, 320  # samples; 40 ms holds three periods of a deep voice
# Every bin up to the second formant, and then a few bands as far as a telephone carries.
CORNERS_HZ = np.append(np.arange(75, 1800, RATE / WINDOW), np.linspace(1800, 3600, 13))
BANDS = len(CORNERS_HZ) - 2
RANGE_DB = 50  # below the peak; what is fainter is lost in any hen house
FLOOR_QUANTILE = 0.2  # of each band's levels
_FILTERS = triangles(WINDOW, CORNERS_HZ)


def speech_features(audio: Floats) -> Floats:
    """(2 * BANDS, frames) in bels: each band against its frame's mean, and then against its own floor."""
    power = band_power(frame(audio, WINDOW, HOP), hann(WINDOW), _FILTERS).T
    level = np.log10(power / (power.max() + TINY) + 10 ** (-RANGE_DB / 10))
    floor = np.sort(level)[:, int(FLOOR_QUANTILE * level.shape[1]), None]
    return np.concatenate([level - level.mean(axis=0), level - floor], dtype=np.float32)
