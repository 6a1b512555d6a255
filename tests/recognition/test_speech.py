"""The rule that keeps people's voices out of stored audio."""

import numpy as np
import pytest

from flockear.audio import RATE
from flockear.recognition.speech import is_speech_like, speech_logit
from flockear.simulation.benchmark import full_house
from flockear.simulation.sounds import band_level
from flockear.simulation.speech import talk

CLIP = RATE * 6 // 10


@pytest.fixture(scope="module", params=["night", "day"])
def clips(request):
    audio = full_house("spread", request.param, coughs_per_minute=60, seed=11).audio(9)
    return audio.T.reshape(-1, CLIP)


def test_a_voice_as_loud_as_the_house_is_withheld(clips):
    rng = np.random.default_rng(11)
    mixed = [clip + band_level(clip) * talk(rng, CLIP / RATE) for clip in clips]
    assert np.mean([is_speech_like(clip) for clip in mixed]) > 0.85


def test_hens_alone_are_kept(clips):
    assert np.mean([is_speech_like(clip) for clip in clips]) < 0.2


def test_gain_changes_nothing(clips):
    assert speech_logit(clips[0] * 30_000) == pytest.approx(speech_logit(clips[0]), abs=0.01)


@pytest.mark.parametrize("frames", [1, 100, RATE])
def test_silence_of_any_length_is_no_speech(frames):
    assert not is_speech_like(np.zeros(frames, np.float32))
