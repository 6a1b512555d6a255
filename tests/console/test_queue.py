from collections import Counter

import numpy as np

from flockear_services.console.queue import next_sound
from flockear_services.console.reviews import set_verdict
from tests.console.site import stored
from tests.outbreaks.barn import START


def answer(folder, count):
    asked = []
    while len(asked) < count and (sound := next_sound(folder)):
        set_verdict(folder, sound["id"], "cough")
        asked.append(sound)
    return asked


def test_a_rare_kind_of_sound_comes_early_however_sure_the_model_is(folder):
    rng = np.random.default_rng(0)
    for second in range(100):
        stored(folder, START + second, embedding=rng.normal(0, 0.1, 8), probability=0.6)
    rare = {stored(folder, START + 100 + n, embedding=rng.normal(1, 0.1, 8), probability=0.99) for n in range(4)}
    assert [sound["id"] in rare for sound in answer(folder, 3)] == [False, True, False]


def test_it_takes_nights_in_turn_and_asks_about_sounds_that_were_not_called_coughs(folder):
    for number in range(90):
        stored(folder, START + number % 3 * 86_400 + number, label="cough" if number < 45 else "noise")
    asked = answer(folder, 30)
    assert list(Counter(sound["night"] for sound in asked).values()) == [10, 10, 10]
    assert sum(not sound["called"] for sound in asked) == 6


def test_every_sound_is_asked_once_even_across_a_change_of_network(folder):
    ids = [stored(folder, START + n, network=f"net{n % 2}", embedding=np.ones(8 + n % 2)) for n in range(9)]
    assert sorted(sound["id"] for sound in answer(folder, 20)) == ids
