import msgspec
import numpy as np
import pytest

from flockear.audio import RATE
from flockear.messages import Cough, Sounds, decode, encode
from flockear.recognition.bundle import COUGH
from flockear.recognition.classify import classify
from flockear.recognition.model import load_model
from tests.recognition.audio import CLIP_MODEL, add, chunks_of, hiss, sound_of

MODEL = load_model()
TIMES = np.arange(12 * RATE)[:, None] / RATE
GATE = TIMES % 1.3 < 0.25


def cough_and_cluck(channels=4):
    return add(add(hiss(5, channels), 1, sound_of("cough")), 3, sound_of("normal", kind="cluck"))


@pytest.mark.parametrize("channels", [1, 4, 16])
@pytest.mark.parametrize("model", [MODEL, load_model(CLIP_MODEL)], ids=["frames", "clips"])
def test_a_cough_is_told_from_a_cluck_and_carries_its_clip(model, channels):
    (chunk,) = chunks_of(cough_and_cluck(channels), start_sample=1000)
    sounds, (cough,), _ = classify(chunk, model)
    assert [sound.label == "cough" for sound in sounds.sounds] == [True, False]
    assert sounds.model == cough.model == model.name
    assert cough.start_sample - cough.pcm_start_sample == 0.2 * RATE
    assert cough.pcm == chunk.pcm.cut(cough.pcm_start_sample - 1000, cough.end_sample - 1000 + RATE // 10)
    assert (decode(encode(sounds), Sounds), decode(encode(cough), Cough)) == (sounds, cough)


def test_a_cough_starts_when_its_first_channel_hears_it():
    audio = add(add(hiss(4, 2), 2, sound_of("cough"), 18, [0]), 2.06, sound_of("cough"), 26, [1])
    _, (cough,), _ = classify(chunks_of(audio)[0], MODEL)
    assert cough.start_sample / RATE == pytest.approx(2, abs=0.03)


def test_the_embeddings_are_those_that_the_head_judged():
    sounds, _, embeddings = classify(chunks_of(cough_and_cluck())[0], MODEL)
    assert MODEL.head.probabilities(embeddings)[:, COUGH].tolist() == [one.cough_probability for one in sounds.sounds]


def test_faults_are_passed_on_and_an_array_with_no_healthy_channel_hears_nothing():
    (chunk,) = chunks_of(cough_and_cluck(2))
    sounds, (cough,), _ = classify(msgspec.structs.replace(chunk, faults={0: "dead"}), MODEL)
    assert sounds.faults == cough.faults == {0: "dead"}
    assert classify(msgspec.structs.replace(chunk, faults={0: "dead", 1: "dead"}), MODEL)[0].sounds == []


def test_a_board_is_heard_through_its_first_two_healthy_microphones():
    (chunk,) = chunks_of(add(hiss(5, 4), 1, sound_of("cough"), channel=[2]))
    board = msgspec.structs.replace(chunk, is_board=True)
    assert classify(board, MODEL)[1] == []
    assert len(classify(msgspec.structs.replace(board, faults={0: "dead"}), MODEL)[1]) == 1


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("frames", [1, 2, 199, 200, 799, 800, 1000, 5 * RATE + 1, 5 * RATE + 900])
def test_audio_of_any_length_gives_valid_messages(frames):
    audio = add(hiss(6), max(frames / RATE - 0.1, 0.03), sound_of("cough"), snr_db=35)[:frames]
    results = [classify(chunk, MODEL)[0] for chunk in chunks_of(audio)]
    assert sum(decode(encode(sounds), Sounds).seconds for sounds in results) == pytest.approx(frames / RATE)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    "audio",
    [
        pytest.param(np.zeros_like(TIMES), id="silence"),
        pytest.param(np.ones_like(TIMES), id="stuck"),
        pytest.param(hiss(12), id="white noise"),
        pytest.param(np.cumsum(hiss(12), axis=0) / 10, id="rumble"),
        *(pytest.param(np.sin(2 * np.pi * hz * TIMES), id=f"{hz} Hz") for hz in (50, 440, 1000, 1333, 3100)),
        pytest.param(np.sin(2 * np.pi * 1200 * TIMES) * GATE, id="beeps in silence"),
        pytest.param(np.sign(np.sin(2 * np.pi * 300 * TIMES)), id="clipped tone"),
        pytest.param(np.clip(hiss(12) * 3000, -1, 1), id="clipped noise"),
        pytest.param(np.clip(hiss(12) * (1 + 3000 * GATE), -1, 1), id="clipped blasts"),
    ],
)
def test_what_is_no_bird_gives_no_cough_and_no_nan(audio):
    for chunk in chunks_of(audio.astype(np.float32)):
        _, coughs, embeddings = classify(chunk, MODEL)
        assert coughs == []
        assert np.isfinite(embeddings).all()


@pytest.mark.parametrize("seed", range(20))
def test_a_cough_at_the_edge_of_a_chunk_is_found_once(seed):
    audio = add(hiss(10, 2, seed), 5 + np.random.default_rng(seed).uniform(-0.1, 0.05), sound_of("cough"))
    assert sum(len(classify(chunk, MODEL).coughs) for chunk in chunks_of(audio)) == 1


@pytest.mark.parametrize("gain", [1e-3, 20])
def test_gain_changes_no_label(gain):
    (usual,), (other,) = (chunks_of(cough_and_cluck() * np.float32(times)) for times in (1, gain))
    usual, other = (classify(chunk, MODEL).sounds.sounds for chunk in (usual, other))
    assert [(one.label, one.start_sample) for one in usual] == [(one.label, one.start_sample) for one in other]
