"""The real command on real Kafka."""

import asyncio
import os
import subprocess
import time
from datetime import UTC, datetime
from zoneinfo import ZoneInfo

import numpy as np
import pytest
import soundfile
from aiokafka import TopicPartition
from click.testing import CliRunner

from deploy.local.clocks import set_clock
from deploy.local.processes import FLOCKEAR, LOOPBACK, FlockEarService, free_port, http_get, wait_for
from flockear.audio import RATE
from flockear.audio.dating import date_recordings
from flockear.audio.recordings import read_blocks
from flockear.chunking.chunks import array_chunks, cut_chunks
from flockear.farm.file import load_farm
from flockear_services.cli.main import main
from flockear_services.ingest.spool import Spool
from flockear_services.streaming.bus import reader
from flockear_services.streaming.topics import AUDIO
from tests.ingest.support import (
    heard,
    metric,
    noise,
    sent_chunks,
    tcp_server,
    wav_stream,
    write_farm,
    write_shared_farm,
)


def ingest(env, *flags, stdin=b""):
    command = [FLOCKEAR, "serve", "ingest", "--port", "0", *flags]
    return subprocess.run(command, env=os.environ | env, input=stdin, capture_output=True, timeout=120)


def test_files_give_the_chunks_of_analyze_on_every_run(tmp_path, service_env, kafka):
    soundfile.write(tmp_path / "a.wav", noise(12, 6), RATE)
    soundfile.write(tmp_path / "20260301_043000.flac", noise(18, 6), 48_000)
    farm = write_farm(tmp_path, [4, 1, 2, 3], a="a.wav", b="20260301_043000.flac")
    assert [ingest(service_env, "--farm", farm).returncode for _ in range(2)] == [0, 0]
    sent = sent_chunks(kafka)
    for array, path in ("a", tmp_path / "a.wav"), ("b", tmp_path / "20260301_043000.flac"):
        start = date_recordings([path], ZoneInfo("Asia/Shanghai"), pytest.fail)[path].start_sample
        expected = list(array_chunks(read_blocks(path, [4, 1, 2, 3]), load_farm(farm).site(array).array, start))
        assert [chunk for chunk in sent if chunk.array == array] == 2 * expected


def test_a_bad_file_fails_the_run_but_does_not_stop_its_folder(tmp_path, service_env, kafka):
    for seed in 1, 3:
        soundfile.write(tmp_path / f"{seed}.wav", noise(2, seed=seed), RATE)
    (tmp_path / "2.wav").write_text("not a recording")
    result = ingest(service_env, "--farm", write_farm(tmp_path, a="."))
    assert result.returncode == 1
    assert b"2.wav: not audio" in result.stderr.splitlines()[-1]
    assert [chunk.seconds for chunk in sent_chunks(kafka)] == [2, 2]


def test_a_recording_waits_for_the_classifier_and_then_stays(tmp_path, service_env, kafka):
    async def commit(offset):
        async with reader(kafka, group_id=kafka.group("classifier")) as consumer:
            consumer.assign([partition := TopicPartition(kafka.name(AUDIO), 0)])
            await consumer.commit({partition: offset})

    soundfile.write(tmp_path / "a.wav", noise(70), RATE)
    flags = ["--farm", write_farm(tmp_path, a="a.wav"), "--stay", "--kafka-audio-mib", "16", "--kafka-partitions", "1"]
    with FlockEarService("ingest", tmp_path, service_env, *flags) as service:
        wait_for(lambda: "waiting for the classifier" in service.log.read_text(), "back-pressure")
        assert metric(service, "flockear_audio_retention_seconds") == pytest.approx(100.8, abs=0.1)
        assert 0.4 <= metric(service, "flockear_audio_unread_ratio") < 0.6
        sent_s = metric(service, "flockear_ingest_audio_seconds_total")
        assert 30 < sent_s < 60
        asyncio.run(commit(int(sent_s / 5)))
        wait_for(lambda: "all sent" in service.log.read_text(), "the rest")
        assert metric(service, "flockear_ingest_audio_seconds_total") == 70
        assert http_get(f"{service.url}/healthz")
        assert service.stop() == 0


def test_standard_input_with_a_start_is_a_recording(tmp_path, service_env, kafka):
    flags = ["--farm", write_farm(tmp_path, a="hw:7"), "--source", "-", "--start", "2026-03-01T08:00"]
    assert ingest(service_env, *flags, stdin=wav_stream(noise(11), length=16_000)).returncode == 0
    start = int(datetime(2026, 3, 1, tzinfo=UTC).timestamp()) * RATE
    assert sent_chunks(kafka) == list(array_chunks([noise(11) / 32768], load_farm(flags[1]).site("a").array, start))


def test_a_pipe_that_is_faster_than_the_clock_loses_nothing(tmp_path, service_env, kafka):
    began = time.time()
    result = ingest(service_env, "--farm", write_farm(tmp_path, a="-"), "--spool-mib", "4", stdin=wav_stream(noise(90)))
    assert result.returncode == 0
    chunks = sent_chunks(kafka)
    np.testing.assert_array_equal(heard(chunks), noise(90))
    assert began - 5 < chunks[0].start_sample / RATE < time.time()


def test_a_pipe_without_audio_is_an_error(tmp_path, service_env):
    result = ingest(service_env, "--farm", write_farm(tmp_path, a="-"), stdin=b"no audio " * 100)
    assert result.returncode == 1
    assert result.stderr.splitlines()[-1].startswith(b"Error: standard input: it sends nothing that is audio")


def test_audio_spooled_without_kafka_survives_a_kill(tmp_path, service_env, kafka):
    with tcp_server(b"HTTP/1.0 200 OK\r\n\r\n" + wav_stream(noise(12))) as port:
        farm = write_farm(tmp_path, a=f"http://hen:${{SECRET}}@{LOOPBACK}:{port}/hush-path?key=hush-query")
        service_env |= {"SECRET": "hush-password", "FLOCKEAR_LOG_LEVEL": "debug"}
        away = service_env | {"FLOCKEAR_KAFKA_BROKERS": f"{LOOPBACK}:{free_port()}"}
        with FlockEarService("ingest", tmp_path, away, "--farm", farm) as first:
            wait_for(lambda: metric(first, "flockear_ingest_audio_seconds_total") == 12, "the stream's end")
            assert metric(first, "flockear_ingest_spool_bytes") > 12 * RATE * 8
            shown = http_get(f"{first.url}/metrics")
            first.kill()
    with FlockEarService("ingest", tmp_path, service_env, "--farm", farm) as second:
        wait_for(lambda: "Connection refused" in second.log.read_text(), "an attempt")
        wait_for(lambda: metric(second, "flockear_ingest_spool_bytes") == 0, "the spool to drain")
        assert second.stop() == 0
    np.testing.assert_array_equal(heard(sent_chunks(kafka)), noise(12))
    shown += first.log.read_text() + second.log.read_text()
    assert f"http://{LOOPBACK}:{port}" in shown
    assert "hush" not in shown


def test_a_spool_waits_for_the_classifier_as_it_drains(tmp_path, service_env, kafka):
    spool = Spool(tmp_path / "spool", "a", 10**8)
    for chunk in cut_chunks([noise(120)], array="a"):
        spool.put(chunk)
    spool.clock.close()
    flags = ["--farm", write_farm(tmp_path, a=f"tcp://{LOOPBACK}:{free_port()}"), "--kafka-audio-mib", "16"]
    with FlockEarService("ingest", tmp_path, service_env, *flags) as service:
        wait_for(lambda: "waiting for the classifier" in service.log.read_text(), "back-pressure")
        assert 0 < metric(service, "flockear_ingest_spool_ratio") < 0.02
    sent = len(sent_chunks(kafka))
    assert 6 < sent < 12
    assert sent + len(list(spool.folder.glob("*.v1"))) == 24


def test_arrays_that_share_a_stream_get_their_own_channels_from_one_connection(tmp_path, service_env, kafka):
    samples, channels = noise(7, channels=8), {"a": [0, 1, 2, 3], "b": [7, 5, 3, 4]}
    with tcp_server(wav_stream(samples)) as port:
        farm = write_shared_farm(tmp_path, f"tcp://{LOOPBACK}:{port}", **channels)
        with FlockEarService("ingest", tmp_path, service_env, "--farm", farm) as service:
            wait_for(lambda: metric(service, "flockear_ingest_audio_seconds_total") == 14, "both arrays")
            wait_for(lambda: len(sent_chunks(kafka)) == 4, "their chunks")
    chunks = sent_chunks(kafka)
    for name, own in channels.items():
        np.testing.assert_array_equal(heard([chunk for chunk in chunks if chunk.array == name]), samples[:, own])
    assert len({chunk.start_sample for chunk in chunks}) == 2
    assert all(chunk.sender for chunk in chunks)


@pytest.mark.parametrize("wrong_s", [2 * 3600, -21 * 86_400])
def test_a_machine_that_boots_with_a_wrong_clock_dates_its_audio_by_kafkas(tmp_path, service_env, kafka, wrong_s):
    began = time.time()
    with tcp_server(wav_stream(noise(8))) as port:
        farm = write_farm(tmp_path, a=f"tcp://{LOOPBACK}:{port}")
        with set_clock(FlockEarService("ingest", tmp_path, service_env, "--farm", farm), wrong_s) as service:
            wait_for(lambda: len(sent_chunks(kafka)) == 2, "the chunks")
            assert metric(service, "flockear_ingest_clock_offset_seconds") == pytest.approx(wrong_s, abs=2)
    np.testing.assert_array_equal(heard(chunks := sent_chunks(kafka)), noise(8))
    assert began - 10 < chunks[0].start_sample / RATE < time.time()


def test_sigterm_sends_the_unfinished_chunk(tmp_path, service_env, kafka):
    command = [FLOCKEAR, "serve", "ingest", "--port", "0", "--farm", write_farm(tmp_path, a="-")]
    with subprocess.Popen(command, env=os.environ | service_env, stdin=subprocess.PIPE) as child:
        child.stdin.write(wav_stream(noise(8)))
        child.stdin.flush()
        wait_for(lambda: sent_chunks(kafka), "the first chunk")
        child.terminate()
        assert child.wait(30) == 0
    np.testing.assert_array_equal(heard(sent_chunks(kafka)), noise(8))


@pytest.mark.parametrize(
    ("source", "flags", "cause"),
    [
        ("missing.wav", [], "missing.wav is no file"),
        ("empty.wav", [], "empty.wav: the file is empty"),
        ("/dev/null", [], "is a pipe or device"),
        ("farm.yaml", [], "farm.yaml: not audio"),
        ("stereo.wav", [], "stereo.wav: it has 2 channels"),
        ("rtsp://${FLOCKEAR_UNSET}@127.0.0.1/", [], "environment variable FLOCKEAR_UNSET"),
        ("-", ["--array", "c"], "no array 'c'"),
        ("-", ["--start", "01/02/2026"], "--start is '01/02/2026'"),
        ("hw:7", ["--start", "now"], "follow the clock"),
        ("-", ["--spool", "farm.yaml"], "set --spool"),
    ],
)
def test_a_mistake_is_one_line_before_any_server_is_needed(tmp_path, monkeypatch, source, flags, cause):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("flockear_services.runtime.service.log_as_json", lambda *_: None)
    (tmp_path / "empty.wav").touch()
    soundfile.write("stereo.wav", noise(1, 2), RATE)
    result = CliRunner().invoke(main, ["serve", "ingest", "--farm", write_farm(tmp_path, a=source).name, *flags])
    assert result.exit_code == 1
    (line,) = result.output.splitlines()
    assert cause in line
