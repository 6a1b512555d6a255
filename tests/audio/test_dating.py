import os
from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

import numpy as np
import pytest

from flockear.audio import RATE
from flockear.audio.clock import parse_start, parse_zone, to_sample
from flockear.audio.dating import Dated, date_recordings, move_apart
from flockear.audio.name_times import time_in_name
from flockear.errors import InputError
from tests.ingest.support import noise
from tests.support.recorders import BEGAN, CONVENTIONS, FARM_ZONE, SECONDS, audiomoth, bext, guano, wav

START = to_sample(BEGAN, UTC)


def fail(error):
    raise error


def offsets_s(paths, **options):
    return [(one.start_sample - START) / RATE for one in date_recordings(paths, FARM_ZONE, fail, **options).values()]


@pytest.mark.parametrize(("name", "write", "by"), CONVENTIONS, ids=[name for name, _, _ in CONVENTIONS])
def test_each_convention_gives_the_time_and_says_how(tmp_path, name, write, by):
    (dated,) = date_recordings([write(tmp_path / name, noise(SECONDS))], FARM_ZONE, fail).values()
    assert (dated.start_sample, dated.frames) == (START, SECONDS * RATE)
    assert by in dated.by


@pytest.mark.parametrize(
    "name",
    [
        *("20270302_043000", "SMM01234_20270302_043000", "SM3_0+1_20270302$043000", "20270302-043000-0001"),
        *("a1_20270302043000", "2027-03-02 04.30.00", "2027-03-02_04-30-00_Zone2", "2027-03-02T04:30:00"),
        *("2027-03-01T20_30_00.000Z", "20270301T213000+0100", "20270301T153000-0500", "2027-03-01T15:30:00-05:00"),
        *("20270301T160000.000000-0430_Dawn [-39.5 -131.2]", "Swift_20270301_153000(-0500)"),
        *("2027-03-01-20-30-00-UTC", "20270301_203000UTC", "2027-03-01 22.30.00 UTC+2", "2027-03-02-birdnet-04:30:00"),
        *("Audio 2027-03-02 at 4.30.00 AM", "2027-03-01 at 8.30.00\u202fPM UTC", "2027-03-02_04h30m00s"),
        *("671129638.270302043000", "270302_043000", "Voice 270302_043000_001", "202703020430", "20270302T0430"),
        *("2027-03-02 04.30", "2027-03-02_04-30", "02.03.2027 04.30.00", "rec_1803933000", "1803933000000"),
    ],
)
def test_a_time_in_the_name_is_read(name):
    assert to_sample(time_in_name(name), FARM_ZONE) == START


@pytest.mark.parametrize(
    "name", ["take1", "20271399_043000", "20270301", "270301_0001", "20270301_0001", "123456789012", "ZOOM0007"]
)
def test_with_no_time_it_ended_when_it_was_last_written(tmp_path, name):
    path = wav(bext("0000-00-00", "00:00:00"))(tmp_path / f"{name}.wav", noise(2))
    os.utime(path, (0, BEGAN.timestamp()))
    assert offsets_s([path]) == [-2]


@pytest.mark.parametrize(
    ("name", "chunk", "cause"),
    [
        ("19700101_000312", b"", "its name says 1970-01-01 00:03:12, so the recorder's clock was not set"),
        ("000101_000312", b"", "says 2000-01-01 00:03:12, so the recorder's clock"),
        ("ZOOM0001", bext("2000-01-01", "00:03:12"), "its bext chunk says 2000-01-01 00:03:12"),
        ("far", guano("9999-12-31T23:59:59Z"), "says 9999-12-31"),
        ("take", b"", "its modification time says 1980-01-01"),
        ("02-03-2027 04.30.00", b"", "the day or the month could come first"),
    ],
)
def test_a_time_that_cannot_be_trusted_is_refused_until_a_start_is_given(tmp_path, name, chunk, cause):
    path = wav(chunk)(tmp_path / f"{name}.WAV", noise(1))
    os.utime(path, (0, datetime(1980, 1, 1, 1, tzinfo=UTC).timestamp()))
    with pytest.raises(InputError, match=f"{name}.WAV: .*{cause}.*--start"):
        offsets_s([path])
    assert offsets_s([path], start=START) == [0]


def test_a_day_past_the_twelfth_shows_which_comes_first():
    assert time_in_name("13-03-2027 04.30.00") == time_in_name("03-13-2027 04.30.00")
    assert time_in_name("13-03-2027 04.30.00").isoformat() == "2027-03-13T04:30:00"


def test_after_a_start_files_follow_each_other_but_an_unset_clock_keeps_its_gaps(tmp_path):
    def folder(*names):
        return [wav()(tmp_path / f"{name}.wav", noise(2)) for name in names]

    assert offsets_s(folder("a", "20200101_000000"), start=START) == [0, 2]
    assert offsets_s(folder("19700101_000312", "19700101_010312"), start=START) == [0, 3600]


def test_parts_that_carry_one_header_do_not_share_its_time(tmp_path):
    zoom, moth = wav(bext("2027-03-02", "04:30:00")), wav(audiomoth("20:30:00 01/03/2027 (UTC)"))
    parts = [zoom(tmp_path / f"ZOOM0007{part}.WAV", noise(s)) for part, s in (("", 2), ("-0001", 2), ("-0002", 1))]
    assert offsets_s(parts) == [0, 2, 4]
    assert offsets_s([moth(tmp_path / f"20270301_20{minute}00.WAV", noise(1)) for minute in (30, 31)]) == [0, 60]
    units = [wav(audiomoth("20:30:00 01/03/2027 (UTC)", n))(tmp_path / f"unit{n}.WAV", noise(n)) for n in (1, 2)]
    assert offsets_s(units) == [0, 0]


def test_the_hour_that_the_clocks_repeat_names_the_option_that_settles_it(tmp_path):
    path = wav()(tmp_path / "20271031_023000.wav", noise(1))
    first, second = (date_recordings([path], parse_zone(zone), fail)[path] for zone in ("Europe/Berlin", "+01:00"))
    assert "--timezone" in first.by
    assert second.start_sample - first.start_sample == 3600 * RATE


def test_a_header_is_read_from_a_file_that_lost_power_and_no_damage_to_it_crashes(tmp_path):
    path = wav(bext("2027-03-02", "04:30:00"), guano("2027-03-02T04:30:00"))(tmp_path / "a.wav", noise(0.1))
    whole, rng = path.read_bytes(), np.random.default_rng(0)
    path.write_bytes(whole[:4] + bytes(4) + whole[8:650] + bytes(4) + whole[654:5001])
    assert offsets_s([path]) == [0]
    for _ in range(60):
        data = np.frombuffer(whole, np.uint8).copy()
        data[rng.choice(np.r_[12:48, 360:385, 646:654, -70:0], 3)] = rng.integers(256, size=3)
        path.write_bytes(data)
        errors = []
        assert len(date_recordings([path], UTC, errors.append)) + len(errors) == 1


@pytest.mark.parametrize("seed", range(5))
def test_undated_files_move_back_until_none_overlaps_another(tmp_path, seed):
    rng = np.random.default_rng(seed)
    undated = {tmp_path / str(n): Dated(int(rng.integers(1000, 1200)), int(rng.integers(1, 30)), "") for n in range(12)}
    taken = [(start, start + 10) for start in range(900, 1200, 45)]
    moved = move_apart(undated, taken)
    spans = sorted([*taken, *((one.start_sample, one.end_sample) for one in moved.values())])
    assert (np.diff(np.ravel(spans)) >= 0).all()
    assert all(moved[path].start_sample <= one.start_sample for path, one in undated.items())


@pytest.mark.parametrize(
    ("text", "hours"), [("utc", 0), ("+08:00", 8), ("UTC-5", -5), ("-0330", -3.5), ("Asia/Tokyo", 9)]
)
def test_a_zone_is_a_name_or_an_offset(text, hours):
    assert BEGAN.astimezone(parse_zone(text)).utcoffset() == timedelta(hours=hours)


@pytest.mark.parametrize("text", ["", "Berlin", "Europe", "../etc/passwd", "+25", "x" * 500])
def test_any_other_zone_is_refused(text):
    with pytest.raises(InputError, match="--timezone is"):
        parse_zone(text)


def test_a_start_is_in_the_clocks_zone_unless_it_has_an_offset():
    assert (
        parse_start("2027-03-02 04:30", FARM_ZONE) == parse_start("2027-03-01T20:30Z", ZoneInfo("Asia/Tokyo")) == START
    )
