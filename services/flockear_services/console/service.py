"""clips, located, Redis -> the data folder -> pages and messages; reviews, diary -> Redis; heads -> classifiers"""

import asyncio
import logging
import math
import sqlite3
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from datetime import time as time_of_day
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import click
from flask import Flask
from pydantic import TypeAdapter
from waitress.server import create_server

from flockear.errors import InputError, OutageError
from flockear.farm.file import load_farm
from flockear.farm.values import Clock
from flockear.messages import Clip, Located
from flockear.recognition.bundle import Head
from flockear.recognition.model import load_model
from flockear_services.console.app import MAX_REQUEST_BYTES, create_app
from flockear_services.console.chores import LOOK_S, Chore, Chores
from flockear_services.console.context import Console
from flockear_services.console.folder import Folder, data_option
from flockear_services.console.history import head_in_service, needs_refit
from flockear_services.console.intake import Intake
from flockear_services.console.messages.destinations import parse_destinations
from flockear_services.console.metrics import Exporter
from flockear_services.counts.store import Store
from flockear_services.runtime.options import farm_option, model_option, redis_option, setting
from flockear_services.runtime.service import Service, log, service_options
from flockear_services.streaming.bus import Publisher
from flockear_services.streaming.delivery import Outputs, Route
from flockear_services.streaming.heads import order
from flockear_services.streaming.kafka_settings import KafkaSettings, kafka_options
from flockear_services.streaming.topics import CLIPS, LOCATED
from flockear_services.streaming.wiring import Verdicts
from flockear_services.streaming.worker import consume

PASSWORD_FILE, PASSWORD_BYTES = "password", 12  # 16 characters
TOKEN_FILE, TOKEN_BYTES = "api-token", 32
MIN_PASSWORD, MIN_TOKEN = 8, 20  # characters; guesses at the token are not slowed
THREADS = 8  # a browser opens six connections
SWEEP_S = 10  # between evictions, and after a chore has failed
REPEAT_S = 300  # between repeats of the head in service, in case its topic was lost
GATHER_S = 0.25  # between fetches from Kafka; no alert waits on the console


@click.command()
@farm_option()
@redis_option
@model_option
@data_option
@setting("--console-password", help="Best set as a variable. If unset, one is made and kept in the data folder.")
@setting("--console-url", default="", help="The console as people reach it, if through a proxy: https, or a path.")
@setting("--api-token", help="For the read-only JSON. If unset, one is made and kept in the data folder.")
@setting("--notify", default="", help="Apprise URLs for messages, parted by spaces. Best set as a variable.")
@setting("--notified-elsewhere", is_flag=True, help="Grafana or an Alertmanager has someone to notify.")
@setting("--digest-at", default="06:00", help="When the morning's message is sent, in the farm's time; or off.")
@setting("--web-port", default=8080, type=click.IntRange(0, 65535), help="The pages' port, on --host.")
@setting("--clip-days", default=14, type=click.IntRange(1, 3650), help="How long a clip is kept, unless reviewed.")
@setting("--clip-mib", default=2048, type=click.IntRange(1), help="The most disk that clips may take.")
@kafka_options
@service_options("console", port=9105)
def command(
    farm_path: Path,
    redis_url: str,
    model_path: Path | None,
    data_path: Path,
    console_password: str | None,
    console_url: str,
    api_token: str | None,
    notify: str,
    notified_elsewhere: bool,
    digest_at: str,
    web_port: int,
    clip_days: int,
    clip_mib: int,
    kafka: KafkaSettings,
    service: Service,
) -> None:
    """Serve the pages for the stockperson and the vet, and send messages about coughing and hearing."""
    store = Store(redis_url, load_farm(farm_path))
    destinations, verdicts = parse_destinations(notify), Verdicts()
    console = Console(
        Folder(data_path), store, load_model(model_path), destinations, notified_elsewhere, verdicts.latest
    )
    chores = Chores(console, url=console_url or f"http://127.0.0.1:{web_port}", digest_at=_time_of_day(digest_at))
    service.more_metrics = Exporter(console).page
    intake = Intake(Folder(data_path, durable=False), store, days=clip_days, mib=clip_mib)
    password, token = _password(console.folder, console_password), _token(console.folder, api_token)
    app = create_app(console, password, api_token=token, https=urlsplit(console_url).scheme == "https")
    _serve_pages(app, console_url, service.host, web_port)

    async def add_clip(clip: Clip) -> Outputs:
        intake.add_clip(clip)
        return []

    async def add_located(located: Located) -> Outputs:
        intake.add_located(located)
        return []

    def sweep() -> float:
        intake.sweep()
        return SWEEP_S

    async def work() -> None:
        service.health.ready = True  # the pages need no Kafka
        async with asyncio.TaskGroup() as tasks:
            for chore in (sweep, *chores.all()):
                tasks.create_task(_repeat(chore))
            tasks.create_task(asyncio.to_thread(_refit_after_upgrade, console))
            tasks.create_task(verdicts.watch(service, kafka))
            routes: list[Route[Any]] = [Route(CLIPS, Clip, add_clip), Route(LOCATED, Located, add_located)]
            await consume(service, kafka, routes, _publish_heads(console, kafka, service), gather_s=GATHER_S)

    service.run(work())


def _password(folder: Folder, given: str | None) -> str:
    if not given:
        log.info("the password is in a file", path=str(folder.path / PASSWORD_FILE))
    password = given.strip() if given else folder.secret(PASSWORD_FILE, PASSWORD_BYTES)
    if len(password) < MIN_PASSWORD:
        raise InputError(f"the console's password is too short; use at least {MIN_PASSWORD} characters")
    return password


def _token(folder: Folder, given: str | None) -> str:
    token = given.strip() if given else folder.secret(TOKEN_FILE, TOKEN_BYTES)
    if len(token) < MIN_TOKEN:
        raise InputError(f"the token for the JSON is too short; use at least {MIN_TOKEN} characters")
    return token


def _time_of_day(text: str) -> time_of_day | None:
    if text.lower() in ("off", "false"):  # YAML reads a bare off as false
        return None
    try:
        return TypeAdapter(Clock).validate_python(text)
    except ValueError:
        raise InputError(f"--digest-at is {text!r}; write a time such as 06:00, or off") from None


def _serve_pages(app: Flask, url: str, host: str, port: int) -> None:
    try:
        prefix = urlsplit(url).path.rstrip("/")
        server = create_server(
            app, host=host, port=port, url_prefix=prefix, threads=THREADS, max_request_body_size=MAX_REQUEST_BYTES
        )
    except OSError as error:
        raise InputError(f"cannot listen on {host}:{port} ({error.strerror}); set --web-port") from error
    logging.getLogger("waitress.queue").setLevel(logging.ERROR)  # it warns whenever a page's pictures wait their turn
    threading.Thread(target=server.run, daemon=True).start()
    log.info("serving pages", host=host, port=getattr(server, "effective_port", port))


def _refit_after_upgrade(console: Console) -> None:
    """A head fits one network only. Whatever goes wrong here, the pages stay up and the next start tries again."""
    if needs_refit(console.folder, console.model):
        from flockear_services.console.adapting import adapt_to_reviews  # it loads the simulator and the solver

        try:
            outcome = adapt_to_reviews(console.folder, console.model)
        except Exception:
            log.exception("the adaptation could not be fitted to the new network")
        else:
            log.info("adapted to a new network", in_service=bool(outcome.head), reason=outcome.reason)


async def _repeat(chore: Chore) -> None:
    with ThreadPoolExecutor(1) as thread:
        while True:
            try:
                pause_s = await asyncio.get_running_loop().run_in_executor(thread, chore)
            except (OutageError, OSError, sqlite3.OperationalError) as error:
                log.warning("waiting for Redis or the disk", reason=str(error))
                pause_s = SWEEP_S
            await asyncio.sleep(pause_s)


async def _publish_heads(console: Console, kafka: KafkaSettings, service: Service) -> None:
    """The database decides, so `flockear adapt` needs no Kafka, and no crash leaves the two at odds."""
    published: Head | None = None
    published_s = -math.inf
    async with Publisher(kafka) as publisher:
        while True:
            head = head_in_service(console.folder, console.model)
            if head != published or time.monotonic() - published_s > REPEAT_S:
                await service.retry_until_available(lambda: publisher.publish([order(console.model, head)]))  # noqa: B023
                published, published_s = head, time.monotonic()
            await asyncio.sleep(LOOK_S)
