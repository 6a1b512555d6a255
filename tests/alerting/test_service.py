import time

import yaml

from deploy.local.processes import FlockEarService, http_get, wait_for
from flockear_services.counts.store import Store
from flockear_services.streaming.bus import Record
from flockear_services.streaming.topics import HELD, LOCATED, SOUNDS
from tests.outbreaks.barn import SICK, cough, farm_settings, make_farm, short_outbreak
from tests.support.bus import publish, read_topic


def test_an_outbreak_on_the_topics_becomes_a_spike_in_the_metrics(kafka, redis_url, service_env, tmp_path):
    (tmp_path / "farm.yaml").write_text(yaml.safe_dump(farm_settings()))
    coughs, sounds = short_outbreak(time.time() - 200)
    unknown = cough(time.time() - 100, "h1/a1/L099-1")
    publish(
        kafka, [Record.of(LOCATED, c) for c in [unknown, *coughs, *coughs]] + [Record.of(SOUNDS, s) for s in sounds]
    )
    store = Store(redis_url, make_farm())

    with FlockEarService("alerting", tmp_path, service_env, "--farm", tmp_path / "farm.yaml") as service:
        service.wait()
        wait_for(lambda: sum(store.cage_totals().values()) == len(coughs) and store.open_spikes(), "a spike")
        lines = http_get(f"{service.url}/metrics").splitlines()
        assert service.stop() == 0

    labels = f'{{aisle="a1",cage="{SICK}",house="h1"}}'
    assert [line for line in lines if line.startswith("flockear_cage_spike")] == [f"flockear_cage_spike{labels} 1.0"]
    assert f"flockear_cage_coughs_total{labels} {sum(c.cage == SICK for c in coughs)}" in lines
    assert read_topic(kafka, HELD)
