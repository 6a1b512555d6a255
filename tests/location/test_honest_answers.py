from collections import Counter

import numpy as np
import pytest

from flockear.audio import RATE
from flockear.chunking.excerpts import BEFORE
from flockear.farm.coverage import assign_cages
from flockear.location.channels import usable_mics
from flockear.location.locate import Locator
from flockear.simulation.sounds import synthesise
from flockear.simulation.trials import PITCH_M, SPREAD, Ears, as_cough, hens, one_aisle
from tests.location.aisles import LAYOUTS, mean_claim, share_right, trial

HEN = (2.1, 0.8, 1.2)
TIMES_S = np.arange(9000)[:, None] / RATE
SWITCHED_ON = (TIMES_S > BEFORE / RATE) + 0.001
NOWHERE = {
    "zeros": lambda ears: np.zeros((9000, 4)),
    "fans": lambda ears: ears.hear(HEN, np.zeros(4000, np.float32)),
    "identical channels": lambda ears: ears.hear(HEN)[:, [0, 0, 0, 0]] * [1, 0.5, -1, 1],
    "steady tone": lambda ears: np.sin(2 * np.pi * 1000 * TIMES_S + [0, 0.3, 0.5, 0.2]),
    "sudden tone": lambda ears: np.sin(2 * np.pi * 1730 * TIMES_S + [0, 0.3, 0.5, 0.2]) * SWITCHED_ON,
    "two dead microphones": lambda ears: ears.hear(HEN) * [1, 0, 0, 1],
    "unrelated noises": lambda ears: ears.rng.normal(size=(9000, 4)) * (SWITCHED_ON + 0.2),
}


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("case", NOWHERE)
def test_what_has_no_place_gets_no_position(layout, case):
    mics_m, columns = LAYOUTS[layout]
    located = Locator(one_aisle(mics_m, columns=columns)).locate(as_cough(NOWHERE[case](Ears(mics_m)).astype("f4")))
    assert (located.outcome, located.position_m, located.cage, located.candidates) == ("unclear", None, None, {})


@pytest.mark.parametrize("layout", LAYOUTS)
def test_any_short_clip_gets_an_answer(layout):
    mics_m, columns = LAYOUTS[layout]
    locator, rng = Locator(one_aisle(mics_m, columns=columns)), np.random.default_rng(0)
    for frames in [1, 2, 3, 127, 128, 383, 384, 385, *rng.integers(1, 3000, 40).tolist()]:
        audio = rng.normal(size=(frames, 1)) + 0.1 * rng.normal(size=(frames, 4))
        cough = as_cough(audio.astype("f4"), start_sample=int(rng.integers(frames)), end_sample=frames)
        assert np.isfinite(locator.locate(cough).position_m or 0).all()


def test_coughs_from_the_next_aisle_get_no_cage():
    farm, ears = one_aisle(SPREAD), Ears(SPREAD)
    locator = Locator(farm)
    places_m = [np.add(at, [0, ears.rng.choice([-PITCH_M, PITCH_M]), 0]) for _, at in hens(farm, 80, ears.rng)]
    outcomes = Counter(locator.locate(as_cough(ears.hear(at))).outcome for at in places_m)
    assert outcomes["placed"] <= 4
    assert outcomes["outside"] >= 70


@pytest.mark.parametrize("layout", LAYOUTS)
def test_coughs_from_far_down_the_aisle_do_not_pile_up_on_the_last_cages(layout):
    mics_m, _ = LAYOUTS[layout]
    locator, ears = Locator(one_aisle(mics_m, columns=40)), Ears(mics_m)
    places_m = [np.add(at, [mics_m[:, 0].max() + 6, 0, 0]) for _, at in hens(one_aisle(columns=12), 60, ears.rng)]
    cages = Counter(locator.locate(as_cough(ears.hear(at))).cage for at in places_m)
    assert cages.pop(None) >= {"spread": 57, "board": 36}[layout]
    assert max(cages.values(), default=0) <= 6


def test_a_dead_microphone_widens_the_doubt():
    whole, maimed = trial(SPREAD, 16), trial(SPREAD, 16, spoil=lambda audio: audio * np.float32([1, 0, 1, 1]))
    assert sum(cage in located.candidates for cage, located in maimed) > len(maimed) / 2
    assert mean_claim(maimed) < min(share_right(maimed) + 0.05, mean_claim(whole) - 0.3)


def test_a_board_goes_on_without_a_microphone_that_turned_to_noise():
    rng = np.random.default_rng(0)
    answers = trial(*LAYOUTS["board"], spoil=lambda audio: np.c_[audio[:, :3], rng.normal(0, 0.1, len(audio))])
    assert share_right(answers) > 0.6


def test_which_microphones_are_used():
    clip = Ears(SPREAD).hear(HEN).T * 2**18
    assert usable_mics(clip * [[1], [8], [1], [0.2]], BEFORE, {0: "clipped"}) == [0, 1, 2, 3]
    assert usable_mics(clip, BEFORE, {2: "noisy"}) == [0, 1, 3]
    assert usable_mics(clip[[0, 1, 2, 3, 1]], BEFORE, {}) == [0, 2, 3]


def test_two_arrays_count_a_cough_once_even_at_their_seam():
    second_m = np.add(SPREAD, [9.6, 0, 0])
    farm, pair = one_aisle(SPREAD, second_m, columns=32), [Ears(SPREAD), Ears(second_m)]
    locator, rng, outcomes = Locator(farm), np.random.default_rng(0), Counter()
    for _, at in hens(one_aisle(columns=8), 60, rng):
        sound = synthesise("cough", rng)
        heard = [as_cough(ears.hear(np.add(at, [7.2, 0, 0]), sound), f"m{index}") for index, ears in enumerate(pair)]
        outcomes[tuple(sorted(locator.locate(cough).outcome for cough in heard))] += 1
    assert outcomes["neighbour", "placed"] >= 52
    assert outcomes["neighbour", "neighbour"] <= 1


def test_each_cage_goes_to_the_array_beside_it_or_to_none():
    farm = one_aisle(SPREAD, np.add(SPREAD, [9.6, 0, 0]), columns=60)
    owners = assign_cages(farm.houses[0].aisles[0])[0].reshape(2, 60, 4)
    assert [set(owners[:, first:last].flat) for first, last in ((0, 13), (19, 36), (36, 60))] == [{0}, {1}, {-1}]
