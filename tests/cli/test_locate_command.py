import json

import numpy as np
import pytest
from click.testing import CliRunner

from flockear.chunking.excerpts import AFTER, BEFORE
from flockear.pipeline.windows import Window, cut_windows
from flockear.simulation.sounds import synthesise
from flockear.simulation.trials import SPREAD, Ears, one_aisle
from flockear_services.cli.main import main
from tests.location.aisles import write_farm, write_recording

HENS = {"h1/a1/L007-3": (3.9, 0.8, 1.8), "h1/a1/R011-2": (6.3, -0.7, 1.2), "h1/a1/L005-2": (2.7, 0.7, 1.2)}
OPEN_SPACE = "--mics mics.csv --box=0,10,-2,2,0,3"


@pytest.fixture
def locate(tmp_path, monkeypatch):
    ears = Ears(SPREAD)
    write_recording(tmp_path, ears, [(at, synthesise("cough", ears.rng)) for at in HENS.values()])
    write_farm(tmp_path, one_aisle(SPREAD))
    rows = [f"{channel},{x},{y},{z}" for channel, (x, y, z) in enumerate(SPREAD)]
    (tmp_path / "mics.csv").write_text("\n".join(["channel,x_m,y_m,z_m", *reversed(rows)]))
    (tmp_path / "windows.csv").write_text("start_s,end_s\n3,3.3\n1,1.3\n4.2,9\n")
    monkeypatch.chdir(tmp_path)
    return lambda flags: CliRunner().invoke(main, ["locate", "recording.wav", *flags.split()])


def lines(result):
    assert result.exit_code == 0, result.output
    return [json.loads(line) for line in result.stdout.splitlines()]


def test_it_finds_the_sounds_and_their_cages(locate):
    found = lines(locate("--farm farm.yaml --json"))
    assert [line["cage"] for line in found] == list(HENS)
    assert np.allclose([line["start_s"] for line in found], [1, 2, 3], atol=0.1)
    assert "h1/a1/R011-2 (" in locate("--farm farm.yaml").stdout


def test_windows_are_answered_in_their_own_order(locate):
    found = lines(locate("--farm farm.yaml --windows windows.csv --json"))
    assert [(line["start_s"], line["cage"]) for line in found] == [
        (3, "h1/a1/L005-2"),
        (1, "h1/a1/L007-3"),
        (4.2, None),
    ]
    assert found[2]["position_m"] is None


def test_the_papers_method_names_a_cage_but_no_probability(locate):
    found = lines(locate("--farm farm.yaml --method paper --json"))
    assert [line["cage"][:7] for line in found] == [cage[:7] for cage in HENS]
    assert {line["cage_probability"] for line in found} == {None}


def test_open_space(locate):
    found = lines(locate(f"{OPEN_SPACE} --json"))
    assert np.allclose([line["position_m"] for line in found], list(HENS.values()), atol=0.12)
    assert {line["cage"] for line in found} == {None}


@pytest.mark.parametrize(
    ("flags", "table", "message"),
    [
        ("", "", "give either --farm"),
        ("--mics mics.csv", "", "with --box"),
        ("--mics mics.csv --box=0,1,2", "", "six numbers"),
        ("--mics mics.csv --box=1,0,0,1,0,1", "", "low before high"),
        ("--mics mics.csv --box=0,9000,0,1,0,1", "", "the same metres"),
        ("--mics mics.csv --box=0,nan,0,1,0,1", "", "low before high"),
        ("--farm farm.yaml --windows bad.csv", "start_s,end_s\n2,1", "line 2: start_s is 2"),
        ("--farm farm.yaml --windows bad.csv", "start_s,end_s\n1,2\n900,901", "line 3: start_s is past"),
        ("--mics bad.csv --box=0,1,0,1,0,1", "channel,x_m,y_m,z_m\n0,0,0,0\n0,1,0,0", "line 3: channel is '0'"),
        ("--mics bad.csv --box=0,1,0,1,0,1", "channel,x_m,y_m,z_m\n0,0,0,0", "list 4 to 64"),
        ("--mics bad.csv --box=0,1,0,1,0,1", "channel,x_m,y_m,z_m\n0,0,0,0\n1,43,0,0\n2,0,74,0\n3,43,74,0", "metres"),
    ],
)
def test_a_mistake_gets_one_line(locate, tmp_path, flags, table, message):
    (tmp_path / "bad.csv").write_text(table)
    result = locate(flags)
    assert (result.exit_code, result.stderr.count("\n")) == (1, 1)
    assert message in result.stderr


@pytest.mark.parametrize("block", [700, 16_000, 200_000])
def test_clips_do_not_depend_on_how_the_recording_is_read(block):
    rng = np.random.default_rng(block)
    samples = rng.integers(-30_000, 30_000, (100_000, 2))
    blocks = np.split((samples / 2**15).astype(np.float32), range(block, len(samples), block))
    windows = [
        Window(start, start + int(rng.integers(1, 9000)), None) for start in rng.integers(100_000, size=12).tolist()
    ]
    clips = list(cut_windows(blocks, windows, "m0"))
    assert len(clips) == 12
    for window, clip in clips:
        assert clip.start_sample == window.start
        assert np.array_equal(clip.pcm.integers(), samples[max(window.start - BEFORE, 0) : window.end + AFTER])
