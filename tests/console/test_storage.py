import errno
import random
import shutil
import time
from datetime import UTC, datetime
from pathlib import Path
from zoneinfo import ZoneInfo

import pytest
from prometheus_client import REGISTRY

from flockear.audio import RATE
from flockear.errors import InputError
from flockear_services.console.folder import Folder
from flockear_services.console.intake import Intake
from flockear_services.console.retention import evict, stored_bytes
from flockear_services.console.reviews import set_verdict, sync_verdicts
from flockear_services.console.schema import FORMAT
from flockear_services.console.sounds import add_clip, add_located, night_of, read_clip
from tests.console.site import make_clip, stored
from tests.outbreaks.barn import SICK, START, cough


def kept(folder):
    ids = [row["id"] for row in folder.db.execute("SELECT id FROM sounds WHERE network IS NOT NULL ORDER BY id")]
    assert sorted(int(path.stem) for path in folder.path.glob("clips/*/*")) == ids
    return ids


def test_clips_and_cages_meet_in_any_order_and_any_number_of_times(folder):
    coughs = [cough(START + second) for second in range(20)]
    arrivals = [(add_located, one) for one in coughs] + [(add_clip, make_clip(one.start_sample)) for one in coughs]
    for add, message in random.Random(0).sample(arrivals * 3, 3 * len(arrivals)):
        add(folder, message, UTC)
    rows = folder.db.execute("SELECT * FROM sounds ORDER BY start_sample").fetchall()
    assert [(row["cage"], read_clip(folder, row["id"])) for row in rows] == [
        (SICK, make_clip(one.start_sample)) for one in coughs
    ]
    assert len(kept(folder)) == 20


def test_a_night_is_not_split_at_midnight():
    zone = ZoneInfo("Asia/Shanghai")
    samples = [int(datetime(2026, 3, *at, tzinfo=zone).timestamp()) * RATE for at in ((1, 22), (2, 5), (2, 13))]
    assert [night_of(sample, zone) for sample in samples] == ["2026-03-01", "2026-03-01", "2026-03-02"]


def test_the_oldest_go_first_a_spikes_coughs_last_and_reviewed_ones_never(console):
    folder = console.folder
    ids = [stored(folder, START + second) for second in range(10)]
    set_verdict(folder, ids[0], "noise")
    set_verdict(folder, ids[2], "dismissed")
    sync_verdicts(folder, console.store, 10)
    add_located(folder, cough(START + 1), UTC)
    limit = stored_bytes(folder) // 2
    assert evict(folder, arrived_before_s=0, max_bytes=limit, spiking=[SICK]) == stored_bytes(folder) <= limit
    left = kept(folder)
    assert len(left) >= 4
    assert left == ids[:2] + ids[2 - len(left) :]
    assert sum(path.stat().st_size for path in folder.path.glob("clips/*/*")) <= limit
    evict(folder, arrived_before_s=0, max_bytes=0, spiking=[SICK])
    assert kept(folder) == ids[:1]


def test_unreviewed_clips_expire(folder):
    old, reviewed = stored(folder, START), stored(folder, START + 1)
    set_verdict(folder, reviewed, "cough")
    cutoff_s, new = time.time(), stored(folder, START + 2)
    evict(folder, arrived_before_s=cutoff_s, max_bytes=10**9)
    assert kept(folder) == [reviewed, new]
    assert read_clip(folder, old) is None


def test_a_full_disk_drops_clips_makes_room_and_recovers(console, monkeypatch):
    folder, intake = console.folder, Intake(console.folder, console.store, days=1, mib=100)
    _, reviewed = stored(folder, START), stored(folder, START + 1)
    set_verdict(folder, reviewed, "cough")
    dropped, usage = REGISTRY.get_sample_value("flockear_console_dropped_total"), shutil.disk_usage(folder.path)
    with monkeypatch.context() as patch:
        patch.setattr(shutil, "disk_usage", lambda _: usage._replace(free=0))
        intake.add_clip(make_clip((START + 2) * RATE))
        intake.sweep()
    assert kept(folder) == [reviewed]

    def fill_up(path, data):
        path.write_text("half")
        raise OSError(errno.ENOSPC, "No space left on device")

    with monkeypatch.context() as patch:
        patch.setattr(Path, "write_bytes", fill_up)
        intake.add_clip(make_clip((START + 3) * RATE))
    assert kept(folder) == [reviewed]
    assert REGISTRY.get_sample_value("flockear_console_dropped_total") == dropped + 2
    intake.add_clip(make_clip((START + 4) * RATE))
    assert len(kept(folder)) == 2


def test_a_later_releases_or_a_damaged_database_is_refused(folder, tmp_path):
    folder.db.execute(f"PRAGMA user_version = {FORMAT + 1}")
    with pytest.raises(InputError, match=f"format {FORMAT + 1}"):
        Folder(folder.path)
    (tmp_path / "console.sqlite").write_text("not a database, though long enough to have a header")
    with pytest.raises(InputError, match="not a database"):
        Folder(tmp_path)
