"""What the chart makes of its values, and what it refuses."""

import base64
import re

import pytest
import yaml

from deploy.chart_schema import CHART, SCHEMA, schema_text
from flockear.farm.file import load_farm
from flockear_services.streaming.topics import MIB, TOPICS
from tests.deploy.chart import NAMESPACE, HelmError, farm, helm, notes, of_kind, render, sdp, selects, templates

TYPED = """
timezone: Europe/Oslo
false_alarms_per_house_month: 0.5
houses:
  - id: "no"
    lights_on: 4:30
    lights_off: 20:00
    temperature_c: -2
    flock_placed: 2026-03-01
    vaccinations: [{first_day: 2026-04-01, last_day: 2026-04-03}]
    aisles:
      - &aisle
        id: "010"
        width_m: 1.1
        cages: {columns: 6, tiers: 4, width_m: 0.6, height_m: 0.6, depth_m: 0.5, floor_gap_m: 0.3}
        arrays:
          - id: "1e3"
            source: "rtsp://192.0.2.1/{{ a }}#b: 'c'"
            channels: [3, 2, 1, 0]
            mics_m: [[1, 0.00001, 2.6], [3.5, -0.5, 0.5], [6.1, 0.5, 0.5], [8.6, -0.5, 2.6]]
      - <<: *aisle
        id: East
        arrays:
          - {id: east, source: "${EAST}", board: {model: respeaker-v2, position_m: [1.8, 0, 2.9]}}
"""


@pytest.fixture(scope="module")
def default():
    return render()


def env_of(template):
    return {each["name"]: each.get("value", each.get("valueFrom")) for each in template["spec"]["containers"][0]["env"]}


def test_it_lints_and_its_schema_is_current():
    helm("lint", "--strict", CHART)
    assert SCHEMA.read_text() == schema_text(), "run: python -m deploy.chart_schema"


@pytest.mark.parametrize("text", [TYPED, "\ufeff" + TYPED.replace("\n", "\r\n")], ids=["plain", "from Windows"])
def test_a_farm_file_means_the_same_after_passing_through_helm(text, tmp_path):
    (tmp_path / "typed.yaml").write_text(text)
    (tmp_path / "rendered.yaml").write_text(render(text)["ConfigMap", "flockear-farm"]["data"]["farm.yaml"])
    assert load_farm(tmp_path / "rendered.yaml") == load_farm(tmp_path / "typed.yaml")


@pytest.mark.parametrize(
    ("values", "message"),
    [
        (TYPED.replace('"no"', "no"), "houses/0/id.*boolean"),
        (TYPED.replace('"010"', "010"), "aisles/0/id.*number"),
        (TYPED.replace("timezone: Europe/Oslo", ""), "timezone"),
        (TYPED.replace("tiers", "teirs"), "teirs"),
        (TYPED.replace("east", '"1e3"'), "1e3 appears twice"),
        ({"clasifier": {"replicas": 2}}, "clasifier"),
        (farm(a1="a1.wav"), "demo-a1: a pod has no recordings"),
        (farm(a1="hw:CARD=Array"), "demo-a1: its source is a sound card; add `node:`"),
        (farm(a1="a1.sdp"), "demo-a1: put the text of its SDP file"),
        (farm(a1="udp://0.0.0.0:5004"), "demo-a1: its source sends UDP packets; add `node:`"),
        (farm(a1={"source": "udp://239.1.1.1:5004", "node": "n"}), "networkPolicy.nodeCidrs"),
        (farm(**{a: {"source": f"{a}://0.0.0.0:5004", "node": "n"} for a in ("udp", "rtp")}), "a port of its own"),
        ({"grafana": {"external": True}}, "loads no alert rules by default"),
        ({"kafka": {"external": {"tls": True}}}, "no brokers"),
        ({"kafka": {"external": {"brokers": "k:9093", "username": "hen"}}}, "both username and passwordSecret"),
        ({"models": {"cough": "farm.model"}}, "both a volume and"),
        ({"ingress": {"enabled": True}}, "host name of its own"),
        ({"notify": {"to": "http://a.example"}, "prometheus": {"alertmanagers": ["a:9093"]}}, "stays silent"),
    ],
    ids=lambda value: value if isinstance(value, str) and len(value) < 60 else "",
)
def test_a_mistake_is_named(values, message):
    with pytest.raises(HelmError, match=message):
        render(values)


@pytest.mark.parametrize(
    "source",
    [
        "rtsp://hen:hush@192.0.2.1/audio",
        "rtsp://${USER}:hu/sh@192.0.2.1/audio",
        "rtsp://hen:${HALF}hush@192.0.2.1/audio",
        "https://hush@192.0.2.1/audio",
        "https://192.0.2.1/audio?channel=1&Access_Token=hush",
        "rtsp://192.0.2.1/user=admin&password=hush&channel=1",
        "rtsps://192.0.2.1:7441/hushQ7x2LmP9aB4c",
        "hen:hush@192.0.2.1/audio",
    ],
)
def test_a_secret_in_a_source_is_refused_and_not_repeated(source):
    with pytest.raises(HelmError, match="array demo-a1") as refusal:
        render(farm(a1=source))
    assert "hush" not in str(refusal.value)


def test_each_array_gets_one_pod_with_its_own_secrets_and_node():
    objects = render(
        farm(
            a1="rtsp://hen:${ONE}@192.0.2.1/audio?channel=1&token=${TWO}",
            A1={"source": "hw:CARD=Array", "node": "pi-1"},
        )
    )
    pods = {env_of(pod)["FLOCKEAR_ARRAY"]: pod for name, pod in templates(objects).items() if "ingest" in name}
    assert {"ONE", "TWO"} <= env_of(pods["demo-a1"]).keys() - env_of(pods["demo-A1"]).keys()
    assert [pod["spec"].get("nodeSelector") for pod in pods.values()] == [None, {"kubernetes.io/hostname": "pi-1"}]
    assert ["/dev/snd" in str(pod) for pod in pods.values()] == [False, True]
    for workload in of_kind(objects, "StatefulSet").values():
        selector = workload["spec"]["selector"]["matchLabels"]
        assert workload["spec"]["replicas"] == sum(selects(selector, pod) for pod in templates(objects).values()) == 1


def test_arrays_that_share_a_source_share_a_pod():
    card = {"source": "hw:CARD=Array", "node": "pi-1"}
    objects = render(farm(a1=card, a2=card | {"node": "pi-2"}, a3=card, a4="${ONE}", a5="${ONE}"))
    pods = {name: env_of(pod)["FLOCKEAR_ARRAY"] for name, pod in templates(objects).items() if "ingest" in name}
    assert pods == {
        "flockear-ingest-demo-a1": "demo-a1 demo-a3",
        "flockear-ingest-demo-a2": "demo-a2",
        "flockear-ingest-demo-a4": "demo-a4 demo-a5",
    }


def test_rtp_gets_its_sdp_file_and_its_port():
    texts = {
        "a1.sdp": sdp("192.0.2.1", 5004),
        "a2.sdp": sdp("239.69.0.2/32", 5006),
        "a3.sdp": sdp("239.69.0.3/32", 5008),
    }
    arrays = {name: {"source": f"sdp/{name}.sdp", "node": "pi-1"} for name in ("a1", "a2", "a3")}
    objects = render(farm(**arrays) | {"ingest": {"sdp": texts}, "networkPolicy": {"nodeCidrs": ["192.0.2.0/24"]}})
    unicast, multicast = (templates(objects)[f"flockear-ingest-demo-{name}"]["spec"] for name in ("a1", "a2"))
    for pod, ports in (unicast, [5004]), (multicast, [5006, 5008]):
        assert [port["hostPort"] for port in pod["containers"][0]["ports"] if port.get("protocol") == "UDP"] == ports
    assert (unicast.get("hostNetwork"), multicast.get("hostNetwork")) == (None, True)

    (items,) = [volume["configMap"]["items"] for volume in unicast["volumes"] if volume["name"] == "farm"]
    stored = objects["ConfigMap", "flockear-farm"]["data"]
    assert {item["path"]: stored[item["key"]] for item in items[1:]} == {"sdp/a1.sdp": texts["a1.sdp"]}
    doors = objects["NetworkPolicy", "flockear-ingest"]["spec"]["ingress"]
    assert {"ports": [{"port": 5004, "protocol": "UDP"}]} in doors
    (door,) = objects["NetworkPolicy", "flockear-kafka"]["spec"]["ingress"]
    assert {"ipBlock": {"cidr": "192.0.2.0/24"}} in door["from"]


@pytest.mark.parametrize(
    ("values", "notified"),
    [
        ({}, False),
        ({"grafana": {"envSecret": "smtp"}}, False),
        ({"prometheus": {"external": {"url": "http://prometheus.monitoring:9090"}}}, False),
        ({"notify": {"to": "https://hooks.example/a"}}, True),
        ({"notify": {"urlsSecret": "ours"}}, True),
        ({"notify": {"elsewhere": True}}, True),
    ],
)
def test_the_notes_and_the_console_know_when_nobody_is_notified(values, notified):
    env = env_of(templates(render(values))["flockear-console"])
    assert ("FLOCKEAR_NOTIFY" in env or env["FLOCKEAR_NOTIFIED_ELSEWHERE"] == "true") == notified
    assert ("NOBODY IS NOTIFIED" not in notes(values)) == notified


def test_every_service_leads_to_a_port_and_every_pod_is_bounded(default):
    for service in of_kind(default, "Service").values():
        (pod,) = [pod for pod in templates(default).values() if selects(service["spec"]["selector"], pod)]
        ports = [port["containerPort"] for port in pod["spec"]["containers"][0]["ports"]]
        assert service["spec"]["ports"][0]["port"] in ports
    for pod in templates(default).values():
        assert pod["spec"]["enableServiceLinks"] is False
        assert pod["spec"]["containers"][0]["resources"]["limits"]["memory"]


def test_network_policies_open_what_pods_dial_and_no_more(default):
    def component(pod):
        return pod["metadata"]["labels"]["app.kubernetes.io/component"]

    allowed = {}
    for pod in templates(default).values():
        policies = [each["spec"] for each in of_kind(default, "NetworkPolicy").values()]
        (policy,) = [each for each in policies if selects(each["podSelector"]["matchLabels"], pod)]
        for rule in policy["ingress"]:
            peers = [peer["podSelector"]["matchExpressions"][0]["values"] for peer in rule.get("from", [])]
            allowed[rule["ports"][0]["port"]] = set(*peers) or "anyone"

    def dialling(port):
        return {component(pod) for pod in templates(default).values() if re.search(rf":{port}\b", str(pod))}

    assert allowed == {
        9092: dialling(9092),
        6379: dialling(6379),
        9090: {"grafana"},
        9106: {"ingest"},
        8080: "anyone",
        3000: "anyone",
    } | {port: {"prometheus"} for port in range(9101, 9106)}


def test_kafkas_volume_holds_every_audio_topic_at_its_limit(default):
    env = env_of(templates(default)["flockear-ingest-demo-a1"])
    most = 0
    for topic in (topic for topic in TOPICS if topic.holds_audio):
        config = topic.config(int(env["FLOCKEAR_KAFKA_AUDIO_MIB"]))
        partitions = 1 if topic.holds_rejects else int(env["FLOCKEAR_KAFKA_PARTITIONS"])
        most += partitions * (int(config["retention.bytes"]) + int(config["segment.bytes"]))
    storage = default["PersistentVolumeClaim", "flockear-kafka"]["spec"]["resources"]["requests"]["storage"]
    assert most < 0.9 * int(storage.removesuffix("Gi")) * 1024 * MIB


def test_grafana_gets_every_provisioned_file_and_variable(default):
    mounted = "".join(str(each["data"]) for name, each in of_kind(default, "ConfigMap").items() if "grafana" in name)
    files = [*CHART.glob("files/grafana/*/*"), *CHART.glob("files/dashboards/*")]
    assert all(f"'{file.name}'" in mounted for file in files)
    variables = default["Secret", "flockear-grafana"]["data"]
    assert set(re.findall(r"\$(FLOCKEAR_\w+)", mounted)) == {name for name, value in variables.items() if value}


def test_an_existing_grafana_gets_the_webhook_in_a_secret():
    grafana = {"external": True, "sidecarLoadsAlerts": True}
    objects = render({"grafana": grafana, "notify": {"to": "https://hooks.example/hush"}})
    assert "hush" not in str(of_kind(objects, "ConfigMap"))
    alerts = objects["Secret", "flockear-grafana-alerting"]
    points = yaml.safe_load(base64.b64decode(alerts["data"]["flockear-contact-points.yaml"]))["contactPoints"]
    assert points[0]["receivers"][0]["settings"]["url"] == "https://hooks.example/hush"
    assert str(points).count("hush") == 1
    labels = {label for each in objects.values() for label in each["metadata"]["labels"]}
    assert {"grafana_alert", "grafana_dashboard", "grafana_datasource"} <= labels
    assert "flockear-grafana" not in templates(objects)


def test_an_existing_prometheus_gets_the_rules_and_grafana_stays_silent():
    objects = render({"prometheus": {"external": {"url": "http://prometheus.monitoring:9090"}}})
    rules = yaml.safe_load((CHART / "files/prometheus-rules.yaml").read_text())
    for rule in (rule for group in rules["groups"] for rule in group["rules"] if "alert" in rule):
        rule["labels"]["namespace"] = NAMESPACE
    assert objects["PrometheusRule", "flockear-alerts"]["spec"] == rules
    selector = objects["ServiceMonitor", "flockear-services"]["spec"]["selector"]["matchLabels"]
    assert sum(selects(selector, service) for service in of_kind(objects, "Service").values()) == 5
    assert "flockear-prometheus" not in templates(objects)
    (provisioning,) = map(yaml.safe_load, objects["ConfigMap", "flockear-grafana-alerting"]["data"].values())
    assert provisioning.keys() == {"apiVersion", "deleteRules"}
    assert {"orgId": 1, "uid": "flockear-cagecoughspike"} in provisioning["deleteRules"]


def test_keda_watches_real_topics_and_owns_the_replica_count():
    objects = render({"keda": {"enabled": True}, "classifier": {"replicas": 2}})
    scaled = of_kind(objects, "ScaledObject")
    watched = {trigger["metadata"]["topic"] for each in scaled.values() for trigger in each["spec"]["triggers"]}
    assert len(watched & {f"flockear.{topic.name}" for topic in TOPICS}) == 4
    assert scaled["flockear-classifier"]["spec"]["minReplicaCount"] == 2
    assert not any("replicas" in objects["Deployment", name]["spec"] for name in scaled)
    references = objects["TriggerAuthentication", "flockear-kafka"]["spec"]["secretTargetRef"]
    found = {each["parameter"] for each in references if objects["Secret", each["name"]]["data"][each["key"]]}
    assert found == {"sasl", "tls", "username", "password"}


def test_another_flag_reaches_its_service_alone():
    pods = templates(render({"console": {"env": {"FLOCKEAR_CLIP_DAYS": "3"}}}))
    assert [name for name, pod in pods.items() if "FLOCKEAR_CLIP_DAYS" in str(pod)] == ["flockear-console"]


def test_a_farms_model_reaches_the_classifier_and_the_console():
    pods = templates(render({"models": {"volume": {"configMap": {"name": "ours"}}, "cough": "farm.model"}}))
    for name in ("flockear-classifier", "flockear-console"):
        assert env_of(pods[name])["FLOCKEAR_MODEL"] == "/etc/flockear/models/farm.model"
        assert {"name": "models", "configMap": {"name": "ours"}} in pods[name]["spec"]["volumes"]
