"""The alerting service's cost with 33,000 cages and every retention full: python -m bench.alerts_scale"""

import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import click
import msgspec
import psutil

from deploy.local.servers import Redis
from flockear.audio import RATE
from flockear.messages import Located, Sounds
from flockear.outbreaks.bouts import tally_house
from flockear.outbreaks.hours import HOUR_S, HOUR_SAMPLES
from flockear.outbreaks.state import HouseState
from flockear.simulation.flocks import ARRAY_CAGES, Conditions, Flock
from flockear_services.alerting.evaluator import Evaluator
from flockear_services.alerting.exporter import CAGE_COUGHS, CAGE_EXPECTED, Exporter, exposition
from flockear_services.counts import keys
from flockear_services.counts.store import Store

CHUNK = 5 * RATE


def fill(store: Store, conditions: Conditions, last_hour: int) -> None:
    """One simulated day, repeated for as long as each kind of key is kept."""
    places = {array: keys.place_of(site) for array, site in store.farm.sites.items()}
    layout = store.layout(store.farm.houses[0])
    with store.connection() as client:
        for first, (_, arrays) in enumerate(Flock(conditions, "none", 0).hours()):
            summed = tally_house(arrays, layout.aisle_of_array, layout.coverages)
            tallies = {str(places[array]): msgspec.msgpack.encode(tally) for array, tally in summed.items()}
            writes = client.pipeline(transaction=False)
            for age in range(first, keys.TALLY_TTL_S // HOUR_S, 24):
                writes.hset(keys.tallies_key("h1", last_hour - age), mapping=tallies)
                for array, kept in arrays.items() if age < keys.RAW_TTL_S // HOUR_S else ():
                    coughs, heard, rest, senders, _ = keys.raw_keys(places[array], last_hour - age)
                    for key, value in (coughs, bytes(kept.coughs)), (heard, bytes(kept.heard)), (senders, bytes(720)):
                        writes.append(key, value[:1]).append(key, value[1:])  # Redis leaves room after an append
                    writes.hset(rest, mapping={f"call:{name}": count for name, count in kept.calls.items()})
                    for key in coughs, heard, rest, senders:
                        writes.expire(key, keys.RAW_TTL_S)
            writes.execute()
        client.hset(keys.STATES, "h1", msgspec.msgpack.encode(HouseState(last_hour=last_hour)))


@contextmanager
def timed(what: str, server: psutil.Process, times: int = 1) -> Iterator[None]:
    own_s, redis_s = time.process_time(), sum(server.cpu_times()[:2])
    yield
    own_s, redis_s = time.process_time() - own_s, sum(server.cpu_times()[:2]) - redis_s
    click.echo(f"{what}: {1000 * own_s / times:.2f} ms of CPU, and {1000 * redis_s / times:.2f} ms in Redis")


@click.command()
@click.option("--cages", default=33_000, show_default=True)
@click.option("--bouts-per-hour", default=0.2, show_default=True, help="Of each cage.")
def main(cages: int, bouts_per_hour: float) -> None:
    conditions = Conditions(aisles=-(-cages // ARRAY_CAGES), days=1, bouts_per_hour=bouts_per_hour)
    flock, hour = Flock(conditions, "none", 0), int(time.time()) // HOUR_S
    with tempfile.TemporaryDirectory() as folder, Redis(Path(folder), flags=["--appendonly", "no"]) as server:
        store = Store(server.wait().url, flock.farm)
        assert server.child is not None
        process, evaluator, exporter = (
            psutil.Process(server.child.pid),
            Evaluator(store),
            Exporter(store, "http://console"),
        )
        fill(store, conditions, hour - 1)
        with store.connection() as client:
            client.hset(keys.CAGE_TOTALS, mapping={str(cage): 1000 for cage in flock.cages})
        with timed("First evaluation after a start", process):
            evaluator.evaluate(time.time())

        for round_number in range(3):
            start = hour * HOUR_SAMPLES + round_number * CHUNK
            with timed("One Sounds message", process, len(flock.farm.sites)):
                for array in flock.farm.sites:
                    store.add_sounds(
                        Sounds(array=array, start_sample=start, end_sample=start + CHUNK, model="m", sounds=[])
                    )
            with timed("One Located message", process, len(flock.farm.sites)):
                for array, cage in zip(flock.farm.sites, flock.cages[round_number::ARRAY_CAGES], strict=True):
                    cough = Located(
                        array=array,
                        start_sample=start,
                        end_sample=start + 1,
                        cough_probability=1,
                        model="m",
                        outcome="placed",
                        cage=str(cage),
                    )
                    store.add_located(cough)
            with timed("Evaluation" + " at the turn of the hour" * (round_number == 0), process):
                evaluator.evaluate(time.time())

        with timed("Scrape", process):
            page = exporter.page()
        with timed("The cages' series alone, were prometheus_client to write them", process):
            series_of_cages = [((cage.house, cage.aisle, str(cage)), 1.0) for cage in flock.cages]
            exposition([CAGE_COUGHS.of(series_of_cages), CAGE_EXPECTED.of(series_of_cages)])
        with store.connection() as client:
            memory = client.info("memory")
        redis_mb = max(memory["used_memory"], memory["used_memory_rss"]) / 1e6
        series = sum(not line.startswith(b"#") for line in page.splitlines())
        click.echo(f"{len(flock.cages):,} cages, {len(flock.farm.sites)} arrays, {series:,} series")
        click.echo(f"Resident: Redis {redis_mb:.0f} MB, this process {psutil.Process().memory_info().rss / 1e6:.0f} MB")


if __name__ == "__main__":
    main()
