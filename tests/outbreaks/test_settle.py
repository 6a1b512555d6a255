import random

import pytest

from flockear.farm import Farm
from flockear.outbreaks.settle import settle
from tests.outbreaks.barn import BESIDE, SICK, START, cough, farm_settings, make_farm

SEAM = make_farm(columns=32, arrays_at_m=(4.8, 14.4))
LAST, FIRST = "h1/a1/L016-2", "h1/a1/L017-2"


def boards():
    settings = farm_settings(aisles=3)
    for aisle in settings["houses"][0]["aisles"]:
        aisle["arrays"][0]["mics_m"] = [[4, 0, 1.5], [4.05, 0, 1.5], [4, 0, 1.55], [4.05, 0.02, 1.55]]
    return Farm.model_validate(settings)


def heard(at_s, cage, x_m, clarity_db, **fields):
    return cough(START + at_s, cage, position_m=(x_m, 0.8, 1.2), clarity_db=clarity_db, **fields)


def cages(coughs, farm):
    return [(each.outcome, each.cage) for each in settle(coughs, farm)]


def test_a_cough_at_a_seam_counts_for_the_array_that_heard_it_best():
    both = [heard(1, LAST, 9.4, 12), heard(1.03, FIRST, 9.8, 15, array="h1-a1b")]
    assert cages(both, SEAM) == [("neighbour", None), ("placed", FIRST)]


def test_a_doubtful_cage_at_an_arrays_end_gives_way_to_a_sure_one_further_along():
    both = [heard(1, LAST, 9.4, 12, probability=0.4), heard(1, "h1/a1/L026-3", 15.2, 11, array="h1-a1b", probability=1)]
    assert cages(both, SEAM) == [("neighbour", None), ("placed", "h1/a1/L026-3")]


def test_a_cough_that_each_array_leaves_to_the_other_counts_once():
    both = [heard(1, None, 9.8, 12, outcome="neighbour"), heard(1, None, 9.4, 9, outcome="neighbour", array="h1-a1b")]
    assert cages(both, SEAM) == [("unclear", None), ("neighbour", None)]


@pytest.mark.parametrize(("later_s", "x_m", "cage"), [(0.4, 9.8, FIRST), (0, 17.1, "h1/a1/L029-2")])
def test_two_coughs_apart_in_time_or_place_are_two(later_s, x_m, cage):
    both = [heard(1, LAST, 9.4, 12, probability=1), heard(1 + later_s, cage, x_m, 15, array="h1-a1b", probability=1)]
    assert [each.cage for each in settle(both, SEAM)] == [LAST, cage]


def test_a_board_gives_a_cough_up_to_the_next_aisle_but_not_to_one_out_of_earshot():
    own = heard(1, SICK, 3.9, 8)
    assert cages([own, heard(1, "h1/a2/R007-3", 3.9, 14)], boards())[0] == ("neighbour", None)
    assert cages([own, heard(1, "h1/a3/R007-3", 3.9, 14)], boards())[0] == ("placed", SICK)


def test_a_spread_array_keeps_the_cage_that_it_measured_and_the_next_aisles_echo_is_not_counted():
    coughs = [heard(1, SICK, 3.9, 8), heard(1, None, 4.2, 14, outcome="outside", array="h1-a2")]
    assert cages(coughs, make_farm(aisles=2)) == [("placed", SICK), ("neighbour", None)]


def test_a_bout_outvotes_its_doubtful_cough_but_not_a_sure_one():
    doubtful = cough(START + 0.5, BESIDE, probability=0.5, candidates={BESIDE: 0.5, SICK: 0.4})
    _, moved, _, sure = settle([cough(START), doubtful, cough(START + 1), cough(START + 2, BESIDE)], SEAM)
    assert (moved.cage, sure.cage) == (SICK, BESIDE)
    assert 0.5 < moved.cage_probability < 0.9
    assert sum(moved.candidates.values()) <= 1
    assert settle([doubtful, cough(START + 20)], SEAM)[0] == doubtful


@pytest.mark.parametrize("seed", range(3))
def test_the_order_of_the_coughs_changes_nothing(seed):
    rng = random.Random(seed)
    sides = [(LAST, 9.4, "h1-a1"), (FIRST, 9.8, "h1-a1b")]
    coughs = [
        heard(rng.uniform(0, 20), cage, x_m, rng.choice([10, 12]), array=array)
        for cage, x_m, array in rng.choices(sides, k=60)
    ]
    shuffled = rng.sample(coughs, len(coughs))
    assert {each.id: each for each in settle(shuffled, SEAM)} == {each.id: each for each in settle(coughs, SEAM)}
