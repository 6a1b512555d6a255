import numpy as np
import pytest

from flockear.audio import RATE
from flockear.recognition.classify import classify
from flockear.recognition.hearing import HearingMeter
from flockear.recognition.model import load_model
from flockear.simulation.benchmark import full_house
from tests.recognition.audio import CLIP_MODEL, chunks_of, hiss

MODEL = load_model()


@pytest.fixture(scope="module")
def dusk():
    return full_house("spread", "dusk", coughs_per_minute=0).audio(20)


def hearing_after(audio, model=MODEL):
    meter = HearingMeter()
    return [classify(chunk, model, meter).sounds.hearing for chunk in chunks_of(audio)][-1]


def test_hearing_falls_under_loud_fans_and_does_not_depend_on_gain(dusk):
    usual = np.mean(hearing_after(dusk))
    assert usual > 0.6
    assert np.mean(hearing_after(dusk / 8)) == pytest.approx(usual, abs=0.02)
    assert np.mean(hearing_after(dusk + hiss(20, 4) * (8 * dusk.std() / 0.003))) < usual - 0.3


def test_audio_that_holds_no_house_has_no_hearing(dusk):
    for audio in np.zeros_like(dusk), hiss(20, 4), dusk[:, [0, 0, 0, 0]]:
        assert hearing_after(audio) == [0, 0, 0, 0]


def test_hearing_is_gone_after_ten_minutes_of_hiss(dusk):
    assert max(hearing_after(np.concatenate([dusk[:, :1], hiss(600)]))) <= 0.05


def test_a_dead_microphone_hears_nothing_and_the_others_go_on(dusk):
    *working, dead = hearing_after(dusk[: 10 * RATE] * np.float32([1, 1, 1, 0]))
    assert dead == 0
    assert min(working) > 0.5


def test_a_model_that_classifies_clips_does_not_claim_to_know(dusk):
    assert hearing_after(dusk[: 5 * RATE], load_model(CLIP_MODEL)) == []
