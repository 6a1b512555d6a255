import asyncio
import json
import os
import signal
import subprocess
import sys
from contextlib import ExitStack
from urllib.error import HTTPError

import msgspec
import pytest

from deploy.local.processes import FLOCKEAR, Process, free_port, http_get, wait_for
from flockear.messages import Sounds, decode
from flockear_services.streaming.bus import Publisher, Record, administrator
from flockear_services.streaming.topics import DEAD, HELD, LOCATED, MAX_MESSAGE_BYTES, SOUNDS
from tests.support.bus import publish, read_topic


def message(number, model="good", array="a"):
    return Record.of(SOUNDS, Sounds(array=array, start_sample=number, end_sample=number + 1, model=model, sounds=[]))


def relayed(kafka):
    return [decode(record.value, Sounds).start_sample for record in read_topic(kafka, LOCATED)]


def reasons(kafka, shelf):
    return [dict(record.headers)["reason"].decode() for record in read_topic(kafka, shelf)]


@pytest.fixture
def relay(tmp_path, service_env):
    with ExitStack() as stack:

        def start(*flags):
            port = free_port()
            command = [
                sys.executable,
                "-m",
                "tests.support.relay",
                "--port",
                str(port),
                "--mended",
                tmp_path / "mended",
            ]
            return stack.enter_context(
                Process([*command, *flags], tmp_path / f"{port}.log", port=port, env=service_env)
            )

        yield start


def test_bad_messages_are_set_aside_with_reasons_and_the_stream_goes_on(kafka, relay, tmp_path, service_env):
    later = Record(SOUNDS, b"a", msgspec.msgpack.encode({"version": 2}))
    bad = [Record(SOUNDS, b"a", value) for value in (b"\xc1junk", bytes(MAX_MESSAGE_BYTES - 1000))]

    async def send_tombstone():
        async with Publisher(kafka) as publisher:
            await (await publisher.connect()).send_and_wait(kafka.name(SOUNDS), None, b"a")

    asyncio.run(send_tombstone())
    publish(kafka, [message(1), *bad, later, message(2, "unknown"), message(3, "bug"), message(4)])
    service = relay()
    wait_for(lambda: relayed(kafka) == [1, 4], "the good messages")
    assert [reason[:20] for reason in reasons(kafka, DEAD)] == ["not a Sounds message"] * 3
    assert {"unknown", "ZeroDivisionError('bug')"} < set(reasons(kafka, HELD))
    assert 'flockear_dead_letters_total{topic="dead-letters"} 3.0' in http_get(f"{service.url}/metrics")
    assert wait_for(lambda: http_get(f"{service.url}/readyz"), "readiness") == http_get(f"{service.url}/healthz")
    assert service.stop() == 0
    log = [json.loads(line) for line in service.log.read_text().splitlines()]
    assert (log[0]["event"], log[-1]["event"]) == ("started", "stopped")

    # The next deploy tries what was held, and repeats nothing that was done.
    (tmp_path / "mended").touch()
    service.start()
    wait_for(lambda: len(relayed(kafka)) >= 4, "the held messages")
    assert relayed(kafka) == [1, 4, 2, 3]
    service.stop()

    def dead_letters(*arguments):
        return subprocess.run(
            [FLOCKEAR, "dead-letters", *arguments], env=os.environ | service_env, capture_output=True, text=True
        )

    listed = [json.loads(line) for line in dead_letters("list", "--json").stdout.splitlines()]
    assert [row["topic"] for row in listed] == ["dead-letters"] * 3 + ["held"]
    assert dead_letters("replay").stderr == "4 replayed.\n"
    assert dead_letters("list").stderr == "0 set aside.\n"


def test_an_outage_sets_nothing_aside_and_a_kill_during_it_loses_nothing(kafka, relay, tmp_path):
    publish(kafka, [message(1), message(2, "outage"), message(3)])
    service = relay()
    wait_for(lambda: service.log.read_text().count("waiting for a server") >= 5, "retries")
    service.kill()
    (tmp_path / "mended").touch()
    service.start()
    wait_for(lambda: set(relayed(kafka)) == {1, 2, 3}, "every message")
    assert reasons(kafka, DEAD) == reasons(kafka, HELD) == []


def test_a_broken_release_stops_instead_of_draining_its_topic(kafka, relay, tmp_path):
    publish(kafka, [message(number, "bug") for number in range(20)])
    service = relay()
    assert service.child.wait(60) == 1
    assert len(reasons(kafka, HELD)) <= 4
    assert reasons(kafka, DEAD) == []
    (tmp_path / "mended").touch()
    service.start()
    wait_for(lambda: set(relayed(kafka)) == set(range(20)), "every message")


def test_a_stuck_consumer_reports_its_lag_and_fails_its_probe(kafka, relay):
    publish(kafka, [message(1)])
    service = relay("--stuck-s", "8")
    wait_for(lambda: relayed(kafka), "the first message")
    wait_for(lambda: http_get(f"{service.url}/healthz"), "health")
    publish(kafka, [message(2, "hang"), *(message(number) for number in range(3, 102))])

    def refused():
        try:
            http_get(f"{service.url}/healthz")
        except HTTPError as error:
            return error.code

    assert wait_for(refused, "the probe to fail") == 503
    lag = 'flockear_consumer_lag_messages{topic="sounds"} 100.0'
    wait_for(lambda: lag in http_get(f"{service.url}/metrics"), "the lag")


def test_a_topic_that_is_made_anew_is_read_whole_though_it_has_outgrown_the_old(kafka, relay):
    publish(kafka, [message(number) for number in range(1, 6)])
    service = relay()
    wait_for(lambda: len(relayed(kafka)) == 5, "the first messages")

    async def delete():
        async with administrator(kafka) as admin:
            await admin.delete_topics([kafka.name(SOUNDS)])

    service.child.send_signal(signal.SIGSTOP)
    asyncio.run(delete())
    wait_for(lambda: publish(kafka, [message(number) for number in range(6, 20)]) is None, "the new topic")
    service.child.send_signal(signal.SIGCONT)
    wait_for(lambda: set(relayed(kafka)) == set(range(1, 20)), "every new message", 60)
    assert service.running


def test_replicas_that_come_and_go_during_a_backlog_lose_nothing(kafka, relay):
    sent = []

    def is_at_work(replica):
        """Keeps a backlog however long the replica takes to start."""
        more = range(len(sent), len(set(relayed(kafka))) + 300)
        publish(kafka, [message(number, "slow", f"array-{number % 7}") for number in more])
        sent.extend(more)
        return "flockear_messages_total{" in http_get(f"{replica.url}/metrics")

    first = relay()
    wait_for(lambda: is_at_work(first), "the first replica")
    second = relay()
    wait_for(lambda: is_at_work(second), "the second replica")
    assert first.stop() == 0
    wait_for(lambda: set(relayed(kafka)) == set(sent), "every message")
