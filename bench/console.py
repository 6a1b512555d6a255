"""What the console's pages cost with 33,000 cages, two flocks of 100 weeks and 100,000 clips, and the disk they take.

python -m bench.console
"""

import re
import tempfile
import time
import urllib.parse
import urllib.request
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any

import click
import msgspec
import numpy as np
import psutil

from deploy.local.farms import aisles_like_example, write_farm
from deploy.local.history import seed_history
from deploy.local.processes import LOOPBACK, FlockEarService, free_port
from deploy.local.servers import Redis
from flockear.audio import RATE
from flockear.chunking.chunks import cut_chunks
from flockear.farm import Farm
from flockear.farm.cages import Cage, aisle_cages
from flockear.messages import Clip, Located
from flockear.outbreaks.bouts import CAGE_TALLY, Tally
from flockear.outbreaks.hours import HOUR_S, cage_code, moment_of
from flockear.outbreaks.spike import Spike
from flockear.outbreaks.state import HouseState
from flockear.recognition.classify import classify
from flockear.recognition.clips import pick_clips
from flockear.recognition.model import load_model
from flockear.simulation.examples import example_farm
from flockear.simulation.scenes import Scene
from flockear.simulation.settings import Settings
from flockear_services.console.folder import DATABASE, Folder
from flockear_services.console.screening import screen_some
from flockear_services.console.sounds import add_clip, add_located
from flockear_services.counts import keys

AISLES, COLUMNS, TIERS, ARRAYS_IN_AISLE = 8, 258, 8, 25  # 33,024 cages and 200 arrays in one house
SPIKES, REVIEWS, NIGHTS, FLOCK_WEEKS = 40, 2000, 14, 100
SICK, SICK_SHARE = "h1/a1/L007-3", 0.1  # of all clips
COUGHING_SHARE = 0.2  # of the cages, in each hour
SAMPLE_S = 120  # of simulated audio, whose clips are stored over and over
FIRST_SOUND = 1  # which has no review yet
IDLE_S = 60  # in which the console's own chores are timed
REPEATS, PASSWORD = 10, "a benchmark"


def large_farm() -> dict[str, Any]:
    farm = aisles_like_example(AISLES)
    for aisle in farm["houses"][0]["aisles"]:
        (array,), aisle["cages"] = aisle["arrays"], aisle["cages"] | {"columns": COLUMNS, "tiers": TIERS}
        aisle["arrays"] = [
            array | {"id": f"{array['id']}-{n}", "mics_m": [[x + 6 * n, y, z] for x, y, z in array["mics_m"]]}
            for n in range(ARRAYS_IN_AISLE)
        ]
    return farm


def sample_clips() -> list[Clip]:
    """Of an aisle with 0.35 coughs a second, which is 70 a second from 200 arrays."""
    model, scene = load_model(), Scene(example_farm(), Settings(cough_share=0.5))
    clips, classifying_s, picking_s = [], 0.0, 0.0
    for chunk in list(cut_chunks(scene.blocks(seconds=SAMPLE_S), array="h1-a1-0")):
        began_s = time.process_time()
        heard, _, embeddings = classify(chunk, model)
        classified_s = time.process_time()
        clips += pick_clips(chunk, heard, embeddings, model)
        classifying_s += classified_s - began_s
        picking_s += time.process_time() - classified_s
    picking, classifying = (cpu_s / SAMPLE_S * AISLES * ARRAYS_IN_AISLE for cpu_s in (picking_s, classifying_s))
    click.echo(f"for all arrays, picking clips takes {picking:.1%} of a core and classifying {classifying:.0%}")
    return clips


def fill_folder(folder: Folder, cages: list[Cage], count: int) -> None:
    screen_some(folder)  # as at a new console's first start
    samples, rng, began_s = sample_clips(), np.random.default_rng(0), time.process_time()
    for number, start in enumerate(np.linspace(time.time() - NIGHTS * 86_400, time.time(), count) * RATE):
        clip = samples[number % len(samples)]
        times = {key: getattr(clip, key) + int(start) - clip.start_sample for key in ("start_sample", "end_sample")}
        add_clip(folder, msgspec.structs.replace(clip, **times, pcm_start_sample=int(start) - clip.span.start), UTC)
        cage = SICK if rng.random() < SICK_SHARE else str(cages[rng.integers(len(cages))])
        span: dict[str, Any] = times | {"array": clip.array, "cough_probability": 1, "model": clip.model}
        if clip.label == "cough":
            add_located(folder, Located(**span, outcome="placed", cage=cage), UTC)
    click.echo(f"storing: {count / (time.process_time() - began_s):,.0f} sounds for each CPU second")
    with folder.db as db:
        db.execute("UPDATE sounds SET verdict = 'cough', reviewed_s = id WHERE id % ? = 0", (max(count // REVIEWS, 2),))


def fill_redis(redis: Redis, farm: Farm, cages: list[Cage]) -> None:
    rng, now, client = np.random.default_rng(0), int(time.time()) // HOUR_S, redis.client()
    shares = np.array_split(np.array([cage_code(cage) for cage in cages]), len(farm.sites))
    for hour in range(now - 23, now + 1):
        for site, codes in zip(farm.sites.values(), shares, strict=True):
            coughing = [(code, rng.integers(1, 6), 1) for code in codes[rng.random(len(codes)) < COUGHING_SHARE]]
            tally = Tally(HOUR_S, 0, HOUR_S, len(coughing), np.array(coughing, CAGE_TALLY).tobytes(), {})
            client.hset(keys.tallies_key("h1", hour), str(keys.place_of(site)), msgspec.msgpack.encode(tally))
    since = moment_of((now - 23) * HOUR_S)
    named = [Cage.parse(SICK), *(cages[index] for index in rng.choice(len(cages), SPIKES - 1))]
    alike: dict[str, Any] = {"scope": "cage", "house": "h1", "bouts": 30, "expected": 2, "since": since, "time": since}
    spikes = [Spike(id=str(cage), aisle=cage.aisle, cages=[str(cage)], **alike) for cage in named]
    client.hset(keys.STATES, "h1", msgspec.msgpack.encode(HouseState(last_hour=now, spikes=spikes)))


def time_pages(url: str, server: psutil.Process, sound: int) -> None:
    browser = urllib.request.build_opener(urllib.request.HTTPCookieProcessor())

    def fetch(path: str, **fields: str) -> bytes:
        return bytes(browser.open(url + path, urllib.parse.urlencode(fields).encode() or None).read())

    def token() -> str:
        return str(re.findall(r'name="csrf_token" value="([^"]+)"', fetch("/exports").decode())[0])

    fetch("/login", password=PASSWORD)
    paths = ["/", f"/cages/{SICK}", "/aisles/h1/a1", "/review", "/microphones", "/model", f"/sounds/{sound}.png"]
    paths += ["/houses/h1", "/houses/h1?whole=1", "/houses/h1/map?step=34", "/houses/h1/diary", "/messages"]
    today = datetime.now(UTC).date()
    month, flocks = (f"house=h1&first={today - timedelta(weeks=n)}&last={today}" for n in (4, 2 * FLOCK_WEEKS + 7))
    paths += [f"/aisles/h1/a1?day={today - timedelta(8)}", f"/report?{month}", f"/report?{flocks}"]
    paths += [f"/exports/days.csv?{flocks}", f"/exports/counts.csv?by=all&{flocks}"]
    requests: dict[str, dict[str, str]] = {path: {} for path in paths}
    requests[f"/sounds/{sound}"] = {"verdict": "noise", "next": "/review", "csrf_token": token()}
    click.echo(f"{'ms':<44}{'first':>8}{'median':>8}{'slowest':>8}{'CPU':>8}{'kB':>8}")
    for path, fields in requests.items():
        waits_ms, cpu_s = [], sum(server.cpu_times()[:2])
        for _ in range(REPEATS):
            began_s = time.perf_counter()
            size = len(fetch(path, **fields))
            waits_ms.append(1000 * (time.perf_counter() - began_s))
        cpu_ms = 1000 * (sum(server.cpu_times()[:2]) - cpu_s) / REPEATS
        figures = (waits_ms[0], np.median(waits_ms), max(waits_ms), cpu_ms, size / 1000)
        click.echo(f"{'POST ' * bool(fields) + path:<44.43}" + "".join(f"{figure:>8.0f}" for figure in figures))
    click.echo(f"memory: {server.memory_info().rss / 1e6:.0f} MB")


@click.command()
@click.option("--clips", default=100_000, type=click.IntRange(100), help="They take 20 kB of temporary disk each.")
def main(clips: int) -> None:
    settings, port = large_farm(), free_port()
    farm = Farm.model_validate(settings)
    cages = [cage for aisle in farm.houses[0].aisles for cage in aisle_cages(farm.houses[0], aisle)]
    with tempfile.TemporaryDirectory() as name, Redis(Path(name) / "redis") as redis:
        scratch = Path(name)
        seed_history(farm, scratch / "data", flock_weeks=FLOCK_WEEKS)
        Folder(scratch / "data").db.execute("PRAGMA wal_checkpoint(TRUNCATE)")
        click.echo(f"history: {(scratch / 'data' / DATABASE).stat().st_size / 1e6:.0f} MB of disk")
        fill_folder(Folder(scratch / "data", durable=False), cages, clips)
        fill_redis(redis.wait(), farm, cages)
        env = {
            "FLOCKEAR_FARM": str(write_farm(scratch / "farm.yaml", settings)),
            "FLOCKEAR_REDIS_URL": redis.url,
            "FLOCKEAR_KAFKA_BROKERS": f"{LOOPBACK}:{free_port()}",  # nothing listens there, and pages need no Kafka
            "FLOCKEAR_CONSOLE_PASSWORD": PASSWORD,
        }
        flags = ("--web-port", str(port), "--console-data", scratch / "data", "--clip-mib", "100000")
        with FlockEarService("console", scratch, env, *flags) as console:
            console.wait()
            assert console.child
            click.echo(f"{len(cages):,} cages, {len(farm.sites)} arrays, {SPIKES} spikes, {clips:,} clips")
            server = psutil.Process(console.child.pid)
            time.sleep(IDLE_S)  # in which it first copies Redis's days
            click.echo(f"with no request: {server.cpu_percent(IDLE_S):.1f}% of a core")
            time_pages(f"http://{LOOPBACK}:{port}", server, FIRST_SOUND)


if __name__ == "__main__":
    main()
