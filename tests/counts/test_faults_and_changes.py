"""The counts when ingests, clocks, ids and the diary do not stay as they were."""

import random
import time
from collections import Counter
from datetime import timedelta

import pytest
from msgspec.structs import replace

from flockear.farm import Farm
from flockear.outbreaks.diary import Entry
from flockear.outbreaks.hours import hour_of, moment_of
from flockear.outbreaks.ledger import Ledger
from flockear.outbreaks.settle import settle
from flockear.outbreaks.setups import across_setups
from flockear_services.alerting.evaluator import Evaluator
from flockear_services.alerting.exporter import Exporter
from flockear_services.counts import keys
from flockear_services.counts import store as store_module
from flockear_services.counts.history import of_layout
from flockear_services.counts.store import Store
from tests.outbreaks.barn import HOUR, SICK, START, chunks, cough, farm_settings, make_farm, send, short_outbreak

DAY = moment_of(START).date()


@pytest.fixture
def store(redis_url):
    return Store(redis_url, make_farm(aisles=2))


def evaluate(store, now_s=0):
    """As a replica that has just taken over."""
    with store.connection() as client:
        client.delete(keys.LEADER)
    assert Evaluator(store).evaluate(now_s)
    return store.states()["h1"]


@pytest.mark.parametrize("seed", range(3))
def test_two_ingests_of_one_array_count_once_and_are_reported(store, seed):
    messages = []
    for sender, late_s, first_s in ("one", 0, 0), ("two", 0.2, -3.3):
        coughs = [cough(START + 20 + 3.7 * n + late_s, sender=sender) for n in range(20)]
        messages += coughs + chunks(START + 10 + first_s, 100, coughs, sender=sender)
    send(store, random.Random(seed).sample(messages, len(messages)))
    totals = store.array_totals()
    assert totals["h1-a1|outcome:placed"] == totals["h1-a1|label:cough"] == 20
    assert 95 <= totals["h1-a1|heard:seconds"] <= 104
    assert [state.duplicated for state in store.arrays().values()] == [True, False]


def test_a_restart_of_ingest_is_no_duplicate(store):
    send(store, chunks(START, 25, sender="one") + chunks(START + 26, 25, sender="two"))
    assert not store.arrays()["h1-a1"].duplicated


def test_a_clock_that_is_ahead_costs_only_its_array_and_only_until_it_is_mended(store):
    now_s = int(time.time())
    coughs, sounds = short_outbreak(now_s - 200)
    ahead = [cough(now_s + 2 * HOUR + 1, "h1/a2/L001-1", sender="a")]
    send(store, [*ahead, *chunks(now_s + 2 * HOUR, 5, ahead, array="h1-a2", sender="a"), *coughs, *sounds])
    state, wrong = evaluate(store), store.arrays()["h1-a2"]
    assert (state.last_hour, [spike.cages for spike in state.spikes]) == ((now_s - 21) // HOUR, [[SICK]])
    assert (wrong.heard_until, wrong.clock_s) == (None, pytest.approx(2 * HOUR, abs=100))
    assert b'flockear_array_clock_error_seconds{aisle="a2"' in Exporter(store, "").page()

    send(store, chunks(now_s - 5, 5, array="h1-a2", sender="b"))
    mended = store.arrays()["h1-a2"]
    assert (mended.heard_until, mended.clock_s) == (moment_of(now_s), None)


@pytest.mark.parametrize(("speed", "is_named"), [(1, True), (4, False)])
def test_a_clock_that_is_behind_is_named_but_a_spool_that_drains_is_not(store, monkeypatch, speed, is_named):
    now_s = int(time.time()) + 1000  # the later of this clock and Redis's counts
    for number, sounds in enumerate(chunks(now_s - 500 * HOUR, 80 * speed, sender="a")):
        monkeypatch.setattr(store_module.time, "time", lambda number=number: now_s + 5 * number / speed)
        store.add_sounds(sounds)
    assert store.arrays()["h1-a1"].clock_s == (pytest.approx(-500 * HOUR, abs=20) if is_named else None)


def test_history_and_open_spikes_survive_new_ids_for_the_house_its_aisle_and_its_array(store, redis_url):
    coughs, sounds = short_outbreak()
    send(store, coughs + sounds)
    (before,), total = evaluate(store).spikes, store.cage_totals()[SICK]

    settings = farm_settings(aisles=2)
    house = settings["houses"][0]
    house |= {"id": "north", "former_ids": ["h1"]}
    house["aisles"][0] |= {"id": "east", "former_ids": ["a1"]}
    house["aisles"][0]["arrays"][0]["id"] = "new"
    store, sick = Store(redis_url, Farm.model_validate(settings)), "north/east/L007-3"
    more = [cough(START + 201, sick, array="new"), cough(START + 221, array="new")]
    send(store, more + chunks(START + 200, 30, more, array="new"))
    with store.connection() as client:
        client.delete(keys.LEADER)
    Evaluator(store).evaluate(0)

    (after,), (incident,), house = store.open_spikes(), store.incidents(), store.farm.houses[0]
    assert (after.id, after.cages, after.bouts) == (before.id, [sick], pytest.approx(before.bouts + 1.8, abs=0.02))
    assert (incident.id, incident.origin, store.cage_totals()[sick]) == (before.incident, sick, total + 2)
    assert store.day_hours(house, DAY)["east"].heard_h.sum(0) * HOUR == pytest.approx(210)


@pytest.mark.parametrize(("is_late", "shown"), [(False, 1), (True, 3)])
def test_the_live_counts_are_settled_as_the_library_settles_them_and_no_counter_falls(redis_url, is_late, shown):
    store = Store(redis_url, make_farm(columns=32, arrays_at_m=(4.8, 14.4)))
    faint = [cough(START + 9 * n, "h1/a1/L016-2", position_m=(9.4, 1, 1), clarity_db=9) for n in range(3)]
    clear = [replace(each, array="h1-a1b", cage="h1/a1/L017-2", candidates={}, clarity_db=14) for each in faint[:2]]
    for coughs in faint, clear:
        send(store, coughs + chunks(START, 30, coughs, array=coughs[0].array))
        evaluate(store)
        if is_late or coughs is clear:
            with store.connection() as client:
                client.delete(keys.CAGE_FRESH)  # as after 20 s
        else:
            assert store.cage_totals(never_falling=True) == {}
    settled = Counter(each.cage for each in settle(faint + clear, store.farm) if each.cage)
    counts = {each.cage: each.coughs for each in store.counts(moment_of(START), moment_of(START + HOUR))}
    assert store.cage_totals() == counts == settled == {"h1/a1/L016-2": 1, "h1/a1/L017-2": 2}
    assert store.cage_totals(never_falling=True)["h1/a1/L016-2"] == shown


def test_exposure_is_time_times_the_hearing_of_the_microphones_near_each_cage(store):
    send(store, chunks(START, 1800, length_s=900, hearing=[0.8, 0.8, 0.8, 0]))
    evaluate(store)
    house = store.farm.houses[0]
    hours = store.house_hours(house, range(START // HOUR, START // HOUR + 2))
    first, *_, last = hours["a1"].heard_h[0, 0, :, 0]
    assert (first, last < 0.1) == (pytest.approx(0.4, abs=0.01), True)
    assert (hours["a1"].heard.tolist(), hours["a2"].heard.tolist()) == ([True, False], [False, False])
    assert 0.55 < store.arrays()["h1-a1"].hearing < 0.65


def test_a_day_ends_at_midnight_in_a_time_zone_that_is_off_the_hour(redis_url):
    store, midnight_s = Store(redis_url, make_farm(timezone="Asia/Kolkata")), START + 18.5 * HOUR
    coughs = [cough(midnight_s + at_s) for at_s in (-60, 60, 120)]
    send(store, coughs + chunks(midnight_s - 600, 1800, coughs, length_s=600))
    evaluate(store)
    days = [store.day_hours(store.farm.houses[0], DAY + timedelta(days=n))["a1"] for n in (0, 1)]
    assert [(day.coughs.sum(), round(day.heard_h.sum(0).max() * HOUR)) for day in days] == [(1, 600), (2, 1200)]
    by_day = store.counts(moment_of(START), moment_of(START + 40 * HOUR), by="day")
    assert [count.coughs for count in by_day] == [1, 2]


def test_coughs_that_wait_for_the_localizer_show(store):
    coughs = [cough(START + 1), cough(START + 7)]
    send(store, chunks(START, 10, coughs) + coughs[:1])
    assert store.arrays()["h1-a1"].unlocated_since == moment_of(START + 1)
    send(store, coughs[1:])
    assert store.arrays()["h1-a1"].unlocated_since is None


def test_an_empty_house_ends_its_incident_at_once_and_hens_in_it_are_reported(store):
    coughs, sounds = short_outbreak()
    evaluator = Evaluator(store)
    send(store, coughs + sounds)
    evaluator.evaluate(0)
    assert [incident.resolved for incident in store.incidents()] == [None]

    empty = Entry(id="1", kind="empty", first_day=DAY + timedelta(days=1))
    store.set_diary("h1", [empty])
    evaluator.evaluate(later_s := START + 30 * HOUR)  # although no audio has come since
    assert (store.open_spikes(), store.states()["h1"].hens_heard) == ([], None)
    assert hour_of(store.incidents()[0].resolved) == later_s // HOUR

    coughs, _ = short_outbreak(later_s)
    send(store, coughs + chunks(later_s, 180, coughs, calls=[(later_s + n, "greeting") for n in range(99)]))
    evaluator.evaluate(later_s)
    assert (store.open_spikes(), store.states()["h1"].hens_heard) == ([], moment_of(later_s))

    store.set_diary("h1", [empty, replace(empty, id="2", kind="placement")])
    evaluator.evaluate(later_s)
    assert ([spike.cages for spike in store.open_spikes()], store.states()["h1"].hens_heard) == ([[SICK]], None)


def test_an_array_that_goes_deaf_is_reported_and_its_spike_stays_open(store):
    coughs = [cough(START + 30 * HOUR + 200 * n) for n in range(18)]
    send(store, coughs + chunks(START, 31 * HOUR, coughs, length_s=HOUR, hearing=[0.8] * 4))
    assert (len(evaluate(store).spikes), evaluate(store).deafness) == (1, [])

    send(store, chunks(START + 31 * HOUR, 600, length_s=60, hearing=[0.3] * 4))
    (deafness,) = evaluate(store).deafness
    assert (deafness.array, deafness.usual) == ("h1-a1", pytest.approx(0.8, abs=0.01))

    send(store, chunks(START + 32 * HOUR, 48 * HOUR, length_s=HOUR, hearing=[0] * 4))
    state = evaluate(store, 10_000)
    assert ([spike.resolved for spike in state.spikes], state.deafness[0].since) == ([None], deafness.since)

    send(store, chunks(START + 80 * HOUR, 600, length_s=60, hearing=[0.8] * 4))
    assert evaluate(store, 10_000).deafness == []


def test_an_array_that_is_off_for_a_while_is_no_change_of_setup_for_its_neighbour(redis_url):
    store = Store(redis_url, make_farm(columns=30, arrays_at_m=(4.8, 12.9)))
    house, layout = store.farm.houses[0], store.layout(store.farm.houses[0])
    assert any(len(coverage.yielded) for coverage in layout.coverages.values())
    for array, hours in ("h1-a1", [0, 1, 3]), ("h1-a1b", [0, 2, 3]):
        send(store, [each for n in hours for each in chunks(START + n * HOUR, 60, array=array, length_s=60)])
    evaluate(store)
    ledger, hours = Ledger(store.farm, house), range(START // HOUR, START // HOUR + 4)
    for hour, tallies in zip(hours, store.tallies("h1", hours), strict=True):
        ledger.put(hour, of_layout(layout, tallies))
    assert not across_setups(ledger.history(hours[-1]), []).setup_rows.any()
