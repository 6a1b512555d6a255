import numpy as np
import pytest
from msgspec.structs import replace

from flockear.audio import Pcm
from flockear.behavior.calls import find_calls
from flockear.behavior.model import BehaviorModel, Cluster, load_behavior_model
from flockear.behavior.tag import tag_calls
from flockear.messages import Sound, Sounds, decode, encode
from flockear.training.behavior.clusters import renamed
from tests.behavior.aisle import FAR, NEAR, all_normal, note, record

SHIPPED = load_behavior_model(None)


def tagged(events, seconds=5):
    return [sound for pair in all_normal(record(events, seconds)) for sound in tag_calls(*pair, MODEL).sounds]


def clucks(start_s, count, place=NEAR):
    return [(start_s + 0.3 * index, note(0.08, 330), place) for index in range(count)]


def cluster_around(name, events):
    (call,) = find_calls(*next(all_normal(record(events))))
    return Cluster(name=name, centroid=SHIPPED.encoder.embed(call.audio).tolist(), reach=4, calls=1)


MODEL = BehaviorModel(
    SHIPPED.encoder,
    SHIPPED.scale,
    [cluster_around("clucks", clucks(2, 4, FAR)), cluster_around("whine", [(2, note(0.8), FAR)])],
)


def test_syllables_share_their_calls_behaviour_and_a_pause_begins_another():
    sounds = tagged([*clucks(1, 3), (3.2, note(0.7), NEAR)])
    assert [sound.continues_call for sound in sounds] == [False, True, True, False]
    assert [sound.behavior for sound in sounds] == ["clucks", "clucks", "clucks", "whine"]


def test_a_hen_in_another_cage_makes_a_call_of_her_own():
    assert [sound.continues_call for sound in tagged(clucks(1, 1) + clucks(1.3, 1, FAR))] == [False, False]


@pytest.mark.parametrize("start_s", [4.05, 4.3, 4.6, 4.9])
def test_a_call_across_two_chunks_counts_once(start_s):
    assert [sound.continues_call for sound in tagged(clucks(start_s, 4), 8)] == [False, True, True, True]


def test_endless_clucking_is_several_calls():
    assert sum(not sound.continues_call for sound in tagged(clucks(0.5, 13))) == 2


def test_in_a_crowd_only_the_clearest_of_the_faint_calls_is_described():
    whines = [(0.3 + 0.95 * index, note(0.45) * 0.08 * (1 + (index == 1) / 3), NEAR) for index in range(5)]
    everything = Cluster(name="any", centroid=[0.0] * SHIPPED.encoder.size, reach=1e9, calls=1)
    model = BehaviorModel(SHIPPED.encoder, SHIPPED.scale, [everything])
    few, crowd = (tag_calls(*next(all_normal(record(some))), model).sounds for some in (whines[:4], whines))
    assert [sound.behavior for sound in few] == ["any"] * 4
    assert [sound.behavior for sound in crowd] == ["unknown", "any", "unknown", "unknown", "unknown"]


def test_sounds_say_which_bundle_named_them():
    (heard,) = all_normal(record([]))
    models = SHIPPED, load_behavior_model(), renamed(SHIPPED, {"1": "egg song"})
    first, again, other = (tag_calls(*heard, model).behavior_model for model in models)
    assert first == again != other


def test_a_chicks_peep_is_far_from_every_hens_call():
    assert [sound.behavior for sound in tagged([(2, note(0.2, 3000), NEAR)])] == ["unknown"]


def test_gain_and_a_faulty_microphone_do_not_change_the_tags():
    audio = record([*clucks(1, 3), (3, note(0.7), NEAR)])
    ((chunk, sounds),) = all_normal(audio)
    expected = tag_calls(chunk, sounds, MODEL)
    audio[:, 3] = np.random.default_rng(0).uniform(-0.5, 0.5, len(audio))
    assert tag_calls(replace(chunk, pcm=Pcm.from_audio(audio / 64), faults={3: "noisy"}), sounds, MODEL) == expected


@pytest.mark.parametrize("seed", range(20))
def test_only_normal_sounds_change_and_each_gets_a_behaviour(seed):
    rng = np.random.default_rng(seed)
    audio = rng.normal(0, 0.1, (rng.integers(100, 200_000), rng.integers(1, 5))).astype(np.float32) * (seed % 4 > 0)
    for chunk, empty in all_normal(audio):
        edges = np.unique(rng.integers(chunk.start_sample, chunk.end_sample, 16)).tolist()
        given = [
            Sound(
                start_sample=a, end_sample=b, label=str(rng.choice(["cough", "normal", "noise"])), cough_probability=0
            )
            for a, b in zip(edges[::2], edges[1::2], strict=False)
        ]
        result = decode(encode(tag_calls(chunk, replace(empty, sounds=given), MODEL)), Sounds)
        assert [replace(sound, behavior=None, continues_call=False) for sound in result.sounds] == given
        assert [sound.behavior is not None for sound in result.sounds] == [sound.label == "normal" for sound in given]
