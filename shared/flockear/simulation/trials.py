"""Single coughs at known places in a simulated house, as the localizer receives them."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from flockear.audio import Audio, Pcm
from flockear.chunking.excerpts import AFTER, BEFORE
from flockear.farm import Farm
from flockear.farm.boards import PRESETS, place
from flockear.farm.cages import aisle_cages, cage_centres_m, cage_size_m, has_cage
from flockear.messages import Cough
from flockear.simulation.fans import fan_noise
from flockear.simulation.rooms import Room
from flockear.simulation.sounds import Draw, synthesise

HOUSE = Room(size_m=(32.0, 11.0, 3.9), corner_m=(-8.0, -4.9, 0.0), temperature_c=21)
SPREAD = np.array([(0.8, 0.5, 2.65), (3.5, -0.5, 0.35), (6.1, 0.5, 0.35), (8.8, -0.5, 2.65)])
BOARD = place(PRESETS["xvf3100"], (1.8, 0, 2.9), (0, 0, 0))
PITCH_M = 2.3  # from an aisle to the next
FAN_BLOCKS = 24  # six seconds of background, from which each cough takes a stretch
LEVEL = 0.001  # of the fans, against full scale
Place = NDArray[np.float64]


def one_aisle(*arrays: ArrayLike, columns: int = 16, **cages: Any) -> Farm:
    """A farm with the aisle h1/a1, whose arrays are m0, m1, ..."""
    wall = {"columns": columns, "tiers": 4, "width_m": 0.6, "height_m": 0.6, "depth_m": 0.5, "floor_gap_m": 0.3} | cages
    hung = [
        {"id": f"m{index}", "source": "m.wav", "channels": list(range(len(mics_m))), "mics_m": mics_m}
        for index, mics_m in enumerate(np.asarray(array).tolist() for array in arrays)
    ]
    aisle = {"id": "a1", "width_m": 1.1, "cages": wall, "arrays": hung}
    house = {"id": "h1", "lights_on": "04:00", "lights_off": "20:00", "temperature_c": 21, "aisles": [aisle]}
    return Farm.model_validate({"timezone": "UTC", "houses": [house]})


def hens(farm: Farm, count: int, rng: np.random.Generator) -> Iterator[tuple[str, Place]]:
    """Random cages of the first aisle, and in each a place at least a tenth of the cage from its edges."""
    house = farm.houses[0]
    aisle = house.aisles[0]
    cages, centres_m = aisle_cages(house, aisle), cage_centres_m(aisle)
    there = np.flatnonzero(has_cage(aisle))
    for index in there[rng.integers(len(there), size=count)]:
        yield str(cages[index]), centres_m[index] + rng.uniform(-0.4, 0.4, 3) * cage_size_m(aisle)


def as_cough(audio: Audio, array: str = "m0", **fields: Any) -> Cough:
    """A clip whose sound is emitted BEFORE frames in, and ends AFTER frames from its end."""
    span: dict[str, Any] = {"start_sample": BEFORE, "end_sample": len(audio) - AFTER, "pcm_start_sample": 0}
    return Cough(array=array, pcm=Pcm.from_audio(audio), cough_probability=1, model="none", **span | fields)


@dataclass
class Ears:
    """Microphones in a room with fans. `snr_db` is that of a sound at 1 m."""

    mics_m: Place | Sequence[Sequence[float]]
    room: Room = HOUSE
    snr_db: float = 25
    draw: Draw = synthesise
    rng: np.random.Generator = field(default_factory=lambda: np.random.default_rng(0))

    def __post_init__(self) -> None:
        blocks = fan_noise(self.room, np.array(self.mics_m, float), self.rng)
        self.fans = np.concatenate([next(blocks) for _ in range(FAN_BLOCKS)]) * LEVEL

    def hear(self, place_m: ArrayLike, sound: Audio | None = None) -> Audio:
        """The clip of a sound, or else of a cough, with BEFORE and AFTER frames around it."""
        sound = self.draw("cough", self.rng) if sound is None else sound
        frames = BEFORE + len(sound) + AFTER
        clip = self.fans[self.rng.integers(len(self.fans) - frames) :][:frames].copy()
        gain = LEVEL * 10 ** ((self.snr_db + self.rng.uniform(-3, 3)) / 20)
        clip[BEFORE:] += self.room.hear(sound * gain, place_m, self.mics_m)[: frames - BEFORE]
        return clip
