import numpy as np
import pytest

from flockear.chunking.excerpts import BEFORE
from flockear.errors import DeploymentError
from flockear.farm.boards import PRESETS, place
from flockear.location.locate import Locator
from flockear.location.steered_response import speed_of_sound
from flockear.messages import Located, decode, encode
from flockear.simulation.rooms import Room
from flockear.simulation.trials import BOARD, SPREAD, Ears, as_cough, one_aisle
from tests.location.aisles import mean_claim, share_right, trial

HEN, HEN_CAGE = (3.9, 0.8, 1.8), "h1/a1/L007-3"


@pytest.mark.parametrize(
    ("mics_m", "columns", "least"),
    [
        (SPREAD, 16, 0.95),
        (BOARD, 6, 0.7),
        (place(PRESETS["minidsp-uma8"], (1.8, 0, 2.9), (180, 0, 40)), 6, 0.7),
        (np.c_[SPREAD[:, :2], [2.9] * 4], 16, 0.85),
        (np.vstack([SPREAD, SPREAD * [1, -1, 1] + [0.4, 0, 0]]), 16, 0.95),
    ],
    ids=["spread", "board", "seven-on-a-board", "flat", "eight"],
)
def test_most_coughs_get_their_cage_and_the_probabilities_come_true(mics_m, columns, least):
    answers = trial(mics_m, columns, 80)
    assert share_right(answers) >= least
    assert mean_claim(answers) == pytest.approx(share_right(answers), abs=0.12)


def test_wide_colony_cages_in_many_tiers():
    mics_m = SPREAD * [1, 1, 1.2]
    assert share_right(trial(mics_m, 8, width_m=1.2, depth_m=0.8, tiers=6, height_m=0.5)) >= 0.9


def test_a_straight_array_says_that_it_cannot_tell_the_sides_apart():
    answers = trial([(x, 0, 2.9) for x in (1, 3.5, 6, 8.5)], 16)
    placed = [located for _, located in answers if located.cage]
    assert len(placed) > 10
    assert np.mean([located.cage_probability for located in placed]) < 0.5
    for located in placed:
        assert {cage[6] for cage in located.candidates} == {"L", "R"}


def test_an_answer_is_a_valid_message_led_by_its_cage():
    for _, located in trial(BOARD, 6):
        assert decode(encode(located), Located) == located
        assert sum(located.candidates.values()) <= 1
        assert located.candidates[located.cage] == located.cage_probability == max(located.candidates.values())


def test_gain_and_earlier_coughs_change_nothing():
    ears, locator = Ears(SPREAD), Locator(one_aisle(SPREAD))
    audio = ears.hear(HEN)
    first = locator.locate(as_cough(audio))
    locator.locate(as_cough(ears.hear((8, -0.8, 1.2))))
    assert first.cage == HEN_CAGE
    assert np.allclose(first.position_m, HEN, atol=0.08)
    assert locator.locate(as_cough(audio / 256)) == first


@pytest.mark.parametrize("lead", [0, 300, 1500])
def test_a_cough_at_the_very_start_of_a_recording(lead):
    audio = Ears(SPREAD).hear(HEN)[BEFORE - lead :]
    assert Locator(one_aisle(SPREAD)).locate(as_cough(audio, start_sample=lead)).cage == HEN_CAGE


def test_a_window_that_opens_long_before_its_sound():
    ears = Ears(SPREAD)
    assert Locator(one_aisle(SPREAD)).locate(as_cough(np.r_[ears.fans[:8000], ears.hear(HEN)])).cage == HEN_CAGE


def test_an_array_far_down_a_long_aisle():
    cough = as_cough(Ears(SPREAD).hear(HEN))
    located = Locator(one_aisle(np.add(SPREAD, [120, 0, 0]), columns=250)).locate(cough)
    assert located.cage == "h1/a1/L207-3"
    assert located.position_m[0] == pytest.approx(123.9, abs=0.08)


@pytest.mark.parametrize("temperature_c", [10, 20, 30])
def test_the_speed_of_sound_agrees_with_an_independent_formula(temperature_c):
    assert speed_of_sound(temperature_c) == pytest.approx(Room(temperature_c=temperature_c).speed_m_s, abs=0.7)


def test_a_cough_that_the_farm_file_does_not_fit_is_a_deployment_error():
    locator = Locator(one_aisle(SPREAD))
    with pytest.raises(DeploymentError, match="no array 'm9'"):
        locator.locate(as_cough(np.ones((9000, 4), np.float32), "m9"))
    with pytest.raises(DeploymentError, match=r"sent 5 channels .* 4 microphones"):
        locator.locate(as_cough(np.ones((9000, 5), np.float32)))
