"""`flockear analyze` beside the papers' design, on the same simulated audio."""

import json

import click
import numpy as np
from threadpoolctl import threadpool_limits

from bench.baseline import Baseline
from bench.commands import timed
from bench.scenes import LOUD, QUIET, USUAL, simulated
from flockear.farm.file import load_farm
from flockear.simulation.examples import LAYOUTS

LOADS = {load.name: load for load in (USUAL, QUIET, LOUD)}


@click.command(help=__doc__)
@click.option("--minutes", default=60.0, help="Of each recording.")
@click.option("--audio", multiple=True, type=click.Choice(list(LOADS)), default=list(LOADS))
@click.option("--rounds", default=3, help="The two take turns, since a shared machine's speed wanders.")
def main(minutes: float, audio: tuple[str, ...], rounds: int) -> None:
    baseline = Baseline()
    print("| Array | Audio | Sounds found | Coughs | CPU-s | Times real time | Baseline's CPU-s | Ratio (range) |")
    print("|---|---|---|---|---|---|---|---|")
    for load in (LOADS[name] for name in audio):
        for layout in LAYOUTS:
            folder = simulated(layout, load, minutes)
            recording, farm = folder / "h1-a1.wav", folder / "farm.yaml"
            command = ("analyze", recording, "--farm", farm, "--json")
            # This run also fetches the file from the disk, which neither side is charged for.
            sounds = [json.loads(line) for line in timed(*command).output.splitlines()]
            coughs = {sound["start_s"] for sound in sounds if sound["label"] == "cough"}
            with threadpool_limits(1):
                site = load_farm(farm).site(None)
                pairs_s = [(timed(*command).cpu_s, baseline.cpu_s(recording, site, coughs)) for _ in range(rounds)]
            own_s, baseline_s = np.median(pairs_s, axis=0)
            ratios = [theirs / ours for ours, theirs in pairs_s]
            print(
                f"| {layout} | {load.name} | {len(sounds):,} | {len(coughs):,} | {own_s:.1f} "
                f"| {minutes * 60 / own_s:.0f} | {baseline_s:.1f} "
                f"| {baseline_s / own_s:.1f} ({min(ratios):.1f} to {max(ratios):.1f}) |",
                flush=True,
            )


if __name__ == "__main__":
    main()
