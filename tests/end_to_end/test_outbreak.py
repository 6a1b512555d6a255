"""Audio in at ingest, and the sick cage out of Prometheus, with every service in its own process."""

import json
import queue
import subprocess
import threading
from collections import Counter
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from deploy.local.processes import FLOCKEAR, LOOPBACK, FlockEarService, wait_for
from deploy.local.servers import Alertmanager, Prometheus
from deploy.local.stack import services
from flockear.farm.file import load_farm
from flockear_services.counts.store import Store
from flockear_services.streaming.bus import Record
from flockear_services.streaming.topics import AUDIO, COUGHS, DEAD, LOCATED
from tests.support.bus import publish, read_topic

SICK = "h1/a1/R011-2"


@pytest.fixture(scope="module")
def outbreak(tmp_path_factory):
    folder = tmp_path_factory.mktemp("outbreak")
    subprocess.run([FLOCKEAR, "simulate", folder, "--sick", SICK, "--seed", "5", "--cough-share", "0.1"], check=True)
    return folder


@contextmanager
def ingested(scene, folder, env, alertmanager=None):
    env = env | {"FLOCKEAR_FARM": str(scene / "farm.yaml")}
    with services(folder, env) as started, FlockEarService("ingest", folder, env) as ingest:
        targets = {service.name: [service.port] for service in started}
        with Prometheus(folder / "prometheus", targets, alertmanager=alertmanager) as prometheus:
            assert ingest.child.wait(120) == 0
            yield prometheus.wait()
        assert [service.stop() for service in started] == [0, 0, 0]


def analyzed_counts(scene):
    command = [FLOCKEAR, "analyze", scene, "--farm", scene / "farm.yaml", "--json"]
    lines = subprocess.run(command, check=True, capture_output=True).stdout.splitlines()
    return Counter(cage for line in lines if (cage := json.loads(line).get("cage")))


def assert_counts_equal_analyzes(scene, prometheus, redis_url):
    expected = analyzed_counts(scene)
    assert len(expected) >= 5

    def scraped():
        return {labels["cage"]: count for labels, count in prometheus.query("flockear_cage_coughs_total > 0")}

    wait_for(lambda: sum(scraped().values()) >= expected.total(), "every cough to be counted")
    assert scraped() == expected
    assert Store(redis_url, load_farm(scene / "farm.yaml")).cage_totals() == expected


def test_counts_equal_analyzes_and_the_sick_cage_alone_alerts(outbreak, tmp_path, kafka, redis_url, service_env):
    publish(kafka, [Record(topic, b"h1-a1", b"not a message") for topic in (AUDIO, COUGHS, LOCATED)])
    with ingested(outbreak, tmp_path, service_env) as prometheus:
        assert_counts_equal_analyzes(outbreak, prometheus, redis_url)
        firing = wait_for(lambda: prometheus.query('ALERTS{alertname="CageCoughSpike",alertstate="firing"}'), "a spike")
        assert [labels["cage"] for labels, _ in firing] == [SICK]
        assert [labels["cage"] for labels, _ in prometheus.query("flockear_cage_spike == 1")] == [SICK]
    senders = sorted(dict(letter.headers)["service"] for letter in read_topic(kafka, DEAD))
    assert senders == [b"alerting", b"classifier", b"localizer"]


def test_counts_of_real_sounds_equal_analyzes(public_data, tmp_path, redis_url, service_env):
    sounds = ["--sounds", public_data, "--split", "test", "--cough-share", "0.5"]
    subprocess.run([FLOCKEAR, "simulate", tmp_path / "scene", "--minutes", "2", *sounds], check=True)
    with ingested(tmp_path / "scene", tmp_path, service_env) as prometheus:
        assert_counts_equal_analyzes(tmp_path / "scene", prometheus, redis_url)


@pytest.mark.system
def test_a_webhook_is_told_the_sick_cage(outbreak, tmp_path, service_env):
    spikes = queue.Queue()

    class Webhook(BaseHTTPRequestHandler):
        def do_POST(self):
            for alert in json.loads(self.rfile.read(int(self.headers["Content-Length"])))["alerts"]:
                if alert["labels"]["alertname"] == "CageCoughSpike":
                    spikes.put(alert)
            self.send_response(200)
            self.end_headers()

    with HTTPServer((LOOPBACK, 0), Webhook) as webhook:
        threading.Thread(target=webhook.serve_forever, daemon=True).start()
        with (
            Alertmanager(tmp_path / "alertmanager", f"http://{LOOPBACK}:{webhook.server_port}") as alertmanager,
            ingested(outbreak, tmp_path, service_env, alertmanager.wait()),
        ):
            alert = spikes.get(timeout=120)
        webhook.shutdown()
    assert (alert["status"], alert["labels"]["cage"]) == ("firing", SICK)
    assert alert["annotations"]["description"].split()[0].isdigit()
    assert "bouts against" in alert["annotations"]["description"]
    assert alert["annotations"]["console"].endswith(f"/cages/{SICK}")
