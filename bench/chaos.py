"""`make chaos`: breaks a live pipeline again and again, and compares its counts with an undisturbed run's."""

import tempfile
from pathlib import Path

import click

from deploy.local.chaos import make_scene, run


@click.command(help=__doc__)
@click.option("--faults", default=54)
@click.option("--seed", default=0)
def main(faults: int, seed: int) -> None:
    every_s = 4
    with tempfile.TemporaryDirectory(prefix="flockear-chaos-") as scratch:
        farm_path = make_scene(Path(scratch), faults * (every_s + 2.5))
        calm = run(farm_path, Path(scratch, "calm"), faults=0, every_s=0)
        rough = run(farm_path, Path(scratch, "rough"), faults=faults, every_s=every_s, seed=seed)
    coughs = sum(count for name, count in calm.counts.items() if "/" in name)
    print(f"{rough.faults.total()} faults: {dict(rough.faults)}; {rough.unforced_exits} further restarts")
    print(f"Undisturbed: {coughs} coughs placed in {sum('/' in name for name in calm.counts)} cages")
    problems = {
        "counts that differ": len({name for name, _ in rough.counts.items() ^ calm.counts.items()}),
        "counts that a replay changed": len(
            {name for name, _ in rough.counts.items() ^ rough.counts_after_replay.items()}
        ),
        "good messages set aside": rough.good_messages_set_aside,
    }
    for problem, count in problems.items():
        print(f"{count} {problem}")
    raise SystemExit(any(problems.values()) or not coughs)


if __name__ == "__main__":
    main()
