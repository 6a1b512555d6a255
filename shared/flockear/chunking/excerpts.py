"""Cuts one sound out of a chunk, and finds the microphone that heard it best."""

import numpy as np

from flockear.audio import RATE
from flockear.messages import Chunk, Cough, Excerpt
from flockear.ndarrays import Floats

BEFORE = RATE // 5  # samples that show the background, which a sound is measured against
AFTER = RATE // 10  # samples that let the sound reach the farthest microphone


def cut_sound(
    chunk: Chunk, start_sample: int, end_sample: int, *, probability: float = 0, model: str = "none"
) -> Cough:
    """Every channel, with the margins that the chunk holds. With no `model`, it is a sound of any class to locate."""
    origin = chunk.pcm_start_sample
    first = max(start_sample - BEFORE, origin)
    return Cough(
        array=chunk.array,
        start_sample=start_sample,
        end_sample=min(end_sample, origin + chunk.pcm.frames),
        pcm=chunk.pcm.cut(first - origin, end_sample + AFTER - origin),
        pcm_start_sample=first,
        faults=chunk.faults,
        cough_probability=probability,
        model=model,
    )


def loudness(excerpt: Excerpt, start: int, end: int) -> Floats:
    """Each channel's energy from frame `start` to `end`, in the steps between its samples, which discounts rumble."""
    rows = excerpt.pcm.rows(start, end)
    steps = rows[:, 1:] - rows[:, :-1]
    energies: Floats = np.vecdot(steps, steps)
    return energies


def clearest_channel(excerpt: Excerpt) -> int:
    """The healthy one that the span is loudest on."""
    energies = loudness(excerpt, excerpt.span.start, excerpt.span.stop)
    return max(excerpt.healthy or range(len(energies)), key=lambda channel: energies[channel])
