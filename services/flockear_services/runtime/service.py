"""What every service process has: JSON logs, /metrics, /healthz and /readyz, and a clean stop on SIGTERM."""

import asyncio
import functools
import gc
import signal
import sys
import threading
import time
from collections.abc import Awaitable, Callable, Coroutine, Iterable
from dataclasses import dataclass, field
from typing import Any, TypeVar
from wsgiref.simple_server import WSGIRequestHandler, make_server
from wsgiref.types import StartResponse, WSGIEnvironment

import click
import structlog
from prometheus_client import generate_latest
from prometheus_client.exposition import ThreadingWSGIServer

from flockear.errors import InputError, OutageError
from flockear_services.runtime.logs import log_as_json
from flockear_services.runtime.options import setting

LOG_LEVELS = ["debug", "info", "warning", "error"]
STUCK_S = 120  # without a beat; longer than a rebalance or a request that times out
SWITCH_S = 0.001  # the longest that a scrape or an evaluation, in its thread, holds up each step of the stream
FIRST_RETRY_S, LONGEST_RETRY_S = 0.2, 5

T = TypeVar("T")
log = structlog.get_logger()


@dataclass
class Health:
    """Live while something calls `beat`; waiting for a server counts, since a restart would not help."""

    ready: bool = False
    beaten_at: float = field(default_factory=time.monotonic)

    def beat(self) -> None:
        self.beaten_at = time.monotonic()

    @property
    def live(self) -> bool:
        return time.monotonic() - self.beaten_at < STUCK_S


@dataclass
class Service:
    name: str
    host: str
    port: int
    health: Health = field(default_factory=Health)
    more_metrics: Callable[[], bytes] = bytes  # lines for /metrics that are too many for prometheus_client to write

    def run(self, work: Coroutine[Any, Any, None]) -> None:
        """Block until `work` returns, or SIGTERM or SIGINT cancels it."""
        try:
            server = make_server(self.host, self.port, self._answer, ThreadingWSGIServer, _Quiet)
        except OSError as error:
            work.close()
            raise InputError(f"cannot listen on {self.host}:{self.port} ({error.strerror}); set --port") from error
        threading.Thread(target=server.serve_forever, daemon=True).start()
        gc.freeze()  # what start-up built is never garbage, and going through it again pauses the stream
        sys.setswitchinterval(SWITCH_S)
        log.info("started", host=self.host, port=server.server_port)
        try:
            asyncio.run(_until_signal(work))
        except (InputError, OutageError):
            raise
        except Exception:
            log.exception("crashed")
            sys.exit(1)
        log.info("stopped")

    async def retry_until_available(self, attempt: Callable[[], Awaitable[T]]) -> T:
        """Repeat `attempt` for as long as it raises OutageError."""
        delay_s = FIRST_RETRY_S
        while True:
            try:
                return await attempt()
            except OutageError as error:
                log.warning("waiting for a server", reason=str(error))
                self.health.beat()
                await asyncio.sleep(delay_s)
                delay_s = min(2 * delay_s, LONGEST_RETRY_S)

    def _answer(self, environ: WSGIEnvironment, start_response: StartResponse) -> Iterable[bytes]:
        if environ["PATH_INFO"] == "/metrics":
            body = generate_latest() + self.more_metrics()
            start_response("200 OK", [("Content-Type", "text/plain; version=0.0.4; charset=utf-8")])
            return [body]
        passed = {"/healthz": self.health.live, "/readyz": self.health.live and self.health.ready}
        statuses = {True: "200 OK", False: "503 Service Unavailable", None: "404 Not Found"}
        status = statuses[passed.get(environ["PATH_INFO"])]
        start_response(status, [("Content-Type", "text/plain")])
        return [f"{status}\n".encode()]


class _Quiet(WSGIRequestHandler):
    def log_message(self, *_: Any) -> None:
        """Probes and scrapes would drown the log."""


async def _until_signal(work: Coroutine[Any, Any, None]) -> None:
    task = asyncio.create_task(work)
    for number in (signal.SIGTERM, signal.SIGINT):
        asyncio.get_running_loop().add_signal_handler(number, task.cancel)
    await asyncio.wait([task])
    if not task.cancelled():
        task.result()


def service_options(name: str, *, port: int) -> Callable[[Callable[..., Any]], Callable[..., Any]]:
    """Add --host, --port and --log-level to a click command, which receives them as one `service` argument."""

    def decorate(command: Callable[..., Any]) -> Callable[..., Any]:
        @setting("--host", default="127.0.0.1", help="The address for /metrics, /healthz and /readyz.")
        @setting("--port", default=port, type=click.IntRange(0, 65535), help="Their port; 0 takes any free one.")
        @setting("--log-level", default="info", type=click.Choice(LOG_LEVELS, False), help="The least that is logged.")
        @functools.wraps(command)
        def gathered(host: str, port: int, log_level: str, **options: Any) -> Any:
            log_as_json(name, log_level)
            return command(service=Service(name, host, port), **options)

        return gathered

    return decorate
