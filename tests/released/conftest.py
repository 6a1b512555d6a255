"""Opens what release 0.1 wrote. Whatever a test may change is a copy."""

import gzip
import json
import tarfile
from pathlib import Path

import msgspec
import pytest

from flockear.farm.file import load_farm
from flockear.recognition.model import load_model
from flockear_services.counts.store import Store


@pytest.fixture
def v1():
    return Path(__file__).with_name("v1")


@pytest.fixture
def expected(v1):
    return json.loads((v1 / "expected.json").read_text())


@pytest.fixture
def farm(v1):
    return load_farm(v1 / "farm.yaml")


@pytest.fixture
def model(v1):
    return load_model(v1 / "cough.model")


@pytest.fixture
def records(v1):
    return msgspec.msgpack.decode(gzip.decompress((v1 / "topics.msgpack.gz").read_bytes()))


@pytest.fixture
def dump(v1):
    return msgspec.msgpack.decode(gzip.decompress((v1 / "redis.msgpack.gz").read_bytes()))


@pytest.fixture
def store(dump, farm, redis_server, redis_url):
    """The lease of the release's evaluator has run out, as it has after an upgrade."""
    writes = redis_server.client().pipeline()
    for key, kind, value, life_ms in dump["keys"]:
        if kind == "hash":
            writes.hset(key, mapping=value)
        elif kind == "zset":
            writes.zadd(key, value)
        else:
            writes.set(key, value)
        if life_ms >= 0:
            writes.pexpire(key, 0 if key.endswith(b":leader") else life_ms)
    writes.execute()
    return Store(redis_url, farm)


@pytest.fixture
def unpack(v1, tmp_path):
    def extract(name):
        with tarfile.open(v1 / f"{name}.tar.gz") as archive:
            archive.extractall(tmp_path, filter="data")
        return tmp_path / name

    return extract
