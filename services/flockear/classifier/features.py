"""What the default network sees of a sound: one view that is sharp in frequency, and one that is sharp in time.

A call has harmonics, which need a long window. A rale is a rattle of 30 to 80 pulses a second, which needs a short one.
"""

import numpy as np

from flockear.audio import RATE
from flockear.classifier.detect import Detection
from flockear.ndarrays import Floats, Indices
from flockear.spectra import TINY, band_power, frame, hann, mel_filters, triangles

WINDOW, HOP = 512, 160  # samples; 32 ms every 10 ms
FRAMES = 56  # 0.56 s holds a cough
LOW_HZ, KNEE_HZ, HIGH_HZ = 280, 2200, 7000  # above mains hum; coughs end near the knee; below anti-aliasing filters
CORNERS_HZ = np.append(np.linspace(LOW_HZ, KNEE_HZ, 36, endpoint=False), np.geomspace(KNEE_HZ, HIGH_HZ, 14))
BANDS = len(CORNERS_HZ) - 2
FINE_WINDOW, FINE_HOP = 64, 40  # samples; 4 ms every 2.5 ms
FINE_LOW_HZ = 500  # so short a window lets hum into anything lower
FINE_FRAMES = FRAMES * HOP // FINE_HOP
FINE_BANDS = BANDS * FINE_HOP // HOP  # so that both views have one size
MARGIN = 3 * HOP  # samples shown on each side of the sound
RANGE_DB = 45  # below the peak; what is fainter is lost in any hen house
OVERSUBTRACTION = 1.5  # times the floor, which is measured on the quietest frames and so reads low
SCALE_DB = 20  # brings the values near 1

SHAPE = (3, FRAMES, BANDS)
SETTINGS = {
    "rate": RATE,
    "window": WINDOW,
    "hop": HOP,
    "frames": FRAMES,
    "bands": BANDS,
    "low_hz": LOW_HZ,
    "knee_hz": KNEE_HZ,
    "high_hz": HIGH_HZ,
    "fine_window": FINE_WINDOW,
    "fine_hop": FINE_HOP,
    "range_db": RANGE_DB,
}

_NATS_TO_SCALE = np.float32(10 / np.log(10) / SCALE_DB)
_FILTERS = triangles(WINDOW, CORNERS_HZ)
_FINE_FILTERS = mel_filters(FINE_WINDOW, FINE_BANDS, FINE_LOW_HZ, HIGH_HZ)


def spectrogram(audio: Floats, sound: Detection) -> Floats:
    """Three planes from one channel, in which background, and all that follows the sound, is near 0.

    Plane 0 is the sound's own spectrum, against its peak. Plane 1 is its height above the background, which shows how
    far plane 0 can be trusted. Plane 2 is that height in fine time: each row holds four steps of FINE_BANDS.
    """
    planes = np.zeros(SHAPE, np.float32)
    centres = np.arange(sound.start - MARGIN, min(sound.end + MARGIN, sound.start - MARGIN + FRAMES * HOP), FINE_HOP)

    power, floor = _against_floor(audio, centres[:: HOP // FINE_HOP], sound, _FILTERS)
    own = np.maximum(power - OVERSUBTRACTION * floor, 0)
    faintest, filled = _faintest(own), planes[:, : len(own)]
    height = np.divide(own, floor + faintest, out=filled[1])
    np.multiply(own / faintest, np.square(height / (1 + height)), out=filled[0])

    power, floor = _against_floor(audio, centres, sound, _FINE_FILTERS)
    np.divide(power, OVERSUBTRACTION * floor + _faintest(power), out=planes[2].reshape(-1, FINE_BANDS)[: len(power)])
    np.multiply(np.log(filled + 1), _NATS_TO_SCALE, out=filled)
    return planes


def _against_floor(audio: Floats, centres: Indices, sound: Detection, filters: Floats) -> tuple[Floats, Floats]:
    """Band power at each centre, and the background's."""
    size = 2 * (len(filters) - 1)
    frames = frame(audio, size, 1)
    starts = np.minimum(np.maximum(np.concatenate([centres, sound.quiet]) - size // 2, 0), len(frames) - 1)
    power = band_power(frames[starts], hann(size), filters)
    return power[: len(centres)], power[len(centres) :].sum(axis=0) / len(sound.quiet)


def _faintest(power: Floats) -> float:
    return float(power.max()) * 10 ** (-RANGE_DB / 10) + TINY
