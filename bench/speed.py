"""`flockear analyze` beside the papers' design, on the same simulated full house."""

import json

import click
import numpy as np
from threadpoolctl import threadpool_limits

from bench.baseline import Baseline
from bench.commands import timed
from bench.scenes import simulated
from flockear.farm.file import load_farm

CASES = {"day": ("spread", "day", 1), "night": ("spread", "night", 1), "long": ("long", "day", 8)}


@click.command(help=__doc__)
@click.option("--minutes", default=60.0, help="Of four channels; the long array gets an eighth of it, on 32.")
@click.option("--case", "cases", multiple=True, type=click.Choice(list(CASES)), default=list(CASES))
@click.option("--rounds", default=3, help="The two take turns, since a shared machine's speed wanders.")
def main(minutes: float, cases: tuple[str, ...], rounds: int) -> None:
    baseline = Baseline()
    print("| Array | Hour | CPU-s | Times real time | Baseline's sounds | Baseline's CPU-s | Ratio (range) |")
    print("|---|---|---|---|---|---|---|")
    for layout, hour, fours in map(CASES.__getitem__, cases):
        folder = simulated(layout, hour, minutes / fours)
        recording, farm = folder / "h1-a1.wav", folder / "farm.yaml"
        command = ("analyze", recording, "--farm", farm, "--json")
        # This run also fetches the file from the disk, which neither side is charged for.
        sounds = map(json.loads, timed(*command).output.splitlines())
        coughs_s = [sound["start_s"] for sound in sounds if sound["label"] == "cough"]
        with threadpool_limits(1):
            site = load_farm(farm).site(None)
            turns = [(timed(*command).cpu_s, *baseline.run(recording, site, coughs_s)) for _ in range(rounds)]
        own_s, baseline_s, found = np.median(turns, axis=0)
        ratios = [theirs / ours for ours, theirs, _ in turns]
        print(
            f"| {layout} | {hour} | {own_s:.1f} | {minutes / fours * 60 / own_s:.0f} | {found:,.0f} "
            f"| {baseline_s:.1f} | {baseline_s / own_s:.1f} ({min(ratios):.1f} to {max(ratios):.1f}) |",
            flush=True,
        )


if __name__ == "__main__":
    main()
