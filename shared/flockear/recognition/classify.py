"""The classifier stage: a chunk in, its tagged sounds and its coughs out."""

from typing import NamedTuple

from msgspec.structs import replace

from flockear.chunking.excerpts import cut_sound
from flockear.messages import Chunk, Cough, Sound, Sounds
from flockear.ndarrays import Floats
from flockear.recognition.bundle import COUGH
from flockear.recognition.hearing import HearingMeter
from flockear.recognition.model import Model


class Classified(NamedTuple):
    sounds: Sounds
    coughs: list[Cough]
    embeddings: Floats  # the vector that the model's head judged, for each of `sounds.sounds`


def classify(chunk: Chunk, model: Model, meter: HearingMeter | None = None) -> Classified:
    """The same chunk and model always give the same sounds. Channels with a fault are not listened to.

    Hearing takes more than one chunk to measure, so it is given only with a `meter`.
    """
    spans, embeddings, mask_of, audibility = model.detector.detect(chunk)
    probabilities = model.head.probabilities(embeddings)
    sounds, coughs = [], []
    for span, label, row in zip(spans, model.head.labels(probabilities), probabilities.tolist(), strict=True):
        start, end = chunk.pcm_start_sample + span.start, chunk.pcm_start_sample + span.end
        sounds.append(
            Sound(start_sample=start, end_sample=end, label=label, cough_probability=row[COUGH], mic=span.mic)
        )
        if label == "cough":
            cough = cut_sound(chunk, start, end, probability=row[COUGH], model=model.name, mic=span.mic)
            mics = cough.mics or list(range(cough.pcm.channels))
            coughs.append(replace(cough, mask=mask_of(span, mics)) if mask_of else cough)
    heard = Sounds(
        array=chunk.array,
        start_sample=chunk.start_sample,
        end_sample=chunk.end_sample,
        model=model.name,
        sounds=sounds,
        faults=chunk.faults,
    )
    return Classified(meter.measured(heard, audibility) if meter else heard, coughs, embeddings)
