"""`flockear check`"""

import asyncio
import json
import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from typing import Any

import aiohttp
import click

from flockear.errors import InputError, OutageError
from flockear.farm import Array, Farm
from flockear.farm.file import load_farm
from flockear.recognition.model import load_model
from flockear_services.counts.store import Store
from flockear_services.ingest.listen import listen
from flockear_services.ingest.sources import choose_arrays, find_source
from flockear_services.runtime.options import (
    arrays_option,
    farm_option,
    json_option,
    model_option,
    redis_option,
    setting,
    source_option,
)
from flockear_services.streaming.bus import TIMEOUT_S, reader
from flockear_services.streaming.kafka_settings import KafkaSettings, kafka_options
from flockear_services.streaming.topics import TOPICS

AT_ONCE = 32  # checks; a live array takes six seconds, nearly all of it waiting


@click.command()
@farm_option()
@arrays_option
@source_option
@click.option("--servers/--no-servers", default=True, help="Whether to test Kafka, Redis and Prometheus.")
@model_option
@redis_option
@setting("--prometheus-url", help="Prometheus, if it is to be tested. It may hold a password.")
@json_option
@kafka_options
def command(
    farm_path: Path,
    array_ids: tuple[str, ...],
    source: str | None,
    servers: bool,
    model_path: Path | None,
    redis_url: str,
    prometheus_url: str | None,
    as_json: bool,
    kafka: KafkaSettings,
) -> None:
    """Test the farm file, each array's channels and levels, the model and the servers, and say what to fix."""
    farm = load_farm(farm_path)
    stop = threading.Event()

    def hear(array: Array) -> str:
        return listen(find_source(array, farm_path.parent, source), stop)

    checks: dict[str, Callable[[], str]] = {
        "farm file": lambda: f"houses: {len(farm.houses)}, arrays: {len(farm.sites)}"
    }
    checks |= {f"array {array.id}": partial(hear, array) for array in choose_arrays(farm, array_ids, source)}
    checks["model"] = lambda: load_model(model_path).name
    if servers:
        checks["Kafka"] = lambda: asyncio.run(_kafka(kafka))
        checks["Redis"] = partial(_redis, redis_url, farm)
    if servers and prometheus_url:
        checks["Prometheus"] = lambda: asyncio.run(_prometheus(prometheus_url))

    failed = 0
    width = max(map(len, checks))
    pool = ThreadPoolExecutor(AT_ONCE)
    try:
        for name, (ok, detail) in zip(checks, pool.map(_outcome, checks.values()), strict=True):
            failed += not ok
            mark = click.style("ok  ", fg="green") if ok else click.style("FAIL", fg="red")
            row = {"check": name, "ok": ok, "detail": detail}
            click.echo(json.dumps(row) if as_json else f"{mark}  {name:{width}}  {detail}")
    finally:
        stop.set()
        pool.shutdown(cancel_futures=True)
    if failed:
        raise InputError(f"{failed} of {len(checks)} checks failed")


def _outcome(check: Callable[[], str]) -> tuple[bool, str]:
    try:
        return True, check()
    except (InputError, OutageError) as error:
        return False, " ".join(str(error).split())


async def _kafka(kafka: KafkaSettings) -> str:
    try:
        async with reader(kafka) as consumer:
            existing = await consumer.topics()
    except OutageError as error:
        raise OutageError(f"{error}; start it, or correct --kafka-brokers, the login or TLS") from error
    missing = sum(kafka.name(topic) not in existing for topic in TOPICS)
    return kafka.brokers + (f"; the first service to start will create {missing} topics" if missing else "")


def _redis(url: str, farm: Farm) -> str:
    try:
        server = Store(url, farm).server()
    except OutageError as error:
        raise OutageError(f"{str(error).rstrip('.')}; start it, or correct --redis-url") from error
    if server.may_evict:
        raise InputError("it may evict counts when its memory is full; set maxmemory-policy to noeviction")
    caution = "" if server.persists else "; set `appendonly yes`, or a restart may lose counts"
    return f"version {server.version}{caution}"


async def _prometheus(url: str) -> str:
    """No error quotes the URL."""

    async def ask(path: str, key: str, **query: str) -> Any:
        async with session.get(f"{url.rstrip('/')}/api/v1/{path}", params=query, raise_for_status=True) as response:
            return (await response.json())["data"][key]

    try:
        async with aiohttp.ClientSession(timeout=aiohttp.ClientTimeout(TIMEOUT_S)) as session:
            rules = {rule["name"] for group in await ask("rules", "groups") for rule in group["rules"]}
            scraped = await ask("query", "result", query="count(flockear_array_last_arrival_timestamp_seconds)")
    except (aiohttp.ClientError, TimeoutError, ValueError, KeyError, TypeError) as error:
        cause = getattr(error, "status", None) or type(error).__name__
        raise OutageError(f"no answer from Prometheus's API ({cause}); start it, or correct --prometheus-url") from None
    if "CageCoughSpike" not in rules:
        raise InputError("it lacks FlockEar's alerts; add prometheus-rules.yaml to its rule_files")
    if not scraped:
        raise InputError("it has no figures from the alerting service; start that, and add it to scrape_configs")
    return "it has the alerts, and scrapes the alerting service"
