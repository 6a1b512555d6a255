"""The tutorial's commands, word for word. test_install covers its first step."""

import os
import re
import subprocess
from pathlib import Path

from deploy.local.install import ROOT
from deploy.local.processes import FLOCKEAR

PAGE = (ROOT / "docs/tutorial.md").read_text()


def shape(line):
    """Its words, and its cages, without the counts that differ from one model to the next."""
    return re.sub(r"(?<!\S)[\d.,]+", "N", line).split()


def test_each_step_prints_what_the_page_shows(tmp_path):
    env = os.environ | {"PATH": f"{Path(FLOCKEAR).parent}{os.pathsep}{os.environ['PATH']}"}
    printed, shown = "", []
    for kind, block in re.findall(r"```(sh|text)\n(.*?)```", PAGE, re.DOTALL)[1:]:
        if kind == "sh":
            step = subprocess.run(["sh", "-e", "-c", block], cwd=tmp_path, env=env, capture_output=True, text=True)
            assert step.returncode == 0, step.stderr
            printed = step.stdout
        else:
            shown += block.splitlines()
            for line in block.splitlines():
                assert shape(line) in map(shape, printed.splitlines()), printed
    assert sum("Spike at h1/a1/L007-3" in line for line in shown) == 2
    assert "Walk to h1/a1/L007-3" in (tmp_path / "report.html").read_text()
