from collections import Counter
from datetime import UTC, datetime

import pytest
from msgspec.structs import replace

from flockear.audio import RATE
from flockear.messages import Located, Sounds, decode
from flockear_services.alerting.evaluator import Evaluator
from flockear_services.alerting.exporter import Exporter
from tests.outbreaks.barn import HOUR, chunks, cough, healthy_hours, send


def coughs_by_day(store):
    days = Counter()
    for count in store.counts(datetime(2025, 3, 1, tzinfo=UTC), datetime(2025, 3, 6, tzinfo=UTC), by="day"):
        days[str(count.start.date())] += count.coughs
    return days


def test_totals_counts_and_faults_are_kept(store, expected):
    assert store.cage_totals() == expected["redis"]["cage_totals"]
    assert store.array_totals() == expected["redis"]["array_totals"]
    assert coughs_by_day(store) == expected["redis"]["coughs_by_day"]
    assert store.arrays()["h1-a1"].faults == {2: "dead"}


def test_the_open_spike_is_kept(store, expected):
    (spike,), was = store.open_spikes(), expected["redis"]["spike"]
    assert (spike.id, spike.cages, spike.since.isoformat()) == (was["id"], ["h1/a1/L007-3"], was["since"])
    assert (spike.bouts, spike.expected) == pytest.approx((was["bouts"], was["expected"]))


def test_a_replayed_message_is_not_counted_twice(store, dump, expected):
    assert {store.add_located(decode(data, Located)) for data in dump["located"]} == {False}
    assert {store.add_sounds(decode(data, Sounds)) for data in dump["sounds"]} == {False}
    assert store.array_totals() == expected["redis"]["array_totals"]


def test_a_rejection_can_be_taken_back(store, dump, expected):
    store.restore(decode(dump["rejected"], Located))
    assert Evaluator(store).evaluate(expected["redis"]["evaluated_s"] + 60)
    assert coughs_by_day(store) - Counter(expected["redis"]["coughs_by_day"]) == {"2025-03-04": 1}


def test_the_exporter_shows_the_spike_and_the_usual_rates(store):
    page = Exporter(store, "http://console.example").page().decode()
    labels = '{aisle="a1",cage="h1/a1/L007-3",house="h1"}'
    assert f"flockear_cage_spike{labels} 1.0" in page
    assert f"flockear_cage_expected_coughs_per_hour{labels} 0." in page


def test_the_evaluator_continues_and_keeps_the_spike_open(store, dump, expected):
    (before,), now_s = store.open_spikes(), expected["redis"]["evaluated_s"]
    cough = next(one for data in dump["located"][1:] if (one := decode(data, Located)).cage == before.cages[0])
    start = (now_s + 30) * RATE
    assert store.add_located(replace(cough, start_sample=start, end_sample=start + 3200))
    assert Evaluator(store).evaluate(now_s + 3600)  # later than a new spike is held open regardless
    (after,) = store.open_spikes()
    assert (after.id, after.cages, after.since) == (before.id, before.cages, before.since)
    assert coughs_by_day(store) - Counter(expected["redis"]["coughs_by_day"]) == {"2025-03-05": 1}


def test_a_model_that_hears_three_times_as_much_raises_nothing_and_keeps_the_spike_open(store, expected):
    (before,), evaluator = store.open_spikes(), Evaluator(store)
    start_s, house = -(-expected["redis"]["evaluated_s"] // HOUR) * HOUR, store.farm.houses[0]
    earlier = store.aisle_hours(house, house.aisles[0], range(start_s // HOUR - 72, start_s // HOUR - 24))
    for at_s in range(start_s, start_s + 30 * HOUR, 3 * HOUR):
        coughs = healthy_hours(at_s, 3, bouts_per_hour=3 * earlier.bouts.mean(), seed=at_s)
        coughs += [cough(at_s + 7 + 300 * n, before.cages[0]) for n in range(36)]
        send(store, coughs + chunks(at_s, 3 * HOUR, coughs, length_s=HOUR, model="new", hearing=[0.7] * 4))
        assert evaluator.evaluate(at_s)
        assert [spike.id for spike in store.open_spikes()] == [before.id]
    assert [incident.id for incident in store.incidents()] == [before.id]
