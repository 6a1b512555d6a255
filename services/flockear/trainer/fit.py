"""Trains the default model. Each round renders new examples, so the network seldom hears the same one twice."""

from collections.abc import Sequence

import numpy as np
import torch
from numpy.random import Generator
from numpy.typing import NDArray
from torch import Tensor

from flockear.classifier.bundle import COUGH
from flockear.classifier.features import spectrogram
from flockear.classifier.model import Model
from flockear.ndarrays import Floats
from flockear.progress import progress_bar
from flockear.trainer.augment import Stage
from flockear.trainer.calibrate import calibrated, thresholded
from flockear.trainer.examples import Examples, chances, render
from flockear.trainer.mining import Miner
from flockear.trainer.networks import Compact, to_model
from flockear.trainer.synthetic import synthetic_takes
from flockear.trainer.takes import Take

ROUND = 2048  # examples rendered in a round
REPLAYS = 2  # examples trained on for each one rendered; rendering costs more than a step
KEPT_ROUNDS = 10  # whose examples are replayed; 330 MB
BATCH = 64
LEARNING_RATE, WEIGHT_DECAY, WARM_UP = 4e-3, 0.1, 0.15
OTHERS_WEIGHT = 0.3  # of the loss between normal and noise, whose labels are the least pure and matter least


def fit(train: Sequence[Take], val: Sequence[Take], rng: Generator, *, examples: int, title: str) -> Model:
    """`val` only sets the calibration and the threshold."""
    rounds = -(-examples // ROUND)
    size = max(examples // rounds, BATCH)
    backgrounds = [take.background for take in train]
    stage = Stage(backgrounds, rng, variety=min(examples // 40 + 8, 1000))
    takes = [*train, *synthetic_takes(backgrounds, rng, each=min(examples // 200 + 1, 200))]
    miner, network, steps = Miner(takes), Compact(), REPLAYS * size // BATCH
    optimiser = torch.optim.AdamW(network.parameters(), weight_decay=WEIGHT_DECAY, fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, LEARNING_RATE, rounds * steps + 1, pct_start=WARM_UP)
    pool: list[Examples] = []
    with progress_bar("Training", rounds * steps) as progress:
        for number in range(rounds):
            fresh = render(takes, miner.weights(), stage, rng, size)
            if number:
                miner.observe(fresh.takes, _cough_probabilities(network, fresh))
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
    others = np.concatenate([model.run(spectrogram(*take.heard())[None]) for take in val if take.label != "cough"])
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
