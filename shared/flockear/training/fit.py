"""Trains the default model. Each round renders new examples, so the network seldom hears the same one twice."""

from collections.abc import Sequence

import numpy as np
import torch
from numpy.random import Generator
from numpy.typing import NDArray
from torch import Tensor

from flockear.ndarrays import Floats
from flockear.progress import progress_bar
from flockear.recognition.bundle import COUGH
from flockear.recognition.model import Model
from flockear.recognition.spectrogram_features import spectrogram
from flockear.training.augment import Stage
from flockear.training.calibrate import calibrated, thresholded
from flockear.training.examples import Examples, chances, render
from flockear.training.mining import Miner
from flockear.training.networks import Compact, to_model
from flockear.training.segments import Segment
from flockear.training.synthetic import synthetic_segments

ROUND = 2048  # examples rendered in a round
REPLAYS = 2  # examples trained on for each one rendered; rendering costs more than a step
KEPT_ROUNDS = 10  # whose examples are replayed; 330 MB
BATCH = 64
LEARNING_RATE, WEIGHT_DECAY, WARM_UP = 4e-3, 0.1, 0.15
OTHERS_WEIGHT = 0.3  # of the loss between normal and noise, whose labels are the least pure and matter least


def fit(train: Sequence[Segment], val: Sequence[Segment], rng: Generator, *, examples: int, title: str) -> Model:
    """`val` only sets the calibration and the threshold."""
    rounds = -(-examples // ROUND)
    size = max(examples // rounds, BATCH)
    backgrounds = [segment.background for segment in train]
    stage = Stage(backgrounds, rng, variety=min(examples // 40 + 8, 1000))
    segments = [*train, *synthetic_segments(backgrounds, rng, each=min(examples // 200 + 1, 200))]
    miner, network, steps = Miner(segments), Compact(), REPLAYS * size // BATCH
    optimiser = torch.optim.AdamW(network.parameters(), weight_decay=WEIGHT_DECAY, fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, LEARNING_RATE, rounds * steps + 1, pct_start=WARM_UP)
    pool: list[Examples] = []
    with progress_bar("Training", rounds * steps) as progress:
        for number in range(rounds):
            fresh = render(segments, miner.weights(), stage, rng, size)
            if number:
                miner.observe(fresh.segments, _cough_probabilities(network, fresh))
            pool = [*pool[1 - KEPT_ROUNDS :], fresh]
            unheard = np.array_split(np.arange(size), size // BATCH)
            network.train()
            for step in range(steps):
                if step % REPLAYS or not unheard:
                    source, rows = pool[rng.integers(len(pool))], rng.integers(size, size=BATCH)
                else:
                    source, rows = fresh, unheard.pop()
                logits = network.head(network(_tensor(source.features[rows])))
                optimiser.zero_grad()
                _loss(logits, torch.from_numpy(source.labels[rows])).backward()  # type: ignore[no-untyped-call]
                optimiser.step()
                schedule.step()
                progress.update()
    model = to_model(network, _tensor(pool[-1].features[:1]), title)
    in_rooms = render(val, chances(val), stage, rng, size)
    embeddings = np.concatenate([model.run(planes[None].astype(np.float32)) for planes in in_rooms.features])
    others = np.concatenate(
        [model.run(spectrogram(*segment.heard())[None]) for segment in val if segment.label != "cough"]
    )
    return model.with_head(thresholded(calibrated(model.head, embeddings, in_rooms.labels), others))


def _tensor(features: NDArray[np.float16]) -> Tensor:
    return torch.from_numpy(features).float()


@torch.no_grad()
def _cough_probabilities(network: Compact, examples: Examples) -> Floats:
    network.eval()
    logits = [network.head(network(batch)) for batch in torch.split(_tensor(examples.features), BATCH)]
    return torch.cat(logits).softmax(dim=1)[:, COUGH].numpy()


def _loss(logits: Tensor, labels: Tensor) -> Tensor:
    """Cross-entropy, in two parts: cough or not, and then which other class."""
    logs = logits.log_softmax(dim=1)
    other = logs[:, torch.arange(logs.shape[1]) != COUGH].logsumexp(dim=1)
    own = logs.gather(1, labels[:, None])[:, 0]
    return -torch.where(labels == COUGH, own, other + OTHERS_WEIGHT * (own - other)).mean()
