"""The classifier stage: a chunk in, its tagged sounds and its coughs out."""

from typing import NamedTuple

from flockear.chunking.excerpts import cut_sound
from flockear.messages import Chunk, Cough, Sound, Sounds
from flockear.ndarrays import Floats
from flockear.recognition.bundle import COUGH
from flockear.recognition.energy_detector import find_sounds, healthy_channels
from flockear.recognition.model import Model


class Classified(NamedTuple):
    sounds: Sounds
    coughs: list[Cough]
    embeddings: Floats  # the vector that the model's head judged, for each of `sounds.sounds`


def classify(chunk: Chunk, model: Model) -> Classified:
    """The same chunk and model always give the same result. Channels with a fault are not listened to."""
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
    coughs = [
        cut_sound(chunk, sound.start_sample, sound.end_sample, probability=sound.cough_probability, model=model.name)
        for sound in sounds
        if sound.label == "cough"
    ]
    return Classified(heard, coughs, embeddings)
