"""From labelled recordings to a model. Only the train and val splits are opened."""

from collections.abc import Sequence
from typing import Literal

import numpy as np
import torch

from flockear.errors import InputError
from flockear.recognition.model import Model
from flockear.training import fit, paper
from flockear.training.corpus import Recording
from flockear.training.segments import Segment, read_segments

Preset = Literal["default", "paper"]


def train(
    recordings: Sequence[Recording], *, preset: Preset, examples: int, epochs: int, seed: int, title: str
) -> Model:
    """The same input and seed give the same model on the same kind of processor. Raises InputError."""
    torch.set_num_threads(1)  # sums then keep their order, whatever the number of cores
    torch.manual_seed(seed)
    rng = np.random.default_rng(seed)
    learn, val = (_segments(recordings, split, rng) for split in ("train", "val"))
    if preset == "paper":
        return paper.fit(learn, val, rng, epochs=epochs, title=title)
    return fit.fit(learn, val, rng, examples=examples, title=title)


def _segments(recordings: Sequence[Recording], split: str, rng: np.random.Generator) -> list[Segment]:
    segments = read_segments([recording for recording in recordings if recording.split == split], rng)
    coughs = sum(segment.label == "cough" for segment in segments)
    if not 0 < coughs < len(segments):
        missing = "sound but coughs" if coughs else "cough"
        raise InputError(f"the {split} split has no {missing}; give at least three recordings of each class")
    return segments
