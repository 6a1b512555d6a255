"""Each alert under promtool, before it should fire, while it should, and after. A sample is 30 s."""

import subprocess

import pytest
import yaml

from deploy.local.install import program
from deploy.local.servers import RULES
from deploy.monitoring.alerts import ALERTS

pytestmark = pytest.mark.system

LINK = "http://console/cages/h1/a1/L007-3"
SPIKE = f'scope="cage", house="h1", aisle="a1", cage="h1/a1/L007-3", since="2026-03-01 04:00 UTC", link="{LINK}"'
RISE = 'scope="house", house="h1", since="2026-03-01 04:00 UTC", link="http://console/"'
INCIDENT = 'house="h1", incident="h1/a1/L007-3@20260301T04", origin="h1/a1/L007-3"'
SHIFT = 'house="h1", aisle="a1", behavior="foraging", since="2026-03-01 04:00 UTC"'
ARRAY = 'house="h1", aisle="a1", array="h1-a1"'
EVALUATED, ARRIVED = "flockear_last_evaluation_timestamp_seconds", "flockear_array_last_arrival_timestamp_seconds"
CLOCK = "0+30x60"
WORKING = {EVALUATED: CLOCK, "flockear_redis_up": "1+0x60"}
OPEN_FROM_2_TO_4_MINUTES = "_x4 120+30x4 stale"
AROUND_THAT = {115: 0, 120: 1, 265: 1, 270: 0}

# The alert, the series, and how many should be firing at each second.
CASES = {
    "a spike, from two replicas": (
        "CageCoughSpike",
        {f'flockear_spike_open_timestamp_seconds{{{SPIKE}, instance="{n}"}}': OPEN_FROM_2_TO_4_MINUTES for n in "ab"},
        AROUND_THAT,
    ),
    "a spike, through a restart": (
        "CageCoughSpike",
        dict.fromkeys((f"flockear_spike_open_timestamp_seconds{{{SPIKE}}}", EVALUATED), "0 30 stale _x19 660+30x9"),
        {30: 1, 600: 1, 700: 1},
    ),
    "a spike that had ended before an outage": (
        "CageCoughSpike",
        {f"flockear_spike_open_timestamp_seconds{{{SPIKE}}}": "0 30 stale", EVALUATED: "0 30 60 stale"},
        {30: 1, 60: 0, 600: 0},
    ),
    "an incident that grows at 180 s": (
        "CoughIncident",
        {
            f'flockear_incident_open_timestamp_seconds{{{INCIDENT}, stage="0"}}': OPEN_FROM_2_TO_4_MINUTES,
            f'flockear_incident_open_timestamp_seconds{{{INCIDENT}, stage="1"}}': "_x6 180+30x2 stale",
        },
        {115: 0, 120: 1, 180: 2, 270: 0},
    ),
    "a stretch": (
        "StretchCoughSpike",
        {'flockear_spike_open_timestamp_seconds{scope="stretch", stretch="3 to 9 m"}': OPEN_FROM_2_TO_4_MINUTES},
        AROUND_THAT,
    ),
    "hens in an empty house": (
        "HensInEmptyHouse",
        {'flockear_hens_heard_timestamp_seconds{house="h1"}': OPEN_FROM_2_TO_4_MINUTES},
        AROUND_THAT,
    ),
    "a deaf array": (
        "HearingLow",
        {f"flockear_deafness_open_timestamp_seconds{{{ARRAY}}}": "0+30x9 stale"},
        {115: 0, 120: 1, 300: 0},
    ),
    "swapped cables": (
        "ArrayMiswired",
        {f'flockear_array_wiring_fault{{{ARRAY}, kind="swapped", channels="1 and 2"}}': "_ 1 1 stale"},
        {25: 0, 30: 1, 90: 0},
    ),
    "a clock that alerting finds behind, and another that ingest finds ahead": (
        "ArrayClockWrong",
        {
            f"flockear_array_clock_error_seconds{{{ARRAY}}}": "-9000+0x5 stale",
            'flockear_ingest_clock_offset_seconds{array="h1-a2"}': "2 2 40+0x5 2",
        },
        {55: 0, 60: 1, 120: 2, 180: 1, 240: 0},
    ),
    "two ingests": ("DuplicateIngest", {f"flockear_array_duplicated{{{ARRAY}}}": "_ 1 stale"}, {0: 0, 30: 1, 60: 0}),
    "a topic and a spool that fill": (
        "AudioAboutToBeLost",
        {
            'flockear_audio_unread_ratio{topic="audio"}': "0.1 0.4+0x9 0.1",
            'flockear_ingest_spool_ratio{array="h1-a1"}': "0+0.1x12",
        },
        {145: 0, 150: 1, 305: 2, 330: 1},
    ),
    "messages that wait": (
        "MessagesUndelivered",
        {"flockear_console_undelivered_messages": "1+0x62"},
        {1795: 0, 1800: 1},
    ),
    "a rise": (
        "HouseCoughRising",
        {f"flockear_spike_open_timestamp_seconds{{{RISE}}}": OPEN_FROM_2_TO_4_MINUTES},
        AROUND_THAT,
    ),
    "a shift": (
        "BehaviorShift",
        {f"flockear_shift_open_timestamp_seconds{{{SHIFT}}}": OPEN_FROM_2_TO_4_MINUTES},
        AROUND_THAT,
    ),
    "an array that stops at 60 s": (
        "ArrayNotListening",
        {f"{ARRIVED}{{{ARRAY}}}": "0 30 60+0x7 300+30x9"},
        {150: 0, 175: 1, 295: 1, 300: 0},
    ),
    "an array that was never heard": ("ArrayNotListening", {f"{ARRIVED}{{{ARRAY}}}": "0+0x20"}, {30: 0, 115: 1}),
    "a fault that flickers": (
        "MicrophoneFaulty",
        {
            f"{ARRIVED}{{{ARRAY}}}": CLOCK,
            f'flockear_microphone_fault{{{ARRAY}, channel="2", fault="dead"}}': "_x20 " + "1 1 1 _ " * 5,
        },
        {900: 0, 1200: 1, 1800: 0},
    ),
    "no Redis": ("PipelineStalled", {"flockear_redis_up": "1 1 0+0x9 1+0x9"}, {175: 0, 180: 1, 360: 0}),
    "no alerting": ("PipelineStalled", {"flockear_redis_up": "1 1 stale", EVALUATED: "0 30 stale"}, {175: 0, 180: 1}),
    "no evaluation": ("PipelineStalled", {EVALUATED: "0+0x20"}, {240: 0, 250: 1}),
    "no classifier": (
        "PipelineStalled",
        {"flockear_ingest_audio_seconds_total": CLOCK, "flockear_array_heard_seconds_total": "0+30x10 300+0x30"},
        {540: 0, 620: 1},
    ),
    "no localizer": (
        "PipelineStalled",
        {'flockear_sounds_total{label="cough"}': CLOCK, "flockear_located_total": "0+30x10 300+0x30"},
        {540: 0, 620: 1},
    ),
    "a quiet night": (
        "PipelineStalled",
        {'flockear_sounds_total{label="cough"}': "0+0x9 1+0x30", "flockear_located_total": "0+0x10 1+0x30"},
        {320: 0, 450: 0, 900: 0},
    ),
    "lag": (
        "ConsumerLagging",
        {'flockear_consumer_lag_seconds{topic="audio"}': "0 200+0x25 0"},
        {625: 0, 630: 1, 810: 0},
    ),
    "one dead letter": (
        "DeadLetters",
        {'flockear_dead_letters_total{topic="held"}': "0 0 1+0x130"},
        {55: 0, 60: 1, 3700: 0},
    ),
    "always": ("FlockEarHeartbeat", {}, {0: 1, 600: 1}),
}


def promtool(folder, series, **checks):
    inputs = [{"series": name, "values": values} for name, values in (WORKING | series).items()]
    suite = {"rule_files": [str(RULES)], "evaluation_interval": "5s"}
    (folder / "test.yaml").write_text(
        yaml.safe_dump(suite | {"tests": [{"interval": "30s", "input_series": inputs, **checks}]})
    )
    done = subprocess.run([program("promtool"), "test", "rules", folder / "test.yaml"], capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr


def test_every_alert_has_a_case():
    assert {alert for alert, _, _ in CASES.values()} == {alert.name for alert in ALERTS}


@pytest.mark.parametrize(("alert", "series", "firing"), CASES.values(), ids=CASES)
def test_an_alert_fires_when_it_should_and_only_then(tmp_path, alert, series, firing):
    query = f'count(ALERTS{{alertname="{alert}", alertstate="firing"}}) or vector(0)'
    checks = [
        {"expr": query, "eval_time": f"{at_s}s", "exp_samples": [{"labels": "{}", "value": count}]}
        for at_s, count in firing.items()
    ]
    promtool(tmp_path, series, promql_expr_test=checks)


def test_a_spike_says_which_cage_how_many_against_how_many_and_since_when(tmp_path):
    figures = {"open_timestamp_seconds": CLOCK, "bouts": "12.2+0x4", "expected_bouts": "0.81+0x4", "cages": "3+0x4"}
    labels = {"house": "h1", "aisle": "a1", "cage": "h1/a1/L007-3", "since": "2026-03-01 04:00 UTC", "link": LINK}
    texts = {
        "summary": "Coughing at cage h1/a1/L007-3",
        "description": "12 bouts against 0.81 expected since 2026-03-01 04:00 UTC, in 3 cage(s) at h1/a1/L007-3. "
        f"Listen: {LINK}",
        "console": LINK,
        "runbook": "docs/runbook.md#cagecoughspike",
    }
    expected = {
        "exp_labels": labels | {"severity": "critical", "app": "flockear", "detail": "true"},
        "exp_annotations": texts,
    }
    promtool(
        tmp_path,
        {f"flockear_spike_{name}{{{SPIKE}}}": values for name, values in figures.items()},
        alert_rule_test=[{"alertname": "CageCoughSpike", "eval_time": "1m", "exp_alerts": [expected]}],
    )
