import numpy as np

from flockear.behavior.model import load_behavior_model
from flockear.training.behavior.encoder import make_examples, train_encoder
from flockear.training.behavior.traits import Traits, to_embedding, to_traits
from flockear.training.behavior.voices import invent_call
from tests.behavior.aisle import NEAR, note, record


def error_against_guessing(encoder):
    """For each trait, on calls that no training has heard."""
    rng = np.random.default_rng(12345)
    voices = [invent_call(rng) for _ in range(60)]
    wanted = np.array([to_embedding(voice.traits) for voice in voices])
    audio = [np.pad(voice.audio, 1600) + rng.normal(0, 0.03, len(voice.audio) + 3200).astype("f") for voice in voices]
    return np.abs(np.array([encoder.embed(one)[: len(Traits._fields)] for one in audio]) - wanted).mean(0) / np.abs(
        wanted - wanted.mean(0)
    ).mean(0)


def test_the_shipped_encoder_hears_every_trait():
    assert (error_against_guessing(load_behavior_model().encoder) < 0.6).all()


def test_it_hears_rhythm_and_pitch_through_a_room():
    audio = record([(0.1 + 0.3 * index, note(0.1, 500), NEAR) for index in range(4)], seconds=2)
    traits = to_traits(load_behavior_model().encoder.embed(audio[:20_000, 0]))
    assert 3 < traits.syllables < 5.3
    assert 0.06 < traits.longest_s < 0.15
    assert 430 < traits.pitch_hz < 600


def test_a_short_training_learns_how_long_a_call_is():
    rng = np.random.default_rng(0)
    assert error_against_guessing(train_encoder(make_examples(rng, 400), rng))[2] < 0.75
