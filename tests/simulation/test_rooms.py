import numpy as np
import pyroomacoustics
import pytest
from scipy import signal

from flockear.audio import RATE
from flockear.simulation.fans import fan_noise
from flockear.simulation.rooms import LATENCY, Room
from flockear.simulation.sounds import band_level

MICS = np.array([[8, 5, 2.7], [10, 4, 0.4], [13, 5, 0.4], [16, 4, 2.7]])
SOURCE = np.array([9, 5.5, 1.0])


@pytest.mark.parametrize("temperature_c", [0, 20, 35])
def test_the_direct_sound_arrives_on_time_to_a_tenth_of_a_sample(temperature_c):
    corner = np.array([-7, -4, 0])
    room = Room(temperature_c=temperature_c, corner_m=tuple(corner), order=0, rt60_s=0.1)
    assert room.speed_m_s == pytest.approx(331.3 * np.sqrt(1 + temperature_c / 273.15), rel=0.005)
    heard = room.hear(np.eye(1, 100, 50, np.float32)[0], SOURCE + corner, MICS + corner)
    fine = signal.resample(heard, 32 * len(heard))
    distances_m = np.linalg.norm(MICS - SOURCE, axis=1)
    assert fine.argmax(axis=0) / 32 - 50 == pytest.approx(distances_m / room.speed_m_s * RATE, abs=0.1)
    assert fine.max(axis=0) == pytest.approx(1 / distances_m, rel=0.1)


def test_early_echoes_are_those_of_pyroomacoustics():
    room = Room(rt60_s=0.6)
    absorption, _ = pyroomacoustics.inverse_sabine(0.6, room.size_m)
    walls = pyroomacoustics.Material(1 - np.exp(-absorption))
    box = pyroomacoustics.ShoeBox(room.size_m, RATE, materials=walls, max_order=8, temperature=20, humidity=60)
    box.add_source(SOURCE).add_microphone_array(MICS.T).compute_rir()
    early = slice(LATENCY + RATE // 20)
    for ours, (theirs,) in zip(room.response(SOURCE, MICS).T, box.rir, strict=True):
        assert np.corrcoef(ours[early], theirs[early])[0, 1] > 0.98


@pytest.mark.parametrize("rt60_s", [0.2, 0.5, 1.2])
def test_echoes_last_as_long_as_asked(rt60_s):
    for channel in Room(rt60_s=rt60_s).response(SOURCE, MICS).T:
        assert pyroomacoustics.experimental.measure_rt60(channel, RATE, decay_db=30) == pytest.approx(rt60_s, rel=0.15)


def test_late_echoes_are_alike_only_on_microphones_that_are_close():
    tail = Room(rt60_s=1).response(SOURCE, [MICS[0], MICS[0] + [0.02, 0, 0], MICS[3]])[4000:]
    low = signal.sosfilt(signal.butter(6, 1500, fs=RATE, output="sos"), tail, axis=0)
    _, near, far = np.corrcoef(low.T)[0]
    assert near > 0.9
    assert abs(far) < 0.2


def test_a_source_outside_the_room_is_refused():
    with pytest.raises(ValueError, match="is not in Room"):
        Room().response([-1, 2, 2], MICS)


def test_fans_are_steady_at_unit_level():
    fans = fan_noise(Room(), MICS, np.random.default_rng(0))
    blocks = np.array([next(fans) for _ in range(40)])
    assert np.mean([band_level(channel) for channel in np.concatenate(blocks).T]) == pytest.approx(1, rel=0.03)
    quarters = np.diff(blocks, axis=1, prepend=blocks[:, :1]).reshape(40, 4, -1).std(axis=(0, 2))
    assert np.ptp(quarters) < 0.04 * quarters.mean()
