import csv
import json
import os
import shutil
import subprocess
import sys
from datetime import datetime

import numpy as np
import pytest
import soundfile
from click.testing import CliRunner

from deploy.local.processes import FLOCKEAR
from flockear_services.cli.main import main

SICK = "h1/a1/L007-3"


def flockear(*arguments):
    return CliRunner().invoke(main, [str(argument) for argument in arguments], catch_exceptions=False)


def rows(result):
    return [json.loads(line) for line in result.stdout.splitlines()]


@pytest.fixture(scope="module")
def scene(tmp_path_factory):
    folder = tmp_path_factory.mktemp("scene")
    assert flockear("simulate", folder, "--sick", SICK, "--minutes", 4).exit_code == 0
    audio, rate = soundfile.read(folder / "h1-a1.wav", frames=30 * 16000, dtype="int16")
    soundfile.write(folder / "short.wav", audio, rate)
    return folder


def test_the_sick_cage_comes_first_and_is_the_only_spike(scene, tmp_path):
    result = flockear("analyze", scene / "h1-a1.wav", "--farm", scene / "farm.yaml", "--report", tmp_path / "r.html")
    lines = result.stdout.splitlines()
    assert lines[lines.index("Coughs  Cage") + 1].endswith(SICK)
    assert [line.split(":")[0] for line in lines if line.startswith("Spike")] == [f"Spike at {SICK}"]
    assert SICK in (tmp_path / "r.html").read_text()


def test_json_and_csv_hold_the_same_sounds_and_a_file_name_stays_text(scene, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copy(scene / "short.wav", "=20270101_043000.wav")
    found = rows(flockear("analyze", "=20270101_043000.wav", "--farm", scene / "farm.yaml", "--json", "--csv", "s.csv"))
    table = list(csv.DictReader((tmp_path / "s.csv").read_text("utf-8").splitlines()))
    assert {row["label"] for row in found} == {"cough", "normal", "noise"}
    assert [(float(row["start_s"]), row["cage"]) for row in table] == [
        (r["start_s"], r.get("cage") or "") for r in found
    ]
    assert table[0]["file"] == "'=20270101_043000.wav"
    assert found[0]["time"].startswith("2027-01-01T04:30:0")


def test_a_short_recording_is_analysed_without_the_libraries_that_are_slow_to_import(scene):
    command = [sys.executable, "-X", "importtime", FLOCKEAR, "analyze", "short.wav", "--farm", "farm.yaml"]
    log = subprocess.run(command, cwd=scene, check=True, capture_output=True, text=True).stderr
    imported = {line.split("|")[-1].strip() for line in log.splitlines()}
    assert "onnxruntime" in imported
    assert not imported & {"scipy", "matplotlib", "sklearn", "faust"}


def test_a_faulty_microphone_is_named_by_its_channel_on_the_sound_card(scene, tmp_path):
    audio = np.pad(soundfile.read(scene / "short.wav")[0], ((0, 0), (1, 0)))
    audio[:, 3] = 0
    soundfile.write(tmp_path / "card.wav", audio, 16000)
    (tmp_path / "farm.yaml").write_text((scene / "farm.yaml").read_text().replace("[0, 1, 2, 3]", "[1, 2, 3, 4]"))
    lines = flockear("analyze", tmp_path / "card.wav", "--farm", tmp_path / "farm.yaml").stdout.splitlines()
    assert "Channel 3 of h1-a1 was dead for 30 s." in lines


def test_without_a_farm_one_channel_is_classified(scene, tmp_path):
    soundfile.write(tmp_path / "mono.flac", soundfile.read(scene / "short.wav")[0][:, 1], 16000)
    coughs = [row for row in rows(flockear("analyze", tmp_path / "mono.flac", "--json")) if row["label"] == "cough"]
    assert coughs
    assert all(row["cage"] is row["position_m"] is row["cage_probability"] is None for row in coughs)


def test_several_processes_give_the_same_rows_and_a_bad_file_stops_no_other(scene, tmp_path):
    for hour in "135":
        shutil.copy(scene / "short.wav", tmp_path / f"20270101_0{hour}0000.wav")
    (tmp_path / "20270101_020000.wav").write_text("not audio")
    one, two = (flockear("analyze", tmp_path, "--farm", scene / "farm.yaml", "--json", "--jobs", n) for n in (1, 2))
    assert rows(one) == rows(two)
    assert len({row["file"] for row in rows(two)}) == 3
    assert (one.exit_code, two.exit_code) == (1, 1)
    assert "20270101_020000.wav: not audio" in two.stderr


def test_copied_recordings_do_not_share_one_stretch_of_time(scene, tmp_path):
    for name in ("a.wav", "b.wav"):
        os.utime(shutil.copy(scene / "short.wav", tmp_path / name), (1_700_000_000, 1_700_000_000))
    found = rows(flockear("analyze", tmp_path, "--json"))
    first, second = (datetime.fromisoformat(row["time"]) for row in found if row["start_s"] == found[0]["start_s"])
    assert (second - first).total_seconds() == 30


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        ("missing.wav", "missing.wav: No such file"),
        ("empty.wav", "empty.wav: the file is empty"),
        ("text.wav", "text.wav: not audio"),
        ("stereo.wav --farm farm.yaml", "2 channels"),
        ("stereo.wav --farm text.wav", "text.wav: the top level"),
        ("stereo.wav --farm missing.yaml", "missing.yaml: cannot read the farm file"),
        ("stereo.wav --farm farm.yaml --array a9", "no array 'a9'"),
        ("stereo.wav --model text.wav", "not a model bundle"),
        ("stereo.wav --threshold 80", "--threshold is 80.0"),
        ("stereo.wav --threshold nan", "--threshold is nan"),
        ("stereo.wav --start 01/02/2027", "--start is '01/02/2027'"),
        ("stereo.wav --timezone Berlin", "--timezone is 'Berlin'"),
        ("stereo.wav --hearing a.csv --raven a.csv", "file name of its own"),
        ("stereo.wav --csv empty.wav", "file name of its own"),
        ("stereo.wav --farm farm.yaml --csv farm.yaml", "file name of its own"),
        ("stereo.wav --model my.model --report my.model", "file name of its own"),
        ("stereo.wav --csv night --report night", "file name of its own"),
        ("stereo.wav --report nowhere/r.html", "cannot write nowhere/r.html"),
    ],
)
def test_bad_input_gives_one_line(scene, tmp_path, monkeypatch, arguments, expected):
    monkeypatch.chdir(tmp_path)
    shutil.copy(scene / "farm.yaml", tmp_path)
    (tmp_path / "empty.wav").touch()
    (tmp_path / "text.wav").write_text("hens")
    soundfile.write("stereo.wav", np.zeros((16000, 2)), 16000)
    result = flockear("analyze", *arguments.split())
    (line,) = result.output.splitlines()
    assert result.exit_code == 1
    assert expected in line


def test_a_failed_run_leaves_an_earlier_table_alone(tmp_path):
    (tmp_path / "20270101_020000.wav").write_text("not audio")
    (tmp_path / "sounds.csv").write_text("yesterday")
    assert flockear("analyze", tmp_path, "--csv", tmp_path / "sounds.csv").exit_code == 1
    assert (tmp_path / "sounds.csv").read_text() == "yesterday"
