"""`make up`, as its user meets it."""

import json
import re
import socket
import subprocess
import sys
from datetime import UTC, datetime, timedelta
from urllib.request import Request

import psutil

from deploy.local.processes import LOOPBACK, Process, free_port, http_get, wait_for
from flockear.farm.file import load_farm
from flockear_services.counts.store import Store


def test_no_port_is_given_twice_or_while_it_is_in_use():
    with socket.create_server((LOOPBACK, 0)) as server:
        taken = server.getsockname()[1]
        ports = [free_port(taken), first := free_port(), free_port(first), *(free_port() for _ in range(500))]
    assert len({taken, *ports}) == 504


def test_it_starts_with_a_history_outlives_a_service_and_keeps_its_data_for_the_next_run(tmp_path):
    folder = tmp_path / "local"
    command = [sys.executable, "-m", "deploy.local.up", "--folder", folder, "--any-ports"]
    up = Process(command, tmp_path / "up.log", port=0)

    def told(run):
        """What the nth run printed."""
        wait_for(lambda: up.log.read_text().count("Ctrl-C") == run or not up.running, "everything to start", 300)
        assert up.running, up.log.read_text()
        return dict(re.findall(r"(Console|Redis|password) +([^\s)]+)", up.log.read_text()))

    def heard_s(where):
        return Store(where["Redis"], load_farm(folder / "farm.yaml")).array_counts()["h1-a1"].heard_s

    with up:
        first = told(1)
        bearer = {"Authorization": f"Bearer {(folder / 'console/api-token').read_text().strip()}"}
        past = f"first={(today := datetime.now(UTC).date()) - timedelta(60)}&last={today}"
        assert len(json.loads(http_get(Request(f"{first['Console']}/api/v1/days?{past}", headers=bearer)))) >= 59
        assert "already running" in subprocess.run(command, capture_output=True, text=True).stderr
        children = psutil.Process(up.child.pid).children()
        next(child for child in children if "classifier" in child.cmdline()).kill()
        wait_for(lambda: "started again" in up.log.read_text(), "the restart")
        before_s = heard_s(first)
        wait_for(lambda: heard_s(first) > before_s + 10, "more audio to be heard")
        before_s = heard_s(first)
        up.child.terminate()
        assert up.child.wait(120) == 0
        assert not any(child.is_running() for child in children)

        up.start()
        second = told(2)
        assert second["password"] == first["password"]
        after_s = heard_s(second)
        assert after_s >= before_s
        wait_for(lambda: heard_s(second) > after_s, "the simulator to be heard again")
