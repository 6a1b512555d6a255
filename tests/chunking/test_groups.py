from itertools import pairwise

import numpy as np
import pytest

from flockear.chunking.groups import EARSHOT_M, MOST, group_mics, mics_around


def hung(seed):
    rng = np.random.default_rng(seed)
    return tuple(rng.permutation(rng.uniform(0.3, rng.uniform(1, 14), rng.integers(1, 65)).cumsum()).tolist())


@pytest.mark.parametrize("seed", range(30))
def test_every_microphone_is_in_its_home_group_and_neighbours_share_a_group(seed):
    along_m = hung(seed)
    members, homes, _ = group_mics(along_m)
    assert all(mic in members[home] for mic, home in enumerate(homes))
    order = np.argsort(along_m)
    for pair in pairwise(order):
        assert any(set(pair) <= set(group) for group in members)


@pytest.mark.parametrize("seed", range(30))
def test_a_cough_is_placed_by_a_few_microphones_near_it(seed):
    along_m = hung(seed)
    for mic, x_m in enumerate(along_m):
        around = mics_around(along_m, mic)
        assert mic in around
        assert len(around) <= MOST
        assert all(abs(along_m[other] - x_m) <= EARSHOT_M for other in around)


def test_a_short_array_is_one_group():
    assert group_mics((1.0, 3.5, 6.1, 8.6)).members.tolist() == [[0, 1, 2, 3]]
