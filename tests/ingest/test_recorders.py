"""What the real command makes of recorders' files, on real Kafka."""

import json
import os
import shutil

import numpy as np

from flockear.audio import RATE
from flockear.chunking.chunks import SPAN, cut_chunks
from flockear.messages import Sounds
from flockear_services.streaming.bus import Record
from flockear_services.streaming.topics import AUDIO, SOUNDS
from tests.ingest.support import heard, noise, sent_chunks, write_farm, write_shared_farm
from tests.ingest.test_service import ingest
from tests.support.bus import publish
from tests.support.recorders import BEGAN, CONVENTIONS, SECONDS, audiomoth, bext, wav

START = round(BEGAN.timestamp()) * RATE
HOUR = 3600 * RATE


def test_each_recorders_file_is_dated_and_its_source_is_logged(tmp_path, service_env, kafka):
    for seed, (name, write, _) in enumerate(CONVENTIONS):
        write(tmp_path / name, noise(SECONDS, seed=seed))
    wav()(tmp_path / "19700101_000312.WAV", noise(SECONDS))
    result = ingest(service_env, "--farm", write_farm(tmp_path, a="."))
    assert [chunk.start_sample for chunk in sent_chunks(kafka)] == [START] * len(CONVENTIONS)
    *lines, error = result.stderr.decode().splitlines()
    logged = {line["file"]: line["by"] for line in map(json.loads, lines) if "by" in line}
    assert all(by in logged[str(tmp_path / name)] for name, _, by in CONVENTIONS)
    assert result.returncode == 1
    assert "the recorder's clock was not set" in error


def test_a_take_serves_two_arrays_in_the_zone_of_its_clock(tmp_path, service_env, kafka):
    samples, channels = noise(3, channels=8), {"a": [0, 1, 2, 3], "b": [7, 6, 5, 4]}
    for track in range(8):
        wav(bext("2027-03-01", "20:30:00"))(tmp_path / f"ZOOM0007_Tr{track + 1}.WAV", samples[:, track])
    assert not ingest(
        service_env, "--farm", write_shared_farm(tmp_path, ".", **channels), "--timezone", "UTC"
    ).returncode
    chunks = sent_chunks(kafka)
    assert sorted((chunk.array, chunk.start_sample) for chunk in chunks) == [("a", START), ("b", START)]
    for chunk in chunks:
        np.testing.assert_array_equal(heard([chunk]), samples[:, channels[chunk.array]])


def test_a_touched_or_copied_file_is_sent_with_its_first_time(tmp_path, service_env, kafka):
    os.utime(wav()(tmp_path / "night.wav", noise(3)), (1_700_000_003,) * 2)
    farm = write_farm(tmp_path, a=".")
    assert not ingest(service_env, "--farm", farm).returncode
    shutil.copy(tmp_path / "night.wav", tmp_path / "copy.wav")
    (tmp_path / "night.wav").touch()
    assert not ingest(service_env, "--farm", farm).returncode
    assert [chunk.start_sample for chunk in sent_chunks(kafka)] == [1_700_000_000 * RATE] * 2


def test_what_the_first_release_sent_is_not_sent_again_under_its_new_date(tmp_path, service_env, kafka):
    """It read the AudioMoth's name in the farm's zone, and dated the Zoom by its modification time."""
    moth_then, zoom_then = START - 8 * HOUR, 1_700_000_000 * RATE
    wav(audiomoth("20:30:00 01/03/2027 (UTC)"))(tmp_path / "20270301_203000.WAV", noise(12, seed=1))
    zoom = wav(bext("2027-03-03", "04:30:00"))(tmp_path / "ZOOM0007.WAV", noise(4, seed=2))
    os.utime(zoom, (1_700_000_004,) * 2)
    classified = Sounds(array="a", start_sample=moth_then, end_sample=moth_then + SPAN, model="m", sounds=[])
    waiting = [
        list(cut_chunks([noise(12, seed=1)], array="a", start_sample=moth_then))[1],  # it was stopped after this one
        *cut_chunks([noise(4, seed=2)], array="a", start_sample=zoom_then),
    ]
    publish(kafka, [Record.of(SOUNDS, classified), *(Record.of(AUDIO, chunk) for chunk in waiting)])
    wav(audiomoth("21:30:00 01/03/2027 (UTC)"))(tmp_path / "20270301_213000.WAV", noise(2, seed=3))

    for _ in range(2):
        assert not ingest(service_env, "--farm", write_farm(tmp_path, a=".")).returncode
        zoom.touch()
    starts = [chunk.start_sample for chunk in sent_chunks(kafka)[len(waiting) :]]
    assert starts == [moth_then + 2 * SPAN, START + HOUR] * 2
