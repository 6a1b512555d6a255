"""Coughs whose labels do not depend on any reviewer: the simulator's, as this network hears them."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from flockear.audio import RATE
from flockear.chunking.chunks import cut_chunks
from flockear.ndarrays import Floats, Indices, Mask
from flockear.recognition.classify import classify
from flockear.recognition.model import Model
from flockear.simulation.examples import example_farm
from flockear.simulation.scenes import Scene
from flockear.simulation.settings import Settings

# An empty room, in which a cough is plain, and a full house, in which many are only just found.
HOUSES: tuple[dict[str, Any], ...] = ({"snr_db": 20, "rt60_s": 0.6}, {"hour": "dusk"}, {"hour": "day"})
SECONDS, COUGHS_PER_S = 80, 1.4
SEED = 700_000  # far from any that a benchmark or a user would choose
ONSET_S = 0.12  # a sound that is found this near to when one left its hen is that one

References = list[Floats]  # for each of HOUSES, the embeddings of the coughs that the model finds there


class Labelled(NamedTuple):
    embeddings: Floats
    classes: Indices  # places in CLASSES

    def where(self, chosen: Mask | slice) -> "Labelled":
        return Labelled(self.embeddings[chosen], self.classes[chosen])


def simulated_references(model: Model) -> References:
    """The same on every call."""
    return [_coughs_heard(model, house, SEED + number) for number, house in enumerate(HOUSES)]


def _coughs_heard(model: Model, house: Mapping[str, Any], seed: int) -> Floats:
    scene = Scene(example_farm(), Settings(seed=seed, spaced=True, sounds_per_s=COUGHS_PER_S, cough_share=1, **house))
    starts_s, embeddings = np.array([event.start_s for event in scene.events(SECONDS)]), []
    for chunk in cut_chunks(scene.blocks(seconds=SECONDS), array="reference"):
        heard, _, rows = classify(chunk, model)
        is_cough = [
            sound.label == "cough" and np.abs(starts_s - sound.start_sample / RATE).min() < ONSET_S
            for sound in heard.sounds
        ]
        embeddings.append(rows[np.array(is_cough, bool)])
    return np.concatenate(embeddings)
