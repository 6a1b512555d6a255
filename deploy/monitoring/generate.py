"""Writes the rules and dashboards that Helm, Compose and `make up` use, and the list of metrics."""

import hashlib
import json
from pathlib import Path
from typing import Any

import yaml

from deploy.monitoring.dashboards import dashboards
from deploy.monitoring.reference import metrics_page
from deploy.monitoring.rules import grafana_provisioning, prometheus_rules

ROOT = Path(__file__).resolve().parents[2]
FILES = ROOT / "helm/flockear/files"
COMPOSE = ROOT / "deploy/compose"
NOTICE = "Written by `python -m deploy.monitoring.generate`; edit deploy/monitoring instead."


def _as_yaml(content: dict[str, Any]) -> str:
    return f"# {NOTICE}\n" + yaml.safe_dump(content, sort_keys=False, width=float("inf"))


def generated_files() -> dict[Path, str]:
    files = {FILES / "prometheus-rules.yaml": _as_yaml(prometheus_rules())}
    files |= {FILES / "grafana" / path: _as_yaml(content) for path, content in grafana_provisioning().items()}
    files |= {
        FILES / "dashboards" / f"{board['uid']}.json": json.dumps(board, indent=1) + "\n" for board in dashboards()
    }
    # Compose starts a container anew when its variables change, but not when a file that it mounts does.
    checksum = hashlib.sha256("".join([*files.values(), (COMPOSE / "prometheus.yaml").read_text()]).encode())
    files[COMPOSE / "monitoring.env"] = f"# {NOTICE}\nMONITORING_CHECKSUM={checksum.hexdigest()}\n"
    files[ROOT / "docs/metrics.md"] = metrics_page(NOTICE)
    return files


if __name__ == "__main__":
    for path, text in generated_files().items():
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)
