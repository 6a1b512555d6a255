import numpy as np
import pytest
import soundfile

from flockear.audio import RATE
from flockear.errors import InputError
from flockear.simulation.sounds import band_level
from flockear.training.recorded_sounds import RecordedSounds


def record(path, hz, beeps, rate=RATE):
    """A beep of 0.2 s each second, over hiss and mains hum."""
    times = np.arange(beeps * rate) / rate
    beeping = 0.2 * np.sin(2 * np.pi * hz * times) * (np.abs(times % 1 - 0.5) < 0.1)
    background = 0.2 * np.sin(2 * np.pi * 50 * times) + np.random.default_rng(0).normal(0, 0.003, len(times))
    path.parent.mkdir(exist_ok=True)
    soundfile.write(path, beeping + background, rate)


def pitch_hz(sound):
    return np.abs(np.fft.rfft(sound, RATE)).argmax()


def test_sounds_are_cut_from_subfolders_without_their_hum(tmp_path):
    record(tmp_path / "Cough" / "long.WAV", 1000, 35, rate=44_100)
    record(tmp_path / "normal" / "clip.flac", 2000, 1)
    (tmp_path / "normal" / "notes.txt").write_text("not audio")
    recorded = RecordedSounds(tmp_path)
    assert [len(sounds) for sounds in recorded.sounds.values()] == [35, 1, 0]
    for sound in recorded.sounds["cough"]:
        assert 0.2 < len(sound) / RATE < 0.3
        assert (pitch_hz(sound), band_level(sound), sound.std()) == pytest.approx((1000, 1, 1), rel=0.02)
    assert recorded.missing == ["noise"]
    assert recorded("noise", np.random.default_rng(0)).any()


def test_a_split_takes_only_its_rows(tmp_path):
    record(tmp_path / "a.wav", 1000, 3)
    record(tmp_path / "b.wav", 2000, 3)
    (tmp_path / "files.csv").write_text("File;Label;Split\na.wav;cough;train\nb.wav;Cough;Test\n")
    assert [pitch_hz(sound) for sound in RecordedSounds(tmp_path, "test").sounds["cough"]] == [2000] * 3
    with pytest.raises(InputError, match="no recording in the split 'val'"):
        RecordedSounds(tmp_path, "val")


def test_a_folder_with_nothing_to_take_is_refused(tmp_path):
    with pytest.raises(InputError, match="holds no recordings"):
        RecordedSounds(tmp_path)
    record(tmp_path / "cough" / "steady.wav", 0, 3)
    with pytest.raises(InputError, match="no sound stands"):
        RecordedSounds(tmp_path)
    (tmp_path / "files.csv").write_text("file,label\ncough/steady.wav,purr\n")
    with pytest.raises(InputError, match=r"line 2: .*'purr'"):
        RecordedSounds(tmp_path)
