"""Fits location/rescoring.npz to random simulated houses. Run it in the training environment after `make model`."""

from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import click
import numpy as np
import torch
from numpy.random import Generator
from torch import nn

from flockear.chunking.chunks import cut_chunks
from flockear.farm import Aisle, Cages
from flockear.farm.cages import cage_holding
from flockear.location import rescoring
from flockear.location.masked import find_masked
from flockear.location.search_area import SearchArea
from flockear.ndarrays import Doubles, Floats
from flockear.recognition.classify import classify
from flockear.recognition.model import Model, load_model
from flockear.training.augment import Equipment
from flockear.training.corpus import read_corpus
from flockear.training.mixtures import RandomHouse
from flockear.training.segments import read_segments
from flockear.training.sound_bank import SoundBank

MICS = (2, 3, 3, 4, 4, 4, 4, 4, 4, 4, 5, 5, 6, 8)
MIXTURES, COUGHS_PER_S, NEIGHBOURS_COUGHS = 24, 1.2, 70  # of a house
MOUNTING_M, GAIN_DB = 0.01, 1.0  # the deviations of each microphone's place and sensitivity
START_M, FLOOR_GAP_M, TIERS = 20.0, 0.3, 4
NEAR_M = 0.5  # a place outside the aisle is right within this distance
NEAR_MISS, NEAR_MISS_M = 0.01, 1.5  # the credit for a wrong place, and the distance over which it fades
HIDDEN, EPOCHS, BATCH, LEARNING_RATE = 32, 12, 24, 6e-3


class Case(NamedTuple):
    features: Floats  # (mics, DRAWS, FEATURES)
    log_mass: Floats  # before the rescoring
    credit: Floats  # how right each point is


def cases_of(house: RandomHouse, model: Model) -> Iterator[Case]:
    rng, count = house.rng, len(house.mics_m)
    house.add_neighbours_coughs(NEIGHBOURS_COUGHS)
    size_m = {"width_m": rng.uniform(0.5, 0.7), "height_m": (house.top_m - FLOOR_GAP_M) / TIERS}
    cages = Cages(columns=250, tiers=TIERS, depth_m=house.depth_m, floor_gap_m=FLOOR_GAP_M, **size_m)
    aisle, start_m = Aisle(id="a1", width_m=house.aisle_m, cages=cages, arrays=[]), np.array([START_M, 0, 0])
    mics_m = house.mics_m + start_m + rng.normal(0, MOUNTING_M, (count, 3))
    gains = (10 ** (rng.normal(0, GAIN_DB, count) / 20)).astype(np.float32)
    for _ in range(MIXTURES):
        mixture = house.mix(coughs_per_s=COUGHS_PER_S)
        (chunk,) = cut_chunks([mixture.audio.T * gains], array="a1", along_m=mics_m[:, 0].tolist())
        played = [one for one in mixture.played if house.bank.is_cough[one.sound.segment]]
        for cough in classify(chunk, model).coughs:
            truths = [one for one in played if cough.start_sample - one.sound.length < one.start < cough.end_sample]
            area = SearchArea.of(aisle, mics_m[cough.mics or slice(None)].tolist(), 20)
            belief, clues = (cough.mask and find_masked(area.method, cough, cough.mask)) or (None, None)
            if len(truths) == 1 and belief and clues:
                belief = rescoring.thinned(belief)
                credit = _credit(
                    aisle, belief.points_m.T.astype(np.float64) + area.origin_m, truths[0].sound.source_m + start_m
                )
                spare = (0, rescoring.DRAWS - len(credit))
                features = np.pad(rescoring.place_features(belief.points_m, clues), ((0, 0), spare, (0, 0)))
                log_mass = np.pad(np.log(belief.probability), spare, constant_values=-1e4)
                yield Case(features.astype(np.float16), log_mass, np.pad(credit, spare))


def _credit(aisle: Aisle, points_m: Doubles, true_m: Doubles) -> Floats:
    cages, (true,) = cage_holding(aisle, points_m), cage_holding(aisle, true_m[None])
    apart_m = np.linalg.norm(points_m - true_m, axis=1)
    is_right = (cages == true) & ((true >= 0) | (apart_m < NEAR_M))
    return np.asarray(is_right + NEAR_MISS * np.exp(-apart_m / NEAR_MISS_M), np.float32)


def fit(cases: list[Case], rng: Generator) -> list[Floats]:
    """The weights and the bias of each layer."""
    layers = [nn.Linear(rescoring.FEATURES, HIDDEN), nn.Linear(HIDDEN, HIDDEN), nn.Linear(HIDDEN, 1)]
    network = nn.Sequential(layers[0], nn.ReLU(), layers[1], nn.ReLU(), layers[2])
    batches = [batch for _ in range(EPOCHS) for batch in _batches(cases, rng)]
    optimiser = torch.optim.AdamW(network.parameters(), weight_decay=0.02)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, LEARNING_RATE, len(batches) + 1, pct_start=0.1)
    for batch in batches:
        features, log_mass, credit = (torch.from_numpy(np.stack(part)).float() for part in zip(*batch, strict=True))
        probabilities = (log_mass + network(features).sum(dim=(1, 3))).softmax(dim=1)
        optimiser.zero_grad()
        (-((probabilities * credit).sum(dim=1) + 1e-6).log().sum() / BATCH).backward()
        nn.utils.clip_grad_norm_(network.parameters(), 2)
        optimiser.step()
        schedule.step()
    return [array.detach().numpy().T.copy() for layer in layers for array in layer.parameters()]


def _batches(cases: list[Case], rng: Generator) -> list[list[Case]]:
    """Each has one number of microphones."""
    shuffled = [cases[index] for index in rng.permutation(len(cases))]
    alike = [[case for case in shuffled if len(case.features) == count] for count in range(2, max(MICS) + 1)]
    batches = [group[first : first + BATCH] for group in alike for first in range(0, len(group), BATCH)]
    return [batches[index] for index in rng.permutation(len(batches))]


@click.command()
@click.argument("data", type=Path)
@click.option("--model", "model_path", type=Path)
@click.option("--houses", default=120)
def main(data: Path, model_path: Path | None, houses: int) -> None:
    """DATA holds the public recordings, of which only the train split is used."""
    torch.set_num_threads(1)
    torch.manual_seed(0)
    rng, model = np.random.default_rng(0), load_model(model_path)
    segments = read_segments([one for one in read_corpus([data]) if one.split == "train"], rng)
    bank, equipment = SoundBank(segments), Equipment([one.background for one in segments], rng, variety=100)
    drawn = (RandomHouse(bank, equipment, rng, mics=int(rng.choice(MICS))) for _ in range(houses))
    cases = [case for house in drawn for case in cases_of(house, model)]
    np.savez(rescoring.WEIGHTS, *fit(cases, rng))
    click.echo(f"Fitted {rescoring.WEIGHTS.name} to {len(cases)} coughs")


if __name__ == "__main__":
    main()
