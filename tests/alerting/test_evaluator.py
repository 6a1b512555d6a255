import random

import pytest

from flockear.pipeline.backtest import Backtest
from flockear_services.alerting.evaluator import MIN_OPEN_S, Evaluator
from flockear_services.counts import keys
from flockear_services.counts.store import Store
from tests.outbreaks.barn import HOUR, SICK, START, chunks, cough, healthy_hours, make_farm, send, short_outbreak


@pytest.fixture
def store(redis_url):
    return Store(redis_url, make_farm())


def drain(store, messages, *, every, evaluator=None):
    """The cages of every spike that was open at any evaluation, by id."""
    evaluator, seen = evaluator or Evaluator(store), {}
    for start in range(0, len(messages), every):
        send(store, messages[start : start + every])
        assert evaluator.evaluate(0)
        seen |= {spike.id: spike.cages for spike in store.open_spikes()}
    return list(seen.values())


@pytest.mark.parametrize("start_s", [START + 600, START + HOUR - 91.3, 0])
@pytest.mark.parametrize("order", ["live", "located first", "sounds first", "shuffled"])
def test_a_short_outbreak_names_its_cage_alone_in_whatever_order_the_topics_drain(store, start_s, order):
    coughs, sounds = short_outbreak(start_s, seconds=240, seed=len(order), strays=3)
    messages = {
        "live": sorted(coughs + sounds, key=lambda message: message.end_sample),
        "located first": coughs + sounds,
        "sounds first": sounds + coughs,
        "shuffled": random.Random(0).sample(coughs + sounds, len(coughs + sounds)),
    }[order]
    assert drain(store, messages, every=4) == [[SICK]]
    assert len(store.open_spikes()) == 1


@pytest.mark.parametrize("order", ["located first", "sounds first", "array by array"])
def test_a_healthy_backlog_raises_nothing(redis_url, order):
    store, coughs = Store(redis_url, make_farm(aisles=3)), healthy_hours(START, 12, aisles=3, bouts_per_hour=0.5)
    sounds = [s for array in store.farm.sites for s in chunks(START, 12 * HOUR, coughs, array=array, length_s=1800)]
    messages = coughs + sounds if order == "located first" else sounds + coughs
    if order == "array by array":
        messages.sort(key=lambda message: message.array)
    assert drain(store, messages, every=150) == []


def test_an_outbreak_that_began_and_ended_within_a_backlog_stays_open_long_enough_to_notify(store):
    coughs = healthy_hours(START, 40) + [cough(START + 10 * HOUR + 200 * n) for n in range(40)]
    evaluator = Evaluator(store)
    messages = coughs + chunks(START, 40 * HOUR, coughs, length_s=HOUR)
    assert drain(store, messages, every=len(messages), evaluator=evaluator) == [[SICK]]
    assert store.open_spikes()[0].bouts >= 0.9 * 40
    for number, (now_s, still_open) in enumerate([(MIN_OPEN_S - 1, 1), (MIN_OPEN_S, 0)]):
        send(store, chunks(START + 40 * HOUR + 5 * number, 5))
        evaluator.evaluate(now_s)
        assert len(store.open_spikes()) == still_open


def test_rejected_coughs_clear_the_spike_for_good_and_restoring_them_brings_it_back(store):
    coughs, sounds = short_outbreak()
    evaluator, sick = Evaluator(store), [located for located in coughs if located.cage == SICK]

    def open_after(action, messages):
        for message in messages:
            action(message)
        evaluator.evaluate(0)
        return [spike.id for spike in store.open_spikes()]

    send(store, sounds)
    (raised,) = open_after(store.add_located, coughs)
    assert open_after(store.reject, sick[:1]) == [raised]
    assert open_after(store.reject, sick + sick) == []
    assert open_after(store.add_located, coughs) == []
    assert open_after(store.restore, sick + sick) == [raised]


def test_a_cough_can_be_rejected_before_it_arrives(store):
    coughs, sounds = short_outbreak()
    for located in coughs:
        store.reject(located)
    assert drain(store, coughs + sounds, every=50) == []


def test_one_replica_leads_and_the_next_carries_on_the_same_spike(store, redis_url):
    coughs, sounds = short_outbreak(seconds=400)
    first, second = Evaluator(store), Evaluator(Store(redis_url, make_farm(aisles=2, columns=20)))
    drain(store, coughs + sounds[:50], every=1000, evaluator=first)
    (before,) = store.open_spikes()
    send(store, sounds[50:])
    assert not second.evaluate(0)

    with store.connection() as client:
        client.delete(keys.LEADER)  # as when the lease of a killed replica runs out
    assert second.evaluate(0)
    (after,) = store.open_spikes()
    assert (after.id, after.time, after.cages) == (before.id, before.time, [SICK])
    assert after.bouts > before.bouts


def test_the_service_and_the_backtest_agree(store):
    coughs, sounds = short_outbreak(START + 100)
    backtest = Backtest(store.farm)
    for message in (coughs + sounds) * 2:
        backtest.add(message)
    drain(store, coughs + sounds, every=1000)
    ((live,), (past,)) = store.open_spikes(), backtest.spikes()
    assert (live.id, live.since, live.cages, live.bouts) == (past.id, past.since, past.cages, pytest.approx(past.bouts))


def test_coughs_of_an_aisle_with_two_arrays_are_set_against_their_own_arrays_time(redis_url):
    store = Store(redis_url, make_farm(columns=32, arrays_at_m=(4.8, 14.4)))
    coughs = healthy_hours(START, 20, bouts_per_hour=1)  # the second array is never heard
    assert drain(store, coughs + chunks(START, 20 * HOUR, coughs, length_s=HOUR), every=10_000) == []
