"""Child processes that listen on loopback and log to a file."""

import os
import secrets
import socket
import subprocess
import sys
import time
import urllib.request
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Self, TypeVar

from flockear.errors import OutageError

LOOPBACK = "127.0.0.1"
FLOCKEAR = str(Path(sys.executable).with_name("flockear"))
PATIENCE_S = 120  # a JVM on a busy two-core machine is slow to start
SPARE_PORTS = range(12_000, 32_000)  # below those that outgoing connections take, even while a server restarts

T = TypeVar("T")

_given_ports: set[int] = set()


def free_port(preferred: int | None = None) -> int:
    """Never the same one twice, since it stays free until its process has started."""
    port = preferred or secrets.choice(SPARE_PORTS)
    while True:
        if port not in _given_ports:
            with suppress(OSError), socket.create_server((LOOPBACK, port)):
                _given_ports.add(port)
                return port
        port = secrets.choice(SPARE_PORTS)


def http_get(url: str | urllib.request.Request) -> str:
    with urllib.request.urlopen(url, timeout=30) as response:
        return str(response.read().decode())


def wait_for(check: Callable[[], T | None], what: str, timeout_s: float = PATIENCE_S) -> T:
    """Return the first true result of `check`. A server that is away, or an HTTP error, counts as not yet."""
    deadline = time.monotonic() + timeout_s
    while True:
        try:
            if result := check():
                return result
            last = repr(result)
        except (OSError, OutageError) as error:
            last = repr(error)
        if time.monotonic() > deadline:
            raise TimeoutError(f"waited {timeout_s} s for {what}; last saw {last}")
        time.sleep(0.2)


class Process:
    """Runs while its `with` block does. It can be stopped or killed, and started again."""

    def __init__(self, command: Sequence[str | Path], log: Path, *, port: int, env: Mapping[str, str] = {}) -> None:
        self.command, self.log, self.port, self.env = command, log, port, dict(env)
        self.url = f"http://{LOOPBACK}:{port}"
        self.child: subprocess.Popen[bytes] | None = None

    def __enter__(self) -> Self:
        return self.start()

    def __exit__(self, *_: object) -> None:
        self.stop()

    @property
    def running(self) -> bool:
        return self.child is not None and self.child.poll() is None

    def start(self) -> Self:
        """Returns at once; `wait` blocks until it is ready."""
        self.log.parent.mkdir(parents=True, exist_ok=True)
        with self.log.open("ab") as log:
            # In a process group of its own, so that Ctrl-C reaches only the parent, which stops things in order.
            self.child = subprocess.Popen(
                self.command,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                env=os.environ | self.env,
                process_group=0,
            )
        return self

    def ready(self) -> bool:
        socket.create_connection((LOOPBACK, self.port), timeout=5).close()
        return True

    def wait(self) -> Self:
        def check() -> bool:
            if not self.running:
                raise RuntimeError(f"{self.log.stem} exited:\n{self.log.read_text()[-3000:]}")
            return self.ready()

        wait_for(check, f"{self.log.stem} to be ready (see {self.log})")
        return self

    def stop(self) -> int | None:
        """SIGTERM, then SIGKILL after 30 s as Kubernetes does. Returns the exit status."""
        if self.child is None:
            return None
        self.child.terminate()
        try:
            return self.child.wait(30)
        except subprocess.TimeoutExpired:
            return self.kill()

    def kill(self) -> int:
        assert self.child is not None
        self.child.kill()
        return self.child.wait()


class FlockEarService(Process):
    """`flockear serve NAME`, logging to `folder`."""

    def __init__(self, name: str, folder: Path, env: Mapping[str, str], *flags: str | Path, port: int = 0) -> None:
        self.name, port = name, port or free_port()
        command = [FLOCKEAR, "serve", name, "--port", str(port), *flags]
        super().__init__(command, folder / f"{name}-{port}.log", port=port, env=env)

    def ready(self) -> bool:
        return bool(http_get(f"{self.url}/readyz"))
