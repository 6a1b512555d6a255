"""Days of a small simulated house. The false-alarm rate is set low, so that any alert but the outbreak's is a fault."""

from dataclasses import replace
from datetime import UTC, datetime, timedelta

import numpy as np
import pytest

from flockear.outbreaks.hours import HOUR_S, hour_of, moment_of
from flockear.outbreaks.replay import replay, replay_shifts
from flockear.simulation.flocks import FIRST_HOUR, Conditions, Flock, make_farm

HOUSE = Conditions(aisles=2, days=6, cage_spread=0.4, day_swing=0.1)
CAGE = 37


def day(number):
    return moment_of(FIRST_HOUR * HOUR_S).date() + timedelta(days=number)


def run(flock, hours=None, **settings):
    farm = make_farm(flock.conditions.aisles, **settings).model_copy(update={"false_alarms_per_house_month": 0.1})
    return replay(farm, farm.houses[0], hours or flock.hours()).spikes


def shifts(flock):
    return [
        (at - flock.first_hour, shift) for at, shift in replay_shifts(flock.farm, flock.farm.houses[0], flock.hours())
    ]


def hours_in(flock, moment):
    return moment.timestamp() / HOUR_S - flock.first_hour


@pytest.mark.parametrize(("outbreak", "within_h"), [("strong", 1.5), ("weak", 24), ("patch", 6)])
def test_an_outbreak_raises_one_spike_that_names_its_cages(outbreak, within_h):
    flock = Flock(replace(HOUSE, misplaced=0.1), outbreak, 1)
    (spike,) = run(flock)
    assert set(spike.cages) == flock.sick
    assert 0 < hours_in(flock, spike.time) - flock.onset <= within_h
    assert abs(hours_in(flock, spike.since) - flock.onset) <= 3
    assert spike.resolved is None
    assert spike.bouts > 3 * spike.expected


def test_a_rise_everywhere_is_the_houses_even_where_no_cough_has_a_cage():
    flock = Flock(replace(HOUSE, unplaced=1, days=10), "none", 2)
    flock.rates[220:] *= 3
    (spike,) = run(flock)
    assert (spike.scope, spike.aisle, spike.cages) == ("house", None, [])
    assert 220 < hours_in(flock, spike.time) <= 223


def test_a_rise_along_one_aisle_names_the_aisle_and_no_cage():
    flock = Flock(replace(HOUSE, aisles=6, days=7), "none", 2)
    flock.rates[150:, :128] *= 5
    assert [(spike.scope, spike.aisle) for spike in run(flock)] == [("house", "a1")]


def test_an_aisles_rise_does_not_hide_a_later_one_in_the_whole_house():
    flock = Flock(replace(HOUSE, aisles=3, days=7), "none", 2)
    flock.rates[130:, :128] *= 5
    flock.rates[155:, 128:] *= 4
    assert [spike.aisle for spike in run(flock)] == ["a1", None]


def test_a_cage_that_is_sick_from_the_first_day_stands_out_and_is_never_learned():
    flock = Flock(replace(HOUSE, aisles=1, days=20), "none", 3)
    flock.rates[:, CAGE] += 2
    (spike,) = run(flock)
    assert (spike.cages, spike.resolved) == ([str(flock.cages[CAGE])], None)
    assert hours_in(flock, spike.time) < 30


def test_a_slow_rise_is_not_learned_as_it_goes():
    flock = Flock(replace(HOUSE, aisles=1, days=12), "none", 4)
    flock.rates[120:, CAGE] += np.linspace(0, 1.5, 168)
    assert [spike.cages for spike in run(flock)] == [[str(flock.cages[CAGE])]]


def test_a_spike_resolves_once_after_recovery_and_a_relapse_is_a_new_one():
    flock = Flock(HOUSE, "none", 5)
    flock.rates[60:80, CAGE] += 8
    flock.rates[125:, CAGE] += 8
    first, second = run(flock)
    assert 86 <= hours_in(flock, first.resolved) <= 104
    assert (second.cages, second.resolved) == (first.cages, None)
    assert hours_in(flock, second.time) < 127


def test_a_house_rise_resolves_after_recovery():
    flock = Flock(replace(HOUSE, days=9), "none", 5)
    flock.rates[150:170] *= 4
    (spike,) = run(flock)
    assert 170 < hours_in(flock, spike.resolved) <= 195


@pytest.mark.parametrize("off", [["h1-a1"], ["h1-a1", "h1-a2"]])
def test_arrays_that_are_off_for_hours_raise_nothing_and_end_nothing(off):
    flock = Flock(HOUSE, "none", 6)
    flock.rates[85:, CAGE] += 3
    hours = (
        (
            hour,
            {array: kept for array, kept in arrays.items() if array not in off or not 100 <= hour - FIRST_HOUR < 130},
        )
        for hour, arrays in flock.hours()
    )
    assert [(spike.cages, spike.resolved) for spike in run(flock, hours)] == [([str(flock.cages[CAGE])], None)]


@pytest.mark.parametrize("lights_follow_the_clock", [False, True])
@pytest.mark.parametrize(
    ("start", "step"), [(datetime(2026, 3, 22, tzinfo=UTC), -1), (datetime(2026, 10, 18, tzinfo=UTC), 1)]
)
def test_a_change_of_the_clocks_raises_nothing_and_hides_nothing(start, step, lights_follow_the_clock):
    flock = Flock(replace(HOUSE, aisles=1, days=9, night=6, bouts_per_hour=1), "none", 7, first_hour=hour_of(start))
    change = 7 * 24 + 1
    if lights_follow_the_clock:
        flock.rates[change:] = np.roll(flock.rates, step, 0)[change:]
    flock.rates[change:, CAGE] += 15
    (spike,) = run(flock, timezone="Europe/London")
    assert spike.cages == [str(flock.cages[CAGE])]
    assert hours_in(flock, spike.time) < change + 4


def test_a_vaccination_raises_what_is_expected_and_is_not_learned_but_a_sick_cage_still_stands_out():
    flock = Flock(replace(HOUSE, days=8), "none", 8)
    flock.rates[4 * 24 : 6 * 24] *= 6
    flock.rates[110:120, CAGE] += 30
    flock.rates[7 * 24 :] *= 4
    cage, house = run(flock, vaccinations=[{"first_day": day(4), "last_day": day(5)}])
    assert (cage.cages, house.scope) == ([str(flock.cages[CAGE])], "house")
    assert 110 < hours_in(flock, cage.time) < 112
    assert 7 * 24 < hours_in(flock, house.time) < 7 * 24 + 6


@pytest.mark.parametrize(("settings", "alerts"), [({}, True), ({"flock_placed": day(4)}, False)])
def test_a_new_flock_starts_from_nothing(settings, alerts):
    flock = Flock(HOUSE, "none", 9)
    flock.rates[4 * 24 :] = 5 * flock.rates[4 * 24 :, ::-1]
    assert bool(run(flock, **settings)) == alerts


def test_a_changed_mix_of_calls_is_a_shift_and_ordinary_days_and_nights_are_not():
    calls_only = replace(HOUSE, days=9, bouts_per_hour=0)
    assert shifts(Flock(calls_only, "none", 1)) == []
    flock = Flock(calls_only, "mix", 1)
    ((at, shift),) = shifts(flock)
    assert (shift.aisle, shift.behavior in ("foraging", "greeting")) == ("a1", True)
    assert 0 < at - flock.onset <= 24


def test_an_aisle_that_falls_quiet_is_a_shift():
    flock = Flock(replace(HOUSE, days=7, bouts_per_hour=0), "none", 2)
    flock.calls[150:, 1] /= 4
    ((_, shift),) = shifts(flock)
    assert (shift.aisle, shift.behavior) == ("a2", "all")
    assert shift.calls < shift.expected / 2
