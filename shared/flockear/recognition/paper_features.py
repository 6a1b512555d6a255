"""The cough paper's 81 features a frame: 13 MFCC and 13 LPCC with two orders of differences, and three formants.

The paper gives no frame size, filter count or pre-emphasis, so those are the usual ones for speech. librosa is
imported only when a `paper` model runs, so that the default model starts quickly.
"""

import numpy as np

from flockear.audio import RATE
from flockear.audio.spectra import mel_filters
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
    import librosa

    clip = clip / max(float(np.abs(clip).max()), SILENCE)
    emphasised = np.append(clip[:1], clip[1:] - PRE_EMPHASIS * clip[:-1])  # librosa's refuses a clip of one sample
    emphasised = librosa.util.fix_length(emphasised, size=max(len(clip), WINDOW))
    frames = librosa.util.frame(emphasised, frame_length=WINDOW, hop_length=HOP, axis=0)
    predictor = linear_predictor(frames * np.hamming(WINDOW))
    columns = [*with_differences(mfcc(emphasised)), *with_differences(lpcc(predictor)), formants_hz(predictor)]
    return np.hstack(columns, dtype=np.float32)


def mfcc(audio: Floats) -> Doubles:
    """Equation 1: coefficients 1 to 13 of the cosine transform of the log mel energies."""
    import librosa

    spectra = librosa.stft(audio, n_fft=WINDOW, hop_length=HOP, window=np.hamming(WINDOW), center=False)
    power = mel_filters(WINDOW, MEL_BANDS, 0, RATE / 2).T @ np.abs(spectra) ** 2
    cepstra = librosa.feature.mfcc(S=np.log(np.maximum(power, SILENCE), dtype=np.float64), n_mfcc=ORDER + 1, norm=None)
    return np.asarray(cepstra[1:].T / 2, np.float64)  # an unnormalised DCT-II is twice the paper's sum


def linear_predictor(windowed: Doubles) -> Doubles:
    """(frames, ORDER): a, such that x[n] is nearest to the sum of a[k - 1] x[n - k].

    This is the autocorrelation method, on which released models were trained. `librosa.lpc` is Burg's, which differs.
    """
    import librosa
    from scipy.linalg import solve_toeplitz

    lags = librosa.autocorrelate(windowed, max_size=ORDER + 1)
    lags[:, 0] += SILENCE
    return np.array([solve_toeplitz(row[:-1], row[1:]) for row in lags])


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
