"""A verdict travels through Kafka to a localizer that never saw its evidence."""

import numpy as np
from click.testing import CliRunner

from deploy.local.processes import FlockEarService, http_get, wait_for
from flockear.messages import Located, decode
from flockear.simulation.trials import SPREAD, Ears, as_cough, hens, one_aisle
from flockear_services.cli.main import main
from flockear_services.streaming.bus import Record
from flockear_services.streaming.topics import ARRIVALS, COUGHS, LOCATED, WIRING
from tests.location.aisles import write_farm
from tests.support.arrivals import exchanged, flock_arrivals
from tests.support.bus import publish, read_topic

FAULT = 'flockear_array_wiring_fault{aisle="a1",array="m0",channels="0 and 1",house="h1",kind="swapped"} 1.0'


def test_a_swap_is_exported_and_costs_its_cages_until_it_is_mended(tmp_path, kafka, service_env):
    farm, ears = one_aisle(SPREAD), Ears(SPREAD)
    path = write_farm(tmp_path, farm)
    coughs = [Record.of(COUGHS, as_cough(ears.hear(at))) for _, at in hens(farm, 5, np.random.default_rng(0))]

    def send(mics_m, from_minute):
        publish(kafka, [Record.of(ARRIVALS, one) for one in flock_arrivals(farm, mics_m, 15, from_minute=from_minute)])

    def cages():
        before = len(read_topic(kafka, LOCATED))
        publish(kafka, coughs)
        records = wait_for(lambda: (new := read_topic(kafka, LOCATED)[before:]) and len(new) == 5 and new, "5 coughs")
        return [cage for record in records if (cage := decode(record.value, Located).cage)]

    send(exchanged(SPREAD, 0, 1), 0)
    with FlockEarService("localizer", tmp_path, service_env, "--farm", path) as first:
        wait_for(lambda: FAULT in http_get(f"{first.url}/metrics"), "the fault")
        wait_for(lambda: len(read_topic(kafka, WIRING)) >= 12, "the last verdict")
    with FlockEarService("localizer", tmp_path, service_env, "--farm", path) as second:
        assert cages() == []
        assert FAULT in http_get(f"{second.url}/metrics")
        check = CliRunner().invoke(main, ["check", "--farm", str(path)], env=service_env)
        assert "swapped cables: channels 0 and 1" in check.stdout
        send(SPREAD, 15)
        wait_for(lambda: FAULT not in http_get(f"{second.url}/metrics"), "the fault to end")
        assert len(cages()) >= 4
