"""Whatever the farm and however its messages fall, an evaluation ends and its spikes make sense."""

import random

import pytest

from flockear.farm import Farm
from flockear.farm.cages import aisle_cages
from flockear.outbreaks.hours import moment_of
from flockear_services.alerting.evaluator import Evaluator
from flockear_services.alerting.exporter import Exporter
from flockear_services.counts import keys
from flockear_services.counts.store import Store
from tests.outbreaks.barn import HOUR, START, chunks, cough, farm_settings, send


def random_farm(rng):
    day = moment_of(START + rng.randrange(5) * 24 * HOUR).date()
    extra = rng.choice([{}, {}, {"flock_placed": day}, {"vaccinations": [{"first_day": day, "last_day": day}]}])
    settings = farm_settings(aisles=rng.randint(1, 3), timezone=rng.choice(["UTC", "Asia/Kolkata"]), **extra)
    for number, aisle in enumerate(settings["houses"][0]["aisles"]):
        aisle["cages"] |= {"columns": rng.choice([1, 2, 11]), "tiers": rng.choice([1, 3, 12])}
        if number and rng.random() < 0.3:
            aisle["arrays"] = []
    return Farm.model_validate(settings)


@pytest.mark.filterwarnings("error::RuntimeWarning")
@pytest.mark.parametrize("seed", range(4))
def test_evaluation_survives_odd_farms_odd_hours_and_edits_to_the_farm_file(redis_url, redis_server, seed):
    rng, at_s = random.Random(seed), START
    for step in range(30):
        if step % 10 == 0:
            store = Store(redis_url, random_farm(rng))
            evaluator = Evaluator(store)
            redis_server.client().delete(keys.LEADER)
        at_s += rng.choice([0, 60, HOUR, HOUR, 7 * HOUR, 24 * HOUR, -5 * HOUR, 400 * HOUR * (rng.random() < 0.1)])
        house, aisle, array = rng.choice(list(store.farm.sites.values()))
        cages = [str(cage) for cage in rng.choices(aisle_cages(house, aisle), k=rng.choice([1, 30]))]
        seconds = rng.choice([1, 600, 3 * HOUR])
        coughs = [
            cough(at_s + rng.random() * (seconds - 0.01), rng.choice(cages)) for _ in range(rng.choice([0, 3, 40]))
        ]
        calls = [(at_s, rng.choice(["foraging", 'odd "name"\n']))] * rng.choice([0, 50])
        send(store, chunks(at_s, seconds, coughs, array=array.id, length_s=seconds, calls=calls))
        send(store, coughs[rng.choice([0, 0, 2]) :])
        for located in coughs * (rng.random() < 0.2):
            store.reject(located)

        assert evaluator.evaluate(step * 1000)
        spikes = store.open_spikes()
        named = [cage for spike in spikes for cage in spike.cages]
        assert len(named) == len(set(named))
        assert len(spikes) == len({spike.id for spike in spikes})
        assert all(spike.since < spike.time for spike in spikes)
        page = Exporter(store, "http://console").page()
        assert b"flockear_redis_up 1" in page
        assert b" nan" not in page.lower()
