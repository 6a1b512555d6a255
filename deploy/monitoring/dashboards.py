"""The dashboards. Every alerting replica exports the same farm, so its figures are taken with max and never summed."""

import json
from typing import Any

from grafana_foundation_sdk.builders.dashboard import Dashboard, DashboardLink, DatasourceVariable, QueryVariable
from grafana_foundation_sdk.cog.builder import Builder
from grafana_foundation_sdk.cog.encoder import JSONEncoder
from grafana_foundation_sdk.models import dashboard as models

from deploy.monitoring.alerts import ARRAY, INCIDENT, SHIFT, SILENCE, SILENT_S, SPIKE
from deploy.monitoring.panels import FULL, SOURCE, cage_wall, chart, heat_map, listing, problems

IN_AISLE = 'house="$house", aisle="$aisle"'
VARIABLES = {
    "house": "label_values(flockear_array_heard_seconds_total, house)",
    "aisle": 'label_values(flockear_array_heard_seconds_total{house="$house"}, aisle)',
    "cage": f"label_values(flockear_cage_coughs_total{{{IN_AISLE}}}, cage)",
}
CAGE = "house, aisle, cage"
INDEX = "Index: bouts per 1,000 hens per hour of hearing"
FROM_DIARY = "Yesterday and today. It comes from the console, whose diary must give the number of hens."
WHEN_COUNTED = "Plotted when counted, so a backlog shows as a bump. Alerts go by when the sound was made."


def counted(series: str, by: str, within: str) -> str:
    """A counter's exact rise. Unlike increase(), it spans the replicas that came and went."""
    return f"(max by ({by}) (max_over_time({series}[{within}])) - min by ({by}) (min_over_time({series}[{within}])))"


def hours_heard(selector: str, by: str, across: str = "sum") -> str:
    """In the last hour, times hearing. With none there is no value, so that a rate shows a gap and not a zero."""
    seconds = counted(f"flockear_array_exposure_seconds_total{{{selector}}}", ARRAY, "1h")
    return f"({across} by ({by}) ({seconds}) / 3600 > 0)"


def per_second(counter: str, by: str) -> str:
    return f"sum by ({by}) (rate({counter}[$__rate_interval]))"


def _farm_rate(counter: str, by: str) -> str:
    return f"sum by ({by}) (max by (array, {by}) (rate({counter}[$__rate_interval])))"


def _overview() -> list[Builder[models.Panel]]:
    coughs = counted('flockear_sounds_total{label="cough"}', ARRAY, "1h")
    spikes = f"max by ({SPIKE}) (flockear_spike_bouts)"
    incidents = f"max by ({INCIDENT}) (flockear_incident_aisles)"
    deaf = f"group by ({ARRAY}) (flockear_deafness_open_timestamp_seconds)"
    return [
        problems("Open incidents", f"count({incidents}) or 0 * max(flockear_last_evaluation_timestamp_seconds)"),
        problems("Arrays silent or deaf", f"sum({deaf} or ({SILENCE} > bool {SILENT_S}))"),
        problems("Alerting cannot read Redis", "1 - (max(flockear_redis_up) or vector(0))"),
        listing(
            "Where to walk",
            {
                "bouts": spikes,
                "expected": f"max by ({SPIKE}) (flockear_spike_expected_bouts)",
                "cages": f"max by ({SPIKE}) (flockear_spike_cages)",
            },
            width=FULL,
            empty="-",
        ),
        chart(INDEX, {"{{house}}": 'max by (house) (flockear_house_index{period="all"})'}, note=FROM_DIARY),
        chart("Hearing in each house", {"{{house}}": "avg by (house) (flockear_array_hearing)"}, unit="percentunit"),
        chart(
            "Bouts an hour in each house",
            {
                "{{house}}": "max by (house) (flockear_house_bouts_per_hour)",
                "{{house}} expected": "max by (house) (flockear_house_expected_bouts_per_hour)",
            },
            note="The last whole hour, without cages in a spike. The expected rate needs a day of history.",
        ),
        chart(
            "Coughs per hour heard, in the ten loudest aisles",
            {"{{house}}/{{aisle}}": f"topk(10, sum by (house, aisle) ({coughs}) / {hours_heard('', 'house, aisle')})"},
            note=WHEN_COUNTED,
        ),
    ]


def _house() -> list[Builder[models.Panel]]:
    columns = 'max by (aisle, column) (flockear_column_bouts_per_hour{house="$house"})'
    index = 'max by (period) (flockear_house_index{house="$house"})'
    hearing = 'avg by (aisle) (flockear_array_hearing{house="$house"})'
    title = "Bouts per cage-hour since yesterday; blank is not heard"
    return [
        heat_map(title, columns, rows="aisle", columns="column", decimals=2),
        chart(INDEX, {"{{period}}": index}, note=FROM_DIARY),
        chart("Hearing in each aisle", {"{{aisle}}": hearing}, unit="percentunit"),
    ]


def _aisle() -> list[Builder[models.Panel]]:
    def coughs(cages: str) -> str:
        """An aisle that was not heard shows no zeros."""
        found = counted(f'flockear_cage_coughs_total{{{IN_AISLE}, cage=~"{cages}"}}', CAGE, "$__range")
        heard = counted(f"flockear_array_exposure_seconds_total{{{IN_AISLE}}}", ARRAY, "$__range")
        return f"({found} and on () {heard} > 0)"

    outcomes = counted(f"flockear_located_total{{{IN_AISLE}}}", "array, outcome", "1h")
    return [
        cage_wall("Side L: coughs in the time range", coughs(".*/L[0-9-]+")),
        cage_wall("Side R: coughs in the time range", coughs(".*/R[0-9-]+")),
        listing("Cages that cough most", {"coughs": f"topk(10, {coughs('.+')})"}),
        chart(
            "Coughs in the last hour, by outcome", {"{{outcome}}": f"sum by (outcome) ({outcomes})"}, note=WHEN_COUNTED
        ),
    ]


def _cage() -> list[Builder[models.Panel]]:
    coughs = counted('flockear_cage_coughs_total{cage="$cage"}', "house, aisle", "1h")
    heard = hours_heard(IN_AISLE, "house, aisle", "avg")
    lines = {"heard": f"{coughs} / {heard}", "expected": 'max(flockear_cage_expected_coughs_per_hour{cage="$cage"})'}
    return [
        chart("Coughs per hour heard at $cage", lines, width=FULL, note=WHEN_COUNTED),
        chart("In a spike", {"spike": 'max(flockear_cage_spike{cage="$cage"}) or 0 * max(flockear_redis_up == 1)'}).max(
            1
        ),
        chart("Hearing of its aisle in the last hour", {"heard": heard}, unit="percentunit"),
    ]


def _behaviour() -> list[Builder[models.Panel]]:
    calls = f"sum by (behavior) ({counted(f'flockear_calls_total{{{IN_AISLE}}}', 'array, behavior', '1h')})"
    in_house = counted('flockear_calls_total{house="$house"}', "aisle, array, behavior", "$__range")
    return [
        chart("Calls per hour heard", {"{{behavior}}": f"{calls} / on () group_left () {hours_heard(IN_AISLE, '')}"}),
        chart(
            "Mix of calls", {"{{behavior}}": f"{calls} / on () group_left () (sum({calls}) > 0)"}, unit="percentunit"
        ),
        listing(
            "Open shifts on the farm",
            {
                "calls": f"max by ({SHIFT}) (flockear_shift_calls)",
                "expected": f"max by ({SHIFT}) (flockear_shift_expected_calls)",
            },
        ),
        listing(
            "Calls in the time range, in each aisle of $house",
            {"calls": f'label_replace(sum by (aisle, behavior) ({in_house}), "house", "$house", "", "")'},
        ),
    ]


def _health() -> list[Builder[models.Panel]]:
    latency = per_second("flockear_event_latency_seconds_bucket", "topic, le")
    lost = {
        "gap {{array}}": f"topk(10, {per_second('flockear_ingest_gap_seconds_total', 'array')})",
        "dropped {{array}}": f"topk(10, {per_second('flockear_ingest_dropped_seconds_total', 'array')})",
    }
    return [
        listing("Seconds since each array was heard", {"seconds": f"round(clamp_max({SILENCE}, 86400))"}),
        listing("Faulty microphones", {"faulty": f"max by ({ARRAY}, channel, fault) (flockear_microphone_fault)"}),
        chart(
            "The ten arrays that hear least",
            {"{{array}}": "bottomk(10, max by (array) (flockear_array_hearing))"},
            unit="percentunit",
        ),
        chart(
            "Share of the audio topic that is unread",
            {"unread": "max(flockear_audio_unread_ratio)"},
            unit="percentunit",
        ),
        chart("Messages a second", {"{{topic}}": per_second("flockear_messages_total", "topic")}),
        chart("Messages waiting", {"{{topic}}": "sum by (topic) (flockear_consumer_lag_messages)"}),
        chart("From sound to done, 99th percentile", {"{{topic}}": f"histogram_quantile(0.99, {latency})"}, unit="s"),
        chart("Messages set aside a second", {"{{topic}}": per_second("flockear_dead_letters_total", "topic")}),
        chart("Sounds a second", {"{{label}}": _farm_rate("flockear_sounds_total", "label")}),
        chart(
            "Age of the last evaluation",
            {"age": "time() - max(flockear_last_evaluation_timestamp_seconds > 0)"},
            unit="s",
        ),
        chart("Share of audio lost at ingest", lost, unit="percentunit"),
        chart("Audio spooled for Kafka", {"spooled": "sum(flockear_ingest_spool_bytes)"}, unit="bytes"),
    ]


def _dashboard(name: str, title: str, panels: list[Builder[models.Panel]], *variables: str) -> dict[str, Any]:
    board = (
        Dashboard(f"FlockEar: {title}").uid(f"flockear-{name}").tags(["flockear"]).refresh("1m").time("now-24h", "now")
    )
    others = DashboardLink("FlockEar").type(models.DashboardLinkType.DASHBOARDS).tags(["flockear"])
    board.link(others.include_vars(True).keep_time(True))
    board.with_variable(DatasourceVariable("source").label("Prometheus").type("prometheus"))
    for variable in variables:
        choice = QueryVariable(variable).datasource(SOURCE).query(VARIABLES[variable])
        board.with_variable(
            choice.refresh(models.VariableRefresh.ON_DASHBOARD_LOAD).sort(models.VariableSort.NATURAL_ASC)
        )
    for panel in panels:
        board.with_panel(panel)
    built: dict[str, Any] = json.loads(JSONEncoder().encode(board.build()))
    for link in built["links"]:
        del link["placement"]  # the SDK always asks for a menu, which hides the links
    for number, panel_json in enumerate(built["panels"], 1):
        panel_json["id"] = number
    return built


def dashboards() -> list[dict[str, Any]]:
    return [
        _dashboard("farm", "farm", _overview()),
        _dashboard("house", "house", _house(), "house"),
        _dashboard("aisle", "aisle", _aisle(), "house", "aisle"),
        _dashboard("cage", "cage", _cage(), "house", "aisle", "cage"),
        _dashboard("behaviour", "behaviour", _behaviour(), "house", "aisle"),
        _dashboard("health", "pipeline and microphones", _health()),
    ]
