import tracemalloc
from collections import Counter
from itertools import islice

import numpy as np
import pytest

from flockear.audio import RATE
from flockear.farm.cages import Cage, cage_centres_m, cage_size_m
from flockear.simulation.examples import example_farm
from flockear.simulation.houses import aisle_origins_m, room_around
from flockear.simulation.scenes import LEVEL, Scene
from flockear.simulation.settings import Settings
from flockear.simulation.sounds import KINDS, band_level, synthesise
from tests.report.reports import farm_of

SICK = Cage.parse("h1/a1/R007-3")


@pytest.mark.parametrize(("label", "kind"), [(label, kind) for label in KINDS for kind in KINDS[label]])
def test_each_kind_of_sound_varies_with_the_seed_alone(label, kind):
    first, again, other = (synthesise(label, np.random.default_rng(seed), kind) for seed in (1, 1, 2))
    assert np.array_equal(first, again)
    assert not np.array_equal(first, other)
    assert 0.2 < band_level(first) < 1.001
    assert first[0] == first[-1] == 0


def test_a_seed_fixes_the_audio():
    first, again, other = (Scene(example_farm(), Settings(seed=seed)).audio(3.3) for seed in (1, 1, 2))
    assert first.shape == (52_800, 4)
    assert np.array_equal(first, again)
    assert not np.array_equal(first, other)


def test_the_sick_cage_coughs_in_bouts_and_the_rest_rarely():
    events = list(Scene(example_farm(), Settings(sick=(SICK,), sick_from_s=600)).events(2400))
    assert [event.start_s for event in events] == sorted(event.start_s for event in events)
    coughs = [event for event in events if event.label == "cough"]
    (first, _), (_, second) = Counter(event.cage for event in coughs).most_common(2)
    assert (first, second < 5) == (SICK, True)
    onsets_s = np.array([event.start_s for event in coughs if event.cage == SICK])
    assert (onsets_s < 600).sum() <= 1
    assert 15 < 1800 / (np.diff(onsets_s) > 1.01).sum() < 20


@pytest.mark.parametrize("spaced", [False, True])
def test_with_no_sick_cage_coughs_come_from_inside_every_cage(spaced):
    farm = example_farm()
    aisle = farm.site(None).aisle
    events = list(Scene(farm, Settings(sounds_per_s=2, cough_share=0.5, spaced=spaced)).events(2000))
    coughs = [event for event in events if event.label == "cough"]
    assert (len(events), len(coughs)) == pytest.approx((4000, 2000), rel=0.06)
    assert len({event.cage for event in coughs}) == 128
    centres_m = cage_centres_m(aisle)[[event.cage.index_in(aisle) for event in events]]
    assert (np.abs([event.position_m for event in events] - centres_m) < cage_size_m(aisle) / 2).all()
    assert (np.diff([event.start_s for event in events]).min() > 0.37) == spaced


@pytest.mark.parametrize("from_s", [0.5, 47.7, 48.0, 333.3])
def test_a_late_listener_hears_the_same_flock(from_s):
    flock = Scene(example_farm(), Settings(sick=(SICK,), sick_from_s=20)).flocks["h1", "a1"]
    whole = (event for event in flock.events() if event.start_s >= from_s)
    assert [event.seed for event in islice(flock.events(from_s), 80)] == [event.seed for event in islice(whole, 80)]


def test_arrays_in_two_aisles_hear_the_same_coughs_at_the_true_times():
    farm = farm_of(aisles=2)
    scene = Scene(farm, Settings(sick=(SICK,), sounds_per_s=0, snr_db=60, bout_every_s=5))
    room, origins_m = room_around(farm.houses[0], 0.5), aisle_origins_m(farm.houses[0])
    for _, aisle, array in farm.sites.values():
        audio, expected = scene.audio(8, array.id), np.zeros((10 * RATE, 4))
        for event in scene.events(8):
            heard = room.hear(LEVEL * scene.sound(event), event.position_m, array.mics_m + origins_m[aisle.id])
            expected[round(event.start_s * RATE) :][: len(heard)] += heard
        assert (audio - expected[: 8 * RATE]).std() < 0.05 * expected.std()


@pytest.mark.parametrize("snr_db", [-5, 10, 25])
def test_the_fans_lie_snr_below_a_sound(snr_db):
    quiet, loud = (Scene(example_farm(), Settings(snr_db=snr_db, sounds_per_s=rate)) for rate in (0, 1))
    fans = quiet.audio(8)
    event = next(loud.events(60))
    room, mics_m = room_around(loud.farm.houses[0], 0.5), loud.farm.site(None).array.mics_m
    at_1_m = room.hear(loud.sound(event), event.position_m, mics_m)[:800]
    alone = (loud.audio(8) - fans)[round(event.start_s * RATE) :][:800]
    fan_level = np.mean([band_level(channel) for channel in fans.T])
    assert 20 * np.log10(alone.std() / at_1_m.std() / fan_level) == pytest.approx(snr_db, abs=0.5)


def test_memory_does_not_grow_with_the_length():
    tracemalloc.start()
    blocks, held = Scene(example_farm(), Settings(sick=(SICK,))).blocks(), []
    for _ in range(2):
        assert sum(1 for _ in islice(blocks, 240)) == 240
        held.append(tracemalloc.get_traced_memory()[0])
    tracemalloc.stop()
    assert held[1] - held[0] < 3e6  # a minute of audio is 15 MB
