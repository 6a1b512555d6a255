"""On the 31 positions at which the paper placed its loudspeaker."""

import numpy as np
import pytest
from scipy import fft

from flockear.audio import RATE
from flockear.chunking.excerpts import AFTER, BEFORE
from flockear.errors import InputError
from flockear.farm.boards import PRESETS, place
from flockear.location.methods import in_box
from flockear.location.paper import PaperMethod, delay_samples
from flockear.location.steered_response import speed_of_sound
from flockear.simulation.trials import as_cough

POSITIONS_M = np.array([
    (1.752, 1.633, 1.936), (1.901, 1.901, 1.961), (0.99, 1.025, 1.851), (0.978, 1.086, 1.839),
    (0.609, 1.014, 1.221), (0.308, 1.009, 1.221), (0.0, 0.992, 1.221), (0.009, 1.0, 0.334),
    (-0.105, 1.994, 0.352), (-0.16, 1.007, 1.851), (-0.268, 1.376, 1.136), (-0.354, 1.029, 1.445),
    (-0.998, 1.728, 1.397), (-0.744, 1.047, 1.447), (-1.76, 1.887, 1.136), (-1.087, 1.013, 1.447),
    (-1.655, 1.159, 1.021), (-1.879, 1.085, 1.975), (-2.007, -1.023, 0.627), (-1.751, -1.011, 1.839),
    (-1.738, -1.044, 1.906), (-1.786, -1.499, 1.699), (-1.582, -1.886, 1.923), (-0.559, -1.098, 1.024),
    (-0.474, -1.017, 1.641), (-0.106, -1.012, 1.35), (0.0, -1.963, 1.975), (0.218, -0.944, 1.678),
    (1.012, -1.652, 1.856), (0.057, -1.082, 0.526), (0.95, -1.0, 1.352),
])  # fmt: skip
BOARD_M = place(PRESETS["xvf3100"], (0, 0, 0.059), (0, 0, 0))
SPREAD_M = np.array([(-2, -1, 0.1), (2, 1, 0.1), (-2, 1, 2.2), (2, -1, 2.2)])
BOX = np.array([-2.1, 2.1, -2.1, 2.1, 0.1, 2.1])


def delayed(delays, seed=0):
    """A burst of noise at each delay in samples, with no echo, 40 dB above each microphone's own noise."""
    rng = np.random.default_rng(seed)
    burst = fft.rfft(np.pad(rng.normal(size=2000), (BEFORE, AFTER + 400)))
    audio = fft.irfft(burst * np.exp(-2j * np.pi * np.outer(delays, fft.rfftfreq(7200))))
    return (audio + 0.01 * rng.normal(size=audio.shape)).astype(np.float32)


def estimates_m(method, mics_m):
    answer = in_box(method, mics_m, BOX, 20)
    delays = np.linalg.norm(POSITIONS_M[:, None] - mics_m, axis=2) / speed_of_sound(20) * RATE
    return np.array([answer(as_cough(delayed(each, seed).T)).position_m for seed, each in enumerate(delays)])


def mean_bearing_deg(method):
    found, true = (points_m - BOARD_M.mean(axis=0) for points_m in (estimates_m(method, BOARD_M), POSITIONS_M))
    return np.degrees(np.arctan2(np.linalg.norm(np.cross(found, true), axis=1), np.vecdot(found, true))).mean()


@pytest.mark.parametrize("delay", [-2.3, -0.4, 0.05, 1.25, 2.6])
def test_only_the_refined_peak_falls_between_samples(delay):
    one, other = delayed([delay, 0])
    assert delay_samples(one, other, reach=4, variant="gcc") == round(delay)
    assert delay_samples(one, other, reach=4, variant="phat") == round(delay)
    assert delay_samples(one, other, reach=4, variant="refined") == pytest.approx(delay, abs=0.13)


def test_whitening_sees_past_a_loud_hum():
    one, other = delayed([3, 0]) + 20 * np.sin(np.arange(7200) * 0.2)
    assert [delay_samples(one, other, reach=5, variant=variant) for variant in ("gcc", "phat")] == [0, 3]


def test_on_the_papers_board_refinement_helps_and_the_default_helps_more():
    default, refined, whole = map(mean_bearing_deg, ("default", "paper", "paper-phat"))
    assert default < refined < whole
    assert default < 1.5
    assert refined < 4.8  # the paper's own estimates


@pytest.mark.parametrize("method", ["paper", "default"])
def test_spread_microphones_give_the_distance_too(method):
    assert abs(estimates_m(method, SPREAD_M) - POSITIONS_M).mean() < 0.04


def test_a_grid_too_large_is_refused():
    with pytest.raises(InputError, match="smaller --box"):
        PaperMethod(SPREAD_M, np.array([0, 100, 0, 100, 0, 10]), 20)
