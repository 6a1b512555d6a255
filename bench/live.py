"""Many arrays in real time through Kafka and every service, with the servers on the same cores."""

import tempfile
import time
from collections import defaultdict
from collections.abc import Sequence
from contextlib import ExitStack
from datetime import UTC, datetime
from pathlib import Path

import click
import numpy as np
from prometheus_client.parser import text_string_to_metric_families

from bench.commands import usage
from bench.scenes import USUAL, simulated
from deploy.local.farms import aisles_like_example, write_farm
from deploy.local.offsets import backlog
from deploy.local.processes import FlockEarService, Process, http_get, wait_for
from deploy.local.servers import Kafka, Redis
from deploy.local.stack import PROCESSING, services
from flockear.audio import RATE
from flockear.chunking.chunks import SPAN
from flockear.farm.file import load_farm
from flockear_services.counts.store import Store
from flockear_services.streaming.kafka_settings import KafkaSettings

ARRAYS_PER_INGEST = 15  # a farm runs one process for each; 200 of those would not fit in a small machine's memory
WARM_UP_S = 25  # for every process to start before the first audio is due
STAGGER = 6  # chunks over which the arrays begin, so that not all hear the same cough at once
LOOK_S = 15  # as often as Prometheus scrapes


def write_live_farm(folder: Path, recording: Path, arrays: int, start_s: float) -> Path:
    """Every array plays the same recording. Their chunks fall due evenly, as those of separate sound cards do."""
    farm = aisles_like_example(arrays)
    for number, aisle in enumerate(aisle for house in farm["houses"] for aisle in house["aisles"]):
        begins = datetime.fromtimestamp(start_s + (number / arrays + number % STAGGER) * SPAN / RATE, UTC)
        link = folder / f"{begins:%Y%m%d_%H%M%S.%f}.wav"
        link.symlink_to(recording)
        aisle["arrays"][0]["source"] = link.name
    return write_farm(folder / "farm.yaml", farm)


def scrape(replicas: Sequence[Process], name: str, by: str, **labels: str) -> dict[str, float]:
    """One metric, summed over the replicas and all labels but `by`."""
    totals: dict[str, float] = defaultdict(float)
    for replica in replicas:
        lines = [line for line in http_get(f"{replica.url}/metrics").splitlines() if line.startswith(name)]
        for family in text_string_to_metric_families("\n".join(lines)):
            for sample in family.samples:
                if labels.items() <= sample.labels.items():
                    totals[sample.labels[by]] += sample.value
    return totals


@click.command(help=__doc__)
@click.option("--arrays", default=200)
@click.option("--minutes", default=10.0)
@click.option("--replicas", default=1, help="Of each processing service.")
@click.option("--console", is_flag=True, help="Run the console too.")
def main(arrays: int, minutes: float, replicas: int, console: bool) -> None:
    with tempfile.TemporaryDirectory(prefix="flockear-live-") as scratch, ExitStack() as stack:
        folder = Path(scratch)
        recording = simulated("spread", USUAL, minutes) / "h1-a1.wav"
        broker = stack.enter_context(Kafka(folder / "kafka")).wait()
        redis = stack.enter_context(Redis(folder / "redis")).wait()
        start_s, stagger_s = time.time() + WARM_UP_S, STAGGER * SPAN / RATE
        farm = load_farm(farm_path := write_live_farm(folder, recording, arrays, start_s))
        env = {"FLOCKEAR_FARM": str(farm_path), "FLOCKEAR_KAFKA_BROKERS": broker.brokers}
        env |= {"FLOCKEAR_REDIS_URL": redis.url, "FLOCKEAR_CONSOLE_DATA": str(folder / "console")}
        env |= {"FLOCKEAR_WEB_PORT": "0"}
        groups: dict[str, list[Process]] = {"Kafka": [broker], "Redis": [redis], "ingest": []}
        ids = list(farm.sites)
        for first in range(0, arrays, ARRAYS_PER_INGEST):
            flags = [f"--array={array}" for array in ids[first : first + ARRAYS_PER_INGEST]]
            ingest = FlockEarService("ingest", folder, env, "--realtime", "--stay", *flags)
            groups["ingest"].append(stack.enter_context(ingest))
        consumers = stack.enter_context(services(folder, env, PROCESSING * replicas + ("console",) * console))
        for ingest_process in groups["ingest"]:
            ingest_process.wait()
        for consumer in consumers:
            groups.setdefault(consumer.name, []).append(consumer)

        time.sleep(max(start_s + stagger_s - time.time(), 0))
        looks = [{name: usage(group) for name, group in groups.items()}]
        began_s, lags = time.time(), []
        while time.time() + LOOK_S < start_s + minutes * 60 + 1:
            time.sleep(LOOK_S)
            looks.append({name: usage(group) for name, group in groups.items()})
            lags.append(sum(scrape(consumers, "flockear_consumer_lag_messages", "topic").values()))
        elapsed_s = time.time() - began_s

        store, due_s = Store(redis.url, farm), arrays * minutes * 60

        def heard_s() -> int:
            return sum(count for name, count in store.array_totals().items() if name.endswith("|heard:seconds"))

        wait_for(lambda: heard_s() >= arrays * int(minutes * 60), "all audio to be heard", 600 + minutes * 120)
        wait_for(lambda: not any(backlog(KafkaSettings(broker.brokers)).values()), "the pipeline to drain", 600)
        print(f"{arrays} arrays for {minutes:g} min: {heard_s():,} of {due_s:,.0f} s heard, ", end="")
        print(f"all counted {time.time() - start_s - stagger_s - minutes * 60:.0f} s after the end")
        per_array = {
            sum(count for name, count in totals.items() if name.startswith(f"{array}|outcome:"))
            for totals in [store.array_totals()]
            for array in ids
        }
        print(f"Coughs counted for each array: {sorted(per_array)}")
        print(
            "Lag in messages, median of each fifth:",
            [int(np.median(part)) for part in np.array_split(lags, 5) if len(part)],
        )
        buckets = scrape(groups["alerting"], "flockear_event_latency_seconds_bucket", "le", topic="located")
        bound = min(float(le) for le, count in buckets.items() if count >= 0.99 * buckets["+Inf"])
        print(f"Cough to Redis, 99th percentile: at most {bound} s; {buckets['6.0'] / buckets['+Inf']:.2%} within 6 s")
        print(f"{'':12}{'cores':>6}  MB of the largest process: its own at each fifth; peak resident")
        for name in groups:
            megabytes = [look[name][1] for look in looks]
            fifths = [round(part[-1]) for part in np.array_split([look[name][2] for look in looks], 5) if len(part)]
            print(
                f"{name:12}{(looks[-1][name][0] - looks[0][name][0]) / elapsed_s:6.2f}  {fifths}; {max(megabytes):.0f}"
            )


if __name__ == "__main__":
    main()
