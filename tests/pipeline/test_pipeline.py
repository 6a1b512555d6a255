import os
import threading

import numpy as np
import pytest
import soundfile

from flockear.audio import RATE
from flockear.audio.dating import Dated
from flockear.chunking.chunks import SPAN
from flockear.errors import InputError
from flockear.farm.file import load_farm
from flockear.pipeline import stages as pipeline
from flockear.pipeline.recording import Recording
from flockear.pipeline.settings import Settings
from flockear.pipeline.stages import GROUP_BYTES
from tests.cli.test_analyze_command import flockear

UNDATED = Dated(0, 0, "nothing")


def hiss(path, chunks):
    soundfile.write(path, np.random.default_rng(0).normal(0, 0.01, chunks * SPAN), RATE, "PCM_16")
    return path.read_bytes()


def test_the_findings_do_not_depend_on_how_chunks_are_grouped(tmp_path, monkeypatch):
    assert flockear("simulate", tmp_path, "--minutes", 0.6).exit_code == 0
    farm = load_farm(tmp_path / "farm.yaml")
    recording, runs = Recording(tmp_path / "h1-a1.wav", [farm.site(None).array], UNDATED), []
    for size in (0, 2_000_000, GROUP_BYTES):
        monkeypatch.setattr(pipeline, "GROUP_BYTES", size)
        runs.append(list(Settings(farm).run(recording)))
    assert any(findings.located for findings in runs[0])
    assert runs[0] == runs[1] == runs[2]


def test_the_audio_before_damage_is_analysed(tmp_path):
    path = tmp_path / "damaged.flac"
    data = hiss(path, 8)
    path.write_bytes(data[: len(data) // 2] + data[len(data) // 2 + 20_000 :])
    starts = []
    with pytest.raises(InputError, match="damaged"):
        starts.extend(found.sounds.start_sample for found in Settings(None).run(Recording(path, [], UNDATED)))
    assert starts == [0, SPAN, 2 * SPAN]


def test_a_pipe_gives_findings_while_it_is_still_open(tmp_path):
    data, pipe, heard = hiss(tmp_path / "hiss.wav", 24), tmp_path / "pipe", threading.Event()
    os.mkfifo(pipe)

    def record():
        with pipe.open("wb") as file:
            file.write(data[: len(data) // 3])
            if heard.wait(30):
                file.write(data[len(data) // 3 :])

    threading.Thread(target=record, daemon=True).start()
    seconds = 0
    for findings in Settings(None).run(Recording(pipe, [], UNDATED)):
        heard.set()
        seconds += findings.sounds.seconds
    assert seconds == 24 * SPAN / RATE
