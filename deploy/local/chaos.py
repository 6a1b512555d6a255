"""A live pipeline, and the faults that `make chaos` and its test put it through."""

import asyncio
import random
import subprocess
import time
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from datetime import UTC, datetime
from pathlib import Path
from typing import NamedTuple

from deploy.local.farms import aisles_like_example, write_farm
from deploy.local.offsets import backlog, rewind
from deploy.local.processes import FLOCKEAR, FlockEarService, Process, wait_for
from deploy.local.servers import Kafka, Redis
from deploy.local.stack import PROCESSING
from flockear.farm.file import load_farm
from flockear_services.counts.store import Store
from flockear_services.streaming.bus import Publisher, Record
from flockear_services.streaming.dead_letters import letters
from flockear_services.streaming.kafka_settings import KafkaSettings
from flockear_services.streaming.topics import AUDIO, COUGHS, DEAD, HELD, LOCATED, MAX_MESSAGE_BYTES, SOUNDS, Topic

ARRAYS = 3
REPLICAS = 2
DRAIN_S = 300


class Outcome(NamedTuple):
    counts: dict[str, int]  # coughs by cage, and seconds, sounds and outcomes by array
    counts_after_replay: dict[str, int]
    faults: Counter[str]
    unforced_exits: int  # of services, which were then started again as Kubernetes would
    good_messages_set_aside: int


def make_scene(folder: Path, seconds: float) -> Path:
    """Returns the farm file."""
    farm = write_farm(folder / "plan.yaml", aisles_like_example(ARRAYS, per_house=1))
    flags = ["--farm", str(farm), "--minutes", str(seconds / 60), "--cough-share", "0.6", "--sounds-per-s", "1.2"]
    subprocess.run([FLOCKEAR, "simulate", str(folder / "scene"), *flags], check=True, stdout=subprocess.DEVNULL)
    return folder / "scene/farm.yaml"


def counts_in(store: Store) -> dict[str, int]:
    return store.cage_totals() | store.array_totals()


class Chaos:
    def __init__(self, farm_path: Path, folder: Path, stack: ExitStack, seed: int) -> None:
        self.folder, self.stack, self.random = folder, stack, random.Random(seed)
        self.broker = stack.enter_context(Kafka(folder / "kafka")).wait()
        self.redis = stack.enter_context(Redis(folder / "redis")).wait()
        self.kafka = KafkaSettings(self.broker.brokers, partitions=4)
        self.store = Store(self.redis.url, load_farm(farm_path))
        self.env = {
            "FLOCKEAR_FARM": str(farm_path),
            "FLOCKEAR_KAFKA_BROKERS": self.kafka.brokers,
            "FLOCKEAR_KAFKA_PARTITIONS": str(self.kafka.partitions),
            "FLOCKEAR_REDIS_URL": self.redis.url,
        }
        self.replicas: list[FlockEarService] = []
        self.unforced_exits = 0
        self.injected: set[bytes] = set()

    def add(self, name: str, *flags: str) -> FlockEarService:
        self.replicas.append(self.stack.enter_context(FlockEarService(name, self.folder, self.env, *flags)))
        return self.replicas[-1]

    def named(self, name: str) -> list[FlockEarService]:
        return [replica for replica in self.replicas if replica.name == name]

    def supervise(self) -> None:
        for replica in self.replicas:
            if not replica.running and replica.stop() != 0:
                self.unforced_exits += 1
                replica.start()

    def faults(self) -> Iterator[tuple[str, Callable[[], object]]]:
        """Every kind once in each round, in a new order."""
        kinds: dict[str, Callable[[], object]] = {
            f"kill {name}": lambda name=name: self.restart(self.random.choice(self.named(name)))  # type: ignore[misc]
            for name in ("ingest", *PROCESSING)
        }
        kinds |= {
            "add or remove a replica": self.rescale,
            "kill Kafka": lambda: self.restart(self.broker, down_s=2).wait(),
            "kill Redis": lambda: self.restart(self.redis, down_s=2).wait(),
            "malformed message": lambda: self.inject(self.random.randbytes(200)),
            "oversized message": lambda: self.inject(self.random.randbytes(MAX_MESSAGE_BYTES - 1000)),
        }
        while True:
            yield from self.random.sample(list(kinds.items()), len(kinds))

    def restart(self, process: Process, down_s: float = 0) -> Process:
        process.kill()
        time.sleep(down_s)
        return process.start()

    def rescale(self) -> None:
        crowded = [name for name in PROCESSING if len(self.named(name)) > REPLICAS]
        if crowded:
            self.replicas.remove(leaving := self.named(crowded[0])[0])
            leaving.stop()
        else:
            self.add(self.random.choice(PROCESSING))

    def inject(self, value: bytes) -> None:
        async def send() -> None:
            async with Publisher(self.kafka) as publisher:
                await publisher.publish([Record(self.random.choice([AUDIO, SOUNDS, COUGHS, LOCATED]), b"h1-a1", value)])

        self.injected.add(value)
        asyncio.run(send())

    def drain(self) -> None:
        def done() -> bool:
            self.supervise()
            ingesting = any(replica.running for replica in self.named("ingest"))
            return not ingesting and not any(backlog(self.kafka).values())

        wait_for(done, "the pipeline to drain", DRAIN_S)

    def replay(self) -> None:
        for replica in self.named("alerting"):
            replica.stop()
        rewind(self.kafka, "alerting", [LOCATED, SOUNDS])
        assert backlog(self.kafka)["alerting"] > 0
        self.named("alerting")[0].start()
        self.drain()

    async def good_messages_on(self, shelf: Topic) -> int:
        return sum(
            [
                not (it.record and it.record.value in self.injected)
                async for it in letters(self.kafka, shelf, group="chaos")
            ]
        )


def run(farm_path: Path, folder: Path, *, faults: int, every_s: float, seed: int = 0) -> Outcome:
    """With faults, the audio plays in real time."""
    with ExitStack() as stack:
        chaos = Chaos(farm_path, folder, stack, seed)
        for replica in [chaos.add(name) for name in PROCESSING * REPLICAS]:
            replica.wait()
        chaos.add("ingest", *(["--start", datetime.now(UTC).isoformat(), "--realtime"] if faults else []))
        done: Counter[str] = Counter()
        for _, (name, fault) in zip(range(faults), chaos.faults(), strict=False):
            time.sleep(chaos.random.uniform(0.5, 1.5) * every_s)
            chaos.supervise()
            fault()
            done[name] += 1
        chaos.drain()
        counts = counts_in(chaos.store)
        chaos.replay()
        set_aside = sum(asyncio.run(chaos.good_messages_on(shelf)) for shelf in (DEAD, HELD))
        return Outcome(counts, counts_in(chaos.store), done, chaos.unforced_exits, set_aside)
