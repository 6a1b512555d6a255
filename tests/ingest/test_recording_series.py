import os
import shutil
import time
from datetime import UTC

import numpy as np
import pytest
import soundfile

from flockear.audio import RATE
from flockear.chunking.chunks import SPAN
from flockear_services.ingest.ledger import Earlier, Ledger
from flockear_services.ingest.recording_series import RecordingSeries
from flockear_services.ingest.sources import find_source
from tests.ingest.support import array, noise
from tests.support.recorders import info, wav

ENDED_S = 1_800_000_000


def folder_of(path, **seconds):
    for name, length_s in seconds.items():
        soundfile.write(path / f"{name}.wav", noise(length_s, seed=ord(name[0])), RATE)
        touch(path / f"{name}.wav", 0)
    return path


def touch(path, later_s):
    os.utime(path, (ENDED_S + later_s,) * 2)


def spans_s(folder, start=None, ledger=None, **options):
    series = RecordingSeries(find_source(array("."), folder), UTC, pytest.fail, start=start, **options)
    for sent in series.date(ledger):
        ledger.files[sent.digest] = sent
    return [(chunk.start_sample / RATE, chunk.seconds) for chunk in series.chunks()]


@pytest.fixture
def ledger():
    return Ledger(earlier={"a": Earlier.of("a", [])})


def test_named_files_go_in_the_order_of_their_times(tmp_path):
    folder = folder_of(tmp_path, a_20270115_080010=1, b_20270115_080000=2)
    assert spans_s(folder) == [(ENDED_S, 2), (ENDED_S + 10, 1)]


def test_files_copied_at_one_moment_do_not_overlap(tmp_path):
    folder = folder_of(tmp_path, a=2, b=2, c=1)
    assert spans_s(folder) == [(ENDED_S - 5, 2), (ENDED_S - 3, 2), (ENDED_S - 1, 1)]


def test_with_a_start_files_follow_each_other(tmp_path):
    assert spans_s(folder_of(tmp_path, a=6, b=1), 100 * RATE) == [(100, 5), (105, 1), (106, 1)]


@pytest.mark.parametrize(("began_s_ago", "waits_s"), [(1000, [5.75, 10.75, 12]), (7, [-1.25, 3.75, 5])])
def test_real_time_starts_an_old_recording_now_and_catches_up_with_a_current_one(tmp_path, began_s_ago, waits_s):
    class Waits(list):
        wait = list.append

    waits = Waits()
    spans_s(folder_of(tmp_path, a=12), round((time.time() - began_s_ago) * RATE), paced_until=waits)
    assert waits == pytest.approx(waits_s, abs=1)


def test_an_undated_file_keeps_its_time_when_touched_copied_renamed_or_tagged(tmp_path, ledger):
    first = spans_s(folder_of(tmp_path, a=2, b=2), ledger=ledger)
    assert first == [(ENDED_S - 4, 2), (ENDED_S - 2, 2)]
    touch(tmp_path / "a.wav", 500)
    shutil.copy(tmp_path / "a.wav", tmp_path / "copy.wav")
    (tmp_path / "b.wav").unlink()
    wav(info(ICMT="the first night"))(tmp_path / "renamed.wav", noise(2, seed=ord("b")))
    assert spans_s(tmp_path, ledger=ledger) == first


def test_a_file_that_was_still_growing_keeps_its_time_and_another_of_its_name_does_not(tmp_path, ledger):
    assert spans_s(folder_of(tmp_path, a=3), ledger=ledger) == [(ENDED_S - 3, 3)]
    wav()(tmp_path / "a.wav", np.vstack([noise(3, seed=ord("a")), noise(4)]))
    touch(tmp_path / "a.wav", 60)
    assert spans_s(tmp_path, ledger=ledger) == [(ENDED_S - 3, 5), (ENDED_S + 2, 2)]
    touch(wav()(tmp_path / "a.wav", noise(4)), 100)
    assert spans_s(tmp_path, ledger=ledger) == [(ENDED_S + 96, 4)]


def test_a_new_undated_file_keeps_clear_of_one_that_was_sent(tmp_path, ledger):
    spans_s(folder_of(tmp_path, a=2), ledger=ledger)
    assert spans_s(folder_of(tmp_path, b=3), ledger=ledger) == [(ENDED_S - 5, 3), (ENDED_S - 2, 2)]


def test_files_that_say_their_time_stay_apart_although_they_sound_alike(tmp_path, ledger):
    folder = folder_of(tmp_path, a=1, a_20270115_090000=1, a_20270115_100000=1)
    assert len(spans_s(folder, ledger=ledger)) == 3


@pytest.mark.parametrize("seed", range(5))
def test_what_was_sent_earlier_is_known_by_the_exact_start_of_a_chunk(seed):
    random = np.random.default_rng(seed)
    starts = (random.integers(0, 3, 40) * RATE + random.integers(0, 30, 40) * SPAN).tolist()
    earlier = Earlier.of("a", [(start, start + SPAN) for start in starts])
    for start in range(0, 32 * SPAN, RATE):
        end = start
        while end in starts:
            end += SPAN
        assert earlier.sent_until(start) == (end if start in starts else 0)
