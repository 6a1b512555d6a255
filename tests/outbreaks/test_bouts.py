import random

import numpy as np
import pytest

from flockear.outbreaks.bouts import CAGE_TALLY, tally_house
from flockear.outbreaks.hours import Hour, pack_cough, unpack_codes
from tests.outbreaks.barn import BESIDE, SICK, START, cough, make_farm

SITE = make_farm().site("h1-a1")
FAR = "h1/a1/L001-1"


def tally(coughs, *, heard=b"\xff" * 450, **rest):
    records = b"".join(pack_cough(located, SITE)[1] for located in coughs)
    return tally_house({"a": Hour(bytearray(records), bytearray(heard), **rest)}, {"a": 0}, {})["a"]


def bouts_by_cage(summed):
    cages = np.frombuffer(summed.cages, CAGE_TALLY)
    places = zip(*unpack_codes(cages["code"]), cages["bouts"].tolist(), strict=True)
    return {f"h1/a1/{'LR'[side]}{column + 1:03}-{tier + 1}": round(bouts, 2) for side, column, tier, bouts in places}


def sure(at_s, cage=SICK):
    return cough(START + at_s, cage, probability=1)


@pytest.mark.parametrize(
    ("times_s", "bouts"),
    [([0, 0.4, 0.8, 3], 1), ([0, 15, 30], 3), ([0, 7, 14, 21], 1), (list(range(0, 450, 2)), 10)],
)
def test_bursts_close_together_are_one_bout_but_not_for_ever(times_s, bouts):
    assert bouts_by_cage(tally(map(sure, times_s))) == {SICK: bouts}


def test_a_bout_is_shared_among_the_cages_it_was_placed_in():
    coughs = [sure(0), sure(0.4), sure(0.5, FAR), sure(0.8, BESIDE), sure(1.2)]
    assert bouts_by_cage(tally(coughs)) == {SICK: 0.75, BESIDE: 0.25, FAR: 1}


def test_the_localizers_probabilities_weigh_a_bout():
    unsure = cough(START, probability=0.6, candidates={SICK: 0.6, BESIDE: 0.2})
    assert bouts_by_cage(tally([unsure])) == {SICK: 0.6, BESIDE: 0.2}


def test_coughs_with_no_cage_count_for_the_house_unless_another_array_counts_them():
    outcomes = ["unclear", "outside", "neighbour"]
    summed = tally([cough(START + 60 * n, None, outcome=outcome) for n, outcome in enumerate(outcomes)])
    assert (summed.bouts, summed.cages) == (2, b"")


def test_a_bout_counts_only_once_its_second_was_heard():
    summed = tally([sure(3), sure(100)], heard=b"\xff")
    assert (summed.heard_s, bouts_by_cage(summed)) == (8, {SICK: 1})


def test_time_whose_coughs_have_not_been_located_yet_is_not_heard():
    assert tally([sure(99.5)], tagged=5).heard_s == 100
    assert tally([], tagged=5).heard_s == 0


@pytest.mark.parametrize("seed", range(5))
def test_the_order_of_arrival_changes_nothing(seed):
    rng = random.Random(seed)
    coughs = [sure(rng.uniform(0, 600), rng.choice([SICK, BESIDE, FAR])) for _ in range(200)]
    summed = tally(coughs)
    assert tally(rng.sample(coughs, len(coughs))) == summed
    assert sum(bouts_by_cage(summed).values()) == pytest.approx(summed.bouts, abs=0.02)
