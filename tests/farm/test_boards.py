import numpy as np
import pytest
from pydantic import ValidationError
from scipy.spatial.transform import Rotation

from flockear.farm import Array
from flockear.farm.boards import PRESETS, turn

HUNG = {"model": "respeaker-v2", "position_m": [2, 0, 3]}


def array(**keys):
    return Array.model_validate({"id": "m0", "source": "m.wav"} | keys)


@pytest.mark.parametrize("model", PRESETS)
def test_a_preset_fills_in_the_microphones_and_survives_a_dump(model):
    hung = array(board=HUNG | {"model": model})
    assert np.allclose(np.mean(hung.mics_m, axis=0), [2, 0, 3])
    again = Array.model_validate(hung.model_dump())
    assert (again.channels, again.mics_m) == (hung.channels, hung.mics_m)


def test_a_quarter_turn_and_the_raw_channels():
    hung = array(board=HUNG | {"yaw_deg": "90"})
    assert (hung.channels, hung.mics_m[2]) == ([1, 2, 3, 4], (2, 0.032, 3))
    assert array(board=HUNG, channels=[4, 3, 2, 1]).channels == [4, 3, 2, 1]


def test_turns_are_about_the_aisles_fixed_axes():
    points_m, angles_deg = np.random.default_rng(0).normal(size=(5, 3)), [20, -50, 130]
    assert np.allclose(turn(points_m, angles_deg), Rotation.from_euler("xyz", angles_deg, degrees=True).apply(points_m))


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"board": HUNG | {"model": "respeaker"}}, "choose one of respeaker-v2"),
        ({"board": HUNG, "mics_m": []}, "both board and mics_m"),
        ({"channels": [0, 1, 2, 3], "mics_m": [[0, 0, 0], [43, 0, 0], [0, 74, 0], [43, 74, 0]]}, "write metres"),
    ],
)
def test_mistakes_name_their_fix(keys, message):
    with pytest.raises(ValidationError) as caught:
        array(**keys)
    assert message in caught.value.errors()[0]["msg"]
