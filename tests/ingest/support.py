"""A one-array farm, audio for it, and ways to serve that audio and read it back."""

import io
import json
import socket
import threading
import time
from contextlib import contextmanager, suppress

import numpy as np
import soundfile
from prometheus_client.parser import text_string_to_metric_families

from deploy.local.processes import LOOPBACK, http_get
from flockear.audio import RATE
from flockear.farm import Array
from flockear.messages import Chunk, decode
from flockear_services.streaming.topics import AUDIO
from tests.support.bus import read_topic


def array(source, channels=(0, 1, 2, 3), name="a"):
    mics_m = [
        [0.2 + 9 * mic / len(channels), (-0.5, 0.5)[mic % 2], (2.7, 0.4)[mic % 3 % 2]] for mic in range(len(channels))
    ]
    return Array(id=name, source=source, channels=channels, mics_m=mics_m)


def write_farm(folder, channels=(0, 1, 2, 3), **sources):
    return _write(folder, [array(source, channels, name) for name, source in sources.items()])


def write_shared_farm(folder, source, **channels):
    return _write(folder, [array(source, own, name) for name, own in channels.items()])


def _write(folder, arrays):
    """One aisle for each array."""
    cages = {"columns": 16, "tiers": 4, "width_m": 0.6, "height_m": 0.6, "depth_m": 0.5, "floor_gap_m": 0.3}
    aisles = [{"id": each.id, "width_m": 1.1, "cages": cages, "arrays": [each.model_dump()]} for each in arrays]
    house = {"id": "h1", "lights_on": "04:00", "lights_off": "20:00", "temperature_c": 20, "aisles": aisles}
    (folder / "farm.yaml").write_text(json.dumps({"timezone": "Asia/Shanghai", "houses": [house]}))
    return folder / "farm.yaml"


def noise(seconds, channels=4, seed=0):
    return np.random.default_rng(seed).integers(-3000, 3000, (int(seconds * RATE), channels), dtype=np.int16)


def wav_stream(samples, length=0xFFFFFFFF):
    """As a recorder writes it to a pipe."""
    file = io.BytesIO()
    soundfile.write(file, samples, RATE, format="WAV")
    data = file.getvalue()
    return data[:40] + length.to_bytes(4, "little") + data[44:]


@contextmanager
def tcp_server(*replies, hold_s=0, context=None):
    """Yields the port. Each connection gets the next reply, and is then kept open and silent for `hold_s`."""

    def secure(connection):
        return context.wrap_socket(connection, server_side=True) if context else connection

    def serve():
        for reply in replies:
            with suppress(OSError), secure(server.accept()[0]) as connection:
                if reply.startswith(b"HTTP"):
                    connection.recv(65536)
                connection.sendall(reply)
                time.sleep(hold_s)

    with socket.create_server((LOOPBACK, 0)) as server:
        threading.Thread(target=serve, daemon=True).start()
        yield server.getsockname()[1]


def sent_chunks(kafka):
    return [decode(record.value, Chunk) for record in read_topic(kafka, AUDIO)]


def heard(chunks):
    """The chunks' spans end to end, as 16-bit samples."""
    return np.concatenate([np.rint(chunk.pcm.audio()[chunk.span] * 32768) for chunk in chunks])


def metric(service, name):
    families = text_string_to_metric_families(http_get(f"{service.url}/metrics"))
    return sum(sample.value for family in families for sample in family.samples if sample.name == name)
