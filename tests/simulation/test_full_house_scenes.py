from itertools import islice
from types import SimpleNamespace

import numpy as np
import pytest

from flockear.audio import RATE
from flockear.errors import InputError
from flockear.simulation import chorus
from flockear.simulation.benchmark import full_house, score
from flockear.simulation.examples import example_farm
from flockear.simulation.full_house import FullHouse
from flockear.simulation.scenes import LEVEL, Scene
from flockear.simulation.settings import HOURS, Settings
from flockear.simulation.sounds import band_level, synthesise
from tests.report.reports import farm_of

CLUCK = synthesise("normal", np.random.default_rng(0), "cluck")


def cluck(*_):
    return CLUCK


def silence(*_):
    return 0 * CLUCK


def with_mics(mics_m, columns=16):
    tree = example_farm().model_dump(mode="json")
    aisle = tree["houses"][0]["aisles"][0]
    aisle["cages"]["columns"] = columns
    aisle["arrays"][0] |= {"mics_m": mics_m, "channels": list(range(len(mics_m)))}
    return type(example_farm()).model_validate(tree)


def call_times(farm, array_id, hour, count, from_s=0):
    house, aisle, array = farm.site(array_id)
    deaf = SimpleNamespace(hear=lambda *_: None)
    calls = chorus.chorus(house, aisle, np.array(array.mics_m), deaf, Settings(hour=hour), cluck, from_s)
    return [call.start_s for call in islice(calls, count)]


@pytest.mark.parametrize("hour", HOURS)
def test_the_hens_of_five_aisles_call_at_the_hours_rate(hour):
    times_s = call_times(example_farm(), None, hour, 2000)
    hens = 17 * (5 * 2.3) * (7.6 + 2 * 13.4)
    assert times_s == sorted(times_s)
    assert 2000 / times_s[-1] == pytest.approx(hens * HOURS[hour].calls_per_hen_hour / 3600, rel=0.1)


def test_neighbouring_arrays_and_late_listeners_hear_the_same_calls():
    farm = farm_of(aisles=2)
    one, other = (set(call_times(farm, array_id, "day", 300)) for array_id in farm.sites)
    assert len(one & other) > 270
    assert set(call_times(farm, next(iter(farm.sites)), "day", 50, from_s=7)) < one


def test_the_fans_lie_20_db_under_a_call_and_the_chorus_drowns_them_by_day():
    fans, day = (Scene(example_farm(), Settings(hour="day"), draw).audio(3) for draw in (silence, synthesise))
    assert 20 * np.log10(LEVEL / band_level(fans[:, 0])) == pytest.approx(20, abs=1)
    assert band_level(day[:, 0]) > 3 * band_level(fans[:, 0])
    assert np.array_equal(day, Scene(example_farm(), Settings(hour="day")).audio(3))


def test_a_boards_microphones_hear_nearly_the_same_bass_and_a_spread_arrays_do_not():
    board, spread = (Scene(example_farm(name), Settings(hour="dusk"), cluck).audio(2) for name in ("board", "spread"))
    assert np.corrcoef(board.T)[0, 1] > 0.7 > 0.2 > np.corrcoef(spread.T)[0, 1]


def test_a_cough_reaches_the_right_channels_of_a_shuffled_array_in_several_groups():
    along_m = np.random.default_rng(0).permutation(16) * 2.4
    farm = with_mics([(x, 0, 1.5) for x in along_m], columns=60)
    scene = full_house(farm, "night", draw=lambda label, _: CLUCK * (label == "cough"), snr_db=60, coughs_per_minute=6)
    cough, *_ = [event for event in scene.events(6) if event.label == "cough"]
    heard = np.abs(scene.audio(6)[round(cough.start_s * RATE) :][: RATE // 2])
    distances_m = np.linalg.norm(farm.site(None).array.mics_m - cough.position_m, axis=1)
    near = distances_m < 8
    delays_s = (heard > 0.1 * heard.max(axis=0)).argmax(axis=0) / RATE - distances_m / 344
    assert np.ptp(delays_s[near]) < 0.012


def test_the_work_for_each_microphone_does_not_grow_with_the_array(monkeypatch):
    def rendered(count):
        channels = []
        monkeypatch.setattr(FullHouse, "hear", lambda *given: channels.append(len(given[3])) or np.zeros((1, 1), "f"))
        farm = with_mics([(2.4 * index, 0, 1.5) for index in range(count)], columns=4 * count)
        Scene(farm, Settings(hour="day"), cluck).audio(10)
        return sum(channels) / count

    assert rendered(16) < 1.2 * rendered(8)


def test_a_score_counts_each_cough_once_and_false_ones_apart():
    scene = full_house("spread", "night", seed=2)
    coughs = [event for event in scene.events(120) if event.label == "cough"]
    assert len(coughs) == pytest.approx(24, abs=4)

    def report(event, cage, late_s=0.0, away_m=0.0):
        start_s, place_m = event.start_s + late_s, [event.position_m[0] + away_m, 0, 0]
        return SimpleNamespace(start_s=start_s, end_s=start_s + 0.2, position_m=place_m, cage=cage, cage_probability=1)

    first, second, third = coughs[:3]
    twice = [report(first, str(first.cage))] * 2
    false = [report(third, str(third.cage), late_s=1), report(third, None, away_m=30)]
    assert score(scene, 120, [*twice, report(second, "h1/a1/L099-1"), *false]).figures() == pytest.approx(
        {
            "recall": 2 / len(coughs),
            "precision": 3 / 5,
            "right_cage": 1 / len(coughs),
            "false_per_minute": 1,
            "false_per_cage_hour": 30 / 128,
            "overconfidence": 1 / 3,
        }
    )


def test_an_unknown_hour_is_refused():
    with pytest.raises(InputError, match="night, dusk, day"):
        Settings(hour="noon")
