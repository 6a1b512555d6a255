import random
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import pytest

from deploy.local.servers import Redis
from flockear.errors import DeploymentError, InputError, OutageError
from flockear.outbreaks.hours import moment_of
from flockear_services.alerting.evaluator import Evaluator
from flockear_services.counts import keys
from flockear_services.counts.arrays import ArrayState
from flockear_services.counts.store import Store
from tests.outbreaks.barn import HOUR, SICK, START, chunks, cough, make_farm, send, short_outbreak


@pytest.fixture
def store(redis_url):
    return Store(redis_url, make_farm())


def counts(store, by="hour"):
    Evaluator(store).evaluate(0)
    found = store.counts(moment_of(START) - timedelta(days=1), moment_of(START) + timedelta(days=1), by=by)
    return [(count.start.isoformat(), count.cage, count.coughs) for count in found]


def test_replicas_that_all_replay_everything_count_each_message_once(store):
    coughs, sounds = short_outbreak(START + HOUR - 62.5)
    messages = coughs + sounds
    with ThreadPoolExecutor(3) as pool:
        list(pool.map(lambda seed: send(store, random.Random(seed).sample(messages, len(messages))), range(3)))
    assert store.cage_totals() == Counter(located.cage for located in coughs)
    assert store.array_totals() == {
        "h1-a1|heard:seconds": 180,
        "h1-a1|label:cough": len(coughs),
        "h1-a1|outcome:placed": len(coughs),
    }


def test_an_id_is_not_mistaken_for_the_middle_of_another_record(store):
    first = cough(START + 0x01020304 / 16000)
    store.add_located(first)
    with store.connection() as client:
        record = client.get(keys.raw_keys("h1/a1/h1-a1", START // HOUR)[0])
    assert store.add_located(cough(START + int.from_bytes(record[4:8], "little") / 16000))
    assert not store.add_located(first)


def test_a_chunk_that_owns_no_whole_second_is_counted_once(store):
    (short,) = chunks(START + 0.2, 0.5, length_s=0.5, calls=[(START + 0.3, "foraging")])
    assert [store.add_sounds(short), store.add_sounds(short)] == [True, False]
    assert store.array_totals()["h1-a1|call:foraging"] == 1


def test_a_late_cough_counts_in_its_own_hour_and_its_own_local_day(redis_url):
    store = Store(redis_url, make_farm(timezone="America/New_York"))
    send(store, [cough(START + 6 * HOUR), cough(START + 4 * HOUR + 1), cough(START + 4 * HOUR)])
    assert counts(store) == [("2026-02-28T23:00:00-05:00", SICK, 2), ("2026-03-01T01:00:00-05:00", SICK, 1)]
    assert counts(store, "day") == [("2026-02-28T00:00:00-05:00", SICK, 2), ("2026-03-01T00:00:00-05:00", SICK, 1)]


def test_more_aisles_and_columns_move_no_count(store, redis_url):
    coughs = [cough(START + 1, "h1/a1/R002-4"), cough(START + 100)]
    send(store, coughs)
    before = store.cage_totals(), counts(store)
    larger = Store(redis_url, make_farm(aisles=3, columns=40))
    send(larger, coughs)
    assert (larger.cage_totals(), counts(larger)) == before


def test_every_key_that_grows_with_time_expires(store):
    send(store, [message for messages in short_outbreak() for message in messages])
    Evaluator(store).evaluate(0)
    with store.connection() as client:
        ttls = {key: client.ttl(key) for key in client.keys(f"*:{START // HOUR}")}
    assert len(ttls) == 4
    assert min(ttls.values()) > 7 * 24 * HOUR


def test_a_replay_after_the_ids_have_expired_still_changes_nothing(store):
    store.add_located(cough(START))
    before = store.cage_totals(), counts(store)
    with store.connection() as client:
        client.delete(*keys.raw_keys("h1/a1/h1-a1", START // HOUR))
    assert not store.add_located(cough(START))
    assert (store.cage_totals(), counts(store)) == before


def test_an_array_keeps_the_time_and_faults_of_its_latest_audio(redis_url):
    store = Store(redis_url, make_farm(aisles=2))
    send(store, chunks(START + 5, 5, faults={2: "dead"}) + chunks(START, 5))
    heard, never = store.arrays().values()
    assert (heard.heard_until, heard.faults) == (moment_of(START + 10), {2: "dead"})
    assert heard.arrived.timestamp() == pytest.approx(time.time(), abs=60)
    assert never == ArrayState()


@pytest.mark.parametrize(
    ("message", "error", "text"),
    [
        (cough(START, "h1/a1/L017-1"), DeploymentError, "no cage h1/a1/L017-1"),
        (cough(START, "h1/a2/L001-1"), DeploymentError, "no array 'h1-a2'"),
        (cough(START, "h1/a2/L001-1", array="h1-a1"), DeploymentError, "no cage h1/a2/L001-1"),
        (cough(START, "h1/a1/left"), InputError, "is not a cage"),
        (cough(START, None), InputError, "has no cage"),
        (cough(4e9), InputError, "in the future"),
        (chunks(START, 48 * HOUR, length_s=48 * HOUR)[0], InputError, "the limit is 24 hours"),
    ],
)
def test_a_message_that_cannot_be_counted_says_why_and_changes_nothing(store, message, error, text):
    with pytest.raises(error, match=text) as caught:
        send(store, [message])
    assert caught.type is error
    assert store.array_totals() == {}


def test_a_later_format_is_refused(store, redis_server):
    redis_server.client().set(keys.VERSION, keys.FORMAT + 1)
    with pytest.raises(DeploymentError, match="upgrade"):
        store.cage_totals()


def test_an_outage_is_an_outage_and_counts_survive_it(tmp_path):
    with Redis(tmp_path) as server:
        store = Store(server.wait().url, make_farm())
        store.add_located(cough(START))
        server.kill()
        with pytest.raises(OutageError):
            store.add_located(cough(START + 1))
        server.start().wait()
        send(store, [cough(START), cough(START + 1)])
        assert store.cage_totals() == {SICK: 2}
