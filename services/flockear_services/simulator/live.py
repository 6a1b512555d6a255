"""Serves each array of a scene as an endless WAV stream, at the pace of a real sound card."""

import socket
import struct
import threading
import time
from contextlib import suppress
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any
from urllib.parse import urlsplit

from flockear.audio import RATE
from flockear.errors import InputError
from flockear.farm import Array
from flockear.simulation.outputs import as_card, card_channels
from flockear.simulation.scenes import Scene

LISTENERS_PER_ARRAY = 8  # on average; each costs a rendering of its own
STALLED_S = 30  # a listener that takes nothing for this long is dropped
ENDLESS = 0xFFFFFFFF  # the length by which a WAV header says that it has none


class LiveServer(ThreadingHTTPServer):
    """The scene's clock starts with the server, so a listener joins the flock where it is now."""

    request_queue_size = socket.SOMAXCONN  # ingest connects to every array at once

    def __init__(self, scene: Scene, host: str, port: int) -> None:
        self.scene, self.began = scene, time.monotonic()
        self.arrays = {f"/{site.array.id}.wav": site.array for site in scene.farm.sites.values()}
        self.places = threading.Semaphore(LISTENERS_PER_ARRAY * len(self.arrays))
        self.rendering = threading.Lock()
        self.address_family = socket.AF_INET6 if ":" in host else socket.AF_INET
        try:
            super().__init__((host, port), _Listener)
        except OSError as error:
            raise InputError(f"cannot listen on {host}:{port}: {error.strerror}; change --host or --port") from error

    def server_close(self) -> None:
        """Stops all rendering for good: a thread that is in C++ code when Python exits aborts the process."""
        super().server_close()
        self.rendering.acquire()

    @property
    def now_s(self) -> float:
        return time.monotonic() - self.began


class _Listener(BaseHTTPRequestHandler):
    server: LiveServer
    timeout = STALLED_S

    def do_GET(self) -> None:
        array = self.server.arrays.get(urlsplit(self.path).path)
        if array is None:
            self.send_error(HTTPStatus.NOT_FOUND, explain="Ask for /ID.wav, with the id of an array in the farm file")
        elif not self.server.places.acquire(blocking=False):
            self.send_error(HTTPStatus.SERVICE_UNAVAILABLE, explain="Too many listeners")
        else:
            try:
                with suppress(ConnectionError, TimeoutError):
                    self._stream(array)
            finally:
                self.server.places.release()

    def _stream(self, array: Array) -> None:
        self.send_response(HTTPStatus.OK)
        self.send_header("Content-Type", "audio/wav")
        self.send_header("Cache-Control", "no-store")
        self.end_headers()
        self.wfile.write(_wav_header(card_channels(array)))
        due_s = self.server.now_s
        blocks = self.server.scene.blocks(array.id, from_s=due_s)
        while True:
            with self.server.rendering:
                block = as_card(next(blocks), array)
            due_s += len(block) / RATE
            time.sleep(max(due_s - self.server.now_s, 0))
            self.wfile.write(block.tobytes())

    def log_message(self, *_: Any) -> None:
        """Requests are not logged."""


def _wav_header(channels: int) -> bytes:
    pcm_16 = struct.pack("<HHIIHH", 1, channels, RATE, RATE * 2 * channels, 2 * channels, 16)
    return struct.pack("<4sI8sI16s4sI", b"RIFF", ENDLESS, b"WAVEfmt ", len(pcm_16), pcm_16, b"data", ENDLESS)
