"""Real Kafka, Redis, Prometheus and Alertmanager on loopback, each keeping its data in a folder."""

import json
import shutil
import subprocess
import urllib.parse
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import redis

from deploy.local.install import KAFKA_JARS, ROOT, program
from deploy.local.processes import LOOPBACK, Process, free_port, http_get

RULES = ROOT / "helm/flockear/files/prometheus-rules.yaml"


class Kafka(Process):
    """One KRaft node. `properties` add to its settings or replace them."""

    def __init__(
        self, folder: Path, *, port: int = 0, properties: Mapping[str, object] = {}, format_flags: Sequence[str] = ()
    ) -> None:
        port, controller = port or free_port(), f"{LOOPBACK}:{free_port()}"
        self.brokers = f"{LOOPBACK}:{port}"
        settings = {
            "process.roles": "broker,controller",
            "node.id": 1,
            "controller.quorum.voters": f"1@{controller}",
            "controller.listener.names": "CONTROLLER",
            "inter.broker.listener.name": "CLIENT",
            "listeners": f"CLIENT://{self.brokers},CONTROLLER://{controller}",
            "listener.security.protocol.map": "CLIENT:PLAINTEXT,CONTROLLER:PLAINTEXT",
            "log.dirs": folder / "data",
            "log.retention.check.interval.ms": 30_000,
            "auto.create.topics.enable": "false",
            "offsets.topic.replication.factor": 1,
            "offsets.topic.num.partitions": 1,
            "group.initial.rebalance.delay.ms": 0,
            **properties,
        }
        folder.mkdir(parents=True, exist_ok=True)
        config = folder / "server.properties"
        config.write_text("".join(f"{key}={value}\n" for key, value in settings.items()))
        java = [program("java"), "-Xmx512m", "-XX:+UseSerialGC", "-XX:TieredStopAtLevel=1", "-cp", f"{KAFKA_JARS}/*"]
        super().__init__([*java, "kafka.Kafka", config], folder / "kafka.log", port=port)
        self._data = folder / "data"
        self._format = [*java, "kafka.tools.StorageTool", "format", "--cluster-id", "flockear-local-cluster"]
        self._format += ["--config", str(config), *format_flags]
        if not (self._data / "meta.properties").exists():
            self.wipe()

    def wipe(self) -> None:
        """Leaves it as a new volume would. It must not be running."""
        shutil.rmtree(self._data, ignore_errors=True)
        subprocess.run(self._format, check=True, capture_output=True)

    def ready(self) -> bool:
        log = self.log.read_text()
        return log.rfind("Kafka Server started") > log.rfind("Starting controller") and super().ready()


class Redis(Process):
    """Every write reaches the append-only file before it is answered, so a killed server loses nothing."""

    def __init__(self, folder: Path, *, port: int = 0, flags: Sequence[str] = ()) -> None:
        port = port or free_port()
        command = [program("redis-server"), "--bind", LOOPBACK, "--port", str(port), "--dir", str(folder)]
        command += ["--appendonly", "yes", "--appendfsync", "always", "--save", "", *flags]
        super().__init__(command, folder / "redis.log", port=port)
        self.url = f"redis://{LOOPBACK}:{port}/0"

    def client(self) -> redis.Redis:
        return redis.Redis.from_url(self.url)


class Prometheus(Process):
    """Scrapes `targets`, which are ports by job name, and evaluates FlockEar's rules."""

    def __init__(
        self,
        folder: Path,
        targets: Mapping[str, Sequence[int]],
        *,
        port: int = 0,
        alertmanager: Process | None = None,
        interval: str = "1s",
    ) -> None:
        def at(ports: Sequence[int]) -> list[dict[str, list[str]]]:
            return [{"targets": [f"{LOOPBACK}:{each}" for each in ports]}]

        config = {
            "global": {"scrape_interval": interval, "scrape_timeout": interval, "evaluation_interval": interval},
            "rule_files": [str(RULES)],
            "scrape_configs": [{"job_name": job, "static_configs": at(ports)} for job, ports in targets.items()],
            "alerting": {"alertmanagers": [{"static_configs": at([alertmanager.port])}] if alertmanager else []},
        }
        folder.mkdir(parents=True, exist_ok=True)
        (folder / "prometheus.json").write_text(json.dumps(config))
        port = port or free_port()
        command = [program("prometheus"), f"--config.file={folder}/prometheus.json"]
        command += [f"--storage.tsdb.path={folder}/data", f"--web.listen-address={LOOPBACK}:{port}"]
        super().__init__(command, folder / "prometheus.log", port=port)

    def ready(self) -> bool:
        return bool(http_get(f"{self.url}/-/ready"))

    def query(self, expression: str) -> list[tuple[dict[str, str], float]]:
        """The labels and value of each series, now."""
        answer = json.loads(http_get(f"{self.url}/api/v1/query?{urllib.parse.urlencode({'query': expression})}"))
        return [(series["metric"], float(series["value"][1])) for series in answer["data"]["result"]]


class Alertmanager(Process):
    """Posts every alert to `webhook`."""

    def __init__(self, folder: Path, webhook: str) -> None:
        config: dict[str, Any] = {
            "route": {"receiver": "farm", "group_by": ["..."], "group_wait": "1s"},
            "receivers": [{"name": "farm", "webhook_configs": [{"url": webhook}]}],
        }
        folder.mkdir(parents=True, exist_ok=True)
        (folder / "alertmanager.json").write_text(json.dumps(config))
        port = free_port()
        command = [program("prometheus-alertmanager"), f"--config.file={folder}/alertmanager.json"]
        command += [
            f"--storage.path={folder}/data",
            f"--web.listen-address={LOOPBACK}:{port}",
            "--cluster.listen-address=",
        ]
        super().__init__(command, folder / "alertmanager.log", port=port)
