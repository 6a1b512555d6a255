"""What the encoder's network sees of a call, and the call's timbre and movement."""

import numpy as np

from flockear.audio import RATE
from flockear.audio.spectra import TINY, band_power, cosines, frame, hann, mel_filters
from flockear.ndarrays import Floats

WINDOW = 320  # samples; 20 ms parts the harmonics of the lowest hen
HOP = 256  # samples; 16 ms, a third of the shortest cluck
BANDS, LOW_HZ, HIGH_HZ = 40, 220, 5000  # from a hen's lowest note to above a chick's
LONGEST = 12 * RATE // 5  # samples; 2.4 s. Calling that goes on for longer is several calls
MARGIN = RATE // 10  # samples heard on each side of a call, which show its background
RANGE_DB = 50  # below the peak; what is fainter is lost in any hen house
FLOOR_QUANTILE = 0.15  # of each band's levels; about the share of the margins in a long call
TIMBRE_BANDS = 27  # the lowest; they end at 2.5 kHz, below the peeps of chicks
TIMBRE_DEPTH = 1e-3  # of the peak; what is over 30 dB fainter would tell of the background, not the hen
OVERSUBTRACTION = 2  # times the floor, which is a low quantile and so reads low
COEFFICIENTS = 13
CHANGING, GLIDING = 6, 5  # of the lowest coefficients, whose changes and slopes are measured; the rest are mostly noise
MOVEMENT = CHANGING + GLIDING + 4  # numbers
_ROWS = cosines(TIMBRE_BANDS, COEFFICIENTS)
COSINES = _ROWS / np.linalg.norm(_ROWS, axis=1, keepdims=True)

SETTINGS = {
    "rate": RATE,
    "window": WINDOW,
    "hop": HOP,
    "bands": BANDS,
    "low_hz": LOW_HZ,
    "high_hz": HIGH_HZ,
    "range_db": RANGE_DB,
    "floor_quantile": FLOOR_QUANTILE,
    "timbre_bands": TIMBRE_BANDS,
    "timbre_depth": TIMBRE_DEPTH,
}


def call_features(audio: Floats) -> Floats:
    """(2 * BANDS, frames) from one channel: each band's level against the call's peak, then against its own floor.

    Levels are in bels, and do not depend on gain.
    """
    power = band_power(frame(audio, WINDOW, HOP), hann(WINDOW), mel_filters(WINDOW, BANDS, LOW_HZ, HIGH_HZ)).T
    features = np.empty((2 * BANDS, power.shape[1]), np.float32)
    level = np.log10(power / (power.max() + TINY) + 10 ** (-RANGE_DB / 10), out=features[:BANDS])
    floor = np.sort(level)[:, int(FLOOR_QUANTILE * level.shape[1]), None]
    np.subtract(level, floor, out=features[BANDS:])
    return features


def timbre_and_movement(features: Floats) -> Floats:
    """With the background taken away, and loud frames counting most.

    The timbre is each cepstral coefficient's mean and spread. The last MOVEMENT numbers are how fast the coefficients
    change and which way, the quartiles of the frames' levels, and the length.
    """
    level, height = features[:TIMBRE_BANDS], features[BANDS : BANDS + TIMBRE_BANDS]
    power, floor = np.exp(level * np.float32(np.log(10))), 10 ** (level[:, :1] - height[:, :1])
    own = np.maximum(power - OVERSUBTRACTION * floor, TINY)
    cepstra, energies = COSINES @ np.log10(own / own.max() + TIMBRE_DEPTH), own.sum(axis=0)
    weights, frames = np.sqrt(energies), len(energies)
    weights /= weights.sum()
    mean, times = cepstra @ weights, np.arange(frames, dtype=np.float32)
    times -= times @ weights
    quartiles = np.sort(energies)[[frames // 4, frames // 2, 3 * frames // 4]]
    parts = (
        mean,
        np.sqrt(np.square(cepstra - mean[:, None]) @ weights),
        np.abs(cepstra[:CHANGING, 1:] - cepstra[:CHANGING, :-1]) @ weights[1:],
        cepstra[:GLIDING] @ (times * weights) / np.sqrt(np.square(times) @ weights + 1),
        np.log10(quartiles / energies.max() + TIMBRE_DEPTH),
        np.log([frames]),
    )
    return np.concatenate(parts, dtype=np.float32)
