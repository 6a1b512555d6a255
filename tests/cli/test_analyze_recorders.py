"""What `analyze` makes of a recorder's files, and what it writes for other programs."""

import csv
import shutil
from datetime import datetime, timedelta

import crowsetta
import numpy as np
import pytest
import soundfile
import yaml

from flockear.audio import RATE, files
from tests.cli.test_analyze_command import SICK, flockear, rows
from tests.ingest.support import noise
from tests.support.recorders import BEGAN, CONVENTIONS, SECONDS, bext, wav


@pytest.fixture(scope="module")
def scene(tmp_path_factory):
    folder = tmp_path_factory.mktemp("scene")
    assert flockear("simulate", folder, "--sick", SICK, "--minutes", 1.1).exit_code == 0
    return folder


@pytest.fixture(scope="module")
def samples(scene):
    return soundfile.read(scene / "h1-a1.wav", dtype="int16")[0]


@pytest.fixture(scope="module")
def found(scene):
    """The scene's sounds."""
    return rows(flockear("analyze", scene / "h1-a1.wav", "--farm", scene / "farm.yaml", "--json"))


@pytest.fixture(autouse=True)
def _in_a_new_folder(scene, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    farm = yaml.safe_load((scene / "farm.yaml").read_text()) | {"timezone": "Asia/Shanghai"}
    (tmp_path / "farm.yaml").write_text(yaml.safe_dump(farm))
    (tmp_path / "night").mkdir()


def table(path):
    with path.open() as file:
        return list(csv.DictReader(file))


def without(sounds, *names):
    return [{name: value for name, value in sound.items() if name not in names} for sound in sounds]


def coughs(sounds):
    return [sound for sound in sounds if sound["label"] == "cough"]


def test_each_recorders_file_is_dated_and_its_source_is_said(tmp_path):
    for name, write, _ in CONVENTIONS:
        write(tmp_path / "night" / name, noise(SECONDS))
    wav()(tmp_path / "night/19700101_000312.WAV", noise(SECONDS))
    result = flockear("analyze", "night", "--farm", "farm.yaml", "--hearing", "h.csv", "--report", "r.html")
    began = {row["file"]: datetime.fromisoformat(row["time"]) for row in table(tmp_path / "h.csv")}
    assert began == {f"night/{name}": BEGAN for name, _, _ in CONVENTIONS}
    for name, _, by in CONVENTIONS:
        assert f"night/{name} began 2027-03-02 04:30:00 CST, by its {by}" in result.stderr
    assert result.exit_code == 1
    for text in result.stderr, (tmp_path / "r.html").read_text():
        assert "19700101_000312.WAV: its name says 1970-01-01 00:03:12" in text


@pytest.mark.parametrize(
    ("flags", "began"),
    [
        ("--farm farm.yaml --timezone UTC", "2027-03-02T12:30:00.000+08:00"),
        ("--timezone -05:00", "2027-03-02T04:30:00.000-05:00"),
        ("--farm farm.yaml --start 2027-01-01T06:00", "2027-01-01T06:00:00.000+08:00"),
        ("--start 2027-01-01T06:00Z --timezone Asia/Tokyo", "2027-01-01T15:00:00.000+09:00"),
    ],
)
def test_a_start_or_zone_corrects_the_recorders_clock(tmp_path, flags, began):
    wav(bext("2027-03-02", "04:30:00"))(tmp_path / "ZOOM0007.WAV", noise(1))
    assert flockear("analyze", "ZOOM0007.WAV", "--hearing", "h.csv", *flags.split()).exit_code == 0
    assert table(tmp_path / "h.csv")[0]["time"] == began


@pytest.mark.parametrize("named", ["night", "night/ZOOM0007_Tr1.WAV"])
def test_a_take_of_one_file_a_track_gives_what_one_file_gives(tmp_path, samples, found, named):
    for track in range(4):
        wav(bext("2027-03-02", "04:30:00"))(tmp_path / f"night/ZOOM0007_Tr{track + 1}.WAV", samples[:, track])
    take = rows(flockear("analyze", named, "--farm", "farm.yaml", "--json"))
    assert without(take, "file", "time") == without(found, "file", "time")
    assert datetime.fromisoformat(take[0]["time"]) - BEGAN < timedelta(seconds=take[0]["end_s"])


@pytest.mark.parametrize("rate", [RATE, 48_000])
def test_two_arrays_in_one_file_give_the_sounds_of_the_two_apart_from_one_reading(tmp_path, samples, monkeypatch, rate):
    farm = yaml.safe_load((tmp_path / "farm.yaml").read_text())
    (aisle,) = farm["houses"][0]["aisles"]
    first = aisle["arrays"][0] | {"source": "both.wav"}
    aisle["arrays"] = [first]
    farm["houses"][0]["aisles"].append(
        aisle | {"id": "a9", "arrays": [first | {"id": "far", "channels": [7, 6, 5, 4]}]}
    )
    (tmp_path / "two.yaml").write_text(yaml.safe_dump(farm))
    near, far = (np.repeat(part, rate // RATE, axis=0) for part in np.split(samples[: 40 * RATE], 2))
    both = {"both": np.hstack([near, far[:, ::-1]]), "h1-a1": near, "far": np.hstack([0 * far, far[:, ::-1]])}
    for name, audio in both.items():
        soundfile.write(f"{name}.wav", audio, rate)
    flags = "--farm", "two.yaml", "--json", "--start", "2027-03-02T04:30"
    apart = {name: rows(flockear("analyze", f"{name}.wav", "--array", name, *flags)) for name in ("h1-a1", "far")}

    readings, decode = [], files.decode_frames
    monkeypatch.setattr(files, "decode_frames", lambda container: readings.append(1) or decode(container))
    together = rows(flockear("analyze", "both.wav", *flags))
    assert len(readings) == 1
    for name, sounds in apart.items():
        assert coughs(sounds)
        assert without([sound for sound in together if sound["array"] == name], "file") == without(sounds, "file")


def test_an_outside_reader_finds_the_coughs_in_the_raven_table_and_the_audacity_labels(scene, tmp_path, found):
    for name in "20270101_010000.wav", "20270101_020000.wav":
        shutil.copy(scene / "h1-a1.wav", tmp_path / "night" / name)
    assert not flockear(
        "analyze", "night", "--farm", "farm.yaml", "--raven", "all.txt", "--audacity", "labels/"
    ).exit_code
    times_s = np.array([(cough["start_s"], cough["end_s"]) for cough in coughs(found)])

    raven = crowsetta.formats.bbox.Raven.from_file("all.txt")
    boxes = np.array([(box.onset, box.offset) for box in raven.to_bbox()])
    assert boxes == pytest.approx(np.vstack([times_s, times_s + 66]))
    assert list(raven.df["File Offset (s)"]) == 2 * list(times_s[:, 0])
    assert raven.df["Begin Path"].iloc[-1] == str(tmp_path / "night/20270101_020000.wav")
    assert list(raven.df["Selection"]) == list(range(1, len(boxes) + 1))

    labels = crowsetta.formats.seq.AudSeq.from_file("labels/20270101_020000.labels.txt")
    assert np.column_stack([labels.start_times, labels.end_times]) == pytest.approx(times_s)
    assert f"cough {SICK}" in list(labels.labels)


def test_a_threshold_decides_what_is_a_cough_in_every_process(scene, tmp_path, found):
    threshold = float(np.quantile([cough["cough_probability"] for cough in coughs(found)], 0.3)) - 1e-4
    for name in "a.wav", "b.wav":
        shutil.copy(scene / "h1-a1.wav", tmp_path / "night" / name)
    result = flockear("analyze", "night", "--farm", "farm.yaml", "--json", "--threshold", threshold, "--jobs", 2)
    strict = coughs(rows(result))
    assert "the raised threshold misses more coughs" in result.stderr
    assert 0 < len(strict) / 2 < len(coughs(found))
    assert min(cough["cough_probability"] for cough in strict) >= round(threshold, 4)


def test_the_hearing_table_has_a_row_for_each_minute(scene, tmp_path):
    flockear("analyze", scene / "h1-a1.wav", "--farm", "farm.yaml", "--hearing", "h.csv")
    minutes = table(tmp_path / "h.csv")
    assert list(minutes[0]) == ["file", "array", "time", "start_s", "end_s", "hearing"]
    assert [(row["array"], row["start_s"], row["end_s"]) for row in minutes] == [
        ("h1-a1", "0.0", "60.0"),
        ("h1-a1", "60.0", "66.0"),
    ]


def test_a_cough_that_two_recorders_heard_gets_a_place_from_one(tmp_path, samples, found):
    """Two arrays hang in one place, so both hear every cough alike."""
    farm = yaml.safe_load((tmp_path / "farm.yaml").read_text())
    arrays = farm["houses"][0]["aisles"][0]["arrays"]
    arrays[:] = [arrays[0] | {"id": name, "source": f"night/{name}.wav"} for name in ("one", "two")]
    (tmp_path / "two.yaml").write_text(yaml.safe_dump(farm))
    for name in "one", "two":
        soundfile.write(f"night/{name}.wav", samples, RATE)
    both = coughs(rows(flockear("analyze", "night", "--farm", "two.yaml", "--json", "--start", "2027-03-02T04:30")))
    counted = [cough["start_s"] for cough in both if cough["outcome"] != "neighbour"]
    assert sorted(counted) == [cough["start_s"] for cough in coughs(found)]
