"""Renders the alerts as Prometheus rules, and as Grafana's provisioning files."""

from collections.abc import Callable
from string import Formatter
from typing import Any

from deploy.monitoring.alerts import ALERTS, HEARTBEAT, PROMETHEUS_DOWN, Alert, Figure

DATA_SOURCE_UID = "flockear-prometheus"
FOLDER = "FlockEar"
FARM_CONTACT, HEARTBEAT_CONTACT = "flockear", "flockear-heartbeat"
ALWAYS = "flockear-always"  # a mute timing
PROMETHEUS_INTERVAL, GRAFANA_INTERVAL = "5s", "10s"  # the second is Grafana's shortest
DASHBOARDS_PATH = "/etc/flockear/dashboards"


def _annotations(alert: Alert, figure_text: Callable[[str, Figure], str]) -> dict[str, str]:
    def fill(text: str) -> str:
        names = [name for _, name, _, _ in Formatter().parse(text) if name]
        parts = {name: f"{{{{ $labels.{name} }}}}" for name in names}
        parts |= {name: figure_text(name, figure) for name, figure in alert.figures.items()}
        parts["in_aisle"] = "{{ if $labels.aisle }}, aisle {{ $labels.aisle }}{{ end }}"
        parts["has_grown"] = '{{ if ne $labels.stage "0" }} has grown{{ end }}'
        return text.format(**parts)

    texts = {"summary": alert.summary, "description": alert.description} | ({"console": "{link}"} if alert.link else {})
    return {key: fill(text) for key, text in texts.items()} | {"runbook": f"docs/runbook.md#{alert.name.lower()}"}


def _labels(alert: Alert) -> dict[str, str]:
    return {"severity": alert.severity, "app": "flockear"} | ({"detail": "true"} if alert.is_detail else {})


def _prometheus_figure(_name: str, figure: Figure) -> str:
    labels = figure.by.split(", ")
    query = figure.query("{" + ",".join(f"{label}=%q" for label in labels) + "}")
    values = " ".join(f"$labels.{label}" for label in labels)
    shown = f'{{{{ . | first | value | printf "{figure.form}" }}}}'
    return f"{{{{ with printf `{query}` {values} | query }}}}{shown}{{{{ end }}}}"


def prometheus_rules() -> dict[str, Any]:
    rules = [
        {
            "alert": alert.name,
            "expr": alert.query,
            **({"for": f"{alert.pending_s}s"} if alert.pending_s else {}),
            "labels": _labels(alert),
            "annotations": _annotations(alert, _prometheus_figure),
        }
        for alert in ALERTS
    ]
    return {"groups": [{"name": "flockear", "interval": PROMETHEUS_INTERVAL, "rules": rules}]}


def _grafana_rule(alert: Alert) -> dict[str, Any]:
    def step(name: str, source: str, **model: Any) -> dict[str, Any]:
        span = {"from": 600, "to": 0}
        return {"refId": name, "datasourceUid": source, "relativeTimeRange": span, "model": {"refId": name, **model}}

    queries = {"found": alert.query} | {name: figure.query() for name, figure in alert.figures.items()}
    steps = [step(name, DATA_SOURCE_UID, expr=query, instant=True, range=False) for name, query in queries.items()]
    routing: dict[str, Any] = {"receiver": FARM_CONTACT, "group_wait": "10s", "repeat_interval": "24h"}
    if alert is HEARTBEAT:
        routing = {"receiver": HEARTBEAT_CONTACT, "group_interval": "1m", "repeat_interval": "5m"}
    elif alert.is_detail:
        routing["mute_time_intervals"] = [ALWAYS]
    elif alert.apart_by:
        # An incident gets a message of its own; forty arrays behind one dead switch get one between them.
        routing |= {"group_by": ["alertname", "grafana_folder", *alert.apart_by], "repeat_interval": "120h"}
    return {
        "uid": f"flockear-{alert.name.lower()}",
        "title": alert.name,
        # As in Prometheus, any series that the query returns is an alert, whatever its value.
        "condition": "firing",
        "data": [*steps, step("firing", "__expr__", type="math", expression="is_number($found)")],
        "for": f"{alert.pending_s}s",
        "noDataState": "OK",
        # When Prometheus is away one rule says so, the heartbeat stops, and the others hold still.
        "execErrState": {PROMETHEUS_DOWN.name: "Alerting", HEARTBEAT.name: "OK"}.get(alert.name, "KeepLast"),
        "labels": _labels(alert),
        "annotations": _annotations(
            alert, lambda name, figure: f'{{{{ printf "{figure.form}" $values.{name}.Value }}}}'
        ),
        "notification_settings": routing,
    }


def grafana_provisioning() -> dict[str, dict[str, Any]]:
    """By path under Grafana's provisioning folder. Grafana fills in each $VARIABLE from its own environment."""
    source = {"name": "FlockEar", "uid": DATA_SOURCE_UID, "type": "prometheus", "access": "proxy"}
    group = {"orgId": 1, "name": "flockear", "folder": FOLDER, "interval": GRAFANA_INTERVAL}
    contacts = {
        # Email reads `addresses`; webhook, Slack, Teams, Discord and Google Chat read `url`.
        FARM_CONTACT: (
            "$FLOCKEAR_NOTIFY_TYPE",
            {"url": "$FLOCKEAR_NOTIFY_TO", "addresses": "$FLOCKEAR_NOTIFY_ADDRESSES"},
        ),
        HEARTBEAT_CONTACT: ("webhook", {"url": "$FLOCKEAR_HEARTBEAT_URL"}),
    }
    receivers = [
        # The news that the heartbeat has stopped would count as one more beat.
        {"uid": name, "type": kind, "settings": settings, "disableResolveMessage": name == HEARTBEAT_CONTACT}
        for name, (kind, settings) in contacts.items()
    ]
    files: dict[str, dict[str, Any]] = {
        "datasources/flockear.yaml": {"datasources": [source | {"url": "$FLOCKEAR_PROMETHEUS_URL"}]},
        "dashboards/flockear.yaml": {
            "providers": [{"name": "flockear", "folder": FOLDER, "type": "file", "options": {"path": DASHBOARDS_PATH}}]
        },
        "alerting/contact-points.yaml": {
            "contactPoints": [{"orgId": 1, "name": each["uid"], "receivers": [each]} for each in receivers],
            "muteTimes": [{"orgId": 1, "name": ALWAYS, "time_intervals": [{"weekdays": ["sunday:saturday"]}]}],
        },
        "alerting/rules.yaml": {
            "groups": [group | {"rules": [_grafana_rule(alert) for alert in (*ALERTS, PROMETHEUS_DOWN)]}]
        },
    }
    return {path: {"apiVersion": 1} | content for path, content in files.items()}
