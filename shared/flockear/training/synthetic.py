"""The synthetic sounds that training adds to the recorded ones."""

from collections.abc import Callable, Sequence
from functools import partial

import numpy as np
from numpy.random import Generator

from flockear.audio import RATE
from flockear.messages import Label
from flockear.ndarrays import Floats
from flockear.simulation.sounds import KINDS, Wave, at_unit_level, shaped
from flockear.training.behavior.voices import invent_call
from flockear.training.negatives import arch, beep, buzz, gust, random_times, resonant, swell, syllable, thud
from flockear.training.segments import Segment

SYNTHETIC = ""  # the group of a take that no recording gave
VOICE = 6 * RATE // 10  # samples of a made-up call, at most
PADDING = 400  # samples of silence around it, for the fades of a cut


def rattle(rng: Generator) -> Wave:
    """A rale: 25 to 100 uneven pulses a second through the windpipe's resonances, over a breath."""
    times = random_times(rng, 0.1, 0.6)
    gaps = RATE / rng.uniform(25, 100) * np.exp(rng.normal(0, rng.uniform(0.08, 0.4), 80))
    onsets = np.cumsum(gaps).astype(int)
    pulses = np.zeros(len(times))
    pulses[onsets[onsets < len(times)]] = rng.uniform(0.3, 1, (onsets < len(times)).sum())
    envelope = np.convolve(pulses, np.exp(-times[:200] / rng.uniform(0.0005, 0.003)))[: len(times)]
    source = (envelope + rng.uniform(0.01, 0.1)) * rng.standard_normal(len(times))
    voiced = resonant(source, rng.uniform(500, 2000, 3).tolist(), rng.uniform(120, 350), 0)
    edge_hz = rng.uniform(1700, 2400)
    return shaped(voiced, ((edge_hz, 0), (edge_hz + 600, -rng.uniform(5, 25)))) * arch(times, 0.4)


def voice(rng: Generator) -> Wave:
    """The first syllables of a made-up call, so that hens' voices are not learned from a few birds alone."""
    call = invent_call(rng)
    ends = call.syllables[:, 1]
    return call.audio[: max(ends[ends <= VOICE].max(initial=0), min(ends[0], VOICE))].astype(float)


def synthetic_segments(backgrounds: Sequence[Floats], rng: Generator, *, each: int) -> list[Segment]:
    """`each` of every kind of the simulator's sounds and of these; more of the kinds that vary most."""
    makers: list[tuple[Label, Callable[[Generator], Wave]]] = [
        *((label, make) for label, kinds in KINDS.items() for make in kinds.values()),
        *(("noise", make) for make in (buzz, beep, thud, gust)),
    ]
    for _ in range(3):
        makers += [("cough", rattle), ("noise", syllable), ("noise", partial(swell, backgrounds=backgrounds))]
    makers += [("normal", voice)] * 12
    segments = []
    for label, make in makers:
        for _ in range(each):
            audio = np.pad(at_unit_level(make(rng)), PADDING).astype(np.float16)
            segments.append(
                Segment(label, SYNTHETIC, audio, PADDING, len(audio) - PADDING, backgrounds[0], np.inf, True)
            )
    return segments
