import json
import re
import shlex
import subprocess
import sys
from datetime import UTC, datetime
from pathlib import Path

import numpy as np
import pytest
import soundfile
import soxr
from click.testing import CliRunner

import flockear
from flockear_services.cli.main import main

PAGE = (Path(__file__).parents[2] / "docs/python.md").read_text()
SILENCE = np.zeros((16_000, 4))


@pytest.fixture(scope="module")
def scene(tmp_path_factory):
    folder = tmp_path_factory.mktemp("scene")
    flags = shlex.split(re.search(r"flockear simulate \. (.*)", PAGE)[1])
    assert CliRunner().invoke(main, ["simulate", str(folder), *flags]).exit_code == 0
    audio, rate = soundfile.read(folder / "h1-a1.wav", frames=15 * 16_000, dtype="int16")
    soundfile.write(folder / "20270301_043000.wav", soxr.resample(audio, rate, 44_100), 44_100)
    return folder


@pytest.fixture(autouse=True)
def _in_scene(scene, monkeypatch):
    monkeypatch.chdir(scene)


def test_the_pages_examples_run():
    names = {}
    exec("\n".join(re.findall(r"```python\n(.*?)```", PAGE, re.DOTALL)), names)
    assert names["alerts"].coughs == sum(sound.label == "cough" for sound in names["sounds"])


@pytest.mark.parametrize("name", ["analyze", "locate"])
def test_results_have_the_commands_json_as_attributes(name):
    output = CliRunner().invoke(main, [name, "20270301_043000.wav", "--farm", "farm.yaml", "--json"]).stdout
    rows = [json.loads(line) for line in output.splitlines()]
    results = getattr(flockear, name)("20270301_043000.wav", "farm.yaml")
    assert rows
    assert rows == [{key: getattr(one, key) for key in row} for one, row in zip(results, rows, strict=True)]


@pytest.mark.parametrize("dtype", ["int16", "int32", "float64"])
def test_samples_give_what_their_file_gives(dtype):
    start = datetime(2027, 3, 1, 4, 30, tzinfo=UTC)
    held = flockear.analyze(soundfile.read("20270301_043000.wav", dtype=dtype), "farm.yaml", start=start)
    read = [sound.as_dict() | {"file": "<samples>"} for sound in flockear.analyze("20270301_043000.wav", "farm.yaml")]
    assert read
    assert [sound.as_dict() for sound in held] == read


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda: flockear.analyze("missing.wav"), "missing.wav: No such file"),
        (lambda: flockear.analyze(SILENCE), "needs its rate"),
        (lambda: flockear.analyze(SILENCE, rate=16), "rate is 16"),
        (lambda: flockear.analyze(SILENCE.T, rate=16_000), "transpose"),
        (lambda: flockear.analyze(SILENCE.astype(int), rate=16_000), "int64"),
        (lambda: flockear.analyze(SILENCE[:, 0], "farm.yaml", rate=16_000), "has 1 channel"),
        (lambda: flockear.analyze(SILENCE, 16_000), "farm is of type int"),
        (lambda: flockear.analyze("h1-a1.wav", rate=16_000), "states its own rate"),
        (lambda: flockear.locate("h1-a1.wav"), "give either farm="),
        (lambda: flockear.locate("h1-a1.wav", "farm.yaml", method="best"), "method is 'best'"),
        (lambda: flockear.backtest("missing.csv", "farm.yaml"), "missing.csv: No such file"),
    ],
)
def test_bad_input_names_its_cause(call, cause):
    with pytest.raises(flockear.InputError, match=cause):
        list(call())


def test_the_import_loads_no_numpy_and_every_name_is_there():
    code = "import sys, flockear; assert 'numpy' not in sys.modules; from flockear import *"
    subprocess.run([sys.executable, "-c", code], check=True)


def test_analysing_imports_nothing_heavy():
    """If librosa is among them, a mel filter bank is not stored: see bench/filter_banks.py."""
    heavy = {"sklearn", "torch", "librosa", "scipy.signal", "scipy.stats"}
    code = f"import sys, flockear; list(flockear.analyze('h1-a1.wav', 'farm.yaml')); print({heavy} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"
