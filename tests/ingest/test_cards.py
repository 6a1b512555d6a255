"""ALSA's own file plug-in stands in for a card. Each test has an ALSA configuration with nothing else in it."""

import json
import os
import re
import subprocess

import numpy as np
import pytest

from deploy.local.processes import FLOCKEAR, FlockEarService, wait_for
from flockear.audio import RATE
from tests.ingest.support import heard, metric, noise, sent_chunks, write_farm

CAPTURED = noise(40, channels=6)


@pytest.fixture
def alsa(tmp_path):
    """`tape` plays CAPTURED in any mode. `board` has exactly six channels, as a real one does."""
    CAPTURED.tofile(tmp_path / "tape.raw")
    bindings = "".join(f"bindings.{n} {{ slave a; channel {n} }} " for n in range(6))
    (tmp_path / "alsa.conf").write_text(f"""
        pcm.tape {{
            type file; slave.pcm {{ type null }}; file /dev/null; infile "{tmp_path}/tape.raw"; hint.description Tape
        }}
        pcm.board {{ type multi; slaves.a {{ pcm tape; channels 6 }} {bindings} hint.description "Six microphones" }}
    """)
    return {"ALSA_CONFIG_PATH": str(tmp_path / "alsa.conf")}


def run(env, *arguments):
    result = subprocess.run([FLOCKEAR, *arguments, "--json"], env=os.environ | env, capture_output=True, timeout=120)
    return [json.loads(line) for line in result.stdout.splitlines()]


def test_devices_lists_each_with_its_mode(alsa):
    assert run(alsa, "devices") == [
        {"source": "alsa:tape", "description": "Tape"},
        {"source": "alsa:board", "description": "Six microphones", "channels": 6, "rate": 48_000, "bits": 32},
    ]


def test_a_card_is_opened_with_all_its_channels_and_a_wrong_one_is_explained(tmp_path, alsa):
    sources = {"a": "alsa:board", "b": "alsa:absent", "c": "alsa:board?channels=5", "d": "alsa:tape?bits=12"}
    rows = run(alsa, "check", "--no-servers", "--farm", write_farm(tmp_path, [1, 2, 3, 4], **sources))
    details = [row["detail"] for row in rows[1:5]]
    assert "alsa:board, channels [1, 2, 3, 4] at" in details[0]
    assert "cannot open audio device absent" in details[1]
    assert "cannot set channel count to 5" in details[2]
    assert "'bits=12' is not a setting" in details[3]


@pytest.mark.parametrize("source", ["plughw:1", "alsa:plugged"])
def test_a_plug_in_does_not_fold_a_high_tone_into_the_band(tmp_path, source):
    """Both lead to a card that has only 48 kHz. ALSA's own conversion would turn 13 kHz into 3 kHz."""
    tone = 10_000 * np.sin(2 * np.pi * 13_000 / 48_000 * np.arange(30 * 48_000))
    (tone[:, None] + noise(90) / 30).astype("<i2").tofile(tmp_path / "tape.raw")
    plug = "type plug; slave { pcm tape; rate 48000; channels 4; format S16_LE }"
    (tmp_path / "alsa.conf").write_text(f"""
        pcm.tape {{ type file; slave.pcm {{ type null }}; file /dev/null; infile "{tmp_path}/tape.raw" }}
        pcm.plugged {{ {plug} }}
        pcm.plughw {{ @args [ CARD ]; @args.CARD {{ type string }}; {plug} }}
        pcm.hw {{ @args [ CARD ]; @args.CARD {{ type string }}; type empty; slave.pcm tape }}
    """)
    env = {"ALSA_CONFIG_PATH": str(tmp_path / "alsa.conf")}
    detail = run(env, "check", "--no-servers", "--farm", write_farm(tmp_path, a=source))[1]["detail"]
    assert max(map(int, re.findall(r"-\d+", detail.rpartition(" at ")[2]))) < -50


def test_the_raw_channels_of_a_capture_reach_kafka_at_the_pace_of_the_clock(tmp_path, alsa, service_env, kafka):
    farm = write_farm(tmp_path, [1, 2, 4, 3], a="alsa:tape?channels=6&rate=16000")
    with FlockEarService("ingest", tmp_path, service_env | alsa, "--farm", farm) as service:
        wait_for(lambda: metric(service, "flockear_ingest_audio_seconds_total") >= 10, "two chunks")
        assert metric(service, "flockear_ingest_connected") == 1
        assert service.stop() == 0
    chunks = sent_chunks(kafka)
    np.testing.assert_array_equal(heard(chunks[:2]), CAPTURED[: 10 * RATE, [1, 2, 4, 3]])
    assert chunks[-1].end_sample / RATE < service.log.stat().st_mtime + 11
