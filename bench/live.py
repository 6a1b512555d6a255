"""A farm in real time through Kafka and every service, with the servers on the same cores.

By default it is five houses of five aisles by day, each aisle with 32 microphones.
"""

import asyncio
import tempfile
import time
from collections import Counter
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, NamedTuple

import click
import numpy as np

from bench.commands import usage
from bench.scenes import USUAL, simulated
from deploy.local.farms import aisles_like_example, write_farm
from deploy.local.offsets import backlog
from deploy.local.processes import FlockEarService, Process, wait_for
from deploy.local.servers import Kafka, Redis
from deploy.local.stack import PROCESSING, scrape, services, total
from flockear.audio import RATE
from flockear.chunking.chunks import SPAN, TAIL
from flockear.farm.file import load_farm
from flockear.simulation.examples import LAYOUTS
from flockear.simulation.settings import HOURS
from flockear_services.counts.store import Store
from flockear_services.streaming.bus import ensure_topics
from flockear_services.streaming.kafka_settings import KafkaSettings

AISLES_PER_HOUSE = 5
MICS_PER_INGEST = 64  # as on one large interface, for which the chart runs one pod
WARM_UP_S = 20  # for every ingest to start before its first audio is due
STAGGER = 6  # chunks over which the arrays begin, so that not all hear the same cough at once
CHUNK_S = SPAN / RATE
LOOK_S = 15  # as often as Prometheus scrapes
GROWTH_S = 3  # a lag that ends this much above its lowest has grown
HOPELESS_S = 45  # a run ends early at this lag
STEP = 1.25  # between the farms that --most tries


@dataclass(frozen=True)
class Load:
    layout: str
    hour: str
    minutes: float
    replicas: int
    console: bool

    @property
    def mics(self) -> int:
        return len(LAYOUTS[self.layout][1])


class Look(NamedTuple):
    at_s: float
    lag_s: float  # the audio that is ready and not yet counted, for each array
    waiting: float  # messages, which also shows a localizer that falls behind
    usage: dict[str, tuple[float, float, float]]


def write_live_farm(folder: Path, recording: Path, layout: str, starts_s: list[float]) -> Path:
    """Every array plays the same recording, from its own start."""
    farm = aisles_like_example(len(starts_s), per_house=AISLES_PER_HOUSE, layout=layout)
    aisles = [aisle for house in farm["houses"] for aisle in house["aisles"]]
    for aisle, start_s in zip(aisles, starts_s, strict=True):
        link = folder / f"{datetime.fromtimestamp(start_s, UTC):%Y%m%d_%H%M%S.%f}.wav"
        link.symlink_to(recording)
        aisle["arrays"][0]["source"] = link.name
    return write_farm(folder / "farm.yaml", farm)


def play(load: Load, arrays: int) -> bool:
    """Prints what it measures, and returns whether the services kept up."""
    recording, seconds = simulated(load.layout, load.hour, load.minutes) / "h1-a1.wav", int(load.minutes * 60)
    with tempfile.TemporaryDirectory(prefix="flockear-live-") as scratch, ExitStack() as stack:
        folder = Path(scratch)
        broker = stack.enter_context(Kafka(folder / "kafka")).wait()
        redis = stack.enter_context(Redis(folder / "redis")).wait()
        asyncio.run(ensure_topics(kafka := KafkaSettings(broker.brokers)))
        wait_for(lambda: backlog(kafka), "Kafka to have made its partitions")
        env = {"FLOCKEAR_FARM": str(folder / "farm.yaml"), "FLOCKEAR_KAFKA_BROKERS": broker.brokers}
        env |= {"FLOCKEAR_REDIS_URL": redis.url, "FLOCKEAR_CONSOLE_DATA": str(folder / "console")}
        env |= {"FLOCKEAR_WEB_PORT": "0"}
        write_farm(folder / "farm.yaml", aisles_like_example(arrays, per_house=AISLES_PER_HOUSE, layout=load.layout))
        consumers = stack.enter_context(services(folder, env, PROCESSING * load.replicas + ("console",) * load.console))

        # Their chunks fall due evenly, as those of separate sound cards do.
        starts_s = [time.time() + WARM_UP_S + (n / arrays + n % STAGGER) * CHUNK_S for n in range(arrays)]
        farm = load_farm(write_live_farm(folder, recording, load.layout, starts_s))
        store, ids, each = Store(redis.url, farm), list(farm.sites), max(MICS_PER_INGEST // load.mics, 1)
        groups: dict[str, list[Process]] = {"Kafka": [broker], "Redis": [redis], "ingest": []}
        for first in range(0, arrays, each):
            flags = ["--realtime", "--stay", *(f"--array={array}" for array in ids[first : first + each])]
            groups["ingest"].append(stack.enter_context(FlockEarService("ingest", folder, env, *flags)))
        for consumer in consumers:
            groups.setdefault(consumer.name, []).append(consumer)

        def heard_s() -> int:
            return sum(counts.heard_s for counts in store.array_counts().values())

        def look() -> Look:
            counted_s = heard_s()
            ready_s = sum(max(time.time() - start_s - TAIL / RATE, 0) // CHUNK_S * CHUNK_S for start_s in starts_s)
            waiting = total(consumers, "flockear_consumer_lag_messages")
            used = {name: usage(group) for name, group in groups.items()}
            return Look(time.time(), (ready_s - counted_s) / arrays, waiting, used)

        time.sleep(max(max(starts_s) - time.time(), 0))
        looks = [look()]
        print(f"\n{arrays} arrays, {arrays * load.mics} microphones, {load.minutes:g} min of {load.hour} audio")
        while time.time() + LOOK_S < min(starts_s) + seconds and (len(looks) < 3 or looks[-1].lag_s < HOPELESS_S):
            time.sleep(LOOK_S)
            looks.append(look())
            print(f"  lag {looks[-1].lag_s:.1f} s, {looks[-1].waiting:.0f} messages waiting", flush=True)

        def is_drained() -> bool:
            return heard_s() >= arrays * seconds and not any(backlog(kafka).values())

        drained = False
        if looks[-1].lag_s < HOPELESS_S:
            with suppress(TimeoutError):
                drained = wait_for(is_drained, "the end", max(starts_s) + seconds + LOOK_S - time.time())
        print(f"{heard_s():,} of {arrays * seconds:,} s heard. All counted within {LOOK_S} s of the end: {drained}")
        coughs = Counter(counts.located.total() for counts in store.array_counts().values())
        print("Arrays by the coughs that they counted:", dict(coughs))
        kept_up = report_lag(looks) and drained
        report_services(looks, groups)
        return kept_up


def fifths(values: list[float]) -> list[float]:
    return [round(float(np.median(part)), 1) for part in np.array_split(values, 5) if len(part)]


def report_lag(looks: list[Look]) -> bool:
    lags_s = fifths([look.lag_s for look in looks])
    print("Lag in seconds of audio, the median of each fifth:", lags_s)
    print("Messages waiting, likewise:", fifths([look.waiting for look in looks]))
    return lags_s[-1] < max(min(lags_s), 0) + GROWTH_S


def report_services(looks: list[Look], groups: dict[str, list[Process]]) -> None:
    buckets = scrape(groups["alerting"], "flockear_event_latency_seconds_bucket", "le", topic="located")
    bound = min((float(le) for le, count in buckets.items() if count >= 0.99 * buckets["+Inf"]), default=0)
    print(f"From a cough to Redis, 99th percentile: at most {bound} s")
    print(f"{'':12}{'cores':>6}{'peak MB':>9}  the largest process's own MB in each fifth; messages of each replica")
    for name, group in groups.items():
        cpu_s, resident, own = zip(*(look.usage[name] for look in looks), strict=True)
        shares = [round(total([one], "flockear_messages_total")) for one in group] if name in PROCESSING else ""
        cores = (cpu_s[-1] - cpu_s[0]) / max(looks[-1].at_s - looks[0].at_s, 1)
        print(f"{name:12}{cores:6.2f}{max(resident):9.0f}  {[round(mb) for mb in fifths(list(own))]} {shares}")


@click.command(help=__doc__)
@click.option("--arrays", default=25)
@click.option("--layout", type=click.Choice(list(LAYOUTS)), default="long")
@click.option("--hour", type=click.Choice(list(HOURS)), default=USUAL)
@click.option("--minutes", type=click.FloatRange(1), default=10.0)
@click.option("--replicas", default=1, help="Of each processing service.")
@click.option("--console", is_flag=True, help="Run the console too.")
@click.option("--most", is_flag=True, help="Go on with a quarter more arrays each time, until the lag grows.")
def main(arrays: int, most: bool, **settings: Any) -> None:
    load, sustained = Load(**settings), 0
    while play(load, arrays):
        sustained, arrays = arrays, max(round(arrays * STEP), arrays + 1)
        if not most:
            break
    else:
        print(f"\nThe lag grew with {arrays} arrays.")
    if sustained:
        print(f"\nIt kept up with {sustained} arrays, {sustained * load.mics} microphones.")
    raise SystemExit(not sustained)


if __name__ == "__main__":
    main()
