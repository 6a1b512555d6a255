"""What the classifier gives the console to hear."""

import subprocess

import msgspec
import numpy as np
import pytest

from flockear.audio import RATE, Pcm
from flockear.audio.recordings import read_audio
from flockear.chunking.chunks import cut_chunks
from flockear.errors import InputError
from flockear.messages import Clip, Sound, decode, encode
from flockear.recognition.classify import classify
from flockear.recognition.clips import embedding_of, pick_clips
from flockear.simulation.examples import example_farm
from flockear.simulation.scenes import Scene
from flockear.simulation.settings import Settings
from flockear.simulation.sounds import at_unit_level, synthesise
from flockear.training.negatives import syllable
from tests.console.site import make_clip


def listen(model, draw=synthesise, seconds=40, **flock):
    scene = Scene(example_farm(), Settings(seed=3, spaced=True, sounds_per_s=1, **flock), draw)
    chunks = cut_chunks(scene.blocks(seconds=seconds), array="h1-a1")
    return [(chunk, *classify(chunk, model)) for chunk in chunks]


def share_kept_if_called_coughs(model, draw):
    sounds = clips = 0
    for chunk, heard, _, embeddings in listen(model, draw):
        called = [msgspec.structs.replace(sound, label="cough") for sound in heard.sounds]
        clips += len(pick_clips(chunk, msgspec.structs.replace(heard, sounds=called), embeddings, model))
        sounds += len(called)
    assert sounds > 30
    return clips / sounds


@pytest.fixture(scope="module")
def aisle(model):
    return listen(model, seconds=100, cough_share=0.3)


def test_every_cough_has_a_clip_and_a_chunk_at_most_one_other(model, aisle):
    others = 0
    for chunk, heard, coughs, embeddings in aisle:
        clips = pick_clips(chunk, heard, embeddings, model)
        assert clips == pick_clips(chunk, heard, embeddings, model) == [decode(encode(one), Clip) for one in clips]
        assert [clip.id for clip in clips if clip.label == "cough"] == [cough.id for cough in coughs]
        assert len(clips) <= len(coughs) + 1
        assert all(clip.pcm.frames / RATE < clip.seconds + 0.31 for clip in clips)
        others += len(clips) - len(coughs)
    assert 0 < others < len(aisle)


def test_a_cough_that_adaptation_overruled_is_offered_for_review(model, aisle):
    deaf = model.with_head(msgspec.structs.replace(model.head, bias=[-1000, 0, 0]))
    for chunk, _, coughs, _ in [found for found in aisle if found[2]][:5]:
        heard, _, embeddings = classify(chunk, deaf)
        (clip,) = pick_clips(chunk, heard, embeddings, model)
        assert clip.id in [cough.id for cough in coughs]


def test_a_clip_from_another_network_is_judged_alike_from_its_audio(model, aisle):
    clips = [clip for chunk, heard, _, embeddings in aisle for clip in pick_clips(chunk, heard, embeddings, model)]
    stale = [msgspec.structs.replace(clip, network="earlier", embedding=b"\0\0") for clip in clips]
    labels = model.head.labels(model.head.probabilities(np.array([embedding_of(clip, model) for clip in stale])))
    assert (
        np.mean([(label == "cough") == (clip.label == "cough") for label, clip in zip(labels, clips, strict=True)])
        > 0.9
    )


def test_long_sounds_and_faulty_channels_are_left_out(model, aisle):
    chunk, heard, _, embeddings = next(found for found in aisle if found[2])
    long = Sound(
        start_sample=chunk.start_sample, end_sample=chunk.start_sample + RATE, label="cough", cough_probability=1
    )
    assert pick_clips(chunk, msgspec.structs.replace(heard, sounds=[long]), embeddings[:1], model) == []
    clip = pick_clips(
        msgspec.structs.replace(chunk, faults=dict.fromkeys((0, 1, 3), "noisy")), heard, embeddings, model
    )[0]
    healthy = chunk.pcm.integers()[clip.pcm_start_sample - chunk.pcm_start_sample :, 2]
    assert healthy.tobytes().startswith(clip.pcm.data)


def test_voiced_syllables_are_left_out(model):
    assert share_kept_if_called_coughs(model, lambda _, rng: at_unit_level(syllable(rng))) < 0.25


@pytest.mark.system
def test_spoken_sentences_are_left_out(model, tmp_path):
    phrases = []
    for voice in ("en+m2", "en+f3", "fr+m4", "it+f5"):
        words = "Bring the ladder over here and tell Maria that the morning delivery will be late again"
        subprocess.run(["espeak-ng", "-v", voice, "-w", tmp_path / "said.wav", words], check=True)
        phrases += map(at_unit_level, read_audio(tmp_path / "said.wav")[: 3 * RATE, 0].reshape(4, -1))
    assert share_kept_if_called_coughs(model, lambda _, rng: phrases[rng.integers(len(phrases))]) < 0.15


@pytest.mark.parametrize(
    "change",
    [
        {"pcm": Pcm(1, bytes(4 * RATE))},
        {"pcm": Pcm(2, bytes(4 * RATE))},
        {"embedding": b"abc"},
        {"embedding": b"\0\x7e"},
    ],
)
def test_a_message_that_is_no_short_clip_is_refused(change):
    with pytest.raises(InputError):
        decode(msgspec.msgpack.encode(msgspec.structs.asdict(make_clip(RATE)) | change), Clip)
