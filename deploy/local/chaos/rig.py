"""The servers and services of a chaos run, and what can be done to them."""

import asyncio
import random
import signal
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from datetime import UTC, datetime
from pathlib import Path

import soundfile

from deploy.local.chaos.arrays import FARM, LIVE, RECORDED, SPOOLED, Arrays
from deploy.local.clocks import set_clock
from deploy.local.farms import write_farm
from deploy.local.offsets import backlog, rewind
from deploy.local.processes import LOOPBACK, FlockEarService, Process, free_port, wait_for
from deploy.local.servers import Kafka, Redis
from deploy.local.stack import PROCESSING, total
from flockear.audio import RATE
from flockear.messages import Located
from flockear_services.counts.store import Store
from flockear_services.ingest.spool import Spool
from flockear_services.simulator.live import LiveServer
from flockear_services.streaming.bus import Publisher, Record
from flockear_services.streaming.kafka_settings import KafkaSettings
from flockear_services.streaming.topics import AUDIO, COUGHS, LOCATED, MAX_MESSAGE_BYTES, MIB, SOUNDS

REPLICAS = 2
AUDIO_MIB = 16  # 100 s of one array
SPOOL_S = 250  # so most of a spool would be deleted unread if it were sent at once
PAUSE_S = 8  # for which the classifiers read nothing while a spool drains
DRAIN_S = 300
OVERSIZED_BYTES = MAX_MESSAGE_BYTES - 100_000
HOUR_S, DAY_S = 3600, 86_400


class Rig:
    def __init__(self, folder: Path, stack: ExitStack, seed: int) -> None:
        self.folder, self.stack, self.random, self.arrays = folder, stack, random.Random(seed), Arrays()
        self.broker = stack.enter_context(Kafka(folder / "kafka", properties={"log.retention.check.interval.ms": 1000}))
        self.redis = stack.enter_context(Redis(folder / "redis"))
        self.kafka = KafkaSettings(self.broker.brokers, partitions=4, audio_mib=AUDIO_MIB)
        self.store = Store(self.redis.url, FARM)
        self.env = {
            "FLOCKEAR_FARM": str(write_farm(folder / "farm.yaml", FARM.model_dump(mode="json", exclude_defaults=True))),
            "FLOCKEAR_KAFKA_BROKERS": self.kafka.brokers,
            "FLOCKEAR_KAFKA_PARTITIONS": str(self.kafka.partitions),
            "FLOCKEAR_KAFKA_AUDIO_MIB": str(AUDIO_MIB),
            "FLOCKEAR_REDIS_URL": self.redis.url,
        }
        self.replicas: list[FlockEarService] = []
        self.unforced_exits = 0
        self.spooled: list[Located] = []  # the coughs of every spool
        self.spools = 0

    def start(self, seconds: int) -> None:
        """The recording lasts `seconds`, and the stream until the end."""
        self.server = self.stack.enter_context(LiveServer(self.arrays.stream(), LOOPBACK, 0))
        self.stream_began_s = time.time() - self.server.now_s
        threading.Thread(target=self.server.serve_forever, daemon=True).start()
        self.stack.callback(self.server.shutdown)
        soundfile.write(self.folder / f"{RECORDED}.wav", self.arrays.samples(seconds), RATE)
        for process in self.broker.wait(), self.redis, *[self.add(name) for name in PROCESSING * REPLICAS]:
            process.wait()
        self.began_s = int(time.time())
        start = datetime.fromtimestamp(self.began_s, UTC).isoformat()
        self.recorded = self.add("ingest", "--array", RECORDED, "--start", start, "--realtime")
        self.live = self.add_live().wait()

    def add(self, name: str, *flags: str | Path) -> FlockEarService:
        service = set_clock(FlockEarService(name, self.folder, self.env, *flags), 0)
        self.replicas.append(self.stack.enter_context(service))
        return service

    def add_live(self) -> FlockEarService:
        """With a spool of its own, as on another machine."""
        url = f"http://{LOOPBACK}:{self.server.server_port}/{LIVE}.wav"
        return self.add("ingest", "--array", LIVE, "--source", url, "--spool", self.folder / f"spool-{free_port()}")

    def remove(self, replica: FlockEarService) -> None:
        self.replicas.remove(replica)
        replica.stop()

    def named(self, name: str) -> list[FlockEarService]:
        return [replica for replica in self.replicas if replica.name == name]

    def supervise(self) -> None:
        """Starts again what has failed, as Kubernetes would."""
        for replica in self.replicas:
            if not replica.running and replica.stop() != 0:
                self.unforced_exits += 1
                replica.start()

    def wait_until(self, check: Callable[[], object], what: str) -> None:
        def supervised() -> object:
            self.supervise()
            return check()

        wait_for(supervised, what, DRAIN_S)

    def faults(self) -> dict[str, Callable[[], object]]:
        def kill_one(name: str) -> Callable[[], object]:
            return lambda: self.restart(self.random.choice(self.named(name)))

        return {f"kill {name}": kill_one(name) for name in PROCESSING} | {
            "kill the recording's ingest": lambda: self.restart(self.recorded),
            "kill the stream's ingest": lambda: self.restart(self.live),
            "add or remove a replica": self.rescale,
            "kill Kafka": lambda: self.restart(self.broker, down_s=2).wait(),
            "kill Redis": lambda: self.restart(self.redis, down_s=2).wait(),
            "malformed message": lambda: self.inject(self.random.randbytes(200)),
            "oversized message": lambda: self.inject(self.random.randbytes(OVERSIZED_BYTES)),
            "wipe Kafka": self.wipe,
            "duplicate ingest": self.duplicate,
            "clock ahead": lambda: self.step_clock(self.random.choice([2 * HOUR_S, DAY_S - 60])),
            "clock behind": lambda: self.step_clock(-self.random.choice([HOUR_S, 21 * DAY_S])),
            "long drain": self.drain_spool,
        }

    def restart(self, process: Process, down_s: float = 0) -> Process:
        process.kill()
        time.sleep(down_s)
        return process.start()

    def rescale(self) -> None:
        if crowded := [name for name in PROCESSING if len(self.named(name)) > REPLICAS]:
            self.remove(self.named(crowded[0])[0])
        else:
            self.add(self.random.choice(PROCESSING))

    def inject(self, value: bytes) -> None:
        async def send() -> None:
            async with Publisher(self.kafka) as publisher:
                await publisher.publish([Record(self.random.choice([AUDIO, SOUNDS, COUGHS, LOCATED]), b"junk", value)])

        wait_for(lambda: asyncio.run(send()) is None, "Kafka to take a message")

    @contextmanager
    def classifiers_paused(self) -> Iterator[None]:
        children = [replica.child for replica in self.named("classifier") if replica.child]
        for child in children:
            child.send_signal(signal.SIGSTOP)
        try:
            yield
        finally:
            for child in children:
                child.send_signal(signal.SIGCONT)

    def wipe(self) -> None:
        """It takes unread audio with it. A cough that awaited the localizer would go too, though its time was heard."""
        with self.classifiers_paused():
            self.wait_until(lambda: not any(backlog(self.kafka, ["localizer", "alerting"]).values()), "the coughs")
            self.broker.kill()
            self.broker.wipe()
            self.broker.start().wait()

    def duplicate(self) -> None:
        """The second ingest takes over for good, once the two have been reported."""
        first, self.live = self.live, self.add_live()

        def are_both_sending() -> bool:
            return all(total([each], "flockear_ingest_audio_seconds_total") >= 15 for each in (first, self.live))

        self.wait_until(are_both_sending, "both ingests to send")
        self.wait_until(lambda: total(self.named("alerting"), "flockear_array_duplicated"), "the report")
        self.remove(first)

    def step_clock(self, wrong_s: float) -> None:
        """The clock stays wrong until the next step, through any restart."""
        set_clock(self.live, wrong_s)
        offset = "flockear_ingest_clock_offset_seconds"
        self.wait_until(lambda: abs(total([self.live], offset) - wrong_s) < 5, "the clock to be reported")

    def drain_spool(self) -> None:
        self.spools += 1
        start = (self.began_s - self.spools * SPOOL_S) * RATE
        self.spooled += self.arrays.coughs(self.arrays.chunks(SPOOLED, SPOOL_S, start))
        spool = Spool(self.folder / "spool", SPOOLED, 100 * MIB)
        for chunk in self.arrays.chunks(SPOOLED, SPOOL_S, start):
            spool.put(chunk)
        spool.clock.close()
        with self.classifiers_paused():
            silent = f"tcp://{LOOPBACK}:{free_port()}"
            ingest = self.add("ingest", "--array", SPOOLED, "--source", silent, "--spool", self.folder / "spool").wait()
            time.sleep(PAUSE_S)
        self.wait_until(lambda: not any(spool.folder.glob("*.v1")), "the spool to drain")
        self.remove(ingest)
        self.wait_until(lambda: backlog(self.kafka, ["classifier"])["classifier"] == 0, "the spool to be read")

    def drain(self) -> None:
        self.wait_until(lambda: not self.recorded.running and not any(backlog(self.kafka).values()), "the end")

    def replay(self) -> None:
        for replica in self.named("alerting"):
            self.remove(replica)
        rewind(self.kafka, "alerting", [LOCATED, SOUNDS])
        assert backlog(self.kafka)["alerting"] > 0
        self.add("alerting")
        self.drain()
