"""`flockear analyze` beside the papers' design, on the same simulated audio."""

import json

import click
from threadpoolctl import threadpool_limits

from bench.baseline import Baseline
from bench.commands import timed
from bench.scenes import LOUD, QUIET, USUAL, simulated
from flockear.farm_file import load_farm
from flockear.simulator.examples import LAYOUTS


@click.command(help=__doc__)
@click.option("--minutes", default=60.0, help="Of each recording.")
def main(minutes: float) -> None:
    baseline = Baseline()
    print("| Array | Audio | Sounds found | Coughs | CPU-s | Times real time | Baseline's CPU-s | Ratio |")
    print("|---|---|---|---|---|---|---|---|")
    for load in (USUAL, QUIET, LOUD):
        for layout in LAYOUTS:
            folder = simulated(layout, load, minutes)
            # The first run also fetches the file from the disk, which the baseline is then spared.
            runs = [timed("analyze", folder / "h1-a1.wav", "--farm", folder / "farm.yaml", "--json") for _ in range(3)]
            cost = sorted(runs, key=lambda run: run.cpu_s)[1]
            sounds = [json.loads(line) for line in cost.output.splitlines()]
            coughs = {sound["start_s"] for sound in sounds if sound["label"] == "cough"}
            with threadpool_limits(1):
                baseline_s = baseline.cpu_s(folder / "h1-a1.wav", load_farm(folder / "farm.yaml").site(None), coughs)
            print(
                f"| {layout} | {load.name} | {len(sounds):,} | {len(coughs):,} | {cost.cpu_s:.1f} "
                f"| {minutes * 60 / cost.cpu_s:.0f} | {baseline_s:.1f} | {baseline_s / cost.cpu_s:.1f} |",
                flush=True,
            )


if __name__ == "__main__":
    main()
