"""How often the localizer names the right cage, in simulated houses: python -m bench.location"""

import copy
import resource
import time
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import click
import numpy as np
from numpy.typing import ArrayLike

from flockear.farm import Farm
from flockear.farm.boards import PRESETS, place
from flockear.farm.cages import Cage
from flockear.farm.coverage import assign_cages
from flockear.location.locate import Locator
from flockear.location.methods import Answer, in_aisle
from flockear.simulation.sounds import Draw, synthesise
from flockear.simulation.trials import BOARD, HOUSE, PITCH_M, SPREAD, Ears, Place, as_cough, hens, one_aisle

# Microphones and columns that the model behind `flockear plan` was not fitted to.
PLACEMENTS = {
    "pairs above the cages": ([(1.2, 0.5, 2.9), (2.6, -0.5, 2.9), (5.8, 0.5, 2.9), (7.2, -0.5, 2.9)], 14),
    "one wall, a short stretch": ([(2.0, 0.5, 2.5), (2.7, 0.5, 0.6), (3.9, 0.5, 0.9), (4.4, 0.5, 2.2)], 11),
    "a slanted line": ([(0.6, -0.3, 2.8), (1.9, -0.1, 2.7), (3.2, 0.1, 2.6), (4.5, 0.3, 2.5)], 9),
    "UMA-8 board": (place(PRESETS["minidsp-uma8"], (2.1, 0, 3.0), (180, 0, 30)).tolist(), 7),
}
ROOFS_M = (3.4, 3.9, 4.6)  # each trial is shared between houses this high
WARMER_C = 2  # than the farm file says
MOUNTING_M, SOLDERING_M = 0.01, 0.0003  # the deviation of a microphone from its stated place, on each axis


class Bench:
    def __init__(self, coughs: int, draw: Draw, seed: int) -> None:
        self.each, self.draw, self.rng = max(coughs // len(ROOFS_M), 1), draw, np.random.default_rng(seed)

    def houses(self, mics_m: ArrayLike, snr_db: float = 25, rt60_s: float = 0.5) -> Iterator[Ears]:
        mics = np.array(mics_m)
        for roof_m in ROOFS_M:
            room = replace(HOUSE, size_m=(44, 11, roof_m), rt60_s=rt60_s, temperature_c=HOUSE.temperature_c + WARMER_C)
            errors_m = self.rng.normal(0, MOUNTING_M if np.ptp(mics[:, 0]) > 0.1 else SOLDERING_M, mics.shape)
            yield Ears(mics + errors_m, room, snr_db, self.draw, self.rng)

    def cages(self, name: str, mics_m: ArrayLike, columns: int, *, dead: bool = False, **house: float) -> None:
        farm = one_aisle(mics_m, columns=columns)
        truths: list[str] = []
        coughs = []
        for ears in self.houses(mics_m, **house):
            for cage, place_m in hens(farm, self.each, self.rng):
                audio = ears.hear(place_m)
                audio[:, len(truths) % 4] *= not dead
                truths.append(cage)
                coughs.append(as_cough(audio))
        start_s = time.process_time()
        ours = list(map(in_aisle("default", farm, farm.site(None)), coughs))
        cost_ms = (time.process_time() - start_s) / len(coughs) * 1000
        paper = list(map(in_aisle("paper", farm, farm.site(None)), coughs))
        right, near = np.mean([_score(answer, cage) for answer, cage in zip(ours, truths, strict=True)], axis=0)
        paper_right = np.mean([answer.cage == cage for answer, cage in zip(paper, truths, strict=True)])
        claimed = np.mean([answer.cage_probability or 0 for answer in ours])
        plan = "-" if house or dead else f"{assign_cages(farm.houses[0].aisles[0])[1].mean():.0%}"
        print(f"{name:<32}{right:6.0%}{near:11.0%}{claimed:8.0%}{plan:>6}{paper_right:7.0%}{cost_ms:6.1f}")

    def outsiders(self, name: str, mics_m: ArrayLike, columns: int, *, dead: bool = False) -> None:
        farm = one_aisle(mics_m, columns=columns)
        locator, placed = Locator(farm), Counter[str]()
        for ears in self.houses(mics_m):
            for _, (x, y, z) in hens(farm, self.each, self.rng):
                way = self.rng.choice([-1, 1])
                past_m = 0.3 * columns + way * (0.3 * columns + self.rng.uniform(0.06, 6))
                for where, place_m in {
                    "the next aisle": (x, y + way * PITCH_M, z),
                    "past the ends": (past_m, y, z),
                }.items():
                    audio = ears.hear(place_m)
                    audio[:, self.rng.integers(4)] *= not dead
                    placed[where] += locator.locate(as_cough(audio)).outcome == "placed"
        shares = ", ".join(f"{count / self.each / len(ROOFS_M):.1%} from {where}" for where, count in placed.items())
        print(f"{name}: given a cage, {shares}")

    def seam(self, name: str, mics_m: Place, columns: int) -> None:
        """Two arrays end to end, and hens in the two columns on each side of where they meet."""
        shift_m = np.array([0.6 * columns, 0, 0])
        locator, counts = Locator(one_aisle(mics_m, mics_m + shift_m, columns=2 * columns)), Counter[int]()
        for pair in zip(self.houses(mics_m), self.houses(mics_m + shift_m), strict=True):
            for _, place_m in hens(one_aisle(columns=4), self.each, self.rng):
                sound, place_m = self.draw("cough", self.rng), place_m + shift_m - [1.2, 0, 0]
                heard = [as_cough(ears.hear(place_m, sound), f"m{index}") for index, ears in enumerate(pair)]
                counts[sum(locator.locate(cough).outcome == "placed" for cough in heard)] += 1
        never, once, twice = (counts[times] / counts.total() for times in range(3))
        print(f"{name}: at the seam, given a cage once {once:.1%}, twice {twice:.1%}, never {never:.1%}")

    def many_arrays(self, aisles: int) -> None:
        """Aisles of 150 m with 16 arrays each, no two hung alike, heard in turn."""
        tree = one_aisle(*(SPREAD + np.array([9.375 * n, 0, 0]) for n in range(16)), columns=250).model_dump()
        (house,) = tree["houses"]
        house["aisles"] = [copy.deepcopy(house["aisles"][0]) | {"id": f"a{number}"} for number in range(aisles)]
        for number, array in enumerate(array for aisle in house["aisles"] for array in aisle["arrays"]):
            array |= {"id": f"m{number}", "mics_m": self.rng.normal(array["mics_m"], 0.01).tolist()}
        locator, audio = Locator(Farm.model_validate(tree)), Ears(SPREAD, draw=self.draw).hear((4, 0.8, 1.2))
        for visit in ("first", "later"):
            start_s = time.process_time()
            for number in range(16 * aisles):
                locator.locate(as_cough(audio, f"m{number}"))
            cost_ms = (time.process_time() - start_s) / aisles / 16 * 1000
            peak_mb = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
            print(f"{16 * aisles} arrays, {visit} cough: {cost_ms:.1f} ms each, {peak_mb:.0f} MB at the peak")


def _score(answer: Answer, truth: str) -> tuple[bool, bool]:
    """Whether it names the cage, and whether it names one within a column and a tier on the same side."""
    if answer.cage is None:
        return False, False
    found, true = Cage.parse(answer.cage), Cage.parse(truth)
    return found == true, found.side == true.side and max(
        abs(found.column - true.column), abs(found.tier - true.tier)
    ) < 2


@click.command()
@click.option("--coughs", default=300, help="In each trial.")
@click.option("--sounds", type=Path, help="Play the test split of these recordings, in place of synthetic coughs.")
@click.option("--seed", default=1)
def main(coughs: int, sounds: Path | None, seed: int) -> None:
    Bench(coughs, synthesise, seed).many_arrays(125)
    draw: Draw = synthesise
    if sounds:
        from flockear.training.recorded_sounds import RecordedSounds  # its imports would count in the memory above

        draw = RecordedSounds(sounds, "test")
    bench = Bench(coughs, draw, seed)
    print(f"{'':<32} right within one claimed  plan  paper    ms")
    bench.cages("spread", SPREAD, 16)
    bench.cages("spread, 15 dB and 0.8 s", SPREAD, 16, snr_db=15, rt60_s=0.8)
    bench.cages("spread, one microphone dead", SPREAD, 16, dead=True)
    bench.cages("board", BOARD, 6)
    bench.cages("board, one microphone dead", BOARD, 6, dead=True)
    for name, (mics_m, columns) in PLACEMENTS.items():
        bench.cages(name, mics_m, columns)
    bench.outsiders("spread", SPREAD, 16)
    bench.outsiders("spread, one microphone dead", SPREAD, 16, dead=True)
    bench.outsiders("board", BOARD, 6)
    bench.seam("spread", SPREAD, 16)
    bench.seam("board", BOARD, 6)


if __name__ == "__main__":
    main()
