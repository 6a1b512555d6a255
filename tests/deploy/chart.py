"""Renders the chart, and farms to give it."""

import json
import os
import subprocess
import tempfile
from pathlib import Path

import yaml

from deploy.chart_schema import CHART
from deploy.local.install import program

RELEASE, NAMESPACE = "flockear", "farm"
DEMO = CHART / "config/demo-farm.yaml"


class HelmError(Exception):
    pass


def helm(*arguments, values=None, kubeconfig=os.devnull):
    """`values` is YAML as a person typed it, or data."""
    with tempfile.TemporaryDirectory() as home:
        command = [program("helm"), *arguments, "--namespace", NAMESPACE, "--kubeconfig", kubeconfig]
        if values is not None:
            Path(home, "values.yaml").write_text(values if isinstance(values, str) else json.dumps(values))
            command += ["--values", Path(home, "values.yaml")]
        done = subprocess.run(command, capture_output=True, text=True, env={"HOME": home})
    if done.returncode:
        raise HelmError(done.stderr)
    return done


def render(values=None, release=RELEASE):
    """The objects by (kind, name)."""
    text = helm("template", release, CHART, values=values).stdout
    found = [each for each in yaml.load_all(text, yaml.CSafeLoader) if each]
    objects = {(each["kind"], each["metadata"]["name"]): each for each in found}
    assert len(objects) == len(found)
    return objects


def of_kind(objects, *kinds):
    return {name: each for (kind, name), each in objects.items() if kind in kinds}


def templates(objects):
    """The pod template of each workload."""
    return {name: each["spec"]["template"] for name, each in of_kind(objects, "Deployment", "StatefulSet").items()}


def selects(selector, template):
    return selector.items() <= template["metadata"]["labels"].items()


def farm(**arrays):
    """The simulated farm's house, with an aisle of each name. Its array is given its source, or any of its keys."""
    tree = yaml.safe_load(DEMO.read_text())
    (aisle,) = tree["houses"][0]["aisles"]
    tree["houses"][0]["aisles"] = [
        aisle | {"id": name, "arrays": [aisle["arrays"][0] | {"id": f"demo-{name}"} | keys]}
        for name, given in arrays.items()
        for keys in [given if isinstance(given, dict) else {"source": given}]
    ]
    return tree


def sdp(host, port):
    return f"v=0\r\nc=IN IP4 {host}\r\nm=audio {port} RTP/AVP 97\r\na=rtpmap:97 L24/48000/8\r\n"


def notes(values):
    return helm("install", RELEASE, CHART, "--dry-run=client", values=values).stdout.partition("\nNOTES:")[2]
