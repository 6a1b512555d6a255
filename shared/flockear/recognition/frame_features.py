"""What the frame network sees of each channel, every 20 ms.

A call has harmonics, which need a long window. A rale is a rattle of 30 to 80 pulses a second, which needs a short one.
Each is measured against the channel's own recent audio, so nothing depends on gain, and a frame's features are the same
in every chunk that holds REACH frames on each side of it.
"""

import numpy as np

from flockear.audio import RATE
from flockear.audio.spectra import TINY, band_power, frame, hann, mel_filters, probe_power, probes, triangles
from flockear.ndarrays import Floats

WINDOW, HOP = 512, 320  # samples; the hop divides a chunk's span, so that neighbouring chunks share their frames
LOW_HZ, KNEE_HZ, HIGH_HZ = 250, 2500, 6200  # above mains hum; coughs end near the knee; chicks end near the top
CORNERS_HZ = np.append(np.linspace(LOW_HZ, KNEE_HZ, 36, endpoint=False), np.geomspace(KNEE_HZ, HIGH_HZ, 14))
BANDS = len(CORNERS_HZ) - 2
COUGH_BANDS = slice(3, 36)  # 500 to 2,500 Hz, where coughs are
FINE_WINDOW, FINE_HOP = 64, 40  # samples; 4 ms every 2.5 ms
FINE_LOW_HZ, FINE_HIGH_HZ, FINE_BANDS = 500, 3500, 8  # so short a window lets hum into anything lower
FINE_STEPS = HOP // FINE_HOP  # in a frame
REACH = 16  # frames each way in which the floor and the peak are sought; a cough is seldom twice as long
RANGE_DB = 50  # below the peak; what is fainter is lost in any hen house
FLOOR_ALLOWANCE = 2  # the quietest moment reads about this many times too low
SIZE = 2 * BANDS + FINE_STEPS * FINE_BANDS
SETTINGS = {
    "rate": RATE,
    "window": WINDOW,
    "hop": HOP,
    "bands": BANDS,
    "low_hz": LOW_HZ,
    "knee_hz": KNEE_HZ,
    "high_hz": HIGH_HZ,
    "fine_window": FINE_WINDOW,
    "fine_hop": FINE_HOP,
    "fine_bands": FINE_BANDS,
    "reach": REACH,
    "range_db": RANGE_DB,
}
_FILTERS = triangles(WINDOW, CORNERS_HZ)
_FINE_FILTERS = mel_filters(FINE_WINDOW, FINE_BANDS, FINE_LOW_HZ, FINE_HIGH_HZ)
_FINE_BINS = _FINE_FILTERS.any(axis=1)
_FINE_PROBES = probes(hann(FINE_WINDOW), np.fft.rfftfreq(FINE_WINDOW, 1 / RATE)[_FINE_BINS])
_FINE_POOLING = np.tile(_FINE_FILTERS[_FINE_BINS], (2, 1))
_FINE_MEAN = np.tile(np.eye(FINE_BANDS) / FINE_STEPS, (FINE_STEPS, 1)).astype(np.float32)


def frame_power(channels: Floats) -> Floats:
    """(channels, frames, BANDS) of (channels, samples). Frame f is centred on samples f * HOP to (f + 1) * HOP."""
    # A channel at a time stays in the processor's cache.
    return np.array([band_power(frames, hann(WINDOW), _FILTERS) for frames in _frames(channels, WINDOW, HOP)])


def frame_features(channels: Floats, power: Floats) -> Floats:
    """(channels, frames, SIZE), given the channels' `frame_power`.

    A row holds each band's height above its floor, each band's level against the peak, and the height in fine time.
    """
    features = np.empty((*power.shape[:2], SIZE), np.float32)
    height, shape, rattle = features[..., :BANDS], features[..., BANDS : 2 * BANDS], features[..., 2 * BANDS :]
    faintest = running(np.maximum, power.max(axis=2, keepdims=True)) * np.float32(10 ** (-RANGE_DB / 10)) + TINY
    np.divide(power, _floor(power) + faintest, out=height)
    np.divide(power, faintest, out=shape)
    fine = probe_power(_frames(channels, FINE_WINDOW, FINE_HOP), _FINE_PROBES, _FINE_POOLING)
    fine = fine.reshape(rattle.shape)
    np.divide(fine, np.tile(_floor(fine @ _FINE_MEAN) + faintest / FINE_STEPS, FINE_STEPS), out=rattle)
    features += 1
    return np.log10(features, out=features)


def _frames(channels: Floats, window: int, hop: int) -> Floats:
    """Mirrored at the ends, to whole frames of HOP."""
    edge = (window - hop) // 2
    return frame(np.pad(channels, ((0, 0), (edge, edge + -channels.shape[1] % HOP)), "symmetric"), window, hop)


def _extended(values: Floats, before: int, after: int) -> Floats:
    """With the first and last frames repeated. np.pad takes several times as long on arrays this small."""
    return np.concatenate([values[:, :1].repeat(before, axis=1), values, values[:, -1:].repeat(after, axis=1)], axis=1)


def _floor(power: Floats) -> Floats:
    """The quietest 60 ms nearby."""
    padded = _extended(power, 1, 1)
    return running(np.minimum, padded[:, :-2] + padded[:, 1:-1] + padded[:, 2:]) * np.float32(FLOOR_ALLOWANCE / 3)


def running(extreme: np.ufunc, values: Floats, reach: int = REACH) -> Floats:
    """The extreme of (rows, frames, columns) within `reach` frames, a power of 2. It is found by doubling its span."""
    values = _extended(values, reach, reach - 1)
    span = 1
    while span <= reach:
        values = extreme(values[:, :-span], values[:, span:])
        span *= 2
    return values
