"""Chooses the sounds of a chunk that a person may hear: every cough, and at most one of the others."""

import random

import numpy as np

from flockear.chunking.excerpts import AFTER, BEFORE, clearest_channel, cut_sound
from flockear.messages import MAX_CLIP_FRAMES, Chunk, Clip, Sound, Sounds
from flockear.ndarrays import Floats
from flockear.recognition.bundle import COUGH
from flockear.recognition.model import Model
from flockear.recognition.speech import is_speech_like

LONGEST = MAX_CLIP_FRAMES - BEFORE - AFTER
ANY_SOUND_CHANCE = 0.1  # for each chunk: one sound in 50 s finds the misses that the model has no doubt about


def pick_clips(chunk: Chunk, heard: Sounds, embeddings: Floats, base: Model) -> list[Clip]:
    """The same on every replay. `base` is the model before adaptation: coughs that it would have found get checked."""
    short = [row for row, sound in enumerate(heard.sounds) if sound.end_sample - sound.start_sample <= LONGEST]
    rows = [row for row in short if heard.sounds[row].label == "cough"]
    if others := [row for row in short if row not in rows]:
        rng = random.Random(chunk.id)
        doubts = np.maximum(
            base.head.probabilities(embeddings[others])[:, COUGH],
            [heard.sounds[row].cough_probability for row in others],
        )
        if rng.random() < doubts.max() / base.head.threshold:
            rows.append(others[doubts.argmax()])
        elif rng.random() < ANY_SOUND_CHANCE:
            rows.append(rng.choice(others))
    clips = (_cut(chunk, heard.sounds[row], embeddings[row], heard.model, base.network_id) for row in sorted(rows))
    return [clip for clip in clips if not is_speech_like(clip.pcm.integers()[:, 0].astype(np.float32))]


def _cut(chunk: Chunk, sound: Sound, embedding: Floats, model: str, network: str) -> Clip:
    cut = cut_sound(chunk, sound.start_sample, sound.end_sample)
    return Clip(
        array=chunk.array,
        start_sample=sound.start_sample,
        end_sample=sound.end_sample,
        pcm=cut.pcm.channel(clearest_channel(cut)),
        pcm_start_sample=cut.pcm_start_sample,
        label=sound.label,
        cough_probability=sound.cough_probability,
        model=model,
        network=network,
        embedding=embedding.astype("<f2").tobytes(),
    )


def embedding_of(clip: Clip, model: Model) -> Floats:
    """The one that it carries or, if another network made that, a new one from its audio."""
    if clip.network == model.network_id:
        return np.frombuffer(clip.embedding, "<f2").astype(np.float32)
    return model.detector.embed_span(np.ascontiguousarray(clip.pcm.audio().T), clip.span.start, clip.span.stop)
