"""Trains the network that measures hearing, on the share of coughs that the finished model found in each trial."""

from collections.abc import Sequence

import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor, nn

from flockear.recognition.bundle import COUGH, Head
from flockear.recognition.frame_events import SCORE
from flockear.recognition.hearing import CAUTION_FEATURE, FEATURES
from flockear.training.trials import HEALTHY, SICK, Trial

HIDDEN = 24
STEPS, LEARNING_RATE, WEIGHT_DECAY = 600, 1e-2, 0.1
AVERAGED = 8  # chunks whose answers are judged together, as the meter averages them
SICK_SHARE = 0.3  # of those averages have coughs in them, which must not change the answer
LEAST_WEIGHT = 0.01
MOST_CAUTION = 1.5  # that of the longest array


class HearingNetwork(nn.Module):
    mean: Tensor
    spread: Tensor

    def __init__(self, mean: Tensor, spread: Tensor) -> None:
        super().__init__()
        self.register_buffer("mean", mean)
        self.register_buffer("spread", spread)
        self.layers = nn.Sequential(nn.Linear(FEATURES, HIDDEN), nn.Tanh(), nn.Linear(HIDDEN, 2))

    def forward(self, features: Tensor) -> tuple[Tensor, Tensor]:
        """A chunk's hearing, and the weight that it deserves among others."""
        answers = self.layers((features - self.mean) / self.spread).sigmoid()
        return answers[..., 0], LEAST_WEIGHT + (1 - LEAST_WEIGHT) * answers[..., 1]


def fit_hearing(trials: Sequence[Trial], head: Head, rng: Generator) -> HearingNetwork:
    features = torch.from_numpy(np.stack([trial.summaries for trial in trials]))
    played = torch.tensor([float(trial.coughs) for trial in trials])
    cautions = rng.uniform(-MOST_CAUTION, MOST_CAUTION, len(trials)).clip(0)  # so half are as on a short array
    features[..., CAUTION_FEATURE] = torch.from_numpy(cautions)[:, None]
    found = torch.tensor([_found(trial, head, caution) for trial, caution in zip(trials, cautions, strict=True)])
    network = HearingNetwork(features.mean(dim=(0, 1)), features.std(dim=(0, 1)) + 0.1)
    optimiser = torch.optim.AdamW(network.parameters(), weight_decay=WEIGHT_DECAY)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, LEARNING_RATE, STEPS + 1)
    rows = np.arange(len(trials))[:, None]
    for _ in range(STEPS):
        first = np.where(rng.random(rows.shape) < SICK_SHARE, 0, SICK)
        hearing, weight = network(features[rows, rng.integers(first, SICK + HEALTHY, (len(trials), AVERAGED))])
        errors = (hearing * weight).sum(dim=1) / weight.sum(dim=1) - found / played.clamp(min=1)
        optimiser.zero_grad()
        (played @ errors.square() / played.sum().clamp(min=1)).backward()
        optimiser.step()
        schedule.step()
    return network


def _found(trial: Trial, head: Head, caution: float) -> float:
    embeddings = trial.found.copy()
    embeddings[:, SCORE] -= caution
    return float((head.probabilities(embeddings)[:, COUGH] >= head.threshold).sum())
