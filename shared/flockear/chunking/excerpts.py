"""Cuts one sound out of a chunk, and finds the microphone that heard it best."""

import numpy as np

from flockear.audio import RATE, Pcm
from flockear.chunking.groups import is_long, mics_around
from flockear.messages import Chunk, Cough, Excerpt
from flockear.ndarrays import Floats

BEFORE = RATE // 5  # samples that show the background, which a sound is measured against
AFTER = RATE // 10  # samples that let the sound reach the farthest microphone


def cut_sound(
    chunk: Chunk,
    start_sample: int,
    end_sample: int,
    *,
    probability: float = 0,
    model: str = "none",
    mic: int | None = None,
) -> Cough:
    """With the margins that the chunk holds. With no `model`, it is a sound of any class to locate.

    Of a long array, it has only the channels around `mic`, or else around the clearest.
    """
    origin = chunk.pcm_start_sample
    first = max(start_sample - BEFORE, origin)
    pcm, faults, mics = chunk.pcm.cut(first - origin, end_sample + AFTER - origin), chunk.faults, []
    if is_long(chunk.along_m):
        mic = _clearest(chunk, start_sample - origin, end_sample - origin) if mic is None else mic
        mics = mics_around(chunk.along_m, mic)
        pcm = Pcm(len(mics), pcm.integers().take(mics, axis=1).tobytes(), pcm.exponent)
        faults = {channel: faults[mic] for channel, mic in enumerate(mics) if mic in faults}
    return Cough(
        array=chunk.array,
        start_sample=start_sample,
        end_sample=min(end_sample, origin + chunk.pcm.frames),
        pcm=pcm,
        pcm_start_sample=first,
        faults=faults,
        cough_probability=probability,
        model=model,
        mics=mics,
    )


def loudness(excerpt: Excerpt, start: int, end: int) -> Floats:
    """Each channel's energy from frame `start` to `end`, in the steps between its samples, which discounts rumble."""
    rows = excerpt.pcm.rows(start, end)
    steps = rows[:, 1:] - rows[:, :-1]
    energies: Floats = np.vecdot(steps, steps)
    return energies


def clearest_channel(excerpt: Excerpt) -> int:
    """The healthy one that the span is loudest on."""
    return _clearest(excerpt, excerpt.span.start, excerpt.span.stop)


def _clearest(excerpt: Excerpt, start: int, end: int) -> int:
    energies = loudness(excerpt, start, end)
    return max(excerpt.healthy or range(len(energies)), key=lambda channel: energies[channel])
