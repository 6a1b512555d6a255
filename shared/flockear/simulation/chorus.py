"""The calls of all the hens in a house, as a few microphones hear them.

By day some 15 calls reach a microphone every second, which is too many to render one by one. The house is therefore
cut into patches of one wall of cages. A call near a microphone is rendered from its own place. For a farther one, a
rendering from the same patch stands in, which is used again until it is renewed.
"""

import heapq
import itertools
import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from flockear.audio import Audio
from flockear.farm import Aisle, House
from flockear.ndarrays import Doubles
from flockear.simulation.events import ROAM, seeded, sound_of
from flockear.simulation.full_house import FullHouse
from flockear.simulation.houses import aisle_origins_m, pitch_m, top_m
from flockear.simulation.settings import Settings
from flockear.simulation.sounds import Draw

HENS_PER_M2 = 17  # of floor
MIN_AISLES = 5  # a farm file with fewer describes only a part of its house
PATCH_M = 3.0  # along the aisle
EARSHOT_M = 14  # all that comes from farther adds 2% to the chorus's power
NEAR_M = 2.5  # a call from farther is mostly reverberation, and rarely stands out
RENEWED_S = 120  # a stand-in serves this long, so that a long recording holds many different far calls
BATCH = 16  # calls of a patch that are drawn at once, on average


class Arrival(NamedTuple):
    start_s: float
    audio: Audio  # (frames, microphones); it may be shared with other arrivals


class Patch(NamedTuple):
    name: str  # seeds its calls, so that every array hears them at the same moments
    low_m: Doubles  # the corners of the box in which its hens' heads are
    high_m: Doubles
    floor_m2: float


def chorus(
    house: House, aisle: Aisle, mics_m: Doubles, acoustics: FullHouse, settings: Settings, draw: Draw, from_s: float
) -> Iterator[Arrival]:
    """In order and without end, with each call at level 1 at 1 m. `mics_m` are in this aisle."""

    def render(place_m: Doubles, seed: int) -> Audio:
        return acoustics.hear(sound_of("normal", seed, draw), place_m, mics_m)

    def calls(patch: Patch) -> Iterator[tuple[float, Patch, Doubles, int]]:
        per_s = patch.floor_m2 * HENS_PER_M2 * settings.din.calls_per_hen_hour / 3600
        for batch in itertools.count(math.floor(from_s * per_s / BATCH)):
            rng = seeded(settings.seed, patch.name, batch % 2**32)  # a warm-up begins before time 0
            starts_s = (batch + np.sort(rng.random(rng.poisson(BATCH)))) * BATCH / per_s
            places_m = rng.uniform(patch.low_m, patch.high_m, (len(starts_s), 3))
            seeds = rng.integers(2**63, size=len(starts_s))
            for start_s, place_m, seed in zip(starts_s.tolist(), places_m, seeds.tolist(), strict=True):
                if start_s >= from_s:
                    yield start_s, patch, place_m, seed

    stand_ins: dict[str, Arrival] = {}
    merged = heapq.merge(*map(calls, patches_in_earshot(house, aisle, mics_m)), key=lambda call: call[0])
    for start_s, patch, place_m, seed in merged:
        if np.linalg.norm(mics_m - place_m, axis=1).min() < NEAR_M:
            yield Arrival(start_s, render(place_m, seed))
            continue
        if patch.name not in stand_ins or start_s > stand_ins[patch.name].start_s + RENEWED_S:
            stand_ins[patch.name] = Arrival(start_s, render(place_m, seed))
        yield Arrival(start_s, stand_ins[patch.name].audio)


def patches_in_earshot(house: House, aisle: Aisle, mics_m: Doubles) -> Iterator[Patch]:
    """Placed in this aisle. The walls of cages run on past both ends of what the farm file lists."""
    first, last = (mics_m[:, 0].min() - EARSHOT_M) / PATCH_M, (mics_m[:, 0].max() + EARSHOT_M) / PATCH_M
    for number, (other, centre_m) in enumerate(_aisles_across(house, aisle)):
        cages = other.cages
        inset_m = (0.5 - ROAM) * np.array([0, cages.depth_m, cages.height_m])
        for side, step in itertools.product((1, -1), range(math.floor(first), math.ceil(last))):
            near_y = centre_m + side * (other.width_m + cages.depth_m) / 2 - cages.depth_m / 2
            low_m = np.array([step * PATCH_M, near_y, cages.floor_gap_m]) + inset_m
            high_m = np.array([(step + 1) * PATCH_M, near_y + cages.depth_m, top_m(other)]) - inset_m
            if np.linalg.norm(mics_m - (low_m + high_m) / 2, axis=1).min() < EARSHOT_M:
                yield Patch(f"chorus {house.id} {number} {side} {step}", low_m, high_m, PATCH_M * pitch_m(other) / 2)


def _aisles_across(house: House, aisle: Aisle) -> list[tuple[Aisle, float]]:
    """Each aisle and its centre line's y in this one. Copies of the outermost ones make up MIN_AISLES."""
    origins_m = aisle_origins_m(house)
    listed = [(other, float(origins_m[other.id][1] - origins_m[aisle.id][1])) for other in house.aisles]
    (first, first_m), (last, last_m), lacking = listed[0], listed[-1], max(MIN_AISLES - len(listed), 0)
    before = [(first, first_m - step * pitch_m(first)) for step in range(lacking // 2, 0, -1)]
    after = [(last, last_m + step * pitch_m(last)) for step in range(1, lacking - lacking // 2 + 1)]
    return before + listed + after
