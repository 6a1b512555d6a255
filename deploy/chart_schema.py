"""Writes the chart's values.schema.json from its values.yaml and the farm's own types: python -m deploy.chart_schema"""

import json
from typing import Any

import yaml

from deploy.local.install import ROOT
from flockear.farm import Farm

CHART = ROOT / "helm/flockear"
SCHEMA = CHART / "values.schema.json"

TYPES = {bool: "boolean", int: "integer", str: "string", list: "array", dict: "object"}
URL = {"pattern": r"^(https?://[^@\s]+)?$"}  # without a login: it may stand in a ConfigMap or a link
NAMES = {"items": {"type": "string"}}
TEXTS = {"additionalProperties": {"type": "string"}}

# What a default's type does not say, by key.
LIMITS: dict[str, dict[str, Any]] = {
    "alertmanagers": NAMES,
    "annotations": TEXTS,
    "audioMiB": {"minimum": 16},
    "brokers": {"pattern": r"^([^\s/@,]+:\d+(, ?|$))*$"},
    "env": TEXTS,
    "labels": TEXTS,
    "lagPerReplica": {"minimum": 1},
    "logLevel": {"enum": ["debug", "info", "warning", "error"]},
    "maxReplicas": {"minimum": 1},
    "mechanism": {"enum": ["PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512"]},
    "nodeCidrs": NAMES,
    "nodeSelector": TEXTS,
    "partitions": {"minimum": 1},
    "pullPolicy": {"enum": ["Always", "IfNotPresent", "Never"]},
    "pullSecrets": NAMES,
    "replicas": {"minimum": 0},
    "replication": {"minimum": 0},
    "retention": {"pattern": r"^\d+[hdwy]$"},
    "retentionSize": {"pattern": r"^\d+[MGT]B$"},
    "sdp": TEXTS | {"propertyNames": {"pattern": r"^\w[\w.-]*\.[sS][dD][pP]$"}},
    "serviceType": {"enum": ["ClusterIP", "NodePort", "LoadBalancer"]},
    "spoolMiB": {"minimum": 4},
    "storage": {"pattern": r"^\d+[MGT]i$"},
    "topicPrefix": {"pattern": r"^[A-Za-z0-9][A-Za-z0-9._-]*$"},
    "type": {"enum": ["webhook", "slack", "teams", "discord", "googlechat", "email"]},
    "url": URL,
}


def _describe(key: str, default: Any) -> dict[str, Any]:
    schema: dict[str, Any] = {"type": TYPES[type(default)]}
    if isinstance(default, dict) and default and key != "resources":
        schema["properties"] = {name: _describe(name, value) for name, value in default.items()}
        schema["additionalProperties"] = False
    return schema | LIMITS.get(key, {})


def _farm() -> dict[str, Any]:
    """Ids must be text here, so that Helm's reading of `no` as false or `01` as 1 cannot rename a house unnoticed."""
    unwanted = ("title", "description", "default")
    text = json.dumps(Farm.model_json_schema())
    farm: dict[str, Any] = json.loads(text, object_hook=lambda node: {k: node[k] for k in node if k not in unwanted})
    array, house = farm["$defs"]["Array"], farm["$defs"]["House"]
    array["required"] = ["id", "source"]
    array["if"], array["else"] = {"required": ["board"]}, {"required": ["channels", "mics_m"]}
    aisle = farm["$defs"]["Aisle"]
    aisle["required"] = ["id", "arrays"]
    aisle["if"], aisle["else"] = {"required": ["floor"]}, {"required": ["width_m", "cages"]}
    for key in ("lights_on", "lights_off"):  # JSON Schema's own `time` needs seconds and a zone
        house["properties"][key] = {"type": "string", "pattern": r"^([01]?\d|2[0-3]):[0-5]\d(:[0-5]\d)?$"}
    return farm


def schema_text() -> str:
    schema, farm = _describe("", yaml.safe_load((CHART / "values.yaml").read_text())), _farm()
    schema["properties"] |= farm["properties"] | {"global": {"type": "object"}}  # Helm adds that to a subchart
    schema["dependencies"] = dict.fromkeys(farm["properties"], farm["required"])
    header = {"$schema": "http://json-schema.org/draft-07/schema#"}
    return json.dumps(header | schema | {"$defs": farm["$defs"]}, indent=1) + "\n"


if __name__ == "__main__":
    SCHEMA.write_text(schema_text())
