import json
import re

import pytest
import yaml

from deploy.monitoring.alerts import ALERTS, PROMETHEUS_DOWN
from deploy.monitoring.generate import FILES, ROOT, generated_files


def load(path):
    return yaml.safe_load((FILES / path).read_text())


def grafana_rules():
    return {rule["title"]: rule for rule in load("grafana/alerting/rules.yaml")["groups"][0]["rules"]}


def test_the_committed_files_are_what_the_source_gives():
    files = generated_files()
    stale = [str(path) for path, text in files.items() if not path.exists() or path.read_text() != text]
    assert not stale, "run: python -m deploy.monitoring.generate"
    committed = {path for folder in ("grafana", "dashboards") for path in (FILES / folder).rglob("*") if path.is_file()}
    assert committed <= set(files)


@pytest.mark.parametrize("alert", [*ALERTS, PROMETHEUS_DOWN], ids=lambda alert: alert.name)
def test_each_alert_has_a_runbook_entry(alert):
    assert f"\n## {alert.name}\n" in (ROOT / "docs/runbook.md").read_text()


def test_grafanas_rules_ask_what_prometheuss_do_and_refer_only_to_what_is_provisioned():
    prometheus = {rule["alert"]: rule for rule in load("prometheus-rules.yaml")["groups"][0]["rules"]}
    grafana = grafana_rules()
    contacts = {contact["name"] for contact in load("grafana/alerting/contact-points.yaml")["contactPoints"]}
    (source,) = load("grafana/datasources/flockear.yaml")["datasources"]
    assert grafana.keys() == {*prometheus, "PrometheusDown"}
    for name in prometheus:
        rule = grafana[name]
        steps = {step["refId"]: step for step in rule["data"]}
        assert steps["found"]["model"]["expr"] == prometheus[name]["expr"]
        assert rule["for"] == prometheus[name].get("for", "0s")
        assert rule["notification_settings"]["receiver"] in contacts
        assert {step["datasourceUid"] for step in steps.values()} == {source["uid"], "__expr__"}
        assert {rule["condition"], *re.findall(r"\$values\.(\w+)", str(rule["annotations"]))} <= steps.keys()


def test_without_prometheus_one_rule_says_so_and_the_heartbeat_falls_silent():
    on_error = {name: rule["execErrState"] for name, rule in grafana_rules().items()}
    assert (on_error.pop("PrometheusDown"), on_error.pop("FlockEarHeartbeat")) == ("Alerting", "OK")
    assert set(on_error.values()) == {"KeepLast"}
    contacts = {
        each["name"]: each["receivers"][0] for each in load("grafana/alerting/contact-points.yaml")["contactPoints"]
    }
    assert [name for name, each in contacts.items() if each["disableResolveMessage"]] == ["flockear-heartbeat"]


def test_an_incident_notifies_and_its_spikes_do_not():
    routes = {name: rule["notification_settings"] for name, rule in grafana_rules().items()}
    (always,) = load("grafana/alerting/contact-points.yaml")["muteTimes"]
    muted = {name for name, route in routes.items() if route.get("mute_time_intervals") == [always["name"]]}
    assert muted == {"CageCoughSpike", "StretchCoughSpike", "HouseCoughRising"}
    assert routes["CoughIncident"]["group_by"] == ["alertname", "grafana_folder", "incident"]


def test_every_metric_that_a_rule_or_a_panel_names_is_exported():
    files = generated_files()
    exported = set(re.findall(r"flockear_\w+", files.pop(ROOT / "docs/metrics.md")))
    named = {name.removesuffix("_bucket") for text in files.values() for name in re.findall(r"flockear_\w+", text)}
    assert named <= exported


def test_no_alert_has_a_severity_that_kube_prometheus_stack_inhibits():
    assert "info" not in {rule["labels"]["severity"] for rule in load("prometheus-rules.yaml")["groups"][0]["rules"]}


def test_charts_show_their_legends_and_dashboards_their_links():
    boards = [json.loads(path.read_text()) for path in (FILES / "dashboards").iterdir()]
    charts = [panel for board in boards for panel in board["panels"] if panel["type"] == "timeseries"]
    assert {panel["options"]["legend"]["showLegend"] for panel in charts} == {True}
    assert {link.get("placement") for board in boards for link in board["links"]} == {None}
