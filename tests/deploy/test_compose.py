"""What Compose makes of docker-compose.yml. No engine runs it here."""

import json
import re
import shutil
import subprocess
from pathlib import Path

import pytest
import yaml

from deploy.chart_schema import CHART
from deploy.local.install import ROOT, program
from deploy.monitoring import generate
from flockear_services.cli.serve import SERVICES
from flockear_services.cli.serve import command as serve


def compose(*overlays, root=ROOT, **env):
    command = [program("docker-compose"), "--env-file", "/dev/null", "--file", "docker-compose.yml"]
    command += [f"--file=deploy/compose/{name}.yml" for name in overlays]
    done = subprocess.run([*command, "config", "--format", "json"], cwd=root, env=env, capture_output=True, text=True)
    if done.returncode or done.stderr:
        raise ValueError(done.stderr)
    return json.loads(done.stdout)["services"]


@pytest.fixture(scope="module")
def services():
    return compose()


def test_it_starts_everything_and_publishes_only_on_loopback(services):
    assert services.keys() == {*SERVICES, "setup", "simulator", "kafka", "redis", "prometheus", "grafana"}
    published = {(name, port["host_ip"]) for name, each in services.items() for port in each.get("ports", [])}
    assert published == {("console", "127.0.0.1"), ("grafana", "127.0.0.1"), ("prometheus", "127.0.0.1")}


def test_every_mounted_file_exists(services):
    mounts = [mount for each in services.values() for mount in each["volumes"] if mount["type"] == "bind"]
    assert mounts
    assert all(Path(mount["source"]).exists() and mount["read_only"] for mount in mounts)


def test_every_variable_is_one_that_a_service_reads(services):
    known = {option.envvar for name in SERVICES for option in serve.get_command(None, name).params}
    assert {variable for name in SERVICES for variable in services[name]["environment"]} <= known
    provisioning = "".join(path.read_text() for path in CHART.glob("files/grafana/*/*"))
    assert all(services["grafana"]["environment"][name] for name in re.findall(r"\$(FLOCKEAR_\w+)", provisioning))


def test_prometheus_scrapes_each_service_at_its_port(services):
    jobs = yaml.safe_load((ROOT / "deploy/compose/prometheus.yaml").read_text())["scrape_configs"]
    scraped = {lookup["names"][0]: lookup["port"] for job in jobs for lookup in job["dns_sd_configs"]}
    assert scraped == {name: int(services[name]["environment"]["FLOCKEAR_PORT"]) for name in SERVICES}


def test_its_images_are_the_charts(services):
    values, chart = (yaml.safe_load((CHART / name).read_text()) for name in ("values.yaml", "Chart.yaml"))
    images = {values[name]["image"] for name in ("kafka", "redis", "prometheus", "grafana")}
    assert {each["image"] for each in services.values()} == images | {f"localhost/flockear:{chart['appVersion']}"}


def test_a_real_farm_has_its_file_cards_and_model_and_no_simulator():
    services = compose("farm", "sound-cards", FARM="/srv/farm.yaml", MODELS="/srv/models", COUGH_MODEL="farm.model")
    assert "simulator" not in services
    assert {"/srv/farm.yaml", "/dev/snd", "spool"} == {mount["source"] for mount in services["ingest"]["volumes"]}
    assert services["classifier"]["environment"]["FLOCKEAR_MODEL"] == "/etc/flockear/models/farm.model"
    assert "/srv/models" in {mount["source"] for mount in services["classifier"]["volumes"]}
    with pytest.raises(ValueError, match="set FARM"):
        compose("farm")


@pytest.fixture
def checkout(tmp_path):
    shutil.copy(ROOT / "docker-compose.yml", tmp_path)
    shutil.copytree(ROOT / "deploy/compose", tmp_path / "deploy/compose")
    return tmp_path


def test_a_dollar_in_a_secret_arrives_whole(checkout):
    (checkout / "sources.env").write_text("A1_PASSWORD=pa$sword #1\n")
    (checkout / "console.env").write_text("FLOCKEAR_NOTIFY=json://hen:pa$sword@farm.example\n")
    services = compose("farm", root=checkout, FARM="/srv/farm.yaml")
    # Compose prints one dollar as two.
    assert services["ingest"]["environment"]["A1_PASSWORD"] == "pa$$sword #1"
    assert services["console"]["environment"]["FLOCKEAR_NOTIFY"] == "json://hen:pa$$sword@farm.example"


def test_new_rules_start_prometheus_and_grafana_anew(checkout, monkeypatch):
    before = compose(root=checkout)
    monkeypatch.setattr(generate, "prometheus_rules", lambda: {"groups": []})
    checksum = Path("deploy/compose/monitoring.env")
    (checkout / checksum).write_text(generate.generated_files()[ROOT / checksum])
    assert {name for name, each in compose(root=checkout).items() if each != before[name]} == {"prometheus", "grafana"}


def test_the_console_is_told_whether_grafana_notifies_and_the_webhook_is_no_address(services):
    notifying = compose(NOTIFY_TO="https://hooks.example/hush")
    told = [each["console"]["environment"]["FLOCKEAR_NOTIFIED_ELSEWHERE"] for each in (services, notifying)]
    assert told == ["", "true"]
    assert str(notifying).count("hush") == 1


def test_rtp_opens_its_ports_on_one_address_and_mounts_its_sdp_files():
    ingest = compose("rtp", RTP_ADDRESS="192.0.2.1", RTP_PORTS="5004-5006", SDP="/srv/sdp")["ingest"]
    opened = [(port["host_ip"], port["published"], port["target"], port["protocol"]) for port in ingest["ports"]]
    assert opened == [("192.0.2.1", str(port), port, "udp") for port in (5004, 5005, 5006)]
    assert {mount["source"]: mount["target"] for mount in ingest["volumes"]}["/srv/sdp"] == "/etc/flockear/sdp"
