"""Trains the frame network. Houses are rendered as it goes, and it hears each mixture only a few times."""

from collections.abc import Sequence

import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits, max_pool1d
from torch.optim.swa_utils import AveragedModel, get_ema_multi_avg_fn

from flockear.progress import progress_bar
from flockear.recognition.bundle import COUGH
from flockear.training.augment import Equipment
from flockear.training.examples import Example, from_mixture, from_recordings
from flockear.training.frame_network import Answers, FrameNetwork
from flockear.training.mixtures import RandomHouse
from flockear.training.sound_bank import SoundBank

PER_HOUSE, RECORDED_PER_HOUSE = 42, 6  # examples
REPLAYS = 3  # times that an example is trained on, on average; rendering costs as much as a step
KEPT = 3000  # examples that are drawn from; about 1 GB
FIRST_HOUSES = 6  # are rendered before the first step, so that no batch comes from one alone
BATCH = 12
MEMBERS = 8  # of a group; a smaller one repeats its channels
LEARNING_RATE, WEIGHT_DECAY, WARM_UP = 4e-3, 0.08, 0.06
# Training stops half way down the learning rate's slope, and keeps an average of the last weights. Run to the end, it
# learns the training calls by heart, and takes more of the calls that it has not met for coughs.
STOP_SHARE, AVERAGED_SHARE = 0.5, 0.08
OTHERS_WEIGHT = 0.25  # of the loss on calls and noises, whose labels are the least pure and matter least
PEAK_WEIGHT, PEAK_FRAMES = 0.5, 25  # of the loss on the highest answer in a stretch, which is what makes a false cough
MASK_WEIGHT, NOISE_WEIGHT = 0.5, 0.02


def fit_frames(bank: SoundBank, equipment: Equipment, rng: Generator, *, examples: int) -> FrameNetwork:
    houses = -(-examples // (PER_HOUSE + RECORDED_PER_HOUSE))
    steps = REPLAYS * (PER_HOUSE + RECORDED_PER_HOUSE) // BATCH
    network = FrameNetwork().to(memory_format=torch.channels_last)  # type: ignore[call-overload]
    decay = 1 - 1 / max(AVERAGED_SHARE * houses * steps, 1)
    averaged = AveragedModel(network, multi_avg_fn=get_ema_multi_avg_fn(decay), use_buffers=True)  # type: ignore[no-untyped-call]
    optimiser = torch.optim.AdamW(network.parameters(), weight_decay=WEIGHT_DECAY, fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(
        optimiser, LEARNING_RATE, int(houses * steps / STOP_SHARE) + 1, pct_start=WARM_UP, anneal_strategy="linear"
    )
    pool = [example for _ in range(min(FIRST_HOUSES, houses)) for example in _examples(bank, equipment, rng)]
    with progress_bar("Training", houses) as progress:
        for _ in range(houses):
            pool = [*pool, *_examples(bank, equipment, rng)][-KEPT:]
            for _ in range(steps):
                batch = [pool[index] for index in rng.integers(len(pool), size=BATCH)]
                with half_precision():
                    answers = network(*inputs_of(batch))
                optimiser.zero_grad()
                loss = _loss(answers, batch)
                loss.backward()  # type: ignore[no-untyped-call]
                optimiser.step()
                schedule.step()
                averaged.update_parameters(network)
                _observe(bank, batch, answers)
            progress.update()
    trained: FrameNetwork = averaged.module.eval()  # type: ignore[assignment]
    return trained


def half_precision() -> torch.autocast:
    """Saves a third of the time on a processor that has bfloat16; on another it would be slower."""
    return torch.autocast("cpu", enabled=torch.cpu._is_avx512_bf16_supported())


def inputs_of(batch: Sequence[Example]) -> tuple[Tensor, Tensor, Tensor]:
    """Each example is one group."""
    counts = np.array([len(example.features) for example in batch])
    groups = (counts.cumsum() - counts)[:, None] + np.arange(MEMBERS) % counts[:, None]
    features = torch.from_numpy(np.concatenate([example.features for example in batch])).float()
    return features, torch.from_numpy(groups), torch.from_numpy(np.arange(len(batch)).repeat(counts))


def _examples(bank: SoundBank, equipment: Equipment, rng: Generator) -> list[Example]:
    house, chances = RandomHouse(bank, equipment, rng), bank.chances(rng)
    mixed = [from_mixture(house.mix(), bank) for _ in range(PER_HOUSE)]
    return mixed + [from_recordings(bank, chances, equipment, rng) for _ in range(RECORDED_PER_HOUSE)]


def _loss(answers: Answers, batch: Sequence[Example]) -> Tensor:
    activity, logits = torch.from_numpy(np.stack([example.activity for example in batch])), answers.activity.float()
    others = torch.arange(activity.shape[2]) != COUGH
    loss = _known_loss(logits[..., COUGH], activity[..., COUGH])
    loss += OTHERS_WEIGHT * _known_loss(logits[..., others], activity[..., others])

    quiet = torch.where(activity[..., COUGH] == 0, logits[..., COUGH], -20)
    peaks = max_pool1d(quiet[:, None], PEAK_FRAMES)
    loss += PEAK_WEIGHT * binary_cross_entropy_with_logits(peaks, torch.zeros_like(peaks))

    masks = torch.from_numpy(np.concatenate([example.mask for example in batch]))
    near_cough = ~masks[..., 0].isnan()
    loss += MASK_WEIGHT * _known_loss(answers.mask[near_cough].float(), masks[near_cough].float())
    errors = answers.noise.float().mean(dim=1) - torch.tensor([example.noise_db / 10 for example in batch])
    return loss + NOISE_WEIGHT * errors[~errors.isnan()].square().sum() / len(batch)


def _known_loss(logits: Tensor, wanted: Tensor) -> Tensor:
    known = ~wanted.isnan()
    return binary_cross_entropy_with_logits(logits, wanted.nan_to_num(), known, reduction="sum") / (known.sum() + 1)


def _observe(bank: SoundBank, batch: Sequence[Example], answers: Answers) -> None:
    tracks = answers.activity[..., COUGH].detach().float().sigmoid().numpy()
    for example, track in zip(batch, tracks, strict=True):
        peaks = [track[first:end].max() for _, first, end in example.audible]
        bank.observe(example.audible[:, 0], np.array(peaks, np.float32))
