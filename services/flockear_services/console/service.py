"""clips and located -> the data folder -> pages; reviews -> Redis; adapted heads -> classifiers"""

import asyncio
import logging
import math
import sqlite3
import threading
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import click
from waitress.server import create_server

from flockear.errors import InputError, OutageError
from flockear.farm.file import load_farm
from flockear.messages import Clip, Located
from flockear.recognition.bundle import Head
from flockear.recognition.model import load_model
from flockear_services.console import reviews
from flockear_services.console.app import MAX_REQUEST_BYTES, create_app
from flockear_services.console.context import Console
from flockear_services.console.folder import Folder, data_option
from flockear_services.console.history import head_in_service, needs_refit
from flockear_services.console.intake import Intake
from flockear_services.counts.store import Store
from flockear_services.runtime.options import farm_option, model_option, redis_option, setting
from flockear_services.runtime.service import Service, log, service_options
from flockear_services.streaming.bus import Publisher
from flockear_services.streaming.delivery import Outputs, Route
from flockear_services.streaming.heads import order
from flockear_services.streaming.kafka_settings import KafkaSettings, kafka_options
from flockear_services.streaming.topics import CLIPS, LOCATED
from flockear_services.streaming.worker import consume

PASSWORD_FILE, PASSWORD_BYTES = "password", 12  # 16 characters
MIN_PASSWORD = 8  # characters
THREADS = 8  # a browser opens six connections
LOOK_S, SWEEP_S = 1, 10  # between looks for verdicts and heads to pass on, and between evictions
REPEAT_S = 3600  # between repeats of the head in service, in case its topic was lost
GATHER_S = 0.25  # between fetches from Kafka; no alert waits on the console
SYNCED_AT_ONCE = 500  # verdicts


@click.command()
@farm_option()
@redis_option
@model_option
@data_option
@setting("--console-password", help="Best set as a variable. If unset, one is made and kept in the data folder.")
@setting("--console-url", default="", help="The console as people reach it, if through a proxy: https, or a path.")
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
    web_port: int,
    clip_days: int,
    clip_mib: int,
    kafka: KafkaSettings,
    service: Service,
) -> None:
    """Serve the pages for hearing why a cage alerted, correcting it, and teaching the model."""
    store = Store(redis_url, load_farm(farm_path))
    console = Console(Folder(data_path), store, load_model(model_path))
    intake = Intake(Folder(data_path, durable=False), store, days=clip_days, mib=clip_mib)
    _serve_pages(console, _password(console.folder, console_password), console_url, service.host, web_port)

    async def add_clip(clip: Clip) -> Outputs:
        intake.add_clip(clip)
        return []

    async def add_located(located: Located) -> Outputs:
        intake.add_located(located)
        return []

    async def work() -> None:
        service.health.ready = True  # the pages need no Kafka
        async with asyncio.TaskGroup() as tasks:
            tasks.create_task(_repeat(intake.sweep, SWEEP_S))
            tasks.create_task(_repeat(_verdict_sync(console), LOOK_S))
            tasks.create_task(asyncio.to_thread(_refit_after_upgrade, console))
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


def _serve_pages(console: Console, password: str, url: str, host: str, port: int) -> None:
    public = urlsplit(url)
    app = create_app(console, password, https=public.scheme == "https")
    try:
        prefix = public.path.rstrip("/")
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


def _verdict_sync(console: Console) -> Callable[[], None]:
    resynced = False

    def sync() -> None:
        nonlocal resynced
        if not resynced:
            reviews.resync_rejections(console.folder)
            resynced = True
        while reviews.sync_verdicts(console.folder, console.store, SYNCED_AT_ONCE):
            pass

    return sync


async def _repeat(chore: Callable[[], None], pause_s: float) -> None:
    while True:
        try:
            await asyncio.to_thread(chore)
        except (OutageError, OSError, sqlite3.OperationalError) as error:
            log.warning("waiting for Redis or the disk", reason=str(error))
            await asyncio.sleep(SWEEP_S)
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
