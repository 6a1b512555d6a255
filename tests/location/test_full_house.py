"""The shipped detector and the localizer together, among other hens."""

import numpy as np
import pytest

import flockear
from flockear.audio import RATE
from flockear.chunking.chunks import array_chunks
from flockear.chunking.groups import MOST
from flockear.location.locate import Locator
from flockear.messages import Cough, decode, encode
from flockear.recognition.classify import classify
from flockear.recognition.model import load_model
from flockear.simulation.benchmark import full_house, score
from flockear.simulation.examples import CORNERS_M
from flockear.simulation.full_house import FullHouse
from flockear.simulation.sounds import synthesise
from flockear.simulation.trials import one_aisle

MODEL = load_model()


def hung(count, spacing_m):
    return [(1 + spacing_m * index, *CORNERS_M[index % 4]) for index in range(count)]


def heard(farm, hens_m, *, dead=(), distrusted=()):
    """The coughs that are found, and their places, when those hens all cough at once."""
    array, rng = farm.site(None).array, np.random.default_rng(0)
    audio = 0.02 * rng.standard_normal((3 * RATE, len(array.mics_m)))
    for hen_m in hens_m:
        sound = FullHouse().hear(synthesise("cough", rng), hen_m, np.array(array.mics_m))
        audio[RATE:][: len(sound)] += sound
    audio[:, list(dead)] = 0
    (chunk,) = array_chunks([(audio / 100).astype(np.float32)], array, 0)
    coughs = [decode(encode(cough), Cough) for cough in classify(chunk, MODEL).coughs]
    return coughs, [Locator(farm).locate(cough, distrusted=distrusted) for cough in coughs]


@pytest.mark.parametrize(("hour", "recall", "right_cage"), [("night", 0.9, 0.65), ("day", 0.6, 0.3)])
def test_coughs_are_found_and_placed_among_the_flock(hour, recall, right_cage):
    scene = full_house("spread", hour, coughs_per_minute=40)
    sounds = flockear.analyze(scene.audio(60), scene.farm, rate=RATE)
    figures = score(scene, 60, [sound for sound in sounds if sound.label == "cough"]).figures()
    assert figures["recall"] >= recall
    assert figures["right_cage"] >= right_cage
    assert figures["precision"] >= 0.9


def test_two_coughs_at_once_on_a_long_array_are_two_and_each_carries_only_its_own_microphones():
    coughs, places = heard(one_aisle(hung(32, 3), columns=160), [(20.1, 0.7, 1.2), (50.1, -0.7, 1.8)])
    assert sorted(located.cage for located in places) == ["h1/a1/L034-2", "h1/a1/R084-3"]
    assert all(cough.pcm.channels <= MOST for cough in coughs)


def test_a_dead_microphone_costs_only_its_own_stretch():
    farm = one_aisle(hung(16, 3), columns=80)
    assert heard(farm, [(35.1, 0.7, 1.2)], dead=[1])[1][0].cage == "h1/a1/L059-2"


@pytest.mark.parametrize("count", [1, 2])
def test_one_or_two_microphones_count_a_cough_and_name_no_cage(count):
    _, (located,) = heard(one_aisle(hung(count, 3), columns=10), [(2.1, 0.7, 1.2)])
    assert located.cage is None
    assert located.outcome == "unclear"


def test_a_thin_array_names_the_stretch():
    farm = one_aisle(hung(4, 11), columns=60)
    places = {x_m: heard(farm, [(x_m, 0.7, 1.2)])[1][0] for x_m in (3.1, 10.1, 14.1, 21.1, 25.1, 32.1)}
    assert sum(abs(located.position_m[0] - x_m) < 3 for x_m, located in places.items()) >= 5
    holds = [one.stretch_m[0] < x_m < one.stretch_m[1] for x_m, one in places.items() if one.stretch_m]
    assert len(holds) >= 2
    assert np.mean(holds) > 0.6


def test_a_cough_from_the_next_aisle_gets_no_cage():
    places = [heard(one_aisle(hung(4, 2.5), columns=16), [(x_m, 2.8, 1.2)])[1] for x_m in (2, 4, 6, 8)]
    assert [located.cage for (located,) in places] == [None] * 4


def test_distrusted_microphones_are_left_out():
    farm, hen_m = one_aisle(hung(4, 2.5), columns=16), (4.5, 0.7, 1.2)
    assert heard(farm, [hen_m])[1][0].cage == "h1/a1/L008-2"
    assert heard(farm, [hen_m], distrusted=[0, 1])[1][0].cage is None
