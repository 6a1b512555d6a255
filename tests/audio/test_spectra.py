import librosa
import numpy as np

from flockear.audio import RATE
from flockear.audio.spectra import STORED_FILTERS, band_power, frame, hann, mel_filters, triangles


def test_the_stored_filter_banks_are_librosas():
    with np.load(STORED_FILTERS) as stored:
        assert len(stored) >= 2
        for key, bank in stored.items():
            size, bands, low_hz, high_hz = map(float, key.split("_"))
            expected = librosa.filters.mel(
                sr=RATE, n_fft=int(size), n_mels=int(bands), fmin=low_hz, fmax=high_hz, htk=True, norm=None
            )
            np.testing.assert_allclose(bank, expected.T, atol=1e-6)


def test_triangles_on_mel_corners_are_a_mel_filter_bank():
    corners_hz = librosa.mel_frequencies(22, fmin=100, fmax=6000, htk=True)
    np.testing.assert_allclose(triangles(256, corners_hz), mel_filters(256, 20, 100, 6000), atol=1e-6)


def test_band_power_is_librosas_mel_spectrogram():
    audio = np.random.default_rng(0).normal(size=4000).astype(np.float32)
    expected = librosa.feature.melspectrogram(
        y=audio, sr=RATE, n_fft=320, hop_length=256, center=False, n_mels=40, fmin=220, fmax=5000, htk=True, norm=None
    )
    found = band_power(frame(audio, 320, 256), hann(320), mel_filters(320, 40, 220, 5000))
    np.testing.assert_allclose(found, expected.T, rtol=1e-3)
