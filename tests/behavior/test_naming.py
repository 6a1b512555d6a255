"""A name is learned only where it holds on calls that were left out."""

import numpy as np

from flockear.training.behavior.naming import Examples, learn_names

PLAYS, SIZE = 8, 32


def learned(places, seed=0):
    """`places` gives each label's number of calls, and how far from the others they lie. A call's plays are alike."""
    rng = np.random.default_rng(seed)
    labels = [label for label, (count, _) in places.items() for _ in range(count)]
    calls = rng.normal(size=(len(labels), SIZE))
    for axis, (label, (_, distance)) in enumerate(places.items()):
        calls[np.array(labels) == label, 8 * axis : 8 * axis + 8] += distance
    played = np.arange(len(labels)).repeat(PLAYS)
    examples = Examples(calls[played] + rng.normal(0, 0.1, (len(played), SIZE)), played, np.ones(len(played), bool))
    return {name.name: name for name in learn_names(examples, labels, np.arange(len(labels)), seed)}


def test_a_behaviour_that_sounds_different_is_named_and_two_that_sound_alike_are_not():
    names = learned({"plain": (30, 3), "one": (30, 0), "other": (30, 0)})
    assert [name for name in names if names[name].threshold] == ["plain"]
    assert names["plain"].right > 0.9


def test_labels_that_mean_nothing_seldom_give_a_name_though_every_call_can_be_memorised():
    runs = [learned({"one": (15, 0), "other": (15, 0), "third": (15, 0)}, seed) for seed in range(10)]
    assert sum(name.threshold is not None for names in runs for name in names.values()) <= 3


def test_a_label_with_too_few_calls_to_check_is_not_learned():
    assert set(learned({"one": (10, 3), "other": (10, 3), "rare": (4, 3)})) == {"one", "other", "unknown"}
    assert learned({"one": (10, 3), "rare": (4, 3)}) == {}
