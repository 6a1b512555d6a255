"""Real servers on loopback. Kafka and Redis start once; each test gets its own topics and an empty Redis."""

import os
import uuid
from pathlib import Path

import pytest

from deploy.local import install
from deploy.local.processes import Process
from deploy.local.servers import Kafka, Redis
from flockear_services.streaming.kafka_settings import KafkaSettings

TRAINING_TESTS = Path(__file__).with_name("training")


def pytest_addoption(parser):
    parser.addoption("--no-servers", action="store_true", help="Skip each test at its first call for a server or tool.")


def pytest_configure(config):
    """Every server and tool is reached through these two, so no list of the tests that need one is kept."""
    if config.getoption("--no-servers"):
        install._find = Process.start = lambda _: pytest.skip("needs a server or tool, which `make test` installs")


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    for item in items:
        if item.path.is_relative_to(TRAINING_TESTS):
            item.add_marker("training")


@pytest.fixture(scope="session")
def kafka_server(tmp_path_factory):
    with Kafka(tmp_path_factory.mktemp("kafka")) as server:
        yield server.wait()


@pytest.fixture(scope="session")
def redis_server(tmp_path_factory):
    with Redis(tmp_path_factory.mktemp("redis")) as server:
        yield server.wait()


@pytest.fixture
def kafka(kafka_server):
    return KafkaSettings(kafka_server.brokers, topic_prefix=f"test-{uuid.uuid4().hex[:8]}", partitions=2)


@pytest.fixture
def redis_url(redis_server):
    redis_server.client().flushall()
    return redis_server.url


@pytest.fixture
def service_env(kafka, redis_url, tmp_path):
    """The variables that point a FlockEarService at this test's topics and Redis."""
    return {
        "FLOCKEAR_KAFKA_BROKERS": kafka.brokers,
        "FLOCKEAR_KAFKA_TOPIC_PREFIX": kafka.topic_prefix,
        "FLOCKEAR_KAFKA_PARTITIONS": str(kafka.partitions),
        "FLOCKEAR_REDIS_URL": redis_url,
        "FLOCKEAR_SPOOL": str(tmp_path / "spool"),
    }


@pytest.fixture(scope="session")
def public_data():
    if not os.environ.get("FLOCKEAR_DATA"):
        pytest.skip("needs the public recordings; set FLOCKEAR_DATA to their folder")
    return Path(os.environ["FLOCKEAR_DATA"])
