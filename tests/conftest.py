"""Real servers on loopback. Kafka and Redis start once; each test gets its own topics and an empty Redis."""

import os
import uuid
from pathlib import Path

import pytest

from deploy.local.servers import Kafka, Redis
from flockear_services.streaming.kafka_settings import KafkaSettings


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
