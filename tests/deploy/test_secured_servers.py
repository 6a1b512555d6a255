"""Kafka with SCRAM and TLS, and Redis with a login and TLS, reached through the chart's `external` settings."""

import dataclasses
from contextlib import ExitStack
from types import SimpleNamespace

import pytest

from deploy.local.processes import FLOCKEAR, LOOPBACK, FlockEarService, Process, free_port, http_get, wait_for
from deploy.local.servers import Kafka, Redis
from flockear.errors import OutageError
from flockear.farm import Farm
from flockear_services.counts.store import Store
from flockear_services.streaming.bus import ensure_topics
from flockear_services.streaming.kafka_settings import KafkaSettings
from tests.deploy.chart import DEMO, farm, render
from tests.deploy.cluster import certificate
from tests.deploy.pods import Pods, secret

MARK = "hush"  # in every secret
KAFKA_PASSWORD, REDIS_PASSWORD = f"kafka-{MARK}", f"redis-{MARK}"


def secured_kafka(folder, key, cert):
    (folder / "both.pem").write_text(key.read_text() + cert.read_text())
    client, controller, internal = free_port(), free_port(), free_port()
    ports = {"CLIENT": client, "CONTROLLER": controller, "INTERNAL": internal}
    properties = {
        "listeners": ",".join(f"{name}://{LOOPBACK}:{port}" for name, port in ports.items()),
        "controller.quorum.voters": f"1@{LOOPBACK}:{controller}",
        "inter.broker.listener.name": "INTERNAL",
        "listener.security.protocol.map": "CLIENT:SASL_SSL,CONTROLLER:PLAINTEXT,INTERNAL:PLAINTEXT",
        "sasl.enabled.mechanisms": "SCRAM-SHA-512",
        "listener.name.client.scram-sha-512.sasl.jaas.config": (
            "org.apache.kafka.common.security.scram.ScramLoginModule required;"
        ),
        "ssl.keystore.type": "PEM",
        "ssl.keystore.location": folder / "both.pem",
    }
    user = ["--add-scram", f"SCRAM-SHA-512=[name=hen,password={KAFKA_PASSWORD}]"]
    return Kafka(folder / "kafka", port=client, properties=properties, format_flags=user)


def secured_redis(folder, key, cert):
    port = free_port()
    flags = ["--port", "0", "--tls-port", str(port), "--tls-auth-clients", "no"]
    flags += ["--tls-cert-file", cert, "--tls-key-file", key, "--user", "default", "off"]
    return Redis(
        folder / "redis", port=port, flags=[*flags, "--user", "hen", "on", f">{REDIS_PASSWORD}", "~*", "+@all"]
    )


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    folder, port = tmp_path_factory.mktemp("secured"), free_port()
    key, cert = certificate(folder)
    simulate = [FLOCKEAR, "simulate", "--live", "--farm", DEMO, "--bout-every", "5", "--port", str(port)]
    with ExitStack() as stack:
        simulator = Process(simulate, folder / "simulator.log", port=port)
        servers = [secured_kafka(folder, key, cert), secured_redis(folder, key, cert), simulator]
        for server in servers:
            stack.callback(server.start().kill)
        kafka, redis, _ = servers
        redis_url = f"rediss://hen:{REDIS_PASSWORD}@{LOOPBACK}:{redis.port}/0"
        values = farm(
            a1=f"http://hen:${{PASSWORD}}@{LOOPBACK}:{port}/demo-a1.wav?token=${{TOKEN}}",
            gone=f"http://hen:${{PASSWORD}}@{LOOPBACK}:{port}/${{TOKEN}}.wav",
        )
        store = Store(f"{redis_url}?ssl_ca_certs={cert}", Farm.model_validate(values))
        login = {"username": "hen", "passwordSecret": "kafka-user"}
        values |= {
            "logLevel": "debug",
            "kafka": {"partitions": 2, "external": {"brokers": kafka.brokers, "caSecret": "authority"} | login},
            "redis": {"external": {"urlSecret": "redis-user", "caSecret": "authority"}},
        }
        secrets = secret("authority", **{"ca.crt": cert.read_text()}) | secret("redis-user", url=redis_url)
        secrets |= secret("kafka-user", password=KAFKA_PASSWORD)
        secrets |= secret("flockear-sources", PASSWORD=f"stream-{MARK}", TOKEN=f"token-{MARK}")
        pods = stack.enter_context(Pods(folder / "pods"))
        pods.apply(render(values) | secrets, without=("grafana", "prometheus"))
        settings = KafkaSettings(kafka.wait().brokers, ca_file=cert, username="hen", password=KAFKA_PASSWORD)
        yield SimpleNamespace(pods=pods, store=store, kafka=settings, redis_url=redis_url, cert=cert)


@pytest.mark.parametrize(
    "change", [{"password": f"wrong-{MARK}"}, {"ca_file": None, "tls": True}], ids=["wrong password", "unknown issuer"]
)
async def test_kafka_is_not_reached_with(change, site):
    await ensure_topics(site.kafka)
    with pytest.raises(OutageError) as refusal:
        await ensure_topics(dataclasses.replace(site.kafka, **change))
    assert MARK not in str(refusal.value)


async def test_kafka_is_not_reached_under_a_name_that_its_certificate_lacks(site):
    with pytest.raises(OutageError):
        await ensure_topics(dataclasses.replace(site.kafka, brokers=site.kafka.brokers.replace(LOOPBACK, "localhost")))


@pytest.mark.parametrize(
    ("old", "new", "reason"),
    [
        (REDIS_PASSWORD, f"wrong-{MARK}", "invalid username-password"),
        ("ssl_ca_certs", "client_name", "self.signed certificate"),
        (LOOPBACK, "localhost", "Hostname mismatch"),
    ],
)
def test_redis_is_not_reached_with_a_wrong_password_issuer_or_name(old, new, reason, site):
    url = f"{site.redis_url}?ssl_ca_certs={site.cert}".replace(old, new)
    with pytest.raises(OutageError, match=reason) as refusal:
        Store(url, site.store.farm).cage_totals()
    assert MARK not in str(refusal.value)


def test_a_service_that_is_refused_waits_and_does_not_log_its_passwords(site, tmp_path):
    env = {name: value.replace(MARK, f"{MARK}-wrong") for name, value in site.pods["flockear-alerting"].env.items()}
    with FlockEarService("alerting", tmp_path, env) as alerting:
        wait_for(lambda: "refuses this client" in alerting.log.read_text(), "Kafka to refuse it")
        assert MARK not in http_get(f"{alerting.url}/metrics") + alerting.log.read_text()
        assert alerting.running


def test_a_cough_is_counted_and_no_secret_is_in_a_log_metric_or_configmap(site):
    wait_for(site.store.cage_totals, "a cough to be counted")
    wait_for(lambda: "404" in site.pods["flockear-ingest-demo-gone"].log.read_text(), "the missing stream to be logged")
    assert len(site.pods) == 6
    for pod in site.pods.values():
        assert MARK not in http_get(f"{pod.url}/metrics") + pod.log.read_text() + " ".join(pod.command)
    assert MARK not in str([each for (kind, _), each in site.pods.objects.items() if kind != "Secret"])
