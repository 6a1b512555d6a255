import numpy as np
import pytest
from scipy import signal

from flockear.audio.spectra import frame, spectra_of
from flockear.location.correlate import HEARD_SHARE, all_pairs, correlate, correlate_frames
from flockear.location.direct import FRAME, FRAMEWISE_WINDOW, HOP
from flockear.location.echoes import discount_echoes
from flockear.location.position import likeliest_position
from flockear.location.region import box_cells
from flockear.location.search import Belief, Evidence, Lookup, pair_signs, search

MICS_M = np.float32([(-2, -1, 0), (2, 1, 0), (-2, 1, 2), (2, -1, 2)])
PAIRS, STEP_M = all_pairs(4), 0.01
SIGNS = pair_signs(PAIRS, 4, STEP_M)


def peaks(ranges_m):
    differences_m = ranges_m[PAIRS[:, 0]] - ranges_m[PAIRS[:, 1]]
    return np.exp(-0.5 * ((np.arange(-600, 601) * STEP_M - differences_m[:, None]) / 0.04) ** 2).astype(np.float32)


def test_correlation_equals_scipys_at_whole_samples():
    signals = np.random.default_rng(0).normal(size=(2, 500)).astype(np.float32)
    expected = signal.correlate(*signals)[499 - 30 : 499 + 31] / np.linalg.norm(signals, axis=1).prod()
    assert np.allclose(correlate(signals, all_pairs(2), reach=30, steps=4)[0, ::4], expected, atol=1e-5)


@pytest.mark.parametrize("delay", [0, 0.4, -3.7, 5.25, -9.5])
def test_frames_correlate_fully_at_every_delay_across_a_small_board(delay):
    hz = np.fft.rfftfreq(4000)
    spectrum = np.fft.rfft(np.random.default_rng(0).normal(size=4000)) * (hz > 0.02) * (hz < 0.4)
    signals = np.fft.irfft(spectrum * np.exp(-2j * np.pi * hz * [[delay], [0]])).astype(np.float32)
    spectra = spectra_of(frame(signals, FRAME, HOP), FRAMEWISE_WINDOW)
    (curve,) = correlate_frames(spectra, all_pairs(2), reach=12, steps=40)
    assert (curve.argmax() / 40 - 12) * HEARD_SHARE == pytest.approx(delay, abs=0.02)
    assert curve.max() == pytest.approx(1, abs=0.03)


@pytest.mark.parametrize("seed", range(10))
def test_coarse_to_fine_finds_a_peak_far_narrower_than_a_cell(seed):
    place_m = np.random.default_rng(seed).uniform([-2, -2, 0], [2, 2, 2])
    cells = box_cells(np.array([-3, 3, -3, 3, 0, 2.5]))
    evidence = Evidence(8 * peaks(np.linalg.norm(MICS_M - place_m, axis=1)), STEP_M, SIGNS)
    belief = search(evidence, MICS_M, cells, Lookup.build(cells, MICS_M, PAIRS, STEP_M), 0.045)
    assert belief.probability.sum() == pytest.approx(1)
    assert np.allclose(likeliest_position(belief.points_m, belief.probability), place_m, atol=0.06)


def test_a_place_that_fits_a_late_echo_loses_to_the_direct_sound():
    points_m = np.float32([(0.2, 0.1, 1), (0.6, 0.9, 1.3)]).T
    mics_m = MICS_M.copy()
    # Stand three microphones as far from one place as from the other; the first is farther from the second place.
    across = points_m[:, 1] - points_m[:, 0]
    mics_m[1:] -= np.outer((MICS_M[1:] - points_m.mean(axis=1)) @ across, across) / (across @ across)
    direct_m, other_m = np.linalg.norm(mics_m[:, :, None] - points_m, axis=1).T
    curves = np.maximum(0.3 * peaks(direct_m), 0.35 * peaks(other_m))
    belief = Belief(points_m, np.arange(2), np.float32([0.1, 0.9]))
    assert discount_echoes(belief, Evidence(curves, STEP_M, SIGNS), mics_m).probability[0] > 0.7


def test_the_position_is_one_of_two_mirror_images_and_not_between_them():
    points_m = np.float32([(1, 1, 1), (1, 1.1, 1), (1, 1, -1)]).T
    assert np.allclose(likeliest_position(points_m, np.float32([0.3, 0.3, 0.4])), (1, 1.05, 1))
