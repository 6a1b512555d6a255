"""No page is green, and no phone is silent, while a spike could not be seen."""

import time
from datetime import UTC, datetime

import msgspec
import pytest

from flockear.location.wiring.verdicts import layout_of
from flockear.messages.wiring import Wiring
from flockear.outbreaks.incident import Incident
from flockear.outbreaks.routines import Routine
from flockear.outbreaks.spike import Spike
from flockear_services.alerting.evaluator import Evaluator
from flockear_services.console.messages import outbox
from flockear_services.console.messages.hearing_news import SETTLE_S, HearingNews
from flockear_services.console.messages.incident_news import follow
from tests.outbreaks.barn import SICK, chunks, cough, send

ALL_DEAD = dict.fromkeys(range(4), "dead")


def listen(console, *, ago_s=0, seconds=300, hearing=0.9, unlocated=(), **details):
    start_s = int(time.time()) - ago_s - seconds
    heard = chunks(start_s, seconds, [cough(start_s + at_s) for at_s in unlocated], **details)
    send(console.store, [msgspec.structs.replace(chunk, hearing=[hearing] * 4) for chunk in heard])
    Evaluator(console.store).evaluate(time.time())


def test_only_a_farm_that_is_heard_and_judged_is_green(console, visitor):
    assert "Spikes cannot be seen" in visitor.read("/")
    assert "Never heard" in visitor.read("/microphones")
    send(console.store, chunks(time.time() - 5, 5))
    assert "Spikes cannot be seen" in visitor.read("/")
    listen(console)
    assert 'class="card calm" id="verdict"' in visitor.page("/")
    assert 'class="card calm" id="state"' in visitor.page(f"/cages/{SICK}")
    assert "Nobody can be notified" in visitor.read("/")


@pytest.mark.parametrize(
    ("fault", "said", "blind"),
    [
        ({"faults": ALL_DEAD}, "No microphone works", True),
        ({"hearing": 0}, "Hears far less than usual", True),
        ({"unlocated": [10, 290]}, "Coughs are not being located", True),
        ({"ago_s": 7200}, "clock", True),
        ({"faults": {2: "dead"}}, "Faulty microphone", False),
    ],
)
def test_a_fault_is_named_on_every_page_and_in_a_message(console, visitor, fault, said, blind):
    listen(console, **fault)
    assert 'class="card warning" id="verdict"' in visitor.page("/")
    assert ("Spikes cannot be seen" in visitor.read("/")) == blind
    assert ("Spikes cannot be seen" in visitor.read(f"/cages/{SICK}")) == blind
    news = HearingNews(console)
    for now_s in (0, SETTLE_S, 2 * SETTLE_S):
        news.look(now_s)
    (message,) = outbox.latest(console.folder, 9)
    for text in (visitor.read("/"), visitor.read("/microphones"), message.body):
        assert said.lower() in text.lower()


def test_a_swap_of_cables_is_named_by_its_channels_until_the_farm_file_changes(console, visitor):
    listen(console)
    verdict = Wiring(array="h1-a1", start_sample=0, end_sample=1, layout=0, swapped=[[(1, 2)]], misplaced=[])
    console.wiring["h1-a1"] = msgspec.structs.replace(verdict, layout=layout_of(console.farm.site(None).array))
    assert "Wiring fault: h1-a1 (channels 1 and 2)" in visitor.read("/")
    assert "swapped" in visitor.read("/microphones")
    console.wiring["h1-a1"] = verdict
    assert 'class="card calm" id="verdict"' in visitor.page("/")


def test_a_spike_on_a_stretch_and_a_routine_are_listed_and_drawn(console, visitor, monkeypatch):
    listen(console)
    now, zone = datetime.now(UTC), ["h1/a1/L006-3", SICK]
    where = {"scope": "stretch", "house": "h1", "aisle": "a1", "cages": [], "zone": zone, "stretch_m": (3, 4.2)}
    spike = Spike(id="s", incident="s", bouts=30, expected=2, since=now, time=now, **where)
    incident = Incident(id="s", house="h1", origin="h1/a1", since=now, time=now, changed=now, aisles=["a1"])
    belt = Routine(aisles=["a1"], cages=[], columns=[], hours=[9], days_seen=2, last_seen=now, bouts=40, usual=1)
    state = msgspec.structs.replace(console.store.states()["h1"], spikes=[spike], incidents=[incident], routines=[belt])
    monkeypatch.setattr(console.store, "states", lambda: {"h1": state})
    follow(console, console.farm.houses[0], state)
    assert "look along columns 6 to 7" in visitor.read("/")
    assert "Cough spike on this stretch" in visitor.read(f"/cages/{SICK}")
    assert "3 to 4.2 m along" in outbox.latest(console.folder, 1)[0].body
    assert all(mark in visitor.page("/houses/h1/map") for mark in ('<path class="extent"', '<circle class="origin"'))
    assert all(belt.sentence() in visitor.read(path) for path in ("/houses/h1", "/aisles/h1/a1"))


def test_a_passing_fault_tells_nobody_and_a_lasting_one_is_told_with_its_end_across_a_restart(console):
    def titles(news, *times_s):
        for now_s in times_s:
            news.look(now_s)
        return [message.title for message in outbox.latest(console.folder, 9)]

    news = HearingNews(console)
    for ago_s, faults in (40, ALL_DEAD), (30, {}), (20, ALL_DEAD):
        listen(console, ago_s=ago_s, seconds=10, faults=faults)
        assert titles(news, 200 - 4 * ago_s) == []
    assert titles(news, 120 + SETTLE_S) == ["House h1 is not heard properly"]
    assert len(titles(HearingNews(console), 0, SETTLE_S)) == 1
    listen(console, seconds=10)
    assert titles(HearingNews(console), 0, SETTLE_S)[0] == "House h1 is heard properly again"
