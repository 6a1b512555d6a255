"""The cough paper's 81 features a frame: 13 MFCC and 13 LPCC with two orders of differences, and three formants.

The paper gives no frame size, filter count or pre-emphasis, so those are the usual ones for speech.
"""

import numpy as np

from flockear.audio import RATE
from flockear.audio.spectra import band_power, cosines, frame, mel_filters
from flockear.ndarrays import Doubles, Floats
from flockear.recognition.energy_detector import Detection

WINDOW, HOP = 400, 160  # samples; 25 ms every 10 ms
PRE_EMPHASIS = 0.97
MEL_BANDS = 26
ORDER = 13  # of both cepstra, and of the linear predictor
FORMANTS = 3
SILENCE = 1e-10  # the least power of a band or a frame
COUNT = 6 * ORDER + FORMANTS

SETTINGS = {"rate": RATE, "window": WINDOW, "hop": HOP, "bands": MEL_BANDS, "order": ORDER}


def of_sound(audio: Floats, sound: Detection) -> Floats:
    return paper_features(audio[sound.start : sound.end])


def paper_features(clip: Floats) -> Floats:
    """(frames, 81). The clip is first scaled to a peak of 1, as recordings differ in gain."""
    clip = clip / max(float(np.abs(clip).max()), SILENCE)
    frames = frame(np.append(clip[:1], clip[1:] - PRE_EMPHASIS * clip[:-1]), WINDOW, HOP)
    predictor = linear_predictor(frames * np.hamming(WINDOW))
    columns = [*with_differences(mfcc(frames)), *with_differences(lpcc(predictor)), formants_hz(predictor)]
    return np.hstack(columns, dtype=np.float32)


def mfcc(frames: Floats) -> Doubles:
    """Equation 1: coefficients 1 to 13 of the cosine transform of the log mel energies."""
    power = band_power(frames, np.hamming(WINDOW).astype(np.float32), mel_filters(WINDOW, MEL_BANDS, 0, RATE / 2))
    cepstrum: Doubles = np.log(np.maximum(power, SILENCE), dtype=np.float64) @ cosines(MEL_BANDS, ORDER + 1)[1:].T
    return cepstrum


def linear_predictor(windowed: Doubles) -> Doubles:
    """(frames, ORDER): a, such that x[n] is nearest to the sum of a[k - 1] x[n - k]. The autocorrelation method."""
    lags = np.fft.irfft(np.abs(np.fft.rfft(windowed, 2 * WINDOW)) ** 2)[:, : ORDER + 1]
    lags[:, 0] += SILENCE
    toeplitz = lags[:, np.abs(np.subtract.outer(np.arange(ORDER), np.arange(ORDER)))]
    return np.asarray(np.linalg.solve(toeplitz, lags[:, 1:, None])[:, :, 0], np.float64)


def lpcc(predictor: Doubles) -> Doubles:
    """Equation 3: c[n] = a[n] + the sum over k < n of (k / n) c[k] a[n - k]."""
    cepstrum = predictor.copy()
    for n in range(2, ORDER + 1):
        k = np.arange(1, n)
        cepstrum[:, n - 1] += (cepstrum[:, k - 1] * predictor[:, n - k - 1]) @ (k / n)
    return cepstrum


def formants_hz(predictor: Doubles) -> Doubles:
    """Equation 5: the three lowest angles among the predictor's complex roots; 0 where there are fewer."""
    companion = np.tile(np.eye(ORDER, k=-1), (len(predictor), 1, 1))
    companion[:, 0] = predictor
    roots = np.linalg.eigvals(companion)
    angles = np.sort(np.where(roots.imag > 0, np.angle(roots), np.inf))[:, :FORMANTS]
    return np.where(np.isfinite(angles), angles * RATE / (2 * np.pi), 0)


def with_differences(static: Doubles) -> list[Doubles]:
    """Equations 2 and 4. The first frame's differences are 0."""
    first = np.diff(static, axis=0, prepend=static[:1])
    return [static, first, np.diff(first, axis=0, prepend=first[:1])]
