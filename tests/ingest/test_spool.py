import shutil

import pytest
from prometheus_client import REGISTRY

from flockear.chunking.chunks import cut_chunks
from flockear.errors import InputError
from flockear.messages import Chunk, decode
from flockear_services.ingest.spool import Spool
from flockear_services.streaming.topics import MIB
from tests.ingest.support import noise

CHUNKS = list(cut_chunks([noise(40) / 32768], array="a"))


def drain(spool):
    chunks = []
    while oldest := spool.oldest():
        chunks.append(decode(oldest[1], Chunk))
        spool.remove(oldest[0])
    return chunks


def dropped_s(array):
    return REGISTRY.get_sample_value("flockear_ingest_dropped_seconds_total", {"array": array})


def on_disk(folder):
    return sum(path.stat().st_size for path in folder.rglob("*") if path.is_file())


def test_the_disk_is_spared_while_kafka_keeps_up(tmp_path):
    spool = Spool(tmp_path, "a", 4 * MIB)
    for chunk in CHUNKS:
        spool.put(chunk)
        assert on_disk(tmp_path) == 0
        assert drain(spool) == [chunk]


def test_a_full_spool_drops_the_oldest_and_the_rest_survives_a_restart(tmp_path):
    spool = Spool(tmp_path, "full", 4 * MIB)
    spool.used_until = 1_800_000_000 * 16_000 + 1
    for chunk in CHUNKS:
        spool.put(chunk)
        assert on_disk(tmp_path) <= 4 * MIB
    assert dropped_s("full") == 15
    spool.clock.close()
    (tmp_path / "full/partial").write_bytes(b"cut off by the kill")
    spool = Spool(tmp_path, "full", 4 * MIB)
    assert spool.used_until == 1_800_000_000 * 16_000 + 1
    assert drain(spool) == CHUNKS[3:]
    assert on_disk(tmp_path) == 0


def test_what_the_disk_loses_or_refuses_is_counted(tmp_path):
    spool = Spool(tmp_path, "lost", 4 * MIB)
    spool.put(CHUNKS[0])
    spool.save()
    shutil.rmtree(tmp_path / "lost")
    spool.put(CHUNKS[1])
    assert drain(spool) == []
    assert dropped_s("lost") == 10


def test_a_second_process_for_one_array_is_refused(tmp_path):
    first = Spool(tmp_path, "a", MIB)
    with pytest.raises(InputError, match=f"already ingesting array {first.array}"):
        Spool(tmp_path, "a", MIB)


def test_a_later_format_is_refused(tmp_path):
    (tmp_path / "a").mkdir()
    (tmp_path / "a" / f"{0:015}-{9:015}.v2").touch()
    with pytest.raises(InputError, match="later release"):
        Spool(tmp_path, "a", MIB)
