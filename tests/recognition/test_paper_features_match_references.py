import numpy as np
import pytest
from scipy import linalg, signal

from flockear.audio import RATE
from flockear.audio.spectra import triangles
from flockear.recognition.paper_features import paper_features
from tests.recognition.audio import hiss, sound_of

CLIP = sound_of("cough") + 30 * hiss(1)[: len(sound_of("cough")), 0]
FEATURES = paper_features(CLIP)
EMPHASISED = signal.lfilter([1, -0.97], 1, CLIP / np.abs(CLIP).max())
WINDOW = signal.windows.hamming(400)
FRAMES = np.lib.stride_tricks.sliding_window_view(EMPHASISED, 400)[::160] * WINDOW


def predictors():
    for frame in FRAMES:
        delayed = linalg.convolution_matrix(frame, 14)
        yield np.append(1, -linalg.lstsq(delayed[:, 1:], delayed[:, 0])[0])


def test_mfcc_follow_the_papers_equation():
    power = np.abs(np.fft.rfft(FRAMES)) ** 2 @ triangles(400, np.geomspace(700, 8700, 28) - 700)
    expected = np.log(power) @ np.cos(np.pi / 26 * np.outer(np.arange(26) + 0.5, np.arange(1, 14)))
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
