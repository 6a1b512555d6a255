"""The alerts, for Prometheus and Grafana alike. No query relies on a job name or on a recording rule."""

from dataclasses import dataclass, field, replace
from typing import Literal

MEMORY = "1h"  # for how long an open spike keeps firing while no replica can be scraped
SPIKE = "house, aisle, cage, stretch, since, link, incident"
INCIDENT = "house, incident, origin, since, link"
SHIFT = "house, aisle, behavior, since"
ARRAY = "house, aisle, array"


@dataclass(frozen=True)
class Figure:
    """A number in an alert's text, from the series of `metric` whose labels `by` are the alert's."""

    metric: str
    by: str
    form: str = "%.0f"

    def query(self, selector: str = "") -> str:
        return f"max by ({self.by}) (last_over_time({self.metric}{selector}[{MEMORY}]))"


@dataclass(frozen=True)
class Alert:
    """It fires for each series that `query` returns. In the texts, {name} is one of `figures` or else a label."""

    name: str
    query: str
    severity: Literal["critical", "warning", "none"]  # kube-prometheus-stack inhibits `info`
    summary: str
    description: str
    pending_s: int = 0
    figures: dict[str, Figure] = field(default_factory=dict)
    link: bool = False
    apart_by: tuple[str, ...] = ()  # labels whose values each get a message of their own
    is_detail: bool = False  # of an incident, which is what notifies


def still_open(metric: str, by: str) -> str:
    """What was open at the latest evaluation that Prometheus saw, so that a restart does not resolve and refire it."""
    latest = f"scalar(max(max_over_time(flockear_last_evaluation_timestamp_seconds[{MEMORY}])))"
    return f"max by ({by}) (max_over_time({metric}[{MEMORY}])) >= {latest}"


def _stalled(stage: str, query: str) -> str:
    return f'label_replace({query}, "stage", "{stage}", "", "")'


def _fed_but_idle(fed: str, done: str) -> str:
    return f"sum(rate({fed}[3m])) > 0 unless sum(rate({done}[3m])) > 0"


_BOUTS = {
    "bouts": Figure("flockear_spike_bouts", SPIKE),
    "expected": Figure("flockear_spike_expected_bouts", SPIKE),
}
_ARRIVAL = "flockear_array_last_arrival_timestamp_seconds"
SILENCE = f"min by ({ARRAY}) (timestamp({_ARRIVAL}) - {_ARRIVAL})"
CLOCK_S = 10  # from this difference on, ingest no longer trusts its machine's clock
UNREAD, SPOOLED = 0.4, 0.5  # of the audio topic, where ingest stops sending; and of a spool
SILENT_S = 35  # seven chunks; with the wait below and a 30 s scrape, the alert still comes within two minutes

HEARTBEAT = Alert(
    "FlockEarHeartbeat",
    "vector(1)",
    "none",
    "FlockEar's alerts are being evaluated",
    "This always fires. Send it to a service that tells you when it stops.",
)
# Only Grafana has this rule. Its query returns nothing, so it fires only when the query fails.
PROMETHEUS_DOWN = Alert(
    "PrometheusDown",
    "vector(0) > 0",
    "critical",
    "Grafana cannot reach Prometheus",
    "No other alert can be raised or resolved here until Prometheus answers. The console still shows incidents.",
    pending_s=120,
)
_PIPELINE_STALLED = Alert(
    "PipelineStalled",
    "max by (stage) ("
    + " or ".join(
        [
            _stalled("alerting", "absent(flockear_redis_up == 1)"),
            _stalled("alerting", "time() - max(flockear_last_evaluation_timestamp_seconds) > 120"),
            _stalled(
                "classifier",
                _fed_but_idle("flockear_ingest_audio_seconds_total", "flockear_array_heard_seconds_total")
                + " and on () flockear_redis_up == 1",
            ),
            _stalled("localizer", _fed_but_idle('flockear_sounds_total{label="cough"}', "flockear_located_total")),
        ]
    )
    + ")",
    "critical",
    "The pipeline has stalled at the {stage} stage",
    "No spike can be raised until the {stage} service, Kafka and Redis are all working.",
    pending_s=120,
)

ALERTS = [
    Alert(
        "CoughIncident",
        still_open("flockear_incident_open_timestamp_seconds", f"{INCIDENT}, stage"),
        "critical",
        "Coughing at {origin}{has_grown}",
        "It began at {since}, and now takes in {aisles} aisle(s) and {cages} named cage(s). Listen: {link}",
        figures={name: Figure(f"flockear_incident_{name}", INCIDENT) for name in ("aisles", "cages")},
        link=True,
        apart_by=("incident",),
    ),
    Alert(
        "CageCoughSpike",
        still_open('flockear_spike_open_timestamp_seconds{scope="cage"}', SPIKE),
        "critical",
        "Coughing at cage {cage}",
        "{bouts} bouts against {expected} expected since {since}, in {cages} cage(s) at {cage}. Listen: {link}",
        figures=_BOUTS
        | {"expected": replace(_BOUTS["expected"], form="%.2f"), "cages": Figure("flockear_spike_cages", SPIKE)},
        link=True,
        is_detail=True,
    ),
    Alert(
        "StretchCoughSpike",
        still_open('flockear_spike_open_timestamp_seconds{scope="stretch"}', SPIKE),
        "critical",
        "Coughing in {house}/{aisle}, {stretch} along",
        "{bouts} bouts against {expected} expected since {since}. The cage cannot be told. Listen: {link}",
        figures=_BOUTS | {"expected": replace(_BOUTS["expected"], form="%.2f")},
        link=True,
        is_detail=True,
    ),
    Alert(
        "HouseCoughRising",
        still_open('flockear_spike_open_timestamp_seconds{scope="house"}', SPIKE),
        "critical",
        "Coughing is rising in house {house}{in_aisle}",
        "{bouts} bouts against {expected} expected since {since}, in house {house}{in_aisle}. Listen: {link}",
        figures=_BOUTS,
        link=True,
        is_detail=True,
    ),
    Alert(
        "BehaviorShift",
        still_open("flockear_shift_open_timestamp_seconds", SHIFT),
        "warning",
        "The calls in {house}/{aisle} have changed",
        "{calls} calls ({behavior}) lately against {expected} expected for the time of day. It began at {since}.",
        figures={
            "calls": Figure("flockear_shift_calls", SHIFT),
            "expected": Figure("flockear_shift_expected_calls", SHIFT),
        },
        apart_by=("house", "aisle", "since"),
    ),
    Alert(
        "HensInEmptyHouse",
        still_open("flockear_hens_heard_timestamp_seconds", "house, since"),
        "critical",
        "Hens are heard in house {house}, which is marked empty",
        "They have been heard since {since}. No spike is raised there until the diary has their placement.",
    ),
    Alert(
        "HearingLow",
        still_open("flockear_deafness_open_timestamp_seconds", ARRAY),
        "warning",
        "Array {array} hears far less than it should",
        "Audio arrives from {house}/{aisle}, but most coughs there would be missed. Its silence is not good news.",
        pending_s=120,
    ),
    Alert(
        "ArrayNotListening",
        f"{SILENCE} > {SILENT_S}",
        "warning",
        "Array {array} is not being heard",
        "No audio from {array} in {house}/{aisle} is being counted, so its cages cannot raise a spike.",
        pending_s=40,
    ),
    Alert(
        "MicrophoneFaulty",
        f"max by ({ARRAY}, channel, fault) (count_over_time(flockear_microphone_fault[10m])"
        f" / ignoring (channel, fault) group_left count_over_time({_ARRIVAL}[10m])) > 0.5",
        "warning",
        "Channel {channel} of array {array} is {fault}",
        "It has been {fault} for most of the last ten minutes, so cages in {house}/{aisle} are named less surely.",
        pending_s=120,
    ),
    Alert(
        "ArrayMiswired",
        f"max by ({ARRAY}, kind, channels) (flockear_array_wiring_fault) == 1",
        "warning",
        "Array {array}: channels {channels} are {kind}",
        "Until that is mended, coughs near those microphones in {house}/{aisle} get only a stretch or the aisle.",
    ),
    Alert(
        "ArrayClockWrong",
        "max by (array) (abs(flockear_array_clock_error_seconds)"
        f" or abs(flockear_ingest_clock_offset_seconds) > {CLOCK_S})",
        "warning",
        "The clock of array {array} is wrong",
        "Set the clock of the machine that {array} is plugged into. Audio that is dated wrongly raises no spike.",
        pending_s=60,
    ),
    Alert(
        "DuplicateIngest",
        f"max by ({ARRAY}) (flockear_array_duplicated)",
        "warning",
        "Two ingests are sending array {array}",
        "Its coughs are counted once, but the work is done twice. Stop one of the two.",
    ),
    Alert(
        "AudioAboutToBeLost",
        "max by (buffer) ("
        f'label_replace(flockear_audio_unread_ratio >= {UNREAD}, "buffer", "the $1 topic", "topic", "(.*)")'
        f' or label_replace(flockear_ingest_spool_ratio > {SPOOLED}, "buffer", "the spool of $1", "array", "(.*)"))',
        "critical",
        "Audio is piling up in {buffer}",
        "The oldest audio is deleted unheard once {buffer} is full. Check Kafka and the classifiers.",
        pending_s=120,
    ),
    Alert(
        "MessagesUndelivered",
        "max(flockear_console_undelivered_messages) > 0",
        "warning",
        "The console cannot deliver its messages",
        "For half an hour, an address given to the console has refused its messages or has not answered.",
        pending_s=1800,
    ),
    _PIPELINE_STALLED,
    Alert(
        "ConsumerLagging",
        "max by (topic) (flockear_consumer_lag_seconds) > 120",
        "warning",
        "Messages on {topic} are waiting",
        "For ten minutes, messages on the {topic} topic have waited over two minutes each. Spikes come as late.",
        pending_s=600,
    ),
    Alert(
        "DeadLetters",
        "sum by (topic) (increase(flockear_dead_letters_total[1h])) > 0",
        "warning",
        "Messages were set aside on {topic}",
        "Within the last hour a service moved messages to the {topic} topic. Run: flockear dead-letters list",
    ),
    HEARTBEAT,
]
