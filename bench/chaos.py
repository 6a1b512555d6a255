"""`make chaos`: breaks a live pipeline again and again, and compares its counts with an undisturbed run's."""

import tempfile
from pathlib import Path

import click

from deploy.local.chaos.run import run


@click.command(help=__doc__)
@click.option("--rounds", default=4, help="Each has one fault of every kind.")
@click.option("--seed", default=0)
def main(rounds: int, seed: int) -> None:
    with tempfile.TemporaryDirectory(prefix="flockear-chaos-") as scratch:
        outcome = run(Path(scratch), rounds=rounds, every_s=4, seed=seed)
    print(f"{outcome.faults.total()} faults of {len(outcome.faults)} kinds")
    for array, tally in outcome.tallies.items():
        print(f"{array}: {tally.counted} coughs in {tally.heard_s} s; {tally.unheard_s} s shown as not heard")
    for problem, count in outcome.problems().items():
        print(f"{count} {problem}")
    raise SystemExit(any(outcome.problems().values()))


if __name__ == "__main__":
    main()
