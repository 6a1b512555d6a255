"""What the default network sees of a sound: one view that is sharp in frequency, and one that is sharp in time.

A call has harmonics, which need a long window. A rale is a rattle of 30 to 80 pulses a second, which needs a short one.
"""

import numpy as np

from flockear.audio import RATE
from flockear.audio.spectra import TINY, band_power, frame, hann, mel_filters, probe_power, probes, triangles
from flockear.ndarrays import Floats, Indices
from flockear.recognition.energy_detector import Detection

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
_FINE_BINS = mel_filters(FINE_WINDOW, FINE_BANDS, FINE_LOW_HZ, HIGH_HZ).any(axis=1)
_FINE_PROBES = probes(hann(FINE_WINDOW), np.fft.rfftfreq(FINE_WINDOW, 1 / RATE)[_FINE_BINS])
_FINE_POOLING = np.tile(mel_filters(FINE_WINDOW, FINE_BANDS, FINE_LOW_HZ, HIGH_HZ)[_FINE_BINS], (2, 1))


def spectrogram(audio: Floats, sound: Detection) -> Floats:
    """Three planes from one channel, in which background, and all that follows the sound, is near 0.

    Plane 0 is the sound's own spectrum, against its peak. Plane 1 is its height above the background, which shows how
    far plane 0 can be trusted. Plane 2 is that height in fine time: each row holds four steps of FINE_BANDS.
    """
    planes = np.zeros(SHAPE, np.float32)
    centres = np.arange(sound.start - MARGIN, min(sound.end + MARGIN, sound.start - MARGIN + FRAMES * HOP), FINE_HOP)

    frames = _frames(audio, centres[:: HOP // FINE_HOP], sound, WINDOW)
    power, floor = _with_floor(band_power(frames, hann(WINDOW), _FILTERS), sound)
    own = np.maximum(power - OVERSUBTRACTION * floor, 0)
    faintest, filled = _faintest(own), planes[:, : len(own)]
    height = np.divide(own, floor + faintest, out=filled[1])
    np.multiply(own / faintest, np.square(height / (1 + height)), out=filled[0])

    frames = _frames(audio, centres, sound, FINE_WINDOW)
    power, floor = _with_floor(probe_power(frames, _FINE_PROBES, _FINE_POOLING), sound)
    np.divide(power, OVERSUBTRACTION * floor + _faintest(power), out=planes[2].reshape(-1, FINE_BANDS)[: len(power)])
    np.multiply(np.log(filled + 1), _NATS_TO_SCALE, out=filled)
    return planes


def _frames(audio: Floats, centres: Indices, sound: Detection, size: int) -> Floats:
    """One at each centre, and then one at each of the sound's quiet moments."""
    frames = frame(audio, size, 1)
    return frames[np.minimum(np.maximum(np.concatenate([centres, sound.quiet]) - size // 2, 0), len(frames) - 1)]


def _with_floor(power: Floats, sound: Detection) -> tuple[Floats, Floats]:
    """The rows of the centres, and the mean of those of the quiet moments."""
    return power[: -len(sound.quiet)], power[-len(sound.quiet) :].sum(axis=0) / len(sound.quiet)


def _faintest(power: Floats) -> float:
    return float(power.max()) * 10 ** (-RANGE_DB / 10) + TINY
