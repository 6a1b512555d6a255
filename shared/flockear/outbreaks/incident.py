"""Groups spikes into incidents, so that a farm is told of one outbreak once, and again only when it has grown."""

from collections.abc import Sequence
from datetime import datetime, timedelta, tzinfo

import msgspec
import numpy as np
from msgspec.structs import replace

from flockear.outbreaks.layout import Layout
from flockear.outbreaks.spike import Spike, listed, local_time

NEAR_AISLES, NEAR_M = 2, 8.0  # an infection travels on the air, so the next spike can be this far from the last
TOGETHER = timedelta(hours=1)  # spikes that are raised within this of an incident's opening share its cause
GROWTH, MIN_GROWTH_GAP = 4, timedelta(hours=3)  # the factor in its size that is news, and the least time between news
STRETCH_SIZE = 2  # a stretch is most often one sick cage that cannot be named
AISLE_SHARE = 0.25  # of its cages are taken to be ill when an aisle or a house rises


class Incident(msgspec.Struct, frozen=True, kw_only=True):
    id: str  # that of its first spike
    house: str
    origin: str  # a cage, `house/aisle` or the house
    since: datetime
    time: datetime  # when it opened
    changed: datetime  # when it reached this stage
    resolved: datetime | None = None
    stage: int = 0  # how often it has clearly grown
    spikes: list[str] = []  # the ids of all that it has had
    # Its present extent, or its last:
    cages: list[str] = []
    aisles: list[str] = []
    whole_house: bool = False
    size: float = 0  # about how many cages were ill when it reached this stage

    @property
    def extent(self) -> str:
        aisles = f"aisle{'s' * (len(self.aisles) > 1)} {listed(self.aisles)}"
        if self.whole_house:
            return "the whole house"
        return f"{len(self.cages)} cage{'s' * (len(self.cages) > 1)} in {aisles}" if self.cages else aisles

    def sentence(self, timezone: tzinfo) -> str:
        began = f"Coughing began at {self.origin}, {local_time(self.since, timezone)}"
        if self.resolved:
            return f"{began}, and had ended by {local_time(self.resolved, timezone)}."
        return f"{began}. It now takes in {self.extent}."


def group_spikes(
    layout: Layout, incidents: Sequence[Incident], spikes: Sequence[Spike], now: datetime
) -> tuple[list[Incident], list[Spike]]:
    """Give each new spike an incident, and bring the incidents up to date. Two that grow together stay two."""
    by_id, spikes = {incident.id: incident for incident in incidents}, list(spikes)
    for place, spike in enumerate(spikes):
        if spike.incident or spike.resolved:
            continue
        home = next((each for each in by_id.values() if _belongs(layout, spike, each, spikes)), None) or _opened(spike)
        by_id[home.id] = replace(home, spikes=list(dict.fromkeys([*home.spikes, spike.id])))
        spikes[place] = replace(spike, incident=home.id)
    return [each if each.resolved else _followed(layout, each, spikes, now) for each in by_id.values()], spikes


def _opened(spike: Spike) -> Incident:
    origin = spike.cages[0] if spike.cages else "/".join(filter(None, [spike.house, spike.aisle]))
    return Incident(
        id=spike.id, house=spike.house, origin=origin, since=spike.since, time=spike.time, changed=spike.time
    )


def _belongs(layout: Layout, spike: Spike, incident: Incident, spikes: Sequence[Spike]) -> bool:
    if incident.resolved:
        return False
    members = (other for other in spikes if other.incident == incident.id)
    return abs(spike.time - incident.time) <= TOGETHER or any(_are_near(layout, spike, other) for other in members)


def _are_near(layout: Layout, one: Spike, other: Spike) -> bool:
    if one.aisle not in layout.aisles or other.aisle not in layout.aisles:
        return one.aisle is None or other.aisle is None
    if abs(layout.aisles[one.aisle] - layout.aisles[other.aisle]) > NEAR_AISLES:
        return False
    ours_m, theirs_m = (layout.along_m(layout.cells(spike.suspects)) for spike in (one, other))
    return not (len(ours_m) and len(theirs_m)) or bool(abs(np.subtract.outer(ours_m, theirs_m)).min() <= NEAR_M)


def _followed(layout: Layout, incident: Incident, spikes: Sequence[Spike], now: datetime) -> Incident:
    members = [spike for spike in spikes if spike.incident == incident.id and spike.resolved is None]
    if not members:
        return replace(incident, resolved=max(now, incident.time))
    cages, aisles = [cage for spike in members for cage in spike.cages], {spike.aisle for spike in members}
    risen = {spike.aisle for spike in members if spike.scope == "house"}
    share = 1 if None in risen else len(risen) / len(layout.aisles)
    size = len(cages) + STRETCH_SIZE * sum(spike.scope == "stretch" for spike in members)
    size = max(size, round(AISLE_SHARE * share * len(layout.covered)))
    incident = replace(
        incident, cages=cages, aisles=[a for a in layout.aisles if a in aisles], whole_house=None in risen
    )
    if not incident.size:
        return replace(incident, size=size)
    if size >= GROWTH * incident.size and now - incident.changed >= MIN_GROWTH_GAP:
        return replace(incident, stage=incident.stage + 1, changed=now, size=size)
    return incident
