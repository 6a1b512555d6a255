import os
from pathlib import Path

import av
import numpy as np
import pytest
import soundfile

from flockear.audio import RATE, Pcm
from flockear.audio.recordings import duration_s, find_recordings, read_audio
from flockear.errors import InputError

CLEAN = (np.random.default_rng(0).integers(-9000, 9000, (3 * RATE + 17, 4)) / 32768).astype(np.float32)


def write(path, audio=CLEAN, rate=RATE, subtype="PCM_16", **options):
    soundfile.write(path, audio, rate, subtype, **options)
    return path


def patch(path, offset, data):
    content = bytearray(path.read_bytes())
    content[offset : offset + len(data)] = data
    path.write_bytes(content)
    return path


def tones(rate, seconds=2):
    return 0.3 * np.sin(2 * np.pi * np.arange(seconds * rate)[:, None] / rate * [440, 1000, 2500, 3900])


@pytest.mark.parametrize("kind", ["WAV", "WAVEX", "RF64", "W64", "AIFF", "CAF"])
@pytest.mark.parametrize("subtype", ["PCM_16", "PCM_24", "PCM_32", "FLOAT", "DOUBLE"])
def test_every_header_and_sample_format_gives_the_same_audio(tmp_path, kind, subtype):
    path = write(tmp_path / "take", subtype=subtype, format=kind)
    audio = read_audio(path)
    assert audio.dtype == np.float32
    np.testing.assert_array_equal(audio, CLEAN)
    assert duration_s(path) == pytest.approx(len(CLEAN) / RATE, abs=1e-3)


@pytest.mark.parametrize("subtype", ["PCM_16", "PCM_24"])
def test_flac_is_exact(tmp_path, subtype):
    np.testing.assert_array_equal(read_audio(write(tmp_path / "a.flac", subtype=subtype)), CLEAN)


def test_unsigned_samples_are_centred(tmp_path):
    np.testing.assert_allclose(read_audio(write(tmp_path / "a.wav", subtype="PCM_U8")), CLEAN, atol=1 / 128)


@pytest.mark.parametrize(("name", "subtype"), [("a.mp3", "MPEG_LAYER_III"), ("a.ogg", "VORBIS"), ("a.ogg", "OPUS")])
def test_lossy_formats_keep_their_time_and_channels(tmp_path, name, subtype):
    audio = read_audio(write(tmp_path / name, tones(48_000)[:, :2], 48_000, subtype))
    np.testing.assert_allclose(audio[1000:30_000], tones(RATE)[1000:30_000, :2], atol=0.05)


@pytest.mark.parametrize("rate", [22_050, 44_100, 48_000, 96_000])
def test_other_rates_match_the_same_sound_taken_at_16_khz(tmp_path, rate):
    audio = read_audio(write(tmp_path / "a.wav", tones(rate), rate, "PCM_24"))
    assert len(audio) == 2 * RATE
    np.testing.assert_allclose(audio[200:-200], tones(RATE)[200:-200], atol=1e-3)


@pytest.mark.parametrize("length", [0, 16_000, 0x7FFFFFFF, 0xFFFFFFFF])
def test_a_wrong_length_from_a_pipe_or_a_power_cut_loses_nothing(tmp_path, length):
    path = patch(write(tmp_path / "a.wav"), 40, length.to_bytes(4, "little"))
    patch(path, 4, min(length + 36, 0xFFFFFFFF).to_bytes(4, "little"))
    np.testing.assert_array_equal(read_audio(path), CLEAN)
    assert duration_s(path) == pytest.approx(3, abs=0.01)


def test_rf64_with_no_length_loses_nothing(tmp_path):
    path = patch(write(tmp_path / "a.wav", format="RF64"), 20, bytes(24))
    np.testing.assert_array_equal(read_audio(path), CLEAN)


def test_a_tag_after_the_audio_is_not_heard(tmp_path):
    path = write(tmp_path / "a.wav")
    path.write_bytes(path.read_bytes() + b"TAG" + b"x" * 125)
    np.testing.assert_array_equal(read_audio(path), CLEAN)


@pytest.mark.parametrize(("name", "size"), [("a.wav", 200_001), ("a.wav", 44 + 256 * 1024 + 3), ("a.flac", 200_001)])
def test_a_file_cut_short_gives_what_it_holds(tmp_path, name, size):
    path = write(tmp_path / name)
    os.truncate(path, size)
    audio = read_audio(path)
    assert len(audio) > 20_000
    np.testing.assert_array_equal(audio, CLEAN[: len(audio)])


@pytest.mark.parametrize(("offset", "size"), [(100_000, 100), (100_000, 70_000), (200_000, 100), (200_000, 40_000)])
def test_damage_inside_a_flac_file_is_not_passed_over(tmp_path, offset, size):
    path = patch(write(tmp_path / "a.flac"), offset, bytes(size))
    with pytest.raises(InputError, match=r"a\.flac: the audio is damaged at [01]\.\d s"):
        read_audio(path)


@pytest.mark.parametrize("rate", [RATE, 48_000])
def test_samples_that_are_not_finite_become_silence(tmp_path, rate):
    broken, mended = CLEAN.copy(), CLEAN.copy()
    broken[100], mended[100] = [np.nan, np.inf, -np.inf, 3e38], 0
    audio = [read_audio(write(tmp_path / "a.wav", version, rate, "FLOAT")) for version in (broken, mended)]
    np.testing.assert_array_equal(*audio)


def test_channels_are_picked_in_the_order_given(tmp_path):
    wide = np.random.default_rng(0).uniform(-1, 1, (2000, 72)).astype(np.float32)
    path = write(tmp_path / "a.wav", wide, subtype="FLOAT")
    np.testing.assert_array_equal(read_audio(path, [71, 1, 2, 7]), wide[:, [71, 1, 2, 7]])
    np.testing.assert_array_equal(read_audio(path), wide[:, :64])


@pytest.mark.parametrize(("rate", "kind", "subtype"), [(RATE, "WAV", "PCM_16"), (48_000, "RF64", "PCM_24")])
def test_sixty_four_channels_keep_their_order(tmp_path, rate, kind, subtype):
    gains = np.linspace(0.1, 1, 64)
    audio = read_audio(write(tmp_path / "a.wav", tones(rate, 1)[:, :1] * gains, rate, subtype, format=kind))
    np.testing.assert_allclose(Pcm.from_audio(audio).audio()[200:-200], tones(RATE, 1)[200:-200, :1] * gains, atol=1e-3)


@pytest.mark.parametrize("frames", [1, 3, 100])
def test_a_very_short_file_is_read(tmp_path, frames):
    np.testing.assert_array_equal(read_audio(write(tmp_path / "a.wav", CLEAN[:frames])), CLEAN[:frames])


@pytest.mark.parametrize("name", ["pipe:0", "04:30 é %d?.wav", "-", "really-a-wav.mp3"])
def test_any_name_is_only_a_name(tmp_path, monkeypatch, name):
    monkeypatch.chdir(tmp_path)
    write(tmp_path / name, format="WAV")
    np.testing.assert_array_equal(read_audio(Path(name)), CLEAN)


def write_video(path):
    with av.open(path, "w", format="avi") as container:
        stream = container.add_stream("mpeg4", width=16, height=16)
        container.mux(stream.encode(av.VideoFrame(16, 16)) + stream.encode())


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda path: None, "No such file"),
        (Path.touch, "the file is empty"),
        (Path.mkdir, "Is a directory"),
        (lambda path: path.write_text("time,cage\n" * 500), "not audio"),
        (lambda path: path.write_bytes(np.random.default_rng(1).bytes(50_000)), "not audio"),
        (lambda path: path.write_text("ffconcat version 1.0\nfile other.wav\n"), "not audio"),
        (lambda path: os.truncate(write(path), 30), "not audio"),
        (lambda path: write(path, CLEAN[:0]), "holds no audio"),
        (lambda path: write(path, CLEAN[:, :2]), r"has 2 channels, but the array uses channels \[0, 1, 2, 3\]"),
        (lambda path: write(path, rate=1), "rate is 1 Hz"),
        (write_video, "no audio track"),
    ],
)
def test_a_bad_file_is_named_with_its_cause(tmp_path, make, cause):
    write(tmp_path / "other.wav")
    make(tmp_path / "bad.wav")
    with pytest.raises(InputError, match=rf"^\S+bad\.wav: .*{cause}"):
        read_audio(tmp_path / "bad.wav", [0, 1, 2, 3])


def test_folders_give_their_audio_files_once_and_in_order(tmp_path):
    for name in ["b.WAV", "a.flac", "._a.flac", "notes.txt", "day2/c.wav", ".Trash/d.wav"]:
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).touch()
    found = find_recordings([tmp_path, tmp_path / "b.WAV", tmp_path / "notes.txt"])
    assert [str(path.relative_to(tmp_path)) for path in found] == ["a.flac", "b.WAV", "day2/c.wav", "notes.txt"]


def test_a_folder_without_recordings_is_an_error(tmp_path):
    with pytest.raises(InputError, match="holds no recordings"):
        find_recordings([tmp_path])


def test_tags_that_are_not_utf_8_do_not_stop_a_recording_from_being_read(tmp_path):
    path = tmp_path / "tagged.wav"
    with soundfile.SoundFile(path, "w", RATE, 1, "PCM_16") as file:
        file.title = "Hxhnerstall"
        file.write(np.full(RATE, 0.25))
    path.write_bytes(path.read_bytes().replace(b"Hxhnerstall", "Hühnerstall".encode("latin-1")))
    assert len(read_audio(path)) == RATE
