"""Trains the mask network, which finds the cells of a cough that came straight from the hen.

It is never told which those are. It is scored on what the localizer needs: that each pair of microphones, correlated
over the cells that it keeps, peaks at the true delay. The correlation is taken as a log-likelihood, so the network
also learns to keep little where it is unsure.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor, nn

from flockear.audio import RATE
from flockear.location.masked import GAIN
from flockear.messages import masks
from flockear.ndarrays import Doubles, Floats, Spectra
from flockear.progress import progress_bar
from flockear.recognition.frame_features import HOP
from flockear.recognition.mask_features import PLANES, mask_features, mask_span
from flockear.training.augment import LENGTH, Equipment
from flockear.training.examples import from_mixture
from flockear.training.fit_frames import half_precision, inputs_of
from flockear.training.frame_network import FrameNetwork, layer
from flockear.training.mixtures import RandomHouse
from flockear.training.sound_bank import SoundBank

MICS, MIXTURES = 4, 20  # of a house
COUGHS_PER_S = 1.1
TIMING_ERROR = HOP  # samples by which the frame network may miss a cough's start or end
REACH = 512  # samples of delay that are tried, each way; 11 m
TRANSFORM = 8640  # samples; holds the longest mask and that reach
EPOCHS, BATCH = 4, 12
LEARNING_RATE, WEIGHT_DECAY = 1e-2, 0.02
MAPS = 16


class Lesson(NamedTuple):
    features: Floats  # (MICS, PLANES, frames, bands)
    phases: Spectra  # (MICS, frames, bands)
    arrivals: Doubles  # (MICS,), in samples


class MaskNetwork(nn.Module):
    """Each channel alone. It sees 36 ms each way, which shows whether a cell rises above the echoes before it."""

    def __init__(self) -> None:
        super().__init__()
        self.first = layer(PLANES, MAPS, (7, 3))
        self.blocks = nn.ModuleList(layer(MAPS, MAPS, (3, 3), dilation=step) for step in (2, 4))
        self.last = nn.Conv2d(MAPS, 1, 1)
        self.bands = nn.Parameter(torch.full((masks.BANDS,), -1.5))

    def forward(self, features: Tensor) -> Tensor:
        maps = self.first(features)
        for block in self.blocks:
            maps = maps + block(maps)
        weights: Tensor = (self.last(maps)[:, 0] + self.bands).sigmoid()
        return weights


def lessons_of(house: RandomHouse, frames: FrameNetwork) -> Iterator[Lesson]:
    rows = list(range(MICS))
    for _ in range(MIXTURES):
        mixture = house.mix(coughs_per_s=COUGHS_PER_S)
        with torch.no_grad(), half_precision():
            coarse = frames(*inputs_of([from_mixture(mixture, house.bank)])).mask.float().numpy()
        for sound, start, _ in mixture.played:
            if house.bank.is_cough[sound.segment] and 0 < start < LENGTH - sound.length:
                early, late = house.rng.integers(-TIMING_ERROR, TIMING_ERROR, 2).tolist()
                span = mask_span(start + early, start + sound.length + late)
                arrivals = np.linalg.norm(house.mics_m - sound.source_m, axis=1) * RATE / house.room.speed_m_s
                features = mask_features(mixture.audio, coarse, rows, *span)
                yield Lesson(features, masks.phases(masks.cells(mixture.audio, rows, *span)), arrivals)


def make_lessons(
    bank: SoundBank, equipment: Equipment, frames: FrameNetwork, rng: Generator, *, houses: int
) -> list[Lesson]:
    lessons: list[Lesson] = []
    with progress_bar("Rendering coughs", houses) as progress:
        for _ in range(houses):
            lessons += lessons_of(RandomHouse(bank, equipment, rng, mics=MICS), frames)
            progress.update()
    return lessons


def fit_masks(lessons: list[Lesson], rng: Generator) -> MaskNetwork:
    network = MaskNetwork().to(memory_format=torch.channels_last)  # type: ignore[call-overload]
    batches = [batch for _ in range(EPOCHS) for batch in _batches(lessons, rng)]
    optimiser = torch.optim.AdamW(network.parameters(), weight_decay=WEIGHT_DECAY, fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, LEARNING_RATE, len(batches) + 2, pct_start=0.1)
    with progress_bar("Training masks", len(batches)) as progress:
        for batch in batches:
            optimiser.zero_grad()
            delay_loss(network, batch).backward()  # type: ignore[no-untyped-call]
            optimiser.step()
            schedule.step()
            progress.update()
    trained: MaskNetwork = network.eval()
    return trained


def delay_loss(network: MaskNetwork, batch: list[Lesson]) -> Tensor:
    """The cross-entropy of each pair's delay, to within a sample. The correlation is that of `location.masked`."""
    frames = min(lesson.phases.shape[1] for lesson in batch)
    features = torch.from_numpy(np.concatenate([lesson.features[:, :, :frames] for lesson in batch]))
    with half_precision():
        weights = network(features.contiguous(memory_format=torch.channels_last))
    kept = weights.float() * torch.from_numpy(np.concatenate([lesson.phases[:, :frames] for lesson in batch]))
    pieces = torch.fft.irfft(nn.functional.pad(kept, (masks.BINS.start, 0)), masks.FRAME) * torch.from_numpy(
        masks.WINDOW
    )
    early, late = pieces.split(masks.HOP, dim=2)
    signals = nn.functional.pad(early.flatten(1), (0, masks.HOP)) + nn.functional.pad(late.flatten(1), (masks.HOP, 0))
    spectra = torch.fft.rfft(signals, TRANSFORM).view(len(batch), MICS, -1)
    first, second = torch.triu_indices(MICS, MICS, 1)
    curves = GAIN * torch.fft.irfft(spectra[:, first] * spectra[:, second].conj())
    logs = torch.cat([curves[..., -REACH:], curves[..., : REACH + 1]], dim=2).log_softmax(dim=2)
    arrivals = torch.from_numpy(np.stack([lesson.arrivals for lesson in batch]))
    delays = (arrivals[:, first] - arrivals[:, second]).round().long()
    near = (delays[..., None] + torch.arange(REACH - 1, REACH + 2)).clamp(0, 2 * REACH)
    return -(logs.gather(2, near).logsumexp(dim=2) * (delays.abs() < REACH)).mean()


def _batches(lessons: list[Lesson], rng: Generator) -> list[list[Lesson]]:
    """Lessons of about one length go together."""
    order = np.argsort([lesson.phases.shape[1] * rng.uniform(0.95, 1.05) for lesson in lessons])
    return [
        [lessons[at] for at in order[first : first + BATCH]] for first in rng.permutation(range(0, len(order), BATCH))
    ]
