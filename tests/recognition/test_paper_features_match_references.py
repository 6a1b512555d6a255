import librosa
import numpy as np
import pytest
from scipy import linalg, signal

from flockear.audio import RATE
from flockear.recognition.paper_features import paper_features
from tests.recognition.audio import hiss, sound_of

CLIP = sound_of("cough") + 30 * hiss(1)[: len(sound_of("cough")), 0]
FEATURES = paper_features(CLIP)
EMPHASISED = signal.lfilter([1, -0.97], 1, CLIP / np.abs(CLIP).max())
WINDOW = signal.windows.hamming(400)


def predictors():
    for frame in librosa.util.frame(EMPHASISED, frame_length=400, hop_length=160, axis=0):
        lags = librosa.autocorrelate(frame * WINDOW, max_size=14)
        yield np.append(1, -linalg.solve_toeplitz(lags[:-1], lags[1:]))


def test_mfcc_match_librosa():
    power = librosa.feature.melspectrogram(
        y=EMPHASISED, sr=RATE, n_fft=400, hop_length=160, window=WINDOW, center=False, n_mels=26, htk=True, norm=None
    )
    expected = librosa.feature.mfcc(S=np.log(power), n_mfcc=14, norm=None)[1:].T / 2  # SciPy doubles the paper's sum
    np.testing.assert_allclose(FEATURES[:, :13], expected, atol=2e-3)


def test_lpcc_are_the_cepstrum_of_the_all_pole_spectrum():
    responses = [signal.freqz(1, predictor, 16384, whole=True)[1] for predictor in predictors()]
    np.testing.assert_allclose(FEATURES[:, 39:52], 2 * np.fft.ifft(np.log(np.abs(responses))).real[:, 1:14], atol=2e-3)


def test_formants_are_the_angles_of_the_lowest_poles():
    poles = [signal.tf2zpk(1, predictor)[1] for predictor in predictors()]
    expected = [np.sort(np.angle(roots[roots.imag > 0]))[:3] * RATE / (2 * np.pi) for roots in poles]
    np.testing.assert_allclose(FEATURES[:, 78:], expected, atol=1)


@pytest.mark.parametrize("first", [0, 39])
def test_differences_are_from_the_frame_before(first):
    static, once, twice = np.hsplit(FEATURES[:, first : first + 39], 3)
    np.testing.assert_allclose(once[1:], np.diff(static, axis=0), atol=1e-4)
    np.testing.assert_allclose(twice[2:], np.diff(static, 2, axis=0), atol=1e-4)


@pytest.mark.parametrize("clip", [np.zeros(800), np.ones(1), np.sin(np.arange(800))])
def test_silence_a_sample_and_a_tone_give_81_finite_features(clip):
    features = paper_features(clip.astype(np.float32))
    assert features.shape[1] == 81
    assert np.isfinite(features).all()
