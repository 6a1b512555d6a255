"""The demo rests on the shipped model and the localizer making sense of synthetic sounds."""

import numpy as np
import pytest

from flockear.audio import RATE
from flockear.chunking.chunks import cut_chunks
from flockear.location.locate import Locator
from flockear.recognition.classify import classify
from flockear.recognition.model import load_model
from flockear.simulation.examples import example_farm
from flockear.simulation.scenes import Scene
from flockear.simulation.settings import Settings

SECONDS = 120


def heard(cough_share):
    scene, model = Scene(example_farm(), Settings(seed=7, spaced=True, cough_share=cough_share)), load_model()
    results = [classify(chunk, model) for chunk in cut_chunks(scene.blocks(seconds=SECONDS), array="h1-a1")]
    sounds = [sound for tagged, _, _ in results for sound in tagged.sounds]
    return list(scene.events(SECONDS)), sounds, [cough for _, coughs, _ in results for cough in coughs]


def test_coughs_are_called_coughs_and_placed_in_their_cages():
    truth, _, coughs = heard(cough_share=1)
    assert len(coughs) == pytest.approx(len(truth), rel=0.1)
    locator, starts_s = Locator(example_farm()), np.array([event.start_s for event in truth])
    cages = [str(truth[np.abs(starts_s - cough.start_sample / RATE).argmin()].cage) for cough in coughs]
    assert np.mean([locator.locate(cough).cage == cage for cough, cage in zip(coughs, cages, strict=True)]) > 0.8


def test_calls_and_noises_are_heard_but_not_called_coughs():
    truth, sounds, coughs = heard(cough_share=0)
    assert len(sounds) > 0.8 * len(truth)
    assert len(coughs) < 0.05 * len(truth)
