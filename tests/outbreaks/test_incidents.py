"""Whole histories of a small house: routines, spreading, slow rises, changes of hearing and of the model."""

from dataclasses import replace

import numpy as np
import pytest

from flockear.outbreaks.daily_pattern import DAY_HOURS
from flockear.outbreaks.hours import HOUR_S, RECORD, UNCLEAR, unpack_codes
from flockear.outbreaks.replay import replay
from flockear.outbreaks.slow_rise import find_trend
from flockear.simulation.flocks import Conditions, Flock, make_farm

HOUSE = Conditions(aisles=1, days=5, cage_spread=0.4, day_swing=0.1)
CAGE = 37


def run(flock, change=lambda row, array, kept: None):
    """`change` may alter each array's hour."""

    def hours():
        for hour, arrays in flock.hours():
            for array, kept in arrays.items():
                change(hour - flock.first_hour, array, kept)
            yield hour, arrays

    farm = make_farm(flock.conditions.aisles).model_copy(update={"false_alarms_per_house_month": 0.1})
    return replay(farm, farm.houses[0], hours())


def clock(flock):
    return np.arange(len(flock.rates)) % DAY_HOURS


def test_a_feeder_is_a_routine_after_two_days_and_does_not_hide_an_outbreak_in_its_cage():
    flock = Flock(HOUSE, "none", 1)
    flock.rates[np.isin(clock(flock), [6, 12, 17]), CAGE] += 10
    flock.rates[105:, CAGE] += 10
    first, second = run(flock).incidents
    assert first.resolved.timestamp() / HOUR_S - flock.first_hour < 72
    assert 105 < second.time.timestamp() / HOUR_S - flock.first_hour < 106.5


def test_a_belt_in_every_aisle_raises_nothing_once_it_has_been_seen_twice():
    flock = Flock(replace(HOUSE, aisles=2, days=7), "none", 2)
    flock.rates[np.ix_([9, 57, 105, 153], [cage.column == 16 for cage in flock.cages])] += 15
    _, incidents, (routine,) = run(flock)
    assert [
        each for each in incidents if not each.resolved or each.time.timestamp() / HOUR_S > flock.first_hour + 60
    ] == []
    assert (routine.hours, routine.aisles, len(routine.cages) == 16) == ([9], ["a1", "a2"], True)


def test_a_sick_cage_that_is_heard_only_in_the_dark_is_no_routine_and_stays_in_its_spike():
    flock = Flock(HOUSE, "none", 3)
    flock.rates[(clock(flock) >= 21) | (clock(flock) < 5), CAGE] += 10
    (spike,), _, routines = run(flock)
    assert (spike.resolved, routines) == (None, [])


def test_lights_that_come_on_an_hour_later_raise_nothing():
    flock = Flock(replace(HOUSE, aisles=2, night=10), "none", 4)
    flock.rates[77::24] = flock.rates[76::24]
    assert run(flock).spikes == []


def test_an_outbreak_that_spreads_is_one_incident_that_grows():
    flock = Flock(replace(HOUSE, aisles=3, days=4), "none", 5)
    for aisle, onset in enumerate([50, 62, 74]):
        flock.rates[onset:, 128 * aisle + CAGE : 128 * aisle + CAGE + 1 + 2 * aisle] += 6
    spikes, (incident,), _ = run(flock)
    assert {spike.incident for spike in spikes} == {incident.id}
    assert (incident.origin, incident.aisles, incident.stage) == (str(flock.cages[CAGE]), ["a1", "a2", "a3"], 1)


def test_an_aisle_that_came_ill_is_raised_against_the_others():
    flock = Flock(replace(HOUSE, aisles=3, days=2), "none", 6)
    flock.rates[:, 128:256] *= 5
    (spike,) = run(flock).spikes
    assert (spike.aisle, spike.kind, spike.resolved) == ("a2", "against_others", None)


@pytest.mark.parametrize(("daily", "is_raised"), [(1.04, True), (1, False)])
def test_a_slow_rise_shows_as_a_trend(daily, is_raised):
    rng, hours = np.random.default_rng(0), np.arange(16 * DAY_HOURS)
    rates = 200 * daily ** (hours / DAY_HOURS) * rng.lognormal(0, 0.12, 16).repeat(DAY_HOURS)
    trend = find_trend(hours % DAY_HOURS, rng.poisson(rates).astype(float), np.ones(len(hours)))
    assert (trend.margin(false_alarms=0.06) >= 0, trend.is_over) == (is_raised, not is_raised)


def test_a_sick_cage_that_cannot_be_named_raises_a_stretch_that_holds_it():
    def blur(row, array, kept):
        records = np.frombuffer(kept.coughs, RECORD)
        middle = unpack_codes(records["cages"][:, 0])[1] + 1 + rng.integers(-2, 3, len(records))
        records["stretch"] = (middle[:, None] + [-2, 2]).clip(1, 16)
        records["outcome"], records["cages"] = UNCLEAR, 0

    flock, rng = Flock(replace(HOUSE, aisles=2, days=3), "none", 7), np.random.default_rng(0)
    flock.rates[60:, 13] += 20
    spike, *_ = run(flock, blur).spikes
    assert (spike.scope, spike.aisle, spike.cages) == ("stretch", "a1", [])
    assert spike.stretch_m[0] <= 3.5 * 0.6 <= spike.stretch_m[1] < spike.stretch_m[0] + 7


def test_fans_that_slow_down_raise_nothing_since_hearing_rises_with_the_coughs():
    def measure(row, array, kept):
        kept.hearing_s, kept.measured_s = [HOUR_S * (0.3 if row < 90 else 0.9)] * 4, HOUR_S

    flock = Flock(replace(HOUSE, bouts_per_hour=0.4), "none", 8)
    flock.rates[90:] *= 3
    assert run(flock, measure).spikes == []


@pytest.mark.parametrize("arrays", [["h1-a1"], ["h1-a1", "h1-a2"]])
@pytest.mark.parametrize("trouble", ["none", "cage", "house"])
def test_a_model_that_hears_more_raises_no_spike_and_hides_no_open_one(arrays, trouble):
    def upgrade(row, array, kept):
        if row >= 100 and array in arrays:
            kept.hearing_s, kept.measured_s, kept.setups = [0.7 * HOUR_S] * 4, HOUR_S, {7: HOUR_S}

    flock = Flock(replace(HOUSE, aisles=2, days=6), "none", 9)
    flock.rates[100:, : 128 * len(arrays)] *= np.where(clock(flock)[100:] % 21 < 5, 1.3, 4)[:, None]
    if trouble == "cage":
        flock.rates[85:, CAGE] *= 30
    flock.rates[85:] *= 4 if trouble == "house" else 1
    found = [(spike.scope, spike.resolved) for spike in run(flock, upgrade).spikes]
    assert found == ([] if trouble == "none" else [(trouble, None)])
