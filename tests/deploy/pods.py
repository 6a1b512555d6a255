"""Runs the chart's pods as processes, each with the command, variables and files that were rendered for it.

Only what a kubelet and the network would supply is changed: a mount becomes a folder, a Service's name and 0.0.0.0
become loopback, and a port becomes a free one. Prometheus is told its targets, and scrapes them every second.
"""

import base64
import os
import re
from collections import defaultdict
from pathlib import Path

import yaml

from deploy.local.install import KAFKA_JARS, program
from deploy.local.processes import FLOCKEAR, LOOPBACK, Process, free_port, http_get
from tests.deploy.chart import NAMESPACE, of_kind, selects, templates

PORTS = r"(?<=[: ])(?:909[0-4]|910[1-6]|6379|8080)\b|^(?:910[1-6]|8080)$"


def secret(name, **texts):
    data = {key: base64.b64encode(text.encode()).decode() for key, text in texts.items()}
    return {("Secret", name): {"data": data}}


class Pod(Process):
    probe = None

    def ready(self):
        return bool(http_get(self.url + self.probe)) if self.probe else super().ready()


class Pods(dict):
    """The running processes, by workload."""

    def __init__(self, folder):
        self.folder, self.ports, self.objects, self.started = folder, defaultdict(free_port), {}, {}

    def __enter__(self):
        return self

    def __exit__(self, *_):
        for pod in self.values():
            pod.kill()

    def apply(self, objects, without=("grafana",)):
        """Start what is new, and restart what has changed. Returns their names, once they pass their probes."""
        self.objects |= objects
        changed = {
            name: template
            for name, template in templates(objects).items()
            if template != self.started.get(name) and not name.endswith(without)
        }
        for name in changed.keys() & self.keys():
            self[name].child.terminate()
        for name in changed.keys() & self.keys():
            assert self[name].child.wait(30) == 0
        self.started |= changed
        for name in changed:
            self[name] = self._process(name).start()
        for name in changed:
            self[name].wait()
        return set(changed)

    def secret(self, name, key):
        return base64.b64decode(self.objects["Secret", name]["data"][key]).decode()

    def _port(self, name, number):
        """Every ingest pod has the same port, and nothing else shares one."""
        return self.ports[(name, number) if number == 9101 else number]

    def _process(self, name):
        spec = self.started[name]["spec"]
        (container,) = spec["containers"]
        volumes = {volume["name"]: volume for volume in spec["volumes"]}
        mounts = {mount["mountPath"]: volumes[mount["name"]] for mount in container["volumeMounts"]}
        folders = {path: self._folder(name, volume) for path, volume in mounts.items()}
        scratch = folders.pop("/tmp", self.folder / "read-only")
        local = self._localizer(name, folders | {"/opt/kafka/libs": KAFKA_JARS})
        for path, folder in folders.items():
            for file, text in self._files(mounts[path], local).items():
                (folder / file).write_text(text)

        env = {}

        def expand(text):
            return re.sub(r"\$\((\w+)\)", lambda match: env.get(match[1], match[0]), local(text))

        for variable in container.get("env", []):
            reference = variable.get("valueFrom", {}).get("secretKeyRef")
            env[variable["name"]] = self.secret(**reference) if reference else expand(variable["value"])
        entrypoint = "prometheus" if container["image"].startswith("prom/") else FLOCKEAR
        first, *rest = map(expand, container.get("command", [entrypoint]) + container.get("args", []))
        env |= {
            "TMPDIR": str(scratch),
            "PATH": f"{Path(program('java')).parent}{os.pathsep}{os.environ['PATH']}",
            "JAVA_TOOL_OPTIONS": "-Xmx512m -XX:TieredStopAtLevel=1",
        }
        probe = container["readinessProbe"].get("httpGet") or container["readinessProbe"]["tcpSocket"]
        (port,) = [each["containerPort"] for each in container["ports"] if each["name"] == probe["port"]]
        pod = Pod([program(first), *rest], self.folder / f"{name}.log", port=self._port(name, port), env=env)
        pod.probe = probe.get("path")
        return pod

    def _folder(self, name, volume):
        claim = volume.get("persistentVolumeClaim", {}).get("claimName")
        assert claim is None or ("PersistentVolumeClaim", claim) in self.objects
        folder = self.folder / (f"claims/{claim}" if claim else f"{name}/{volume['name']}")
        folder.mkdir(parents=True, exist_ok=True)
        return folder

    def _localizer(self, name, folders):
        paths = "|".join(map(re.escape, sorted(folders, key=len, reverse=True)))
        hosts = "|".join(of_kind(self.objects, "Service"))
        pattern = (
            rf"(?<![\w/])(?P<path>{paths})\b|(?P<port>{PORTS})|0\.0\.0\.0|\b(?:{hosts})(?:\.{NAMESPACE}\.svc|(?=:\d))"
        )

        def replace(match):
            if match["path"]:
                return str(folders[match["path"]])
            return str(self._port(name, int(match["port"]))) if match["port"] else LOOPBACK

        return lambda text: re.sub(pattern, replace, text)

    def _files(self, volume, local):
        if source := volume.get("secret"):
            return {item["path"]: self.secret(source["secretName"], item["key"]) for item in source["items"]}
        files = self.objects["ConfigMap", volume["configMap"]["name"]]["data"] if "configMap" in volume else {}
        files = {item["path"]: files[item["key"]] for item in volume.get("configMap", {}).get("items", [])} or files
        return {file: (self._discovered if file == "prometheus.yaml" else local)(text) for file, text in files.items()}

    def _discovered(self, text):
        config = yaml.safe_load(text)
        config["global"] |= {"scrape_interval": "1s"}
        for job in config["scrape_configs"]:
            (lookup,) = job.pop("dns_sd_configs")
            service = self.objects["Service", *lookup["names"]]["spec"]
            assert (service["clusterIP"], lookup["type"]) == ("None", "A")
            names = [name for name, template in self.started.items() if selects(service["selector"], template)]
            job["static_configs"] = [{"targets": [f"{LOOPBACK}:{self._port(name, lookup['port'])}" for name in names]}]
        return yaml.safe_dump(config)
