import json

import pytest
import soundfile
from click.testing import CliRunner

from deploy.local.processes import LOOPBACK, FlockEarService, free_port, wait_for
from deploy.local.servers import Prometheus
from flockear.audio import RATE
from flockear_services.cli.main import main
from tests.ingest.support import noise, tcp_server, wav_stream, write_farm, write_shared_farm


def check(farm, *flags, env=None):
    result = CliRunner().invoke(main, ["check", "--farm", str(farm), "--json", *flags], env=env)
    rows = [json.loads(line) for line in result.stdout.splitlines()]
    assert result.exit_code == (0 if all(row["ok"] for row in rows) else 1), result.output
    return {row["check"]: (row["ok"], row["detail"]) for row in rows}


@pytest.fixture
def farm(tmp_path):
    soundfile.write(tmp_path / "a.wav", noise(3), RATE)
    return write_farm(tmp_path, a="a.wav")


def test_a_sound_installation_passes_once_prometheus_scrapes_it(tmp_path, farm, service_env):
    alerting = FlockEarService("alerting", tmp_path, service_env, "--farm", farm)
    with Prometheus(tmp_path / "prometheus", {"alerting": [alerting.port]}) as prometheus:
        env = service_env | {"FLOCKEAR_PROMETHEUS_URL": prometheus.wait().url}
        assert "no figures from the alerting service" in check(farm, env=env)["Prometheus"][1]
        with alerting:
            wait_for(lambda: prometheus.query("flockear_array_last_arrival_timestamp_seconds"), "a scrape")
            results = check(farm, env=env)
    assert [name for name, (ok, _) in results.items() if ok] == [
        *("farm file", "array a", "model", "Kafka", "wiring", "Redis", "notifications", "Prometheus")
    ]
    assert "covers 60 minutes of a classifier outage" in results["Kafka"][1]
    assert "nobody is notified" in results["notifications"][1]
    assert results["array a"][1].endswith("at -26, -26, -26, -26 dBFS")


def test_every_failure_is_listed_with_its_fix_and_no_secret(farm):
    nobody = f"{LOOPBACK}:{free_port()}"
    flags = ["--source", f"rtsp://a:hush@{nobody}/hush", "--model", str(farm), "--kafka-brokers", nobody]
    flags += ["--redis-url", f"redis://:hush@{nobody}", "--prometheus-url", f"http://a:hush@{nobody}"]
    results = check(farm, *flags, env={"FLOCKEAR_NOTIFY": f"json://a:hush@{nobody}"})
    assert [name for name, (ok, _) in results.items() if ok] == ["farm file", "notifications"]
    assert results["notifications"][1] == "sent by the console"
    assert "Connection refused" in results["array a"][1]
    for server, flag in ("Kafka", "--kafka-brokers"), ("Redis", "--redis-url"), ("Prometheus", "--prometheus-url"):
        assert flag in results[server][1]
    assert "hush" not in str(results)


def test_a_faulty_microphone_is_named_by_its_channel_on_the_device(tmp_path):
    samples = noise(6, channels=6)
    samples[:, 5], samples[:, 4] = 0, samples[:, 2]
    with tcp_server(wav_stream(samples)) as port:
        farm = write_farm(tmp_path, [2, 3, 4, 5], a=f"tcp://{LOOPBACK}:{port}")
        ok, detail = check(farm, "--no-servers")["array a"]
    assert not ok
    assert "dead channel 5: check its cable" in detail
    assert "duplicated channel 4: choose the raw channels" in detail


def test_a_source_that_two_arrays_share_is_opened_once(tmp_path):
    samples = noise(6, channels=8)
    samples[:, 6] = 0
    with tcp_server(wav_stream(samples)) as port:
        farm = write_shared_farm(tmp_path, f"tcp://{LOOPBACK}:{port}", a=[0, 1, 2, 3], b=[7, 6, 5, 4])
        results = check(farm, "--no-servers")
    assert results["array a"][0]
    assert "dead channel 6" in results["array b"][1]
