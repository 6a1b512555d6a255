import numpy as np
import pytest

from flockear.farm.cages import cage_centres_m
from flockear.farm.coverage import HEARD_M, assign_cages
from flockear.simulation.trials import SPREAD, one_aisle


def hung(count, spacing_m, start_m=1.0):
    return np.c_[start_m + spacing_m * np.arange(count), np.resize(SPREAD[:, 1:], (count, 2))]


def assigned(*arrays, columns):
    aisle = one_aisle(*arrays, columns=columns).houses[0].aisles[0]
    return *assign_cages(aisle), cage_centres_m(aisle)[:, 0]


def test_a_long_array_covers_its_whole_aisle_in_any_order_of_channels():
    mics_m = hung(64, 2.35)
    owners, chances, _ = assigned(mics_m, columns=250)
    assert (owners == 0).all()
    assert chances.min() > 0.7
    assert assigned(np.random.default_rng(0).permutation(mics_m), columns=250)[1] == pytest.approx(chances)


@pytest.mark.parametrize("count", [1, 2, 3])
def test_a_few_microphones_answer_for_the_cages_that_they_hear(count):
    mics_m = hung(count, 20, start_m=15)
    owners, chances, along_m = assigned(mics_m, columns=160)
    assert ((owners == 0) == (abs(along_m[:, None] - mics_m[:, 0]).min(axis=1) < HEARD_M)).all()
    assert not chances.any()


def test_a_thin_array_answers_for_all_of_its_stretch():
    assert (assigned(hung(4, 10.8, start_m=3.2), columns=70)[0] == 0).all()


def test_a_recorder_takes_only_what_no_array_can_name_and_shares_with_the_next():
    owners, _, along_m = assigned([(9, 0, 3)], SPREAD, [(21, 0, 3)], columns=40)
    assert (owners == np.select([along_m < 11.8, along_m < 15], [1, 0], 2)).all()
