import csv
import subprocess
import sys
import time
import urllib.error
import urllib.parse
import urllib.request
from contextlib import closing
from pathlib import Path

import av
import numpy as np
import pytest
import soundfile
import yaml
from click.testing import CliRunner

from flockear.audio import RATE
from flockear.farm.file import load_farm
from flockear_services.cli.main import main
from tests.report.reports import farm_of


def simulate(*arguments):
    return CliRunner().invoke(main, ["simulate", "--minutes", "0.2", *map(str, arguments)])


def test_it_writes_a_farm_file_a_recording_for_each_array_and_the_truth(tmp_path):
    given, out = farm_of(aisles=2, channels=(4, 1, 2, 3)), tmp_path / "new" / "out"
    (tmp_path / "mine.yaml").write_text(yaml.safe_dump(given.model_dump(mode="json")))
    result = simulate(out, "--farm", tmp_path / "mine.yaml", "--sick", "h1/a2/R003-2", "--bout-every", 5)
    assert "Sick: h1/a2/R003-2" in result.output
    farm = load_farm(out / "farm.yaml")
    assert farm.timezone == given.timezone
    for array_id, (_, aisle, array) in farm.sites.items():
        assert (array.source, array.mics_m) == (f"{array_id}.wav", given.sites[array_id].array.mics_m)
        assert aisle.cages == given.sites[array_id].aisle.cages
        audio, rate = soundfile.read(out / array.source)
        assert (rate, audio.shape) == (RATE, (12 * RATE, 5))
        assert audio.any(axis=0).tolist() == [False, True, True, True, True]
    assert len({path.stat().st_mtime_ns for path in out.glob("*.wav")}) == 1
    rows = list(csv.DictReader((out / "truth.csv").read_text().splitlines()))
    assert list(rows[0]) == ["start_s", "end_s", "label", "x_m", "y_m", "z_m", "cage"]
    sick = [row for row in rows if row["cage"] == "h1/a2/R003-2" and row["label"] == "cough"]
    assert len(sick) >= 4
    assert all(-1.05 < float(row["y_m"]) < -0.55 and float(row["end_s"]) < 12 for row in sick)


def test_it_replaces_its_own_files_but_not_a_persons(tmp_path):
    assert simulate(tmp_path).exit_code == simulate(tmp_path, "--seed", 1).exit_code == 0
    (tmp_path / "farm.yaml").write_text("mine")
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    refused = simulate(tmp_path, "--seed", 2)
    assert (refused.exit_code, "--replace" in refused.output) == (1, True)
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before
    assert simulate(tmp_path, "--replace").exit_code == 0
    assert load_farm(tmp_path / "farm.yaml").sites


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("--sick L7", "is not a cage"),
        ("--sick h1/a1/L017-1", "has columns 1 to 16"),
        ("--sick h1/a9/L001-1", "no aisle h1/a9"),
        ("--sick h1/a1/L001-1 --healthy", "give one"),
        ("--layout board --farm farm.yaml", "give one"),
        ("--farm no-such.yaml", "cannot read"),
        ("--minutes nan", "--minutes is nan"),
        ("--rt60 0", "--rt60 is 0"),
        ("--cough-share 50", "from 0 to 1"),
        ("--sounds no-such-folder", "no-such-folder: no such file"),
        ("--split test", "add --sounds"),
    ],
)
def test_a_bad_setting_gives_one_line_and_writes_nothing(tmp_path, arguments, cause):
    result = simulate(tmp_path / "out", *arguments.split())
    assert (result.exit_code, result.output.count("\n")) == (1, 1)
    assert cause in result.output
    assert not (tmp_path / "out").exists()


def test_live_arrays_stream_no_faster_than_real_time_until_stopped(tmp_path):
    command = [Path(sys.executable).with_name("flockear"), "simulate", tmp_path, "--live", "--port", "0"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as server:
        try:
            announced = server.stdout.readline()
            url = load_farm(tmp_path / "farm.yaml").site(None).array.source
            assert url.startswith("http://127.0.0.1:")
            assert url in announced
            with pytest.raises(urllib.error.HTTPError, match="404"):
                urllib.request.urlopen(url.replace("h1-a1", "other"))
            began, heard = time.monotonic(), np.zeros((0, 4))
            with av.open(url, format="wav") as stream, closing(stream.decode(audio=0)) as frames:
                assert stream.streams.audio[0].rate == RATE
                while len(heard) < 3 * RATE:
                    heard = np.vstack([heard, next(frames).to_ndarray().reshape(-1, 4)])
            assert time.monotonic() - began >= 3
            assert heard.std(axis=0).min() > 10
            taken = simulate("--live", "--port", urllib.parse.urlsplit(url).port)
            assert "Address already in use" in taken.output
        finally:
            server.terminate()
        assert (server.wait(30), server.stderr.read()) == (0, "")
