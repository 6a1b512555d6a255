import numpy as np
import pytest
from msgspec.structs import replace

from flockear.chunking.chunks import array_chunks
from flockear.location.locate import Locator
from flockear.location.planning.layouts import hang
from flockear.location.wiring.corrected import locate_corrected
from flockear.location.wiring.verdicts import Correction
from flockear.recognition.classify import classify
from flockear.recognition.model import load_model
from flockear.simulation.benchmark import full_house
from flockear.simulation.trials import one_aisle

FARM = one_aisle(*hang(one_aisle(columns=50).houses[0].aisles[0], 16, 16), columns=50)
SWAPPED = Correction(None, frozenset({3, 12}))


@pytest.fixture(scope="module")
def coughs():
    """From a long array whose cables 3 and 12 are swapped, with the scene's true cages."""
    scene, model, order = full_house(FARM, "night", seed=2), load_model(None), np.arange(16)
    order[[3, 12]] = 12, 3
    chunks = array_chunks([scene.audio(40)[:, order]], FARM.site(None).array, 0)
    truth = {str(event.cage) for event in scene.events(40)}
    return [cough for chunk in chunks for cough in classify(chunk, model).coughs], truth


def clearest(cough):
    return cough.mics[cough.mask.channels[np.argmax(cough.mask.clarities_db)]]


def test_a_cough_that_a_swapped_microphone_heard_best_gets_no_cage(coughs):
    doubted = [cough for cough in coughs[0] if clearest(cough) in SWAPPED.distrusted]
    answers = [locate_corrected(Locator(FARM), cough, SWAPPED) for cough in doubted]
    assert not any(answer.cage or answer.candidates for answer in answers)
    assert sum(answer.outcome == "outside" and not answer.stretch_m for answer in answers) >= len(answers) / 2 > 0


def test_the_rest_of_the_array_goes_on_naming_cages(coughs):
    locator, (found, truth) = Locator(FARM), coughs
    named = [cage for cough in found if (cage := locate_corrected(locator, cough, SWAPPED).cage)]
    assert sum(cage in truth for cage in named) >= max(0.8 * len(named), 8)


def test_a_cough_is_still_counted_where_no_microphone_is_trusted(coughs):
    answer = locate_corrected(Locator(FARM), coughs[0][0], Correction(None, frozenset(range(16))))
    assert answer == replace(answer, outcome="unclear", cage=None, position_m=None, stretch_m=None)
