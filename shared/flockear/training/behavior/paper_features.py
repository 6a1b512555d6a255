"""The behaviour paper's two features: smoothed cepstral peak prominence, and distortions of entropy histograms."""

from collections.abc import Sequence

import numpy as np
from scipy import fft
from scipy.ndimage import uniform_filter1d

from flockear.audio import RATE
from flockear.audio.spectra import TINY, frame
from flockear.ndarrays import Doubles, Floats

# From the paper.
PITCH_HZ = (200, 1000)  # where the cepstral peak is looked for
QUEFRENCY_SMOOTHING = 3  # bins

# Left open by the paper.
WINDOW, HOP = 512, 160  # samples; 32 ms holds six periods of the lowest pitch
TIME_SMOOTHING = 3  # frames
TEMPLATE, TOLERANCE = 2, 0.2  # sample entropy's usual m, and r as a share of the standard deviation
STEPS = 32  # in a call's sequence, and so the bins of its histogram
MAX_ENTROPY = 3.2  # the histogram's top; white noise has 2.2


def cepstral_prominence(audio: Floats) -> Doubles:
    """CPPS in dB for each frame: the peak of the smoothed power cepstrum, above its regression line."""
    log_power = np.log(_magnitudes(audio) ** 2 + TINY)
    power = fft.irfft(log_power)[:, : WINDOW // 2] ** 2
    smooth = uniform_filter1d(uniform_filter1d(power, TIME_SMOOTHING, axis=0), QUEFRENCY_SMOOTHING, axis=1)
    first, last = RATE // PITCH_HZ[1], RATE // PITCH_HZ[0]
    level_db = 10 * np.log10(np.maximum(smooth[:, first:], TINY))
    slope, intercept = np.polyfit(np.arange(level_db.shape[1]), level_db.T, 1)
    searched = level_db[:, : last - first + 1]
    prominence: Doubles = searched.max(axis=1) - (intercept + slope * searched.argmax(axis=1))
    return prominence


def sample_entropy(series: Doubles) -> float:
    """-ln of the chance that two stretches that match for TEMPLATE values match for one more; inf if none does."""
    close = np.abs(series[:, None] - series) < TOLERANCE * series.std()
    count = len(series) - TEMPLATE
    matches = np.logical_and.reduce([close[lag : lag + count, lag : lag + count] for lag in range(TEMPLATE)])
    shorter, longer = (int(pairs.sum()) - count for pairs in (matches, matches & close[TEMPLATE:, TEMPLATE:]))
    return float(np.log(shorter / longer)) if longer > 0 else np.inf


def entropy_histogram(audio: Floats) -> Doubles:
    """The shares of the STFT's frequencies whose magnitudes, over time, have each sample entropy."""
    entropies = [sample_entropy(band) if len(band) > TEMPLATE else np.inf for band in _magnitudes(audio).T]
    shares: Doubles = np.histogram(np.minimum(entropies, MAX_ENTROPY), STEPS, (0, MAX_ENTROPY))[0] / len(entropies)
    return shares


def measure(audio: Floats) -> Doubles:
    """(STEPS, 2): the call's CPPS, stretched to STEPS values, beside its entropy histogram."""
    prominence = cepstral_prominence(audio)
    stretched = np.interp(np.linspace(0, len(prominence) - 1, STEPS), np.arange(len(prominence)), prominence)
    return np.stack([stretched, entropy_histogram(audio)], axis=1)


def sequences(measured: Sequence[Doubles], fitted: Sequence[Doubles]) -> Floats:
    """(calls, STEPS, 2): CPPS and each histogram's distortion from the mean one, scaled by the `fitted` calls."""
    centre = np.mean(fitted, axis=0)
    centre[:, 0] = centre[:, 0].mean()
    return np.asarray((measured - centre) / ((fitted - centre).std(axis=(0, 1)) + TINY), np.float32)


def _magnitudes(audio: Floats) -> Doubles:
    magnitudes: Doubles = np.abs(fft.rfft(frame(audio, WINDOW, HOP) * np.hamming(WINDOW)))
    return magnitudes
