"""located and sounds -> Redis -> /metrics"""

import asyncio
import contextlib
import time
from pathlib import Path
from typing import Any

import click

from flockear.errors import OutageError
from flockear.farm.file import load_farm
from flockear.messages import Located, Sounds
from flockear_services.alerting.evaluator import Evaluator
from flockear_services.alerting.exporter import Exporter
from flockear_services.counts.store import Store
from flockear_services.runtime.options import farm_option, redis_option, setting
from flockear_services.runtime.service import Service, log, service_options
from flockear_services.streaming.delivery import Outputs, Route
from flockear_services.streaming.kafka_settings import KafkaSettings, kafka_options
from flockear_services.streaming.topics import LOCATED, SOUNDS
from flockear_services.streaming.worker import consume

MIN_PAUSE_S, MAX_PAUSE_S = 1, 5  # between evaluations; the longest is well inside the leader's lease
GATHER_S = 0.02  # between fetches from Kafka
PAUSE_PER_CPU_S = 20  # within those limits, evaluation takes a twentieth of a core


@click.command()
@farm_option()
@redis_option
@setting("--console-url", default="http://127.0.0.1:8080", help="The console as people reach it, for links in alerts.")
@kafka_options
@service_options("alerting", port=9104)
def command(farm_path: Path, redis_url: str, console_url: str, kafka: KafkaSettings, service: Service) -> None:
    """Count each cough once in Redis, judge spikes, and export both to Prometheus."""
    store = Store(redis_url, load_farm(farm_path))
    with contextlib.suppress(OutageError):
        store.server()  # a later release's data stops this one now; an outage is waited for below
    service.more_metrics = Exporter(store, console_url).page

    async def count_cough(located: Located) -> Outputs:
        store.add_located(located)  # quicker than handing it to a thread; Kafka is kept alive from another
        return []

    async def count_sounds(sounds: Sounds) -> Outputs:
        store.add_sounds(sounds)
        return []

    routes: list[Route[Any]] = [Route(LOCATED, Located, count_cough), Route(SOUNDS, Sounds, count_sounds)]
    service.run(consume(service, kafka, routes, _keep_evaluating(store, service), gather_s=GATHER_S))


async def _keep_evaluating(store: Store, service: Service) -> None:
    evaluator = Evaluator(store)
    known: set[str] = set()

    def evaluate() -> float:
        nonlocal known
        began_s = time.thread_time()
        if evaluator.evaluate(time.time()):
            spikes = {spike.id: spike for spike in store.open_spikes()}
            for new in spikes.keys() - known:
                log.info("spike open", id=new, cages=spikes[new].cages, bouts=round(spikes[new].bouts, 1))
            for gone in known - spikes.keys():
                log.info("spike over", id=gone)
            known = set(spikes)
        return time.thread_time() - began_s

    try:
        while True:
            cpu_s = await service.retry_until_available(lambda: asyncio.to_thread(evaluate))
            await asyncio.sleep(min(max(PAUSE_PER_CPU_S * cpu_s, MIN_PAUSE_S), MAX_PAUSE_S))
    finally:
        with contextlib.suppress(OutageError):
            evaluator.resign()
