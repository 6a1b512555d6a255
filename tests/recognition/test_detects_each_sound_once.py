import msgspec
import numpy as np
import pytest

from flockear.audio import RATE
from flockear.recognition.energy_detector import detect, find_sounds
from flockear.simulation.rooms import Room
from tests.recognition.audio import add, chunks_of, hiss, sound_of

COUGH = sound_of("cough")


def onsets_s(audio):
    return [start / RATE for chunk in chunks_of(audio) for start, _ in detect(chunk)]


def test_a_sound_is_found_with_its_start_and_end():
    ((start, end),) = detect(chunks_of(add(hiss(4), 2, COUGH))[0])
    assert start / RATE == pytest.approx(2, abs=0.03)
    assert (end - len(COUGH)) / RATE == pytest.approx(2, abs=0.05)


@pytest.mark.parametrize("seed", range(60))
def test_a_sound_at_a_chunk_edge_is_found_once_though_the_floor_differs_on_each_side(seed):
    rng = np.random.default_rng(seed)
    audio = hiss(10, 2, seed)
    audio *= np.interp(np.arange(len(audio)) / RATE, [0, 4, 6, 10], [rng.uniform(0.2, 4), 1, 1, rng.uniform(0.2, 4)])[
        :, None
    ]
    add(audio, 5 + rng.uniform(-0.06, 0.03), sound_of("cough", seed), snr_db=rng.uniform(9, 30))
    assert len([onset for onset in onsets_s(audio) if 4.5 < onset < 5.6]) == 1


def test_chunks_give_the_onsets_that_the_whole_recording_gives():
    rng, audio = np.random.default_rng(0), hiss(120, 2)
    for seed, at_s in enumerate(rng.uniform(0, 119, 300)):
        add(audio, at_s, sound_of(("cough", "normal", "noise")[seed % 3], seed), snr_db=rng.uniform(3, 30))
    whole = [sound.start / RATE for sound in find_sounds(audio.T, slice(0, len(audio)))]
    assert len(whole) > 100
    assert onsets_s(audio) == whole


@pytest.mark.parametrize("gain", [1e-3, 0.1, 30])
def test_gain_changes_nothing(gain):
    audio = add(add(hiss(7), 1, COUGH), 6, COUGH, snr_db=10)
    assert onsets_s(audio * np.float32(gain)) == onsets_s(audio) == pytest.approx([1, 6], abs=0.05)


def test_the_time_of_day_changes_nothing():
    audio, start = add(hiss(4), 2, COUGH), 1_800_000_000 * RATE + 77
    assert np.array_equal(np.subtract(detect(chunks_of(audio, start)[0]), start), detect(chunks_of(audio)[0]))


def test_the_floor_is_followed_as_fans_speed_up():
    audio = hiss(20) * np.geomspace(1, 30, 20 * RATE, dtype=np.float32)[:, None]
    add(add(audio, 1, COUGH, snr_db=15), 18, COUGH, snr_db=42)
    assert onsets_s(audio) == pytest.approx([1, 18], abs=0.05)


def test_a_train_of_bursts_in_a_room_is_split():
    audio, times_s = hiss(5), [1 + 0.33 * step for step in range(7)]
    for at_s in times_s:
        add(audio, at_s, Room().hear(COUGH, (5, 5, 1), (6, 5, 2))[:, 0], snr_db=25)
    assert onsets_s(audio) == pytest.approx(times_s, abs=0.05)


def test_an_echo_is_not_another_sound():
    audio = add(hiss(4), 1, COUGH, snr_db=30)
    echo_s = 1.15 + len(COUGH) / RATE
    assert len(onsets_s(add(audio.copy(), echo_s, COUGH, snr_db=18))) == 1
    assert len(onsets_s(add(audio.copy(), echo_s + 0.5, COUGH, snr_db=18))) == 2


def test_one_clear_channel_is_enough_unless_it_is_faulty():
    (chunk,) = chunks_of(add(hiss(4, 8), 2, COUGH, snr_db=10, channel=[5]))
    assert len(detect(chunk)) == 1
    assert detect(msgspec.structs.replace(chunk, faults={5: "noisy"})) == []


def test_steady_noise_holds_no_sound_even_with_an_offset():
    assert onsets_s(hiss(60, 4) + np.float32(0.3)) == []
