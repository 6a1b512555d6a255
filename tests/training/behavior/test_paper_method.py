"""The paper's features against independent references, and its network against its description."""

import antropy
import numpy as np
import parselmouth
import pytest
import torch
from parselmouth.praat import call
from scipy import signal

from flockear.audio import RATE
from flockear.training.behavior import paper_features
from flockear.training.behavior.autoencoder import train_autoencoder
from flockear.training.behavior.paper_features import cepstral_prominence, entropy_histogram, sample_entropy
from flockear.training.behavior.scores import score


def voice(pitch_hz, noise, seconds=0.4):
    times = np.arange(int(seconds * RATE)) / RATE
    harmonics = np.cos(2 * np.pi * pitch_hz * np.arange(1, RATE // 2 // pitch_hz)[:, None] * times).sum(axis=0)
    return (harmonics / harmonics.std() + noise * np.random.default_rng(0).standard_normal(len(times))).astype("f")


def praat_cpps(audio):
    # A pitch floor of 187.5 Hz gives a window of 32 ms; pre-emphasis from half the rate is none.
    cepstra = call(parselmouth.Sound(audio.astype(float), RATE), "To PowerCepstrogram", 187.5, 0.01, RATE / 2, RATE / 2)
    return call(
        cepstra, "Get CPPS", False, 0.03, 3 / RATE, 200, 1000, 0.05, "None", 0.001, 0, "Straight", "Least squares"
    )


def test_cpps_follows_praat():
    voices = [voice(pitch_hz, noise) for pitch_hz in (250, 400, 640) for noise in (0.1, 0.5, 1, 2, 10)]
    ours, praats = np.array([(cepstral_prominence(one).mean(), praat_cpps(one)) for one in voices]).T
    assert np.corrcoef(ours, praats)[0, 1] > 0.97
    assert np.abs(ours - praats).mean() < 2


@pytest.mark.parametrize("seed", range(5))
def test_sample_entropy_equals_antropys(seed):
    rng = np.random.default_rng(seed)
    series = np.sin(np.arange(150) / 3) * seed + rng.standard_normal(150)
    assert sample_entropy(series) == pytest.approx(antropy.sample_entropy(series, order=2))


def test_sample_entropy_of_white_noise_and_of_a_cycle():
    # Two normal values lie within 0.2 of each other with probability erf(0.1) = 0.1125.
    assert sample_entropy(np.random.default_rng(0).standard_normal(2000)) == pytest.approx(-np.log(0.1125), abs=0.05)
    assert sample_entropy(np.tile([1.0, 2, 3], 20)) == 0


def test_the_histogram_equals_one_made_with_scipy_and_antropy():
    audio = voice(400, 0.5, seconds=1)
    spectra = signal.stft(
        audio.astype(float), window=np.hamming(512), nperseg=512, noverlap=352, boundary=None, padded=False
    )[2]
    entropies = [min(antropy.sample_entropy(np.ascontiguousarray(band)), 3.2) for band in np.abs(spectra)]
    assert entropy_histogram(audio) == pytest.approx(np.histogram(entropies, 32, (0, 3.2))[0] / 257)


def test_distortions_are_differences_from_the_mean_histogram():
    measured = [paper_features.measure(voice(400, noise)) for noise in (0.1, 1, 10)]
    differences = np.array(measured)[:, :, 1] - np.mean(measured, axis=0)[:, 1]
    assert paper_features.sequences(measured, measured)[:, :, 1] == pytest.approx(
        differences / differences.std(), abs=1e-5
    )


def test_silence_and_a_moment_of_audio_give_finite_features():
    for audio in (np.zeros(RATE, np.float32), voice(400, 1, seconds=0.01)):
        assert np.isfinite(paper_features.measure(audio)).all()


def test_the_autoencoder_has_the_papers_shape_and_learns():
    sequences = np.repeat(np.linspace(-2, 2, 33, dtype=np.float32), 8).reshape(33, 4, 2)
    network = train_autoencoder(sequences, seed=0, epochs=40)
    assert [layer.hidden_size for layer in network.modules() if isinstance(layer, torch.nn.LSTM)] == [64, 128, 128, 64]
    assert network.latents(sequences).shape == (33, 128)
    assert np.square(network(torch.from_numpy(sequences)).detach().numpy() - sequences).mean() < sequences.var() / 2


def test_the_papers_own_table_scores_as_counted_by_hand():
    labels = ["tidbitting"] * 13 + ["foraging"] * 14 + ["greeting"] * 24
    scores = score(labels, [3, 3, 3, 2, 3, 2, 3, 2, 3, 3, 3, 3, 3] + [2] * 14 + [1] * 24)
    assert scores.accuracy == pytest.approx(48 / 51)
    assert scores.nmi == pytest.approx(0.8616, abs=0.015)


def test_unknown_is_never_paired_with_a_label():
    scores = score(["a", "a", "b", "b"], ["unknown", "unknown", "a", "a"])
    assert (scores.accuracy, scores.named_accuracy) == (0.5, 0)
