"""The traits that describe a call. An embedding begins with them, each as a number of steps."""

from typing import NamedTuple

import numpy as np

from flockear.ndarrays import Floats


class Traits(NamedTuple):
    syllables: float
    longest_s: float  # of the syllables
    voiced_s: float  # all syllables together
    pitch_hz: float
    centre_hz: float  # of the spectrum
    harshness: float  # from 1, a pure voice, to 2, all breath


# One step in each trait, as a natural logarithm: roughly how much two hens differ when they give the same call.
STEPS = np.array(Traits(syllables=0.3, longest_s=0.3, voiced_s=0.3, pitch_hz=0.15, centre_hz=0.3, harshness=0.2))


def to_embedding(traits: Traits) -> Floats:
    return np.asarray(np.log(traits) / STEPS, np.float32)


def to_traits(embedding: Floats) -> Traits:
    return Traits(*np.exp(embedding[: len(STEPS)] * STEPS).tolist())
