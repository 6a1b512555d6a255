"""The classifier stage: a chunk in, its tagged sounds and its coughs out."""

from typing import NamedTuple

from flockear.audio import RATE
from flockear.classifier.bundle import COUGH
from flockear.classifier.detect import find_sounds, healthy_channels
from flockear.classifier.model import Model
from flockear.messages import Chunk, Cough, Sound, Sounds
from flockear.ndarrays import Floats

CLIP_BEFORE = RATE // 5  # samples; shows the localizer the background
CLIP_AFTER = RATE // 10  # samples; lets the sound reach the farthest microphone


class Classified(NamedTuple):
    sounds: Sounds
    coughs: list[Cough]
    embeddings: Floats  # one row for each of `sounds.sounds`


def classify(chunk: Chunk, model: Model) -> tuple[Sounds, list[Cough]]:
    """The same chunk and model always give the same result. Channels with a fault are not listened to."""
    sounds, coughs, _ = classify_with_embeddings(chunk, model)
    return sounds, coughs


def classify_with_embeddings(chunk: Chunk, model: Model) -> Classified:
    """`classify`, with the vector that the model's head judged for each sound."""
    channels = healthy_channels(chunk)
    found = find_sounds(channels, chunk.span)
    embeddings = model.embed(channels, found)
    sounds = []
    if found:
        probabilities = model.head.probabilities(embeddings)
        sounds = [
            Sound(
                start_sample=chunk.pcm_start_sample + sound.start,
                end_sample=chunk.pcm_start_sample + sound.end,
                label=label,
                cough_probability=float(row[COUGH]),
            )
            for sound, label, row in zip(found, model.head.labels(probabilities), probabilities, strict=True)
        ]
    heard = Sounds(
        array=chunk.array,
        start_sample=chunk.start_sample,
        end_sample=chunk.end_sample,
        model=model.name,
        sounds=sounds,
        faults=chunk.faults,
    )
    return Classified(heard, [_cough(chunk, sound, model) for sound in sounds if sound.label == "cough"], embeddings)


def _cough(chunk: Chunk, sound: Sound, model: Model) -> Cough:
    first = max(sound.start_sample - CLIP_BEFORE, chunk.pcm_start_sample)
    return Cough(
        array=chunk.array,
        start_sample=sound.start_sample,
        end_sample=sound.end_sample,
        pcm=chunk.pcm.cut(first - chunk.pcm_start_sample, sound.end_sample + CLIP_AFTER - chunk.pcm_start_sample),
        pcm_start_sample=first,
        faults=chunk.faults,
        cough_probability=sound.cough_probability,
        model=model.name,
    )
