"""`flockear check`"""

import asyncio
import json
import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import aclosing, suppress
from functools import partial
from pathlib import Path
from typing import Any

import aiohttp
import click

from flockear.errors import InputError, OutageError
from flockear.farm import Array, Farm
from flockear.farm.file import load_farm
from flockear.location.wiring.verdicts import layout_of, wiring_faults
from flockear.recognition.model import load_model
from flockear_services.counts.store import Store
from flockear_services.ingest.listen import describe_levels, listen
from flockear_services.ingest.sources import Source, choose_arrays, find_source, merge_shared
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
from flockear_services.streaming.retention import looks
from flockear_services.streaming.topics import AUDIO, TOPICS
from flockear_services.streaming.wiring import read_verdicts

AT_ONCE = 32  # checks; a live array takes six seconds, nearly all of it waiting
MARKS = {"ok": ("ok  ", "green"), "warning": ("WARN", "yellow"), "failed": ("FAIL", "red")}


class _Caution(Exception):
    """It works, but someone should know."""


@click.command()
@farm_option()
@arrays_option
@source_option
@click.option("--listen/--no-listen", "listens", default=True, help="Whether to test the arrays' sources.")
@click.option("--servers/--no-servers", default=True, help="Whether to test Kafka, Redis and Prometheus.")
@model_option
@redis_option
@setting("--prometheus-url", help="Prometheus, if it is to be tested. It may hold a password.")
@setting("--notify", default="", help="As given to the console. Best set as a variable.")
@setting("--notified-elsewhere", is_flag=True, help="As given to the console: Grafana or an Alertmanager notifies.")
@json_option
@kafka_options
def command(
    farm_path: Path,
    array_ids: tuple[str, ...],
    source: str | None,
    listens: bool,
    servers: bool,
    model_path: Path | None,
    redis_url: str,
    prometheus_url: str | None,
    notify: str,
    notified_elsewhere: bool,
    as_json: bool,
    kafka: KafkaSettings,
) -> None:
    """Test the farm file, each array's channels and levels, the model and the servers, and say what to fix."""
    farm = load_farm(farm_path)
    arrays = choose_arrays(farm, array_ids, source) if listens else []
    stop, pool = threading.Event(), ThreadPoolExecutor(AT_ONCE)
    checks: dict[str, Callable[[], str]] = {
        "farm file": lambda: f"houses: {len(farm.houses)}, arrays: {len(farm.sites)}"
    }
    checks |= _array_checks(arrays, farm_path.parent, source, pool, stop)
    checks["model"] = lambda: load_model(model_path).name
    if servers:
        checks["Kafka"] = lambda: asyncio.run(_kafka(kafka, farm))
        checks["wiring"] = lambda: asyncio.run(_wiring(kafka, arrays))
        checks["Redis"] = partial(_redis, redis_url, farm)
        checks["notifications"] = partial(_notifications, notify, notified_elsewhere)
    if servers and prometheus_url:
        checks["Prometheus"] = lambda: asyncio.run(_prometheus(prometheus_url))

    failed = 0
    width = max(map(len, checks))
    try:
        for name, (outcome, detail) in zip(checks, pool.map(_outcome, checks.values()), strict=True):
            failed += outcome == "failed"
            mark = click.style(*MARKS[outcome])
            row = {"check": name, "ok": outcome != "failed", "warning": outcome == "warning", "detail": detail}
            click.echo(json.dumps(row) if as_json else f"{mark}  {name:{width}}  {detail}")
    finally:
        stop.set()
        pool.shutdown(cancel_futures=True)
    if failed:
        raise InputError(f"{failed} of {len(checks)} checks failed")


def _outcome(check: Callable[[], str]) -> tuple[str, str]:
    try:
        return "ok", check()
    except _Caution as caution:
        return "warning", str(caution)
    except (InputError, OutageError) as error:
        return "failed", " ".join(str(error).split())


def _array_checks(
    arrays: list[Array], folder: Path, override: str | None, pool: ThreadPoolExecutor, stop: threading.Event
) -> dict[str, Callable[[], str]]:
    """Starts to listen, once to each source however many arrays share it."""
    found: list[Source] = []
    for array in arrays:
        with suppress(InputError):  # its own check reports it
            found.append(find_source(array, folder, override))
    heard = {each.address: pool.submit(listen, each, stop) for each in merge_shared(found) if each.kind != "stdin"}

    def check(array: Array) -> str:
        source = find_source(array, folder, override)
        if source.kind == "stdin":
            return "standard input is not tested; try its audio as a file, with --source"
        return describe_levels(heard[source.address].result()[array.id], array, source.label)

    return {f"array {array.id}": partial(check, array) for array in arrays}


async def _kafka(kafka: KafkaSettings, farm: Farm) -> str:
    try:
        async with reader(kafka) as consumer:
            existing = await consumer.topics()
    except OutageError as error:
        raise OutageError(f"{error}; start it, or correct --kafka-brokers, the login or TLS") from error
    notes = [kafka.brokers]
    if kafka.name(AUDIO) in existing and farm.sites:
        async with aclosing(looks(kafka, farm)) as looking:
            partitions = await anext(looking)
        minutes = min(partition.covers_s for partition in partitions) / 60
        unread = max(partition.unread_ratio for partition in partitions)
        notes.append(f"the audio topic covers {minutes:.0f} minutes of a classifier outage, and is {unread:.0%} unread")
    if missing := sum(kafka.name(topic) not in existing for topic in TOPICS):
        notes.append(f"the first service to start will create {missing} topics")
    return "; ".join(notes)


async def _wiring(kafka: KafkaSettings, arrays: list[Array]) -> str:
    try:
        verdicts = {verdict.array: verdict for verdict in await read_verdicts(kafka)}
    except OutageError as error:
        raise OutageError("not known, as Kafka is away") from error
    judged = [one for one in arrays if one.id in verdicts and verdicts[one.id].layout == layout_of(one)]
    if faults := [fault.sentence for array in judged for fault in wiring_faults(verdicts[array.id], array)]:
        raise InputError(" ".join(faults))
    return f"the running self-check has listened to {len(judged)} of {len(arrays)} arrays, and holds no fault"


def _notifications(notify: str, elsewhere: bool) -> str:
    senders = ["the console"] * bool(notify.strip()) + ["Grafana or an Alertmanager"] * elsewhere
    if not senders:
        raise _Caution("nobody is notified of an alert; set FLOCKEAR_NOTIFY, or give Grafana a contact point")
    return "sent by " + ", and by ".join(senders)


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
