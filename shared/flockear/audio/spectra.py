"""Short-time power spectra, for the classifier and the localizer.

What `analyze` runs on a recording keeps to numpy, since importing scipy would add a third to its start-up, and
librosa would treble it. `python -m bench.shortcuts` times each routine here against the plain way.
"""

from functools import cache
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from flockear.audio.pcm import RATE
from flockear.ndarrays import Floats, Spectra

STORED_FILTERS = Path(__file__).with_name("mel_filters.npz")
TINY = 1e-20  # keeps the logarithm of digital silence finite; 200 dB below full scale


def frame(audio: Floats, size: int, hop: int, *, first: int = 0) -> Floats:
    """A (..., frames, size) view of the last axis from `first` on. Audio that is too short for one frame is padded."""
    if (missing := first + size - audio.shape[-1]) > 0:
        audio = np.pad(audio, [(0, 0)] * (audio.ndim - 1) + [(0, missing)])
    audio, step = np.ascontiguousarray(audio), audio.itemsize
    shape = (*audio.shape[:-1], (audio.shape[-1] - first - size) // hop + 1, size)
    # sliding_window_view takes eight times as long, and this is called several times for each sound.
    return np.ndarray(shape, audio.dtype, audio, first * step, (*audio.strides[:-1], hop * step, step))


@cache
def hann(size: int) -> Floats:
    return np.hanning(size + 1)[:-1].astype(np.float32)


def triangles(size: int, corners_hz: NDArray[np.floating]) -> Floats:
    """(bins, bands) for a transform of `size`. Each band peaks at 1 on a corner and ends on the corners beside it."""
    bins_hz = np.fft.rfftfreq(size, 1 / RATE)
    bands = [np.interp(bins_hz, corners_hz[band : band + 3], [0, 1, 0]) for band in range(len(corners_hz) - 2)]
    return np.stack(bands, axis=1).astype(np.float32)


@cache
def mel_filters(size: int, bands: int, low_hz: float, high_hz: float) -> Floats:
    """(bins, bands): librosa's triangles on the HTK mel scale.

    A bank that `analyze` needs must be stored with `python -m bench.filter_banks`, or every start will import librosa.
    """
    with np.load(STORED_FILTERS) as stored:
        bank: Floats | None = stored.get(filter_key(size, bands, low_hz, high_hz))
    return librosa_mel_filters(size, bands, low_hz, high_hz) if bank is None else bank


def filter_key(size: int, bands: int, low_hz: float, high_hz: float) -> str:
    return f"{size}_{bands}_{low_hz:g}_{high_hz:g}"


def librosa_mel_filters(size: int, bands: int, low_hz: float, high_hz: float) -> Floats:
    import librosa

    bank = librosa.filters.mel(sr=RATE, n_fft=size, n_mels=bands, fmin=low_hz, fmax=high_hz, htk=True, norm=None)
    return np.ascontiguousarray(bank.T, np.float32)


@cache
def cosines(bands: int, count: int) -> Floats:
    """(count, bands): the first rows of the cosine transform, which turns log band powers into a cepstrum."""
    rows: Floats = np.cos(np.pi / bands * np.outer(np.arange(count), np.arange(bands) + 0.5)).astype(np.float32)
    return rows


def spectra_of(frames: Floats, window: Floats) -> Spectra:
    """(..., bins) from (..., size)."""
    # numpy keeps to single precision, which saves a quarter, only in a transform that it scales.
    spectra: Spectra = np.fft.rfft(frames * (window * len(window)), norm="forward")  # type: ignore[assignment]
    return spectra


def power_of(spectra: Spectra) -> Floats:
    power: Floats = np.abs(spectra)
    power *= power
    return power


def band_power(frames: Floats, window: Floats, filters: Floats) -> Floats:
    """(..., bands) from (..., size). Through librosa.stft, a sound's frames take over twice as long."""
    bands: Floats = power_of(spectra_of(frames, window)) @ filters
    return bands


def probes(window: Floats, hz: NDArray[np.floating]) -> Floats:
    """(size, 2 * frequencies): the window times each frequency's cosine, and then times each one's sine."""
    phases = 2 * np.pi * np.outer(np.arange(len(window)) / RATE, hz)
    return np.asarray(window[:, None] * np.hstack([np.cos(phases), np.sin(phases)]), np.float32)


def probe_power(frames: Floats, probes: Floats, pooling: Floats) -> Floats:
    """`band_power` for a few dozen frequencies, which cost a fifth less as one product than as a transform.

    `pooling` is (2 * frequencies, bands).
    """
    parts = frames @ probes
    parts *= parts
    power: Floats = parts @ pooling
    return power
