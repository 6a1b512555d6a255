"""Fits the constants with which the localizer weighs a board's evidence: python -m bench.fit_boards

Each is tried at several values on the same simulated coughs, with the others as shipped. Nothing is written.

- BOARD_TRUST and BOARD_SHARPENING: take the lowest Brier score, at which the cages' probabilities come true.
- BOARD_MIN_MATCH: take a value that keeps the coughs and refuses clips whose channels are unrelated.
- BOARD_SEAM_FAVOUR: take the value at which as many coughs are counted twice as never.
"""

from collections.abc import Iterator
from types import ModuleType
from unittest.mock import patch

import click
import numpy as np

from bench.location import Bench
from flockear.location import locate, steered_response
from flockear.messages import Located
from flockear.simulation.sounds import synthesise
from flockear.simulation.trials import BOARD, as_cough, hens, one_aisle

COLUMNS = 6  # that a board covers
FACTORS = (0.25, 0.5, 0.7, 1, 1.4, 2, 3)  # of the shipped value


def each_value(module: ModuleType, name: str) -> Iterator[str]:
    """The constant has each value in turn, while the loop's body runs."""
    shipped = getattr(module, name)
    for factor in FACTORS:
        with patch.object(module, name, shipped * factor):
            yield f"{name} = {shipped * factor:.3g}{' (shipped)' * (factor == 1)}".ljust(36)


def brier(located: Located, cage: str) -> float:
    return sum(share**2 for share in located.candidates.values()) - 2 * located.candidates.get(cage, 0) + 1


@click.command()
@click.option("--coughs", default=600)
@click.option("--seed", default=101, help="Not that of bench.location, which tests the result.")
def main(coughs: int, seed: int) -> None:
    bench, farm = Bench(coughs, synthesise, seed), one_aisle(BOARD, columns=COLUMNS)
    heard = [(cage, ears.hear(at)) for ears in bench.houses(BOARD) for cage, at in hens(farm, bench.each, bench.rng)]
    locator = locate.Locator(farm)

    for module, name in (steered_response, "BOARD_TRUST"), (locate, "BOARD_SHARPENING"):
        for label in each_value(module, name):
            answers = [(locator.locate(as_cough(audio)), cage) for cage, audio in heard]
            right, claimed, score = np.mean(
                [(one.cage == cage, one.cage_probability or 0, brier(one, cage)) for one, cage in answers], axis=0
            )
            click.echo(f"{label}right {right:.1%}, claimed {claimed:.1%}, Brier score {score:.3f}")

    clips, frames = [audio for _, audio in heard], min(len(audio) for _, audio in heard)
    unrelated = [
        np.stack([clips[first - mic][:frames, mic] for mic in range(len(BOARD))], axis=1) for first in range(len(clips))
    ]
    for label in each_value(steered_response, "BOARD_MIN_MATCH"):
        kept, mistaken = (
            np.mean([locator.locate(as_cough(audio)).position_m is not None for audio in some])
            for some in (clips, unrelated)
        )
        click.echo(f"{label}a position for {kept:.1%} of coughs and {mistaken:.1%} of unrelated clips")

    for label in each_value(locate, "BOARD_SEAM_FAVOUR"):
        Bench(coughs, synthesise, seed).seam(label.strip(), BOARD, COLUMNS)


if __name__ == "__main__":
    main()
