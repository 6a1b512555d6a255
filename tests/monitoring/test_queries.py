"""Every query in the committed rules and dashboards, on a real Prometheus that scrapes real services."""

import asyncio
import json
import math
import re
import socket
import time

import pytest
import yaml
from aiokafka.admin import NewTopic

from deploy.local.processes import LOOPBACK, FlockEarService, http_get, wait_for
from deploy.local.servers import Prometheus, Redis
from deploy.monitoring.generate import FILES
from flockear.messages import encode
from flockear_services.counts.store import Store
from flockear_services.streaming.bus import Publisher, Record, administrator
from flockear_services.streaming.topics import LOCATED, SOUNDS
from tests.outbreaks.barn import HOUR, SICK, chunks, cough, farm_settings, healthy_hours, make_farm, send
from tests.support.bus import publish

VARIABLES = {"$house": "h1", "$aisle": "a1", "$cage": SICK, "$__range": "1h", "$__rate_interval": "5m"}
HOURS = 6 * 24
# These must run, but find nothing here: test_rules.py makes the troubles happen, and the last two are the console's.
ELSEWHERE = re.compile(
    'wiring_fault|clock_error|duplicated|undelivered|hens_heard|"stretch"|^vector.0. > 0|spool_ratio|_index|_column_'
)


def committed_queries():
    rules = yaml.safe_load((FILES / "grafana/alerting/rules.yaml").read_text())["groups"][0]["rules"]
    queries = {step["model"]["expr"] for rule in rules for step in rule["data"] if "expr" in step["model"]}
    for path in (FILES / "dashboards").iterdir():
        board = json.loads(path.read_text())
        queries |= {target["expr"] for panel in board["panels"] for target in panel["targets"]}
        for variable in board["templating"]["list"]:
            if variable["type"] == "query":
                series, label = re.fullmatch(r"label_values\((.*), (\w+)\)", variable["query"]).groups()
                queries.add(f"count({series} unless on ({label}) vector(0))")  # those that have the label
    return {re.sub(r"\$[a-z_]+", lambda name: VARIABLES[name[0]], query) for query in queries}


def troubled_week(end_s):
    """In the last hours the house coughs five times as much, one cage far more, and the hens stop foraging."""
    start_s, onset_s = end_s - HOURS * HOUR, end_s - 4 * HOUR
    coughs = healthy_hours(start_s, HOURS, bouts_per_hour=0.1) + healthy_hours(onset_s, 4, bouts_per_hour=0.4)
    coughs += [cough(at_s) for at_s in range(onset_s, end_s, 120)]
    calls = [(at_s, "foraging" if at_s < onset_s and at_s % 60 else "greeting") for at_s in range(start_s, end_s, 30)]
    return coughs + chunks(start_s, HOURS * HOUR, coughs, length_s=HOUR, calls=calls, hearing=[0.05] * 4)


async def let_senders_date(kafka, topic):
    """The services would have the broker date each message, and then none could be made to look stale."""
    async with administrator(kafka) as admin:
        await admin.create_topics([NewTopic(kafka.name(topic), kafka.partitions, 1)])


async def publish_stale(kafka, located):
    async with Publisher(kafka) as publisher:
        producer, written_ms = await publisher.connect(), int(time.time() - 600) * 1000
        await producer.send_and_wait(kafka.name(LOCATED), encode(located), timestamp_ms=written_ms)


@pytest.fixture
def silent_stream():
    with socket.create_server((LOOPBACK, 0)) as server:
        yield f"tcp://{LOOPBACK}:{server.getsockname()[1]}"


def test_every_query_returns_data(kafka, service_env, silent_stream, tmp_path):
    farm = farm_settings(aisles=2)  # the second is never heard
    farm["houses"][0]["aisles"][1]["arrays"][0]["source"] = silent_stream
    (tmp_path / "farm.yaml").write_text(yaml.safe_dump(farm))
    asyncio.run(let_senders_date(kafka, LOCATED))
    hour_s, queries = int(time.time()) // HOUR * HOUR, committed_queries()
    waiting = {query for query in queries if not ELSEWHERE.search(query)}

    def answered(prometheus, but=0):
        waiting.difference_update([q for q in waiting if any(math.isfinite(v) for _, v in prometheus.query(q))])
        return len(waiting) <= but

    with Redis(tmp_path / "redis", flags=["--appendonly", "no"]) as redis:
        send(Store(redis.wait().url, make_farm(aisles=2)), troubled_week(hour_s))
        env = service_env | {"FLOCKEAR_REDIS_URL": redis.url, "FLOCKEAR_FARM": str(tmp_path / "farm.yaml")}
        with (
            FlockEarService("alerting", tmp_path, env, "--console-url", "https://hens.example/") as alerting,
            FlockEarService("ingest", tmp_path, env, "--array", "h1-a2") as ingest,
            Prometheus(tmp_path / "prometheus", {"alerting": [alerting.port], "ingest": [ingest.port]}) as prometheus,
        ):
            alerting.wait()
            wait_for(lambda: prometheus.query("flockear_dead_letters_total"), "the first scrape")
            for start_s in (hour_s, hour_s + 5):  # twice, so that every counter is seen to rise
                coughs = [cough(start_s + 1)]
                (sounds,) = chunks(
                    start_s, 5, coughs, calls=[(start_s + 2, "greeting")], faults={1: "dead"}, hearing=[0.05] * 4
                )
                publish(kafka, [Record.of(LOCATED, *coughs), Record.of(SOUNDS, sounds), Record(LOCATED, None, b"?")])
                heard = f"flockear_array_last_heard_timestamp_seconds == {start_s + 5}"
                wait_for(lambda: prometheus.query(heard), "the chunk")  # noqa: B023
            try:
                wait_for(lambda: answered(prometheus, but=2), "all but PipelineStalled and ConsumerLagging", 60)
                wait_for(lambda: len(prometheus.query('ALERTS{since!="", alertstate="firing"}')) == 4, "four alerts")
                assert not any(prometheus.query(query) for query in queries if ELSEWHERE.search(query))
                redis.kill()
                asyncio.run(publish_stale(kafka, cough(hour_s + 3)))
                wait_for(lambda: answered(prometheus), "those two", 60)
            except TimeoutError as error:
                raise AssertionError("\n".join([str(error), *waiting])) from None
            alerts = json.loads(http_get(f"{prometheus.url}/api/v1/alerts"))["data"]["alerts"]

    texts = {alert["labels"]["alertname"]: alert["annotations"]["description"] for alert in alerts}
    link = f"https://hens.example/cages/{SICK}"
    assert re.fullmatch(
        rf"1\d\d bouts against \d\.\d\d expected since .* UTC, .* Listen: {link}", texts["CageCoughSpike"]
    )
    assert re.match(r"\d+ bouts against \d+ expected since .* UTC, in house h1\. ", texts["HouseCoughRising"])
    assert re.match(r"It began at .* UTC, and now takes in 2 aisle\(s\) and 1 named cage", texts["CoughIncident"])
    assert re.match(r"\d+ calls \(foraging\) lately against \d+ expected", texts["BehaviorShift"])
