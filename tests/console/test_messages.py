"""Messages go through Apprise to real servers on loopback."""

import logging
import time
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from datetime import time as time_of_day

import msgspec
import pytest

from deploy.local.processes import LOOPBACK, free_port
from flockear.errors import InputError
from flockear_services.console.chores import Chores
from flockear_services.console.flock import incidents
from flockear_services.console.folder import Folder
from flockear_services.console.messages import outbox
from flockear_services.console.messages.destinations import parse_destinations
from flockear_services.console.messages.digest import post_digest
from flockear_services.console.messages.hearing_news import SETTLE_S, HearingNews
from flockear_services.console.messages.incident_news import follow
from flockear_services.counts.store import Store
from tests.console.receivers import SECRET, MailServer, Webhook
from tests.console.site import Visitor, keep_days, raise_spike
from tests.outbreaks.barn import BESIDE, SICK

URL = "https://farm.example/hens"


def sending_to(console, *receivers, **changes):
    return replace(console, destinations=parse_destinations(" ".join(one.url for one in receivers)), **changes)


def deliver(console):
    for destination in console.destinations:
        Chores(console, url=URL, digest_at=None).deliver(destination)


def test_an_incident_is_told_once_to_each_destination_whichever_is_down_and_however_many_send(
    console, tmp_path, caplog
):
    caplog.set_level(logging.DEBUG)
    mail, hook = MailServer(), Webhook()
    replicas = [sending_to(console, mail, hook), sending_to(console, mail, hook, folder=Folder(tmp_path / "other"))]
    raise_spike(console)
    for up in (hook, mail, hook):
        with up:
            for replica in replicas:
                Chores(replica, url=URL, digest_at=None).watch()
                deliver(replica)
        if not mail.got:
            visitor = Visitor(replicas[0]).log_in()
            assert "Messages are not getting through to 1: E-Mail" in visitor.read("/")
            assert SECRET not in visitor.page("/messages")
    assert mail.ids == hook.ids == [f"{console.store.incidents()[0].id}-opened"]
    for ((title, body),) in (mail.got, hook.got):
        assert (title, f"{URL}/cages/{SICK}" in body) == (f"House h1: coughing in {SICK}", True)
    assert not [record for record in caplog.records if SECRET in record.getMessage() and record.name != "mail.log"]
    assert not any(SECRET.encode() in file.read_bytes() for file in console.folder.path.glob("console.sqlite*"))


def test_each_change_of_an_incident_has_one_message_and_its_course_is_kept(console):
    raise_spike(console)
    (house,), state = console.farm.houses, console.store.states()["h1"]
    (opened,) = state.incidents
    wider = msgspec.structs.replace(opened, cages=[SICK, BESIDE])
    grown = msgspec.structs.replace(wider, stage=1)
    ended = msgspec.structs.replace(grown, resolved=datetime.now(UTC))
    for listed in ([opened], [wider], [grown], [ended], [grown], []):
        for _ in range(2):
            follow(console, house, msgspec.structs.replace(state, incidents=listed))
    told = outbox.latest(console.folder, 9)[::-1]
    changes = ["opened", "grown-1", "ended", "opened-again-1", "ended-again-1"]
    assert [message.id for message in told] == [f"{opened.id}-{change}" for change in changes]
    assert "does not show that the birds are well" in told[-1].body
    assert incidents.find(console.folder, opened.id).reached.cages == [SICK, BESIDE]


def test_the_test_button_sends_once_and_a_refusal_is_tried_again(console):
    with Webhook() as hook:
        visitor, hook.status = Visitor(console := sending_to(console, hook)).log_in(), 500
        form = visitor.field("/messages", "form")
        for _ in range(2):
            visitor.post("/messages/test", form=form)
        deliver(console)
        assert "1 message will be tried again" in visitor.read("/messages")
        hook.status = 200
        deliver(console)
    assert hook.ids == [f"test-{form}"]
    assert "It took the last message" in visitor.read("/messages")
    assert "Nobody can be notified" not in visitor.read("/")


def test_the_loss_of_redis_is_told_without_it(console):
    with Webhook() as hook:
        console = sending_to(console, hook, store=Store(f"redis://{LOOPBACK}:{free_port()}", console.farm))
        news = HearingNews(console)
        news.look(0)
        news.look(SETTLE_S)
        deliver(console)
    assert [title for title, _ in hook.got] == ["FlockEar cannot see coughing"]


def test_the_digest_comes_once_each_morning_and_says_when_nothing_was_heard(console, visitor):
    morning = datetime.combine(console.today, time_of_day(6), UTC)
    visitor.write("placement", console.today - timedelta(30), age_weeks="17", hens="1000")
    keep_days(console, [console.today - timedelta(ago) for ago in range(1, 15)], bouts=lambda _: (80, 160))
    for hours in (-1, 0.1, 1, 24.1, 48 + 12):
        post_digest(console, time_of_day(6), morning + timedelta(hours=hours))
    tomorrows, todays = outbox.latest(console.folder, 9)
    assert "10.0 bouts per 1,000 hens per hour, in 24.0 hours" in todays.body
    assert "no clear change against the week before" in todays.body
    assert (tomorrows.body, time.gmtime(todays.at_s).tm_hour) == ("House h1 was not heard yesterday.", 6)


def test_a_wrong_address_is_named_by_its_place_and_not_quoted():
    with pytest.raises(InputError, match="address 2") as refused:
        parse_destinations(f"{Webhook().url}\n  telegraph://{SECRET}")
    assert SECRET not in str(refused.value)
