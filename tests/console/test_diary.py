import time
from dataclasses import replace
from datetime import timedelta

import pytest
import redis

from flockear_services.alerting.evaluator import Evaluator
from flockear_services.console.chores import Chores
from flockear_services.counts.store import Store
from tests.console.site import Visitor, raise_spike, recent_outbreak, table
from tests.outbreaks.barn import chunks, make_farm, send


def kinds(visitor):
    return [row["kind"] for row in table(visitor.get("/exports/diary.csv"))]


def test_an_entry_is_saved_once_marked_on_the_chart_and_removed_once(console, visitor):
    for _ in range(2):
        assert visitor.write("treatment", console.today, note="<i>Tylosin</i>").status_code == 303
    visitor.write("note", console.today, note="Fan mended")
    assert kinds(visitor) == ["treatment", "note"]
    assert "<title>Treatment. &lt;i&gt;Tylosin" in visitor.page("/houses/h1")
    for _ in range(2):
        visitor.post("/houses/h1/diary/remove", entry=f"treatment-{console.today}")
    assert kinds(visitor) == ["note"]


@pytest.mark.parametrize(
    ("kind", "fields", "cause"),
    [
        ("placement", {"age_weeks": "17"}, "number of hens"),
        ("placement", {"age_weeks": "17", "hens": "17.000"}, "digits only"),
        ("placement", {"age_weeks": "nan", "hens": "100"}, "age in weeks"),
        ("vaccination", {"last_day": "2072-01-01"}, "at most 60 days"),
        ("vaccination", {"last_day": "2020-01-01"}, "before the first"),
        ("empty", {"first_day": "2072-01-01"}, "more than a year"),
        ("empty", {"first_day": "31/01/2027"}, "such as 2027-01-31"),
        ("note", {"note": " "}, "Write the note"),
        ("party", {}, "kind of entry"),
    ],
)
def test_a_slip_is_refused_by_name(console, visitor, kind, fields, cause):
    refused = visitor.write(kind, **{"first_day": console.today} | fields)
    assert (refused.status_code, cause in refused.text, kinds(visitor)) == (400, True, [])


def test_an_empty_house_raises_no_spike_even_after_redis_was_emptied_but_its_hens_are_told_of(
    console, visitor, redis_url
):
    visitor.write("empty", console.today - timedelta(1))
    redis.Redis.from_url(redis_url).flushdb()
    chores, evaluator = Chores(console, url="", digest_at=None), Evaluator(console.store)
    chores.watch()
    coughs, heard = recent_outbreak()
    send(console.store, [*coughs, *heard])
    evaluator.evaluate(time.time())
    assert console.store.open_spikes() == []
    assert "House h1 is marked empty" in visitor.read("/")

    now_s = int(time.time()) + 1
    send(console.store, chunks(now_s, 5, calls=[(now_s + n / 50, "foraging") for n in range(200)]))
    evaluator.evaluate(time.time())
    chores.watch()
    assert "Hens have been heard in house h1" in visitor.read("/")
    assert "marked empty, but hens are heard" in visitor.read("/messages")


def test_alerting_obeys_an_entry_at_its_next_evaluation(console, visitor):
    evaluator = raise_spike(console)
    visitor.write("vaccination", console.today - timedelta(1))
    evaluator.evaluate(time.time())
    assert "vaccination days" in visitor.read("/")
    visitor.post("/houses/h1/diary/remove", entry=f"vaccination-{console.today - timedelta(1)}")
    evaluator.evaluate(time.time())
    assert "vaccination days" not in visitor.read("/")


def test_the_farm_files_keys_are_entries_too(console, redis_url):
    days = {"first_day": console.today - timedelta(1), "last_day": console.today}
    farm = make_farm(vaccinations=[days], flock_placed=console.today - timedelta(9))
    visitor = Visitor(replace(console, store=Store(redis_url, farm))).log_in()
    assert kinds(visitor) == ["placement", "vaccination"]
    assert "Remove" not in visitor.read("/houses/h1/diary")
