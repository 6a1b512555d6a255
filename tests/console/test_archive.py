"""Days go from Redis into the archive whole, and stay there."""

import time
from dataclasses import replace
from datetime import date, datetime, timedelta
from zoneinfo import ZoneInfo

import numpy as np
import pytest
import redis

from flockear.farm import Farm
from flockear_services.alerting.evaluator import Evaluator
from flockear_services.console.chores import Chores
from flockear_services.console.flock import archive
from flockear_services.counts.store import Store
from tests.console.site import Visitor, keep_days, table
from tests.outbreaks.barn import SICK, chunks, cough, farm_settings, make_farm, send

FIRST = date(2025, 1, 1)


def hear(console, start_s, seconds, coughs_at_s):
    coughs = [cough(start_s + at_s, probability=1) for at_s in coughs_at_s]
    send(console.store, [*coughs, *chunks(start_s, seconds, coughs, length_s=60)])
    Evaluator(console.store).evaluate(time.time())
    Chores(console, url="", digest_at=None).copy_days()


def test_any_range_of_days_sums_to_its_days_after_they_are_rewritten(console):
    rng, (house,) = np.random.default_rng(0), console.farm.houses
    days = list(archive.days_from(FIRST, FIRST + timedelta(199)))
    bouts = dict(zip(days, rng.integers(50, size=len(days)).tolist(), strict=True))
    keep_days(console, days, bouts=lambda day: (bouts[day], 0))
    for day in days[::37]:
        bouts[day] = 1000
        keep_days(console, [day], bouts=lambda day: (bouts[day], 0))
    for start, stop in np.sort(rng.integers(len(days), size=(40, 2))).tolist():
        counts = archive.cage_counts(console.folder, house, house.aisles[0], days[start], days[stop])
        assert counts.bouts[0] == sum(bouts[day] for day in days[start : stop + 1])
        assert set(counts.heard_h) == {24 * (stop - start + 1)}


def test_two_flocks_of_each_cage_are_kept_and_the_house_for_ever(console):
    (house,), days = console.farm.houses, [FIRST - timedelta(weeks=weeks) for weeks in (300, 210)]
    keep_days(console, days)
    archive.forget_old(console.folder, house, FIRST)
    assert [archive.cage_counts(console.folder, house, house.aisles[0], day, day).bouts[0] for day in days] == [0, 24]
    assert [total.day for total in archive.house_days(console.folder, house)] == days


def test_history_follows_a_renamed_and_lengthened_aisle(console):
    keep_days(console, [FIRST])
    settings = farm_settings(columns=20, former_ids=["h1"])
    settings["houses"][0]["id"] = "north"
    settings["houses"][0]["aisles"][0] |= {"id": "west", "former_ids": ["a1"]}
    (house,) = Farm.model_validate(settings).houses
    counts = archive.cage_counts(console.folder, house, house.aisles[0], FIRST, FIRST)
    assert (counts.bouts[0], counts.heard_h.reshape(2, 20, 4)[1, :, 0].tolist()) == (24, [24] * 16 + [0] * 4)


@pytest.mark.parametrize("zone", ["Asia/Kolkata", "Asia/Kathmandu", "Europe/Dublin"])
def test_a_day_ends_at_the_farms_midnight(console, redis_url, zone):
    console = replace(console, store=Store(redis_url, make_farm(timezone=zone)))
    midnight = datetime(2026, 3, 2, tzinfo=ZoneInfo(zone))
    hear(console, midnight.timestamp() - 600, 1800, [100, 500, 700, 900, 1100])
    rows = table(Visitor(console).log_in().get("/exports/counts.csv?first=2026-03-01&last=2026-03-02&by=day"))
    own = [(row["day"], row["coughs"], row["hours_heard"]) for row in rows if row["cage"] == SICK]
    assert own == [("2026-03-01", "2", "0.17"), ("2026-03-02", "3", "0.33")]


def test_night_is_kept_apart_from_day_and_both_outlast_the_loss_of_redis(console, redis_url):
    lights_off = datetime(2026, 3, 2, 20, tzinfo=console.farm.timezone).timestamp()
    hear(console, lights_off - 1800, 2700, [100, 1900, 2000, 2100])
    (kept,) = archive.house_days(console.folder, console.farm.houses[0])
    assert (kept.light_bouts, kept.light_heard_h, kept.dark_bouts, kept.dark_heard_h) == pytest.approx(
        (1, 0.5, 3, 0.25)
    )
    redis.Redis.from_url(redis_url).flushdb()
    hear(console, lights_off + 3600, 60, [])
    assert archive.house_days(console.folder, console.farm.houses[0]) == [kept]
