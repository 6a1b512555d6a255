import numpy as np
import pytest
import soundfile

from flockear.audio import RATE
from flockear.audio.channels import share, union
from flockear.audio.recordings import find_recordings, read_audio
from flockear.audio.takes import Take, group_takes
from flockear.errors import InputError
from tests.ingest.support import noise
from tests.support.recorders import bext, wav

SAMPLES = noise(2.5, 6)
BROADCAST = wav(bext("2027-03-02", "04:30:00"))


def split(folder, write=BROADCAST, **tracks):
    for name, channels in tracks.items():
        write(folder / f"{name}.WAV", SAMPLES[:, channels])
    return group_takes(find_recordings([folder]))


@pytest.mark.parametrize(
    ("write", "tracks"),
    [
        (wav(), {f"ZOOM0007_Tr{n + 1}": [n] for n in range(6)}),
        (wav(), {"ZOOM0007_LR": [4, 5], "ZOOM0007_Tr12": [0, 1], "ZOOM0007_Tr3": [2], "ZOOM0007_Tr4": [3]}),
        (wav(), {"S1-T001_Tr1_2": [0, 1], "S1-T001_Tr9": [2], "S1-T001_Tr10": [3], "S1-T001_Tr11_12": [4, 5]}),
        (wav(), {f"night_ch{n + 1}": [n] for n in range(6)}),
        (wav(), {f"S1-T001_Tr{name}": [n] for n, name in enumerate(["1", "2", "3", "4", "1_D", "2_D"])}),
        (BROADCAST, {"TASCAM_0001S12": [0, 1], "TASCAM_0001S34": [2, 3], "TASCAM_0001S56": [4, 5]}),
        (BROADCAST, {"TASCAM_0001_1-2": [0, 1], "TASCAM_0001_3": [2], "TASCAM_0001_4": [3], "TASCAM_0001_5-6": [4, 5]}),
        (BROADCAST, {f"TRACK0{n + 1}": [n] for n in range(6)}),
    ],
)
def test_a_take_of_several_files_reads_as_one(tmp_path, write, tracks):
    (take,) = split(tmp_path, write, **tracks)
    np.testing.assert_array_equal(read_audio(take) * 32768, SAMPLES)
    np.testing.assert_array_equal(read_audio(take.tracks[1], [5, 0, 3, 1]) * 32768, SAMPLES[:, [5, 0, 3, 1]])


def test_takes_and_parts_that_only_look_like_tracks_stay_apart(tmp_path):
    for number in 1, 2:
        wav()(tmp_path / f"night_{number}.wav", SAMPLES)
        wav(bext("2027-03-02", f"04:3{number}:00"))(tmp_path / f"take_0{number}.wav", SAMPLES)
        BROADCAST(tmp_path / f"part_0{number}.wav", SAMPLES[: RATE // number])
    found = split(
        tmp_path,
        **{f"ZOOM000{take}_Tr{n}{part}": [0] for take, part in [("7", ""), ("7", "-0002"), ("8", "")] for n in (1, 2)},
    )
    assert [len(one.tracks) if isinstance(one, Take) else 1 for one in found] == [2] * 3 + [1] * 6


def test_a_track_that_ends_early_or_has_more_bits_loses_nothing_of_the_others(tmp_path):
    soundfile.write(tmp_path / "a_Tr2.WAV", SAMPLES[:20_000, 1], RATE, "PCM_24")
    (take,) = split(tmp_path, a_Tr1=[0])
    expected = SAMPLES[:, :2].copy()
    expected[20_000:, 1] = 0
    np.testing.assert_array_equal(read_audio(take) * 32768, expected)


def test_a_missing_or_broken_track_is_named(tmp_path):
    (take,) = split(tmp_path, a_Tr1=[0], a_Tr2=[1], a_Tr4=[3])
    with pytest.raises(InputError, match=r"a_Tr2\.WAV, \S+a_Tr4\.WAV: it has 3 channels"):
        read_audio(take, [0, 1, 2, 3])
    (tmp_path / "a_Tr3.WAV").touch()
    with pytest.raises(InputError, match=r"a_Tr3\.WAV: the file is empty"):
        read_audio(tmp_path / "a_Tr1.WAV", [0, 1, 2, 3])


def test_arrays_that_share_a_source_each_get_their_channels_from_one_reading():
    lists, read = [[3, 0], [5], [0, 1]], []

    def blocks():
        for block in np.array_split(SAMPLES[:, union(lists)], 20):
            read.append(block)
            yield block

    turns = [
        (number, block, len(read)) for number, block in share(blocks(), lists, lambda n, own: ((n, b) for b in own))
    ]
    assert [count for _, _, count in turns] == np.repeat(range(1, 21), 3).tolist()
    for number, channels in enumerate(lists):
        np.testing.assert_array_equal(np.vstack([b for n, b, _ in turns if n == number]), SAMPLES[:, channels])
