"""Time and memory of the commands on small inputs, usual ones, and ten times those."""

import itertools
import shutil
import tempfile
import time
from collections.abc import Iterator
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import numpy as np
import soundfile
import soxr

from bench.commands import Cost, timed, usage
from bench.scenes import USUAL, simulated
from deploy.local.farms import aisles_like_example, write_farm
from deploy.local.processes import FlockEarService
from deploy.local.servers import Kafka, Redis
from flockear.audio import RATE
from flockear.farm.cages import aisle_cages
from flockear.farm.file import load_farm

AISLES, DAYS = 8, 14  # the usual house and history
COUGHS_PER_CAGE_HOUR = 0.4
START_S = datetime(2026, 3, 1, tzinfo=UTC).timestamp()


def analyze(minutes: float, *flags: str | Path) -> Cost:
    folder = simulated("spread", USUAL, minutes)
    return timed("analyze", folder / "h1-a1.wav", "--farm", folder / "farm.yaml", *flags)


def write_coughs(path: Path, farm_path: Path, days: int) -> Path:
    cages = [str(cage) for house, aisle, _ in load_farm(farm_path).sites.values() for cage in aisle_cages(house, aisle)]
    rng, count = np.random.default_rng(0), round(COUGHS_PER_CAGE_HOUR * len(cages) * days * 24)
    with path.open("w") as file:
        file.write("time,cage\n")
        for time_s, cage in zip(np.sort(rng.uniform(0, days * 86_400, count)), rng.choice(cages, count), strict=True):
            file.write(f"{datetime.fromtimestamp(START_S + time_s, UTC).isoformat(timespec='milliseconds')},{cage}\n")
    return path


def aisles_of_own_lengths(count: int) -> dict[str, Any]:
    """No two are planned alike."""
    farm = aisles_like_example(count)
    for number, aisle in enumerate(aisle for house in farm["houses"] for aisle in house["aisles"]):
        aisle["cages"] = aisle["cages"] | {"width_m": 0.6 + number / 1000}
    return farm


def long_aisle(arrays: int) -> dict[str, Any]:
    farm = aisles_like_example(1)
    (aisle,) = farm["houses"][0]["aisles"]
    (array,), wall = aisle["arrays"], aisle["cages"]
    shifts_m = np.outer(np.arange(arrays), [wall["columns"] * wall["width_m"], 0, 0])
    aisle["arrays"] = [
        array | {"id": f"m{n}", "mics_m": (array["mics_m"] + m).tolist()} for n, m in enumerate(shifts_m)
    ]
    aisle["cages"] = wall | {"columns": wall["columns"] * arrays}
    return farm


def recordings(folder: Path) -> Iterator[tuple[str, Cost]]:
    yield "analyze, 10 s", analyze(1 / 6)
    for hours in (1, 10):
        yield f"analyze --report, {hours} h", analyze(60 * hours, "--report", folder / "report.html")

    hour = simulated("spread", USUAL, 60)
    (folder / "night").mkdir()
    for number in range(4):
        (folder / f"night/20260301_0{number}0000.wav").hardlink_to(hour / "h1-a1.wav")
    yield "analyze, a folder of 4 h", timed("analyze", folder / "night", "--farm", hour / "farm.yaml")

    audio = soundfile.read(simulated("spread", USUAL, 10) / "h1-a1.wav", dtype="float32")[0]
    for name, rate, subtype in (("16-bit.flac", RATE, "PCM_16"), ("24-bit-48-kHz.wav", 48_000, "PCM_24")):
        soundfile.write(folder / name, soxr.resample(audio, RATE, rate), rate, subtype)
        yield f"analyze, 10 min, {name}", timed("analyze", folder / name, "--farm", hour / "farm.yaml")


def farms(folder: Path) -> Iterator[tuple[str, Cost]]:
    report, minute = ("--report", folder / "report.html"), simulated("spread", USUAL, 1) / "h1-a1.wav"
    for aisles in (AISLES, 10 * AISLES):
        (own := folder / f"{aisles}-arrays").mkdir()
        farm = write_farm(own / "farm.yaml", aisles_like_example(aisles))
        for site in load_farm(farm).sites.values():
            shutil.copy(minute, own / site.array.source)
        yield f"analyze --report, 1 min of {aisles} arrays", timed("analyze", own, "--farm", farm, "--jobs=1", *report)
    for aisles in (AISLES, 10 * AISLES):
        farm = write_farm(folder / "farm.yaml", aisles_of_own_lengths(aisles))
        yield f"plan --report, {aisles} aisles that differ", timed("plan", "--farm", farm, *report)
    for arrays in (2, 20):
        farm = write_farm(folder / "farm.yaml", long_aisle(arrays))
        yield f"plan --report, one aisle of {arrays} arrays", timed("plan", "--farm", farm, *report)
    for aisles, days in ((AISLES, DAYS), (10 * AISLES, DAYS), (AISLES, 10 * DAYS)):
        farm = write_farm(folder / "farm.yaml", aisles_like_example(aisles))
        coughs = write_coughs(folder / "coughs.csv", farm, days)
        yield f"backtest, {aisles} arrays, {days} days", timed("backtest", coughs, "--farm", farm)


def start_ups(folder: Path) -> Iterator[tuple[str, Cost]]:
    """Until /readyz answers. The classifier reads no farm file."""
    with Kafka(folder / "kafka") as kafka, Redis(folder / "redis") as redis:
        env = {"FLOCKEAR_KAFKA_BROKERS": kafka.wait().brokers, "FLOCKEAR_REDIS_URL": redis.wait().url}
        env |= {"FLOCKEAR_CONSOLE_DATA": str(folder / "console"), "FLOCKEAR_WEB_PORT": "0"}
        for name, aisles in itertools.product(("localizer", "alerting", "console"), (20, 200, 2000)):
            farm, began_s = write_farm(folder / "farm.yaml", aisles_like_example(aisles)), time.perf_counter()
            with FlockEarService(name, folder, env, "--farm", farm) as service:
                cpu_s, megabytes, _ = usage([service.wait()])
                yield f"serve {name}, {aisles} arrays", Cost(time.perf_counter() - began_s, cpu_s, megabytes, b"")


def main() -> None:
    with tempfile.TemporaryDirectory(dir=simulated("spread", USUAL, 1 / 6).parent) as scratch:
        print("| Command | Seconds | CPU-s | MB |\n|---|---|---|---|")
        folder = Path(scratch)
        measured = [("--help", timed("--help"))], recordings(folder), farms(folder), start_ups(folder)
        for name, cost in itertools.chain(*measured):
            print(f"| {name} | {cost.wall_s:.2f} | {cost.cpu_s:.2f} | {cost.megabytes:.0f} |", flush=True)


if __name__ == "__main__":
    main()
