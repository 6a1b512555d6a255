import asyncio
import subprocess
from collections import Counter

import soundfile

import flockear
from deploy.local.offsets import backlog
from deploy.local.processes import FLOCKEAR, FlockEarService, wait_for
from deploy.local.stack import PROCESSING, services, total
from flockear_services.counts.store import Store
from flockear_services.streaming.bus import administrator


async def working_members(kafka, service):
    async with administrator(kafka) as admin:
        (answer,) = await admin.describe_consumer_groups([kafka.group(service)])
    (group,) = answer.to_object()["groups"]
    return len(group["members"]) * (group["state"] == "Stable")


def test_two_classifiers_share_a_long_array_and_count_what_analyze_does(tmp_path, kafka, redis_url, service_env):
    flags = ["--layout=long", "--minutes=0.1", "--healthy", "--sounds-per-s=0.15", "--cough-share=0.9"]
    subprocess.run([FLOCKEAR, "simulate", tmp_path, *flags], check=True)
    recording, farm = tmp_path / "h1-a1.wav", tmp_path / "farm.yaml"
    samples, rate = soundfile.read(recording, dtype="int16")
    with soundfile.SoundFile(recording, "w", rate, 32) as file:
        for _ in range(7):
            file.write(samples)
    coughs = [sound for sound in flockear.analyze(recording, farm) if sound.label == "cough"]
    assert len({cough.cage for cough in coughs}) > 3

    env = service_env | {"FLOCKEAR_FARM": str(farm)}
    with services(tmp_path, env, ("classifier", *PROCESSING)) as running:
        wait_for(
            lambda: asyncio.run(working_members(kafka, "classifier")) == 2, "the classifiers to share the partitions"
        )
        with FlockEarService("ingest", tmp_path, env, "--start", "2026-03-01T12:00") as ingest:
            assert ingest.child.wait(120) == 0
        wait_for(lambda: not any(backlog(kafka).values()), "the pipeline to drain")
        assert all(total([classifier], "flockear_messages_total") for classifier in running[:2])

    store = Store(redis_url, flockear.load_farm(farm))
    counts = store.array_counts()["h1-a1"]
    assert (counts.heard_s, counts.located) == (42, Counter(cough.outcome for cough in coughs))
    assert store.cage_totals() == Counter(cough.cage for cough in coughs if cough.cage)
