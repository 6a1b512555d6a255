import itertools

import numpy as np
import pytest
from msgspec.structs import replace

from flockear.audio import RATE
from flockear.chunking.chunks import array_chunks
from flockear.chunking.excerpts import cut_sound
from flockear.errors import DeploymentError
from flockear.location.planning.layouts import hang
from flockear.location.wiring.arrivals import DETOURS, time_arrivals
from flockear.location.wiring.verdicts import Correction, correction, wiring_faults
from flockear.location.wiring.watch import Watch
from flockear.simulation.benchmark import full_house
from flockear.simulation.trials import BOARD, SPREAD, Ears, one_aisle
from tests.location.aisles import clap
from tests.support.arrivals import exchanged, flock_arrivals


def planned(count, columns):
    (mics_m,) = hang(one_aisle(columns=columns).houses[0].aisles[0], count, count)
    return one_aisle(mics_m, columns=columns), np.array(mics_m)


(FOUR, FOUR_M), (EIGHT, EIGHT_M) = planned(4, 16), planned(8, 16)


def verdict(farm, arrivals, last=None):
    watch = Watch(farm.site(None), last)
    for one in arrivals:
        watch.add(one)
    return watch.judge()


def chunk_of_a_clap(mics_m, place_m):
    ears = Ears(mics_m)
    audio = ears.fans[: 5 * RATE].copy()
    heard = ears.room.hear(clap(ears.rng) * 0.02, place_m, ears.mics_m)
    audio[RATE:][: len(heard)] += heard
    return next(array_chunks([audio], one_aisle(mics_m).site(None).array, 0))


def test_a_loud_sound_is_timed_to_a_sample_or_two():
    ranges_m = np.linalg.norm(SPREAD - (place_m := (4, -0.8, 1.2)), axis=1)
    timing, *_ = time_arrivals(chunk_of_a_clap(SPREAD, place_m)).timings
    assert timing == pytest.approx(dict(enumerate((ranges_m - ranges_m[1]) / 343.8 * RATE)), abs=2)


def test_a_board_is_not_timed():
    assert time_arrivals(chunk_of_a_clap(BOARD, (2, 0.8, 2))) is None


@pytest.mark.parametrize("pair", list(itertools.combinations(range(4), 2)), ids=str)
def test_every_swap_of_four_is_named(pair):
    (swap,) = verdict(FOUR, flock_arrivals(FOUR, exchanged(FOUR_M, *pair), 15)).swapped
    assert pair in swap


def test_swaps_that_sound_alike_are_both_named_by_the_farm_files_channels():
    farm = one_aisle(SPREAD)
    array = farm.site(None).array
    found = verdict(farm, flock_arrivals(farm, exchanged(SPREAD, 1, 2), 15))
    assert [fault[:2] for fault in wiring_faults(found, array)] == [("swapped", "0 and 3, or else 1 and 2")]
    assert correction(found, array, 0).distrusted == {0, 1, 2, 3}


def test_two_swaps_on_a_long_array_cost_only_their_own_microphones():
    farm, mics_m = planned(12, 50)
    found = verdict(farm, flock_arrivals(farm, exchanged(exchanged(mics_m, 1, 2), 5, 10), 30))
    assert (found.swapped, found.misplaced) == ([[(1, 2)], [(5, 10)]], [])


def test_a_microphone_that_was_moved_is_named():
    moved_m = EIGHT_M + np.outer(np.arange(8) == 3, (0.5, 0, -0.3))
    assert verdict(EIGHT, flock_arrivals(EIGHT, moved_m, 30)).distrusted == {3}


@pytest.mark.parametrize(("farm", "mics_m"), [(FOUR, FOUR_M), (EIGHT, EIGHT_M)], ids=["four", "eight"])
def test_a_sound_array_needs_no_correction(farm, mics_m):
    taped_m = mics_m + np.random.default_rng(0).uniform(-0.02, 0.02, mics_m.shape)
    found = verdict(farm, flock_arrivals(farm, taped_m, 120))
    assert correction(found, farm.site(None).array, found.end_sample) == Correction()


def test_a_hot_afternoon_is_followed_and_says_nothing_of_the_next_day():
    found, array = verdict(EIGHT, flock_arrivals(EIGHT, EIGHT_M, 15, temperature_c=33)), EIGHT.site(None).array
    assert correction(found, array, found.end_sample) == (pytest.approx(33, abs=3), frozenset())
    assert correction(found, array, found.end_sample + 24 * 3600 * RATE) == Correction()


def test_four_microphones_take_the_speed_of_sound_from_the_floors_echo():
    scene = full_house("spread", "night", coughs_per_minute=30, seed=1)
    house, _, array = site = scene.farm.site(None)
    watch = Watch(site._replace(house=house.model_copy(update={"temperature_c": house.temperature_c - 12})))
    onsets = [round(event.start_s * RATE) for event in scene.events(90)]
    for chunk in array_chunks(scene.blocks(seconds=90), array, 0):
        own = [at for at in onsets if chunk.start_sample <= at < chunk.end_sample]
        if arrivals := time_arrivals(chunk, [cut_sound(chunk, at, at + RATE // 5) for at in own]):
            watch.add(arrivals)
    assert watch.judge().temperature_c == pytest.approx(house.temperature_c, abs=3)


def test_echoes_that_are_not_the_floors_change_nothing():
    rng, watch = np.random.default_rng(0), Watch(FOUR.site(None))
    for arrivals in flock_arrivals(FOUR, FOUR_M, 240):
        echoes = {mic: rng.choice(DETOURS, 2).tolist() for mic in arrivals.timings[0]}
        watch.add(replace(arrivals, echoes=(echoes,)))
        assert watch.wiring.temperature_c is None


def test_a_clanking_feeder_counts_as_one_sound():
    feeder = itertools.repeat(("", (3, 0.8, 1)))
    arrivals = flock_arrivals(FOUR, exchanged(FOUR_M, 0, 1), 3, places=feeder)
    assert not verdict(FOUR, 10 * list(arrivals)).distrusted


def test_a_fault_outlasts_a_restart_and_silence_and_ends_with_its_mending():
    found = verdict(FOUR, flock_arrivals(FOUR, exchanged(FOUR_M, 0, 1), 15))
    assert verdict(FOUR, [], found).swapped == found.swapped != []
    assert not verdict(FOUR, flock_arrivals(FOUR, FOUR_M, 5, from_minute=15), found).distrusted
    corrected = one_aisle(exchanged(FOUR_M, 0, 1)).site(None).array
    assert (correction(found, corrected, 0), wiring_faults(found, corrected)) == (Correction(), [])


def test_timings_of_another_array_are_refused():
    with pytest.raises(DeploymentError, match="same farm file"):
        verdict(FOUR, flock_arrivals(EIGHT, EIGHT_M, 1))
