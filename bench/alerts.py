"""False alarms and delays on simulated flocks, beside the best fixed hourly threshold: python -m bench.alerts"""

import statistics
from dataclasses import replace

import click
import numpy as np

from flockear.outbreaks.hours import HOUR_S
from flockear.outbreaks.replay import replay, replay_shifts
from flockear.outbreaks.spike import Shift
from flockear.simulation.flocks import OUTBREAKS, Conditions, Flock

CONDITIONS = {
    "plain": Conditions(),
    "small": Conditions(aisles=1),
    "quiet": Conditions(aisles=4, bouts_per_hour=0.04, night=0.1),
    "loud": Conditions(aisles=4, bouts_per_hour=1),
    "long-bouts": Conditions(aisles=4, coughs_per_bout=6, cough_gap_s=2.5),
    "blurred": Conditions(aisles=4, misplaced=0.25, unplaced=0.3),
    "unsteady": Conditions(aisles=4, cage_spread=0.8, day_swing=0.3, hour_swing=0.2, cage_swing=0.3),
}
MONTH_DAYS = 30
NEVER = float("inf")


def false_alarms(conditions: Conditions, seeds: range) -> tuple[int, int, int]:
    """Our incidents on healthy flocks, and the lowest hourly thresholds for a cage and the house at one alarm a month.

    The thresholds are chosen with hindsight on the true bouts, and each gets a month's whole allowance.
    """
    alerts, cage_peaks, house_peaks = 0, [], []
    for seed in seeds:
        flock = Flock(conditions, "none", seed)
        alerts += len(replay(flock.farm, flock.farm.houses[0], flock.hours()).incidents)
        by_day = flock.bouts.reshape(conditions.days, 24, -1)
        cage_peaks.append(by_day.max(1).ravel())  # a threshold, too, pages once a day for the same cage
        house_peaks.append(by_day.sum(2).max(1))
    allowed = len(seeds) * conditions.days // MONTH_DAYS
    cage_bar, house_bar = (int(np.sort(np.concatenate(peaks))[-allowed - 1]) + 1 for peaks in (cage_peaks, house_peaks))
    return alerts, cage_bar, house_bar


def outbreaks(conditions: Conditions, outbreak: str, seeds: range, bar: int) -> str:
    ours, fixed, right, named = [], [], 0, 0
    for seed in seeds:
        flock = Flock(conditions, outbreak, seed)
        onset_s = (flock.first_hour + flock.onset) * HOUR_S
        hits = [
            spike
            for spike in replay(flock.farm, flock.farm.houses[0], flock.hours(), from_hour=onset_s // HOUR_S).spikes
            if spike.time.timestamp() > onset_s
            and (flock.sick & set(spike.cages[: spike.first_named]) if flock.sick else spike.scope == "house")
        ]
        ours.append((hits[0].time.timestamp() - onset_s) / HOUR_S if hits else NEVER)
        for spike in hits[:1]:
            right, named = right + len(flock.sick & set(spike.cages[: spike.first_named])), named + spike.first_named
        after = flock.bouts[flock.onset :]
        peaks = after[:, [str(cage) in flock.sick for cage in flock.cages]].max(1) if flock.sick else after.sum(1)
        # The threshold is credited with the moment at which the hour's count reaches it.
        fixed.append(next((hour + bar / (peak + 1) for hour, peak in enumerate(peaks) if peak >= bar), NEVER))
    return f"{_delays(ours)}; {right} of {named} named cages sick. Threshold of {bar}: {_delays(fixed)}"


def _delays(hours: list[float]) -> str:
    return f"median {statistics.median(hours):.1f} h, missed {hours.count(NEVER)}"


def shifts(flock: Flock) -> list[tuple[int, Shift]]:
    """Each behaviour shift, with the hours from the flock's start to when it was raised."""
    raised = replay_shifts(flock.farm, flock.farm.houses[0], flock.hours())
    return [(hour - flock.first_hour, shift) for hour, shift in raised]


@click.command()
@click.argument("names", nargs=-1, type=click.Choice([*CONDITIONS, "behaviour"]))
@click.option("--seeds", "count", default=20, type=click.IntRange(3), show_default=True)
@click.option("--first-seed", default=0, show_default=True, help="The detector's constants were set on seeds from 100.")
@click.option("--outbreak", "kinds", multiple=True, type=click.Choice(["none", *OUTBREAKS, "house"]))
def main(names: tuple[str, ...], count: int, first_seed: int, kinds: tuple[str, ...]) -> None:
    """Run the named conditions, or all, with the given outbreaks, or all."""
    seeds = range(first_seed, first_seed + count)
    for name in names or [*CONDITIONS, "behaviour"]:
        conditions = CONDITIONS.get(name, replace(CONDITIONS["plain"], aisles=4, bouts_per_hour=0))
        months = count * conditions.days / MONTH_DAYS
        if name == "behaviour":
            alerts, delays = sum(len(shifts(Flock(conditions, "none", seed))) for seed in seeds), []
            for flock in (Flock(conditions, "mix", seed) for seed in seeds):
                hits = (at - flock.onset for at, shift in shifts(flock) if at > flock.onset and shift.aisle == "a1")
                delays.append(next(hits, NEVER))
            click.echo(f"{name}: {alerts} false alarms in {months:.1f} house-months. Changed mix: {_delays(delays)}")
            continue
        alerts, cage_bar, house_bar = false_alarms(conditions, seeds)
        click.echo(f"{name}: {alerts} false alarms in {months:.1f} house-months, {alerts / months:.2f} a month")
        for kind in [kind for kind in kinds or [*OUTBREAKS, "house"] if kind != "none"]:
            click.echo(f"  {kind}: {outbreaks(conditions, kind, seeds, house_bar if kind == 'house' else cage_bar)}")


if __name__ == "__main__":
    main()
