import os
import time
from datetime import UTC

import pytest
import soundfile

from flockear.audio import RATE
from flockear_services.ingest.recording_series import RecordingSeries
from tests.ingest.support import array, noise

ENDED_S = 1_800_000_000


def folder_of(path, **seconds):
    for name, length_s in seconds.items():
        soundfile.write(path / f"{name}.wav", noise(length_s), RATE)
        os.utime(path / f"{name}.wav", (ENDED_S, ENDED_S))
    return path


def spans_s(folder, start=None, **options):
    chunks = RecordingSeries(folder, array("."), UTC, start).chunks(pytest.fail, **options)
    return [(chunk.start_sample / RATE, chunk.seconds) for chunk in chunks]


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
