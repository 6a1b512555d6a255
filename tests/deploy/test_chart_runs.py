"""The default install, run from what the chart renders: its own Kafka, Redis and Prometheus, and every service."""

import http.cookiejar
import subprocess
import urllib.parse
import urllib.request

import pytest
import redis

from deploy.local.processes import FLOCKEAR, LOOPBACK, http_get, wait_for
from deploy.local.servers import Prometheus
from flockear.errors import OutageError
from flockear.farm import Farm
from flockear_services.counts.store import Store
from flockear_services.streaming.bus import ensure_topics
from flockear_services.streaming.kafka_settings import KafkaSettings
from tests.deploy.chart import farm, render
from tests.deploy.pods import Pods

SETTINGS = {"kafka": {"partitions": 2}}
STREAM = "http://flockear-simulator:9106/demo-a1.wav"
PASSWORDS = ("Secret", "flockear-passwords")


@pytest.fixture(scope="module")
def pods(tmp_path_factory):
    with Pods(tmp_path_factory.mktemp("pods")) as running:
        running.apply(render(SETTINGS))
        yield running


def query(pods, expression):
    return Prometheus.query(pods["flockear-prometheus"], expression)


def test_a_simulated_cough_reaches_prometheus_which_scrapes_every_service(pods):
    wait_for(lambda: query(pods, 'flockear_cage_coughs_total{house="demo"} > 0'), "a cough to be counted")
    jobs = {labels["job"].removeprefix("flockear-") for labels, _ in query(pods, "max_over_time(up[1m]) == 1")}
    assert jobs == {"ingest", "classifier", "localizer", "alerting", "console"}
    wait_for(lambda: query(pods, 'ALERTS{alertname="FlockEarHeartbeat"}'), "the rules to be evaluated")


def test_every_service_answers_its_liveness_probe(pods):
    containers = {name: template["spec"]["containers"][0] for name, template in pods.started.items()}
    probes = {
        name: each["livenessProbe"]["httpGet"]["path"] for name, each in containers.items() if "livenessProbe" in each
    }
    assert len(probes) == 6
    assert all(http_get(pods[name].url + path) for name, path in probes.items())


async def test_kafka_and_redis_refuse_a_client_without_the_password(pods):
    brokers = f"{LOOPBACK}:{pods['flockear-kafka'].port}"
    with pytest.raises(OutageError):
        await ensure_topics(KafkaSettings(brokers, username="flockear", password="wrong", mechanism="PLAIN"))
    with pytest.raises(redis.AuthenticationError):
        redis.Redis(LOOPBACK, pods["flockear-redis"].port, retry=None).ping()


def test_dead_letters_are_listed_with_a_pods_own_settings_and_no_chatter(pods):
    command = [FLOCKEAR, "dead-letters", "list"]
    done = subprocess.run(command, env=pods["flockear-alerting"].env, capture_output=True, text=True)
    assert (done.returncode, done.stdout, done.stderr) == (0, "", "0 set aside.\n")


def test_the_generated_password_opens_the_console(pods):
    browser = urllib.request.build_opener(urllib.request.HTTPCookieProcessor(http.cookiejar.CookieJar()))
    with browser.open(f"http://{LOOPBACK}:{pods.ports[8080]}/") as page:
        login = page.url
    form = {"password": pods.secret("flockear-passwords", "console")}
    with browser.open(login, urllib.parse.urlencode(form).encode()) as page:
        assert "/login" in login
        assert "/login" not in page.url


def test_an_aisle_added_in_front_is_heard_and_no_count_is_lost_or_moved(pods):
    bigger = farm(a0=STREAM, a1=STREAM)
    bigger["houses"][0]["aisles"][0]["cages"] = bigger["houses"][0]["aisles"][0]["cages"] | {"tiers": 5}
    store = Store(pods["flockear-alerting"].env["FLOCKEAR_REDIS_URL"], Farm.model_validate(bigger))
    before = wait_for(store.cage_totals, "a cough to be counted")

    objects = render(SETTINGS | bigger)
    del objects[PASSWORDS]  # as on a cluster, where the chart finds the ones that it made
    restarted = {name.removeprefix("flockear-") for name in pods.apply(objects)}

    assert restarted == {"classifier", "localizer", "alerting", "console", "ingest-demo-a0"}
    wait_for(lambda: query(pods, 'flockear_array_heard_seconds_total{array="demo-a0"} > 0'), "the new array")
    after = {labels["cage"]: count for labels, count in query(pods, "flockear_cage_coughs_total")}
    assert all(after[cage] >= count for cage, count in before.items()), (before, after)


def test_no_password_is_in_a_log(pods):
    logs = "".join(pod.log.read_text() for pod in pods.values())
    assert "Kafka Server started" in logs
    assert not [key for key in pods.objects[PASSWORDS]["data"] if pods.secret(PASSWORDS[1], key) in logs]
