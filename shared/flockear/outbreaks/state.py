"""All that is known of a house after an evaluation."""

from datetime import datetime
from typing import TypeVar

import msgspec
from msgspec.structs import replace

from flockear.farm import House
from flockear.outbreaks.deafness import Deafness
from flockear.outbreaks.incident import Incident
from flockear.outbreaks.routines import Routine
from flockear.outbreaks.spike import Shift, Spike

Event = TypeVar("Event", Spike, Shift, Deafness)


class HouseState(msgspec.Struct, frozen=True, kw_only=True):
    """What one evaluation leaves for the next."""

    last_hour: int = -1
    spikes: list[Spike] = []  # open and resolved; the resolved ones keep their hours from being learned
    incidents: list[Incident] = []  # open and resolved
    routines: list[Routine] = []
    shifts: list[Shift] = []
    deafness: list[Deafness] = []
    empty: bool = False  # these two are what the diary says of the last hour
    vaccinated: bool = False
    hens_heard: datetime | None = None  # since when, in a house that is marked empty
    noticed_s: dict[str, float] = {}  # by the id of an open spike; wall time, unlike its own times
    bouts_per_hour: float | None = None  # the house's, over its last whole hour
    expected_per_hour: float | None = None


def current_name(house: House, name: str) -> str:
    """A cage, `house/aisle` or the house itself, under the ids that the farm file gives them now."""
    _, *rest = name.split("/")
    return "/".join([house.id, *(_current_aisle(house, aisle) for aisle in rest[:1]), *rest[1:]])


def renamed(state: HouseState, house: House) -> HouseState:
    """The ids of spikes and incidents stay as they are."""
    if not any(part.former_ids for part in (house, *house.aisles)):
        return state

    def names(cages: list[str]) -> list[str]:
        return [current_name(house, cage) for cage in cages]

    def aisles(ids: list[str]) -> list[str]:
        return [_current_aisle(house, aisle) for aisle in ids]

    def moved(event: Event) -> Event:
        return replace(event, house=house.id, aisle=event.aisle and _current_aisle(house, event.aisle))

    return replace(
        state,
        spikes=[replace(moved(s), cages=names(s.cages), zone=names(s.zone)) for s in state.spikes],
        incidents=[
            replace(i, house=house.id, origin=names([i.origin])[0], cages=names(i.cages), aisles=aisles(i.aisles))
            for i in state.incidents
        ],
        routines=[replace(r, cages=names(r.cages), aisles=aisles(r.aisles)) for r in state.routines],
        shifts=list(map(moved, state.shifts)),
        deafness=list(map(moved, state.deafness)),
    )


def _current_aisle(house: House, aisle_id: str) -> str:
    return next((aisle.id for aisle in house.aisles if aisle_id in aisle.ids), aisle_id)
