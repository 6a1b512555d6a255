"""Trains the cough paper's classifier on the same simulated houses as the shipped model, as a fair baseline.

It learns from the clips that the energy detector cuts out of the mixtures. Its threshold allows as many false coughs
as the shipped model's does, on the val split. Run it in the training environment, and score it with bench.full_house.
"""

from collections.abc import Iterator
from pathlib import Path
from statistics import fmean
from typing import cast

import click
import numpy as np
import torch
from msgspec.structs import replace
from numpy.random import Generator

from flockear.audio import RATE
from flockear.recognition import paper_features
from flockear.recognition.bundle import CLASSES, COUGH
from flockear.recognition.clip_detector import ClipDetector
from flockear.recognition.energy_detector import find_sounds
from flockear.training.augment import LENGTH, Equipment
from flockear.training.calibrate import FALSE_PER_MINUTE
from flockear.training.corpus import read_corpus
from flockear.training.mixtures import RandomHouse
from flockear.training.paper import Clips, fit_clips
from flockear.training.segments import read_segments
from flockear.training.sound_bank import SoundBank
from flockear.training.synthetic import synthetic_segments

MIXTURES = 20  # of a house
VAL_SHARE = 0.2  # of the number of houses


def clips_of(bank: SoundBank, equipment: Equipment, rng: Generator, houses: int, **rates: float) -> Clips:
    return [clip for _ in range(houses) for clip in _cut(RandomHouse(bank, equipment, rng), rates)]


def _cut(house: RandomHouse, rates: dict[str, float]) -> Iterator[tuple[torch.Tensor, int]]:
    """A clip that holds any cough is one, as the scoring has it. Any other takes the class of its first near sound."""
    for _ in range(MIXTURES):
        mixture = house.mix(**rates)
        for found in find_sounds(mixture.audio, slice(0, LENGTH)):
            held = (one for one in mixture.played if found.start - one.sound.length < one.start < found.end)
            label = next((int(house.bank.classes[one.sound.segment]) for one in held), CLASSES.index("normal"))
            yield torch.from_numpy(paper_features.of_sound(mixture.audio[found.channels[0]], found)), label


@click.command(help=__doc__)
@click.argument("data", type=Path)
@click.argument("out", type=Path)
@click.option("--houses", default=100)
@click.option("--epochs", default=3)
def main(data: Path, out: Path, houses: int, epochs: int) -> None:
    torch.set_num_threads(1)
    torch.manual_seed(0)
    rng, recordings, val_houses = np.random.default_rng(0), read_corpus([data]), round(VAL_SHARE * houses)
    train, val = (read_segments([one for one in recordings if one.split == part], rng) for part in ("train", "val"))
    backgrounds = [segment.background for segment in train]
    equipment = Equipment(backgrounds, rng, variety=400)
    bank, val_bank = SoundBank([*train, *synthetic_segments(backgrounds, rng, each=120)]), SoundBank(val)
    clips = clips_of(bank, equipment, rng, houses)
    model = fit_clips(clips, clips_of(val_bank, equipment, rng, val_houses // 4), rng, epochs=epochs, title="paper")

    healthy = clips_of(val_bank, equipment, rng, val_houses, coughs_per_s=0, extra_per_s=0)
    embeddings = [cast(ClipDetector, model.detector).run(features[None].numpy()) for features, _ in healthy]
    probabilities = np.sort(model.head.probabilities(np.concatenate(embeddings))[:, COUGH])
    allowed = round(fmean(FALSE_PER_MINUTE) * val_houses * MIXTURES * LENGTH / RATE / 60)
    model.with_head(replace(model.head, threshold=float(probabilities[-allowed - 1]))).save(out)
    click.echo(f"Trained on {len(clips):,} clips; the threshold is {probabilities[-allowed - 1]:.3f}")


if __name__ == "__main__":
    main()
