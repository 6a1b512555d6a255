"""A cough during speech is still placed, and the speech is gone from its audio."""

import numpy as np
import pytest
from msgspec.structs import replace
from scipy import signal

from flockear.audio import RATE, Pcm
from flockear.chunking.chunks import array_chunks
from flockear.location.locate import Locator
from flockear.messages import Cough, decode, encode
from flockear.recognition import withholding
from flockear.recognition.classify import classify
from flockear.recognition.model import load_model
from flockear.recognition.withholding import without_speech
from flockear.simulation.benchmark import full_house
from flockear.simulation.sounds import band_level
from flockear.simulation.speech import talk


def coughs_in(layout):
    scene, model = full_house(layout, "night", coughs_per_minute=40, seed=5), load_model()
    chunks = array_chunks(scene.blocks(None, 30), scene.farm.site(None).array, 0)
    coughs = [cough for chunk in chunks for cough in classify(chunk, model).coughs]
    assert len(coughs) > 12
    return Locator(scene.farm), coughs


@pytest.fixture(scope="module")
def aisle():
    return coughs_in("spread")


@pytest.fixture
def always(monkeypatch):
    monkeypatch.setattr(withholding, "is_speech_like", lambda _: True)


def test_a_cough_without_speech_is_left_as_it_is(aisle):
    assert np.mean([without_speech(cough) is cough for cough in aisle[1]]) > 0.8


def test_a_voice_on_any_one_channel_is_found_and_little_of_it_is_left(aisle):
    rng, likenesses = np.random.default_rng(0), []
    for number, cough in enumerate(aisle[1]):
        audio, channel = cough.pcm.audio(), number % cough.pcm.channels
        voice = talk(rng, len(audio) / RATE) * 2 * band_level(audio[:, channel])
        audio[:, channel] += voice
        sent = decode(encode(without_speech(replace(cough, pcm=Pcm.from_audio(audio)))), Cough)
        left = sent.pcm.audio()[:, channel]
        likenesses.append(np.abs(signal.correlate(left, voice)).max() / np.linalg.norm(left) / np.linalg.norm(voice))
    assert np.quantile(likenesses, 0.85) < 0.4


@pytest.mark.usefixtures("always")
def test_withholding_changes_no_answer_of_the_localizer(aisle):
    locator, coughs = aisle
    for cough in coughs:
        before, after = locator.locate(cough), locator.locate(without_speech(cough))
        assert (after.id, after.outcome, after.cage) == (before.id, before.outcome, before.cage)
        assert after.candidates == pytest.approx(before.candidates, abs=0.01)


@pytest.mark.usefixtures("always")
@pytest.mark.parametrize("layout", ["spread", "board"])
def test_a_board_and_a_model_without_masks_still_place_most_coughs_from_a_tenth_of_a_second(layout, aisle):
    locator, coughs = aisle if layout == "spread" else coughs_in(layout)
    coughs = [replace(cough, mask=None) for cough in coughs] if layout == "spread" else coughs
    alike = [locator.locate(without_speech(cough)).cage == locator.locate(cough).cage for cough in coughs]
    assert np.mean(alike) > 0.6
    assert all(without_speech(cough).pcm.integers().any(axis=1).sum() < 0.12 * RATE for cough in coughs)
