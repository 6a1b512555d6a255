"""FlockEar works where it is installed, away from its source, with the newest libraries that it allows."""

import json
import shutil
import subprocess
import sys
from collections import Counter
from pathlib import Path

import pytest

from deploy.local.install import ROOT

UV = Path(sys.executable).with_name("uv")
MAX_MODEL_BYTES = 5_000_000


def run(*command, cwd):
    return subprocess.run(command, cwd=cwd, check=True, stdout=subprocess.PIPE, text=True).stdout


def wheel(folder):
    run(UV, "build", "--quiet", "--wheel", "--out-dir", folder, cwd=ROOT)
    return next(folder.glob("*.whl"))


def git_url(folder):
    """Of the files as they are now, committed or not."""
    for name in ("services", "shared"):
        shutil.copytree(ROOT / name, folder / name, ignore=shutil.ignore_patterns("__pycache__"))
    for name in ("pyproject.toml", "README.md", ".gitignore"):
        shutil.copy(ROOT / name, folder)
    for command in (["init"], ["add", "."], ["commit", "-m", "Copy"]):
        run("git", "-c", "user.name=test", "-c", "user.email=test@localhost", *command, cwd=folder)
    return f"git+{folder.as_uri()}"


@pytest.mark.parametrize("source", [wheel, git_url])
def test_an_unpinned_install_names_the_sick_cage_outside_the_checkout(source, tmp_path):
    run(UV, "venv", "--quiet", "--python", sys.executable, "env", cwd=tmp_path)
    run(UV, "pip", "install", "--quiet", "--python", "env", source(tmp_path / "source"), cwd=tmp_path)
    run("env/bin/flockear", "simulate", "scene", "--minutes", "1", "--sick", "h1/a1/L007-3", cwd=tmp_path)
    options = ["--farm", "scene/farm.yaml", "--json", "--report", "report.html"]
    lines = run("env/bin/flockear", "analyze", "scene", *options, cwd=tmp_path).splitlines()
    cages = Counter(filter(None, (json.loads(line).get("cage") for line in lines)))
    assert cages.most_common(1)[0][0] == "h1/a1/L007-3"
    assert "h1/a1/L007-3" in (tmp_path / "report.html").read_text()
    (packages,) = tmp_path.glob("env/lib/*/site-packages")
    assert not {"torch", "jax", "tensorflow", "services", "shared"} & {path.name for path in packages.iterdir()}
    assert 0 < sum(path.stat().st_size for path in packages.glob("flockear/**/*.model")) < MAX_MODEL_BYTES
