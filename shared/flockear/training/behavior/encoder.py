"""Trains the encoder to hear a call's traits through a room. It hears no recording, and needs the train extra."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor, nn

from flockear.behavior.features import BANDS
from flockear.behavior.model import Encoder
from flockear.progress import progress_bar
from flockear.training.behavior.examples import Example, Houses
from flockear.training.behavior.traits import STEPS, Traits
from flockear.training.behavior.voices import HEN_HZ, HIGH_VOICE_HZ, invent_call
from flockear.training.export import to_onnx

OPSET = 20  # the oldest onnxruntime that FlockEar takes runs this
WIDTH = 48  # channels; about a tenth of a millisecond for a call
DILATIONS = (1, 2, 4, 8)  # together they see half a second each way
PLAYS = 4  # houses that each call is played in; inventing one costs more than playing it
EXAMPLES = 24_000  # about two minutes of one core in all, and 250 MB
EPOCHS, BATCH = 8, 48
LEARNING_RATE, WEIGHT_DECAY = 6e-3, 0.05
VOICED_WEIGHT = 3  # of the loss on which frames hold the call, against that on the traits
# Pitch is chosen among notes. Regression would settle between a pitch and its octave whenever it is in doubt.
PITCH = Traits._fields.index("pitch_hz")
NOTES = torch.from_numpy(np.log(np.geomspace(0.9 * HEN_HZ[0], 1.1 * HIGH_VOICE_HZ[1], 64)) / STEPS[PITCH]).float()
NOTE_BLUR = 0.3  # steps; about the distance between notes
NOTE_SHARPNESS = 3  # lets the likeliest note outvote its octave


class Network(nn.Module):
    """Finds the frames that hold the call, and reads the traits from them."""

    def __init__(self, typical: Tensor) -> None:
        super().__init__()
        self.typical = typical
        self.first = nn.Sequential(nn.Conv1d(2 * BANDS, WIDTH, 4, 2, 1), nn.BatchNorm1d(WIDTH), nn.ReLU())
        self.blocks = nn.ModuleList(
            nn.Sequential(nn.Conv1d(WIDTH, WIDTH, 3, 1, step, step), nn.BatchNorm1d(WIDTH), nn.ReLU())
            for step in DILATIONS
        )
        self.gates = nn.Conv1d(WIDTH, 4, 1)  # the first is taught to be `voiced`; the others count what they like
        self.head = nn.Sequential(nn.Linear(2 * WIDTH + 4, 2 * WIDTH), nn.ReLU(), nn.Linear(2 * WIDTH, len(typical)))
        self.notes = nn.Sequential(nn.Linear(WIDTH + 2 * BANDS, 2 * WIDTH), nn.ReLU(), nn.Linear(2 * WIDTH, len(NOTES)))

    def listen(self, features: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """The traits, and logits: for each second frame that the call is sounding, and for each note."""
        features = nn.functional.pad(features, (0, 1))
        hidden = self.first(features)
        for block in self.blocks:
            hidden = hidden + block(hidden)
        logits = self.gates(hidden)
        gates = logits.sigmoid()
        totals = gates.sum(dim=2) + 0.1
        weights = (gates[:, :1] / totals[:, :1, None]).transpose(1, 2)
        mean, spectrum = ((frames @ weights)[:, :, 0] for frames in (hidden, nn.functional.avg_pool1d(features, 2)))
        pooled = torch.cat([mean, (hidden * gates[:, :1]).amax(dim=2), totals.log()], dim=1)
        return self.head(pooled) + self.typical, logits[:, 0], self.notes(torch.cat([mean, spectrum], dim=1))

    def forward(self, features: Tensor) -> Tensor:
        traits, _, notes = self.listen(features)
        pitch = (NOTE_SHARPNESS * notes).softmax(dim=1) @ NOTES[:, None]
        return torch.cat([traits[:, :PITCH], pitch, traits[:, PITCH + 1 :]], dim=1)

    def loss(self, features: Tensor, voiced: Tensor, wanted: Tensor) -> Tensor:
        traits, frames, notes = self.listen(features)
        true_notes = (-(((NOTES - wanted[:, PITCH, None]) / NOTE_BLUR) ** 2) / 2).softmax(dim=1)
        return (
            nn.functional.smooth_l1_loss(traits, wanted)
            + VOICED_WEIGHT
            * nn.functional.binary_cross_entropy_with_logits(frames, nn.functional.avg_pool1d(voiced, 2))
            + nn.functional.cross_entropy(notes, true_notes) / 2
        )


def make_examples(rng: Generator, count: int = EXAMPLES) -> list[Example]:
    houses = Houses(rng, variety=min(count // 100 + 2, 200))
    examples = []
    with progress_bar("Inventing calls", count) as progress:
        for _ in range(-(-count // PLAYS)):
            voice = invent_call(rng)
            examples += [houses.play(voice, rng) for _ in range(PLAYS)]
            progress.update(PLAYS)
    return examples


def train_encoder(examples: Sequence[Example], rng: Generator) -> Encoder:
    """The same examples and generator state give the same encoder on the same processor."""
    torch.manual_seed(int(rng.integers(2**31)))
    network = Network(torch.from_numpy(np.mean([example.embedding for example in examples], axis=0)))
    batches = [batch for _ in range(EPOCHS) for batch in _batches(examples, rng)]
    optimiser = torch.optim.AdamW(network.parameters(), weight_decay=WEIGHT_DECAY, fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, LEARNING_RATE, total_steps=len(batches), pct_start=0.15)
    with progress_bar("Training", len(batches)) as progress:
        for batch in batches:
            features, voiced, wanted = (torch.from_numpy(np.stack(part)).float() for part in zip(*batch, strict=True))
            optimiser.zero_grad()
            network.loss(features, voiced, wanted).backward()  # type: ignore[no-untyped-call]
            optimiser.step()
            schedule.step()
            progress.update()
    return Encoder(to_onnx(network, features, free_axes={"features": {2: "frames"}}, opset=OPSET))


def _batches(examples: Sequence[Example], rng: Generator) -> list[list[Example]]:
    """One epoch. The examples in a batch are equally long."""
    by_length = defaultdict(list)
    for index in rng.permutation(len(examples)):
        by_length[len(examples[index].voiced)].append(examples[index])
    batches = [alike[first : first + BATCH] for alike in by_length.values() for first in range(0, len(alike), BATCH)]
    return [batches[index] for index in rng.permutation(len(batches))]
