"""Sounds whose labels do not depend on any reviewer: the simulator's, as this network hears them in two houses."""

from typing import NamedTuple

import numpy as np

from flockear.audio import RATE
from flockear.chunking.chunks import cut_chunks
from flockear.ndarrays import Floats, Indices, Mask
from flockear.recognition.bundle import CLASSES
from flockear.recognition.classify import classify
from flockear.recognition.model import Model
from flockear.simulation.examples import example_farm
from flockear.simulation.scenes import Scene
from flockear.simulation.settings import Settings

HOUSES = ((25, 0.5), (16, 0.8))  # signal-to-noise ratio in dB and reverberation time in s: an easy and a hard one
SECONDS, SOUNDS_PER_S, COUGH_SHARE = 120, 1.4, 0.6  # 200 coughs, so that one is half a point of recall
SEED = 700_000  # far from any that a benchmark or a user would choose
ONSET_S = 0.12  # a sound that is found this near to when one left its hen is that one


class Labelled(NamedTuple):
    embeddings: Floats
    classes: Indices  # places in CLASSES

    def where(self, chosen: Mask | slice) -> "Labelled":
        return Labelled(self.embeddings[chosen], self.classes[chosen])


def simulated_references(model: Model) -> Labelled:
    """The same on every call."""
    embeddings, classes = [], []
    for number, (snr_db, rt60_s) in enumerate(HOUSES):
        flock = {"sounds_per_s": SOUNDS_PER_S, "cough_share": COUGH_SHARE, "snr_db": snr_db, "rt60_s": rt60_s}
        scene = Scene(example_farm(), Settings(seed=SEED + number, spaced=True, sick=(), **flock))
        events = list(scene.events(SECONDS))
        starts_s = np.array([event.start_s for event in events])
        for chunk in cut_chunks(scene.blocks(seconds=SECONDS), array="reference"):
            heard, _, rows = classify(chunk, model)
            for sound, row in zip(heard.sounds, rows, strict=True):
                apart_s = np.abs(starts_s - sound.start_sample / RATE)
                if apart_s.min() < ONSET_S:
                    embeddings.append(row)
                    classes.append(CLASSES.index(events[apart_s.argmin()].label))
    return Labelled(np.array(embeddings), np.array(classes))
