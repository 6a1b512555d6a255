"""Follows alerting's incidents into the archive, with one message when each opens, clearly grows and ends."""

import time
from collections.abc import Iterator
from datetime import UTC, date, datetime

import msgspec

from flockear.farm import House
from flockear.outbreaks.hours import HOUR_S, moment_of
from flockear.outbreaks.incident import Incident
from flockear.outbreaks.spike import Spike
from flockear.outbreaks.state import HouseState
from flockear.report.render import counted
from flockear_services.console import words
from flockear_services.console.context import Console
from flockear_services.console.flock import incidents
from flockear_services.console.flock.incidents import Course, Extent
from flockear_services.console.messages.outbox import Message, post

LISTED = 5  # of an incident's spikes, the largest first
LOST = (
    "Alerting no longer lists the incident that began in {}. Its coughs were rejected, the diary changed, or the "
    "counts were lost. That does not show that the birds are well."
)


def follow(console: Console, house: House, state: HouseState) -> None:
    """A message is posted before its change is kept, so a crash between the two loses neither."""
    for incident in state.incidents:
        old = incidents.find(console.folder, incident.id)
        if old and old.ended and incident.resolved and not old.lost:
            continue
        spikes = [s for s in state.spikes if s.incident == incident.id and (incident.resolved or not s.resolved)]
        spikes.sort(key=lambda spike: spike.expected - spike.bouts)
        day = (
            (incident.resolved or moment_of((state.last_hour + 0.5) * HOUR_S)).astimezone(console.farm.timezone).date()
        )
        new = _advanced(house, incident, spikes, day, old)
        for message in _messages(console, house, incident, spikes, old, new):
            post(console.folder, message)
        if new != old:
            incidents.keep(console.folder, house, new)
    listed = {incident.id for incident in state.incidents}
    for old in incidents.still_open(console.folder, house):
        if old.id not in listed:
            title, body = f"House {house.id}: incident withdrawn", LOST.format(old.origin)
            post(console.folder, Message(_id(old, "ended"), time.time(), "info", title, body, f"/houses/{house.id}"))
            incidents.keep(console.folder, house, msgspec.structs.replace(old, ended=datetime.now(UTC), lost=True))


def _advanced(house: House, incident: Incident, spikes: list[Spike], day: date, old: Course | None) -> Course:
    stretches = [cage for spike in spikes if spike.scope == "stretch" for cage in spike.zone]
    risen = {spike.aisle for spike in spikes if spike.scope == "house"}
    aisles = [aisle.id for aisle in house.aisles if incident.whole_house or aisle.id in risen]
    extent = Extent(sorted({*incident.cages, *stretches}), aisles)
    days = dict(old.days if old else {})
    if not old or extent != old.latest:
        day = max([day, *days])
        days[day] = incidents.joined([days.get(day, extent), extent])
    return Course(
        id=incident.id,
        since=incident.since,
        ended=incident.resolved,
        origin=incident.origin,
        days=days,
        latest=extent,
        stage=incident.stage,
        reopened=old.reopened + bool(old.ended and not incident.resolved) if old else 0,
    )


def _messages(
    console: Console, house: House, incident: Incident, spikes: list[Spike], old: Course | None, new: Course
) -> Iterator[Message]:
    path = f"/cages/{incident.origin}" if new.origin_cage else f"/houses/{house.id}/map"
    timezone, now_s, where = console.farm.timezone, time.time(), words.place(incident.origin)
    lines = [incident.sentence(timezone), *(spike.sentence(timezone) for spike in spikes[:LISTED])]
    body = "\n".join(lines + [f"And {counted(len(spikes) - LISTED, 'other spike')}."] * (len(spikes) > LISTED))
    if not old or new.reopened > old.reopened:
        yield Message(_id(new, "opened"), now_s, "failure", f"House {house.id}: coughing in {where}", body, path)
    elif new.stage > old.stage and not new.ended:
        title = f"House {house.id}: coughing has grown, in {words.size(new.latest, house)}"
        yield Message(_id(new, f"grown-{new.stage}"), now_s, "failure", title, body, f"/houses/{house.id}/map")
    if new.ended:
        title = f"House {house.id}: the coughing that began in {where} has ended"
        yield Message(_id(new, "ended"), now_s, "success", title, body, f"/houses/{house.id}")


def _id(course: Course, change: str) -> str:
    return f"{course.id}-{change}" + (f"-again-{course.reopened}" if course.reopened else "")
