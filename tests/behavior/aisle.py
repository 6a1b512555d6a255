"""Puts sounds at chosen times and places in the example aisle."""

from itertools import islice

import numpy as np

from flockear.audio import RATE
from flockear.chunking.chunks import cut_chunks
from flockear.messages import Sound, Sounds
from flockear.recognition.energy_detector import detect
from flockear.simulation.examples import example_farm
from flockear.simulation.fans import BLOCK, fan_noise
from flockear.simulation.houses import room_around
from flockear.simulation.sounds import at_unit_level

NEAR, FAR = (1.2, 0.8, 2.0), (8.2, -0.8, 2.0)
HOUSE, _, ARRAY = example_farm().site(None)
ROOM = room_around(HOUSE, 0.4)


def note(seconds, pitch_hz=400):
    times = np.arange(int(seconds * RATE)) / RATE
    phase = 2 * np.pi * pitch_hz * (times + 0.04 * times**2 / seconds)
    return at_unit_level(
        sum(np.sin(n * phase) / n for n in range(1, int(4000 / pitch_hz) + 1)) * np.hanning(len(times)) ** 0.3
    )


def record(events, seconds=5):
    """`events` are (start_s, sound, place)."""
    fans = fan_noise(ROOM, np.array(ARRAY.mics_m), np.random.default_rng(0))
    audio = np.concatenate(list(islice(fans, seconds * RATE // BLOCK + 1)))[: seconds * RATE] * 0.05
    for start_s, sound, place in events:
        part = audio[int(start_s * RATE) :]
        heard = ROOM.hear(sound, place, ARRAY.mics_m)[: len(part)]
        part[: len(heard)] += heard
    return audio * 0.02


def all_normal(audio):
    """Each chunk and its sounds, without asking the cough model."""
    for chunk in cut_chunks([audio], array="a", start_sample=10**9):
        found = [Sound(start_sample=a, end_sample=b, label="normal", cough_probability=0) for a, b in detect(chunk)]
        span = {"start_sample": chunk.start_sample, "end_sample": chunk.end_sample}
        yield chunk, Sounds(array="a", model="none", sounds=found, **span)
