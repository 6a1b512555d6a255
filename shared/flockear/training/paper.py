"""Trains the cough paper's model as the paper does: on cut clips as they were recorded, and by its Table 1."""

import copy
from collections.abc import Sequence

import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor

from flockear.progress import progress_bar
from flockear.recognition.bundle import CLASSES
from flockear.recognition.model import Model
from flockear.recognition.paper_features import paper_features
from flockear.training.paper_network import Paper, to_model
from flockear.training.segments import Segment, clearest

LEARNING_RATE, BATCH = 1e-4, 16  # Table 1
CLIPS, VAL_CLIPS = 150, 50  # of a class; the paper had about 250, and split them 60, 20 and 20%
PATIENCE = 5  # epochs without a better validation loss; the paper stops early but does not say when

Batch = tuple[Tensor, Tensor]
Clips = list[tuple[Tensor, int]]  # the features and the class of each


def fit(train: Sequence[Segment], val: Sequence[Segment], rng: Generator, *, epochs: int, title: str) -> Model:
    clips, val_clips = _clips(clearest(train, rng, CLIPS)), _clips(clearest(val, rng, VAL_CLIPS))
    return fit_clips(clips, val_clips, rng, epochs=epochs, title=title)


def fit_clips(clips: Clips, val_clips: Clips, rng: Generator, *, epochs: int, title: str) -> Model:
    """Returns the epoch with the least loss on `val_clips`."""
    frames = torch.cat([features for features, _ in clips])
    network = Paper(frames.mean(dim=0), frames.std(dim=0) + 1e-6)
    optimiser = torch.optim.AdamW(network.parameters(), LEARNING_RATE, fused=True)
    val_batches = _batches(val_clips, rng)
    losses: list[float] = []
    with progress_bar("Training", epochs) as progress:
        while len(losses) < epochs and (not losses or len(losses) - 1 - np.argmin(losses) < PATIENCE):
            network.train()
            for batch in _batches(clips, rng):
                optimiser.zero_grad()
                _loss(network, batch).backward()  # type: ignore[no-untyped-call]
                optimiser.step()
            network.eval()
            with torch.no_grad():
                losses.append(sum(_loss(network, batch).item() * len(batch[1]) for batch in val_batches))
            if losses[-1] == min(losses):
                best = copy.deepcopy(network)
            progress.update()
    return to_model(best, clips[0][0][None], title)


def _clips(segments: Sequence[Segment]) -> Clips:
    return [(torch.from_numpy(paper_features(segment.cut())), CLASSES.index(segment.label)) for segment in segments]


def _batches(clips: Clips, rng: Generator) -> list[Batch]:
    """Clips of about one length go together, cut to the shortest, so that there is no padding to learn."""
    order = np.argsort([len(features) * rng.uniform(0.9, 1.1) for features, _ in clips])
    batches = []
    for first in rng.permutation(range(0, len(order), BATCH)):
        features, labels = zip(*(clips[index] for index in order[first : first + BATCH]), strict=True)
        shortest = min(map(len, features))
        batches.append((torch.stack([frames[:shortest] for frames in features]), torch.tensor(labels)))
    return batches


def _loss(network: Paper, batch: Batch) -> Tensor:
    return torch.nn.functional.cross_entropy(network.head(network(batch[0])), batch[1])
