"""Where to walk now, and each aisle's wall of cages."""

import math
from collections import Counter

from flask import Blueprint, abort, redirect, render_template, request
from flask.typing import ResponseReturnValue

from flockear.farm.cages import Cage, wall_shape
from flockear.outbreaks.spike import Spike
from flockear_services.console import hearing, visits
from flockear_services.console.context import NUMBER, current
from flockear_services.console.flock import archive, incidents
from flockear_services.console.flock.days import Days
from flockear_services.console.login import next_page
from flockear_services.console.messages import outbox
from flockear_services.console.pages.asked import day_in
from flockear_services.console.pages.counts import aisle_day, cough_wall
from flockear_services.console.sounds import Row

MAX_SPIKES = 30  # nobody walks to more; each aisle's page lists its own
MAX_WALLS, MAX_DRAWN = 3, 1500  # aisles on one page, and their cages; the first is drawn whatever its size

pages = Blueprint("walk", __name__)


@pages.get("/")
def home() -> str:
    console = current()
    states, spikes = console.store.states(), console.store.open_spikes()
    states = {house.id: states[house.id] for house in console.farm.houses if house.id in states}
    reports, stalled = hearing.array_reports(console, states), hearing.is_stalled(console.store)
    listed = _listed(spikes)
    aisles = console.farm.aisles
    drawn = list(dict.fromkeys((spike.house, spike.aisle) for spike, _ in listed if spike.aisle))
    if not drawn and len(aisles) <= MAX_WALLS:
        drawn = list(aisles)
    found = [aisles[ids] for ids in drawn[:MAX_WALLS] if ids in aisles]
    if sum(math.prod(wall_shape(aisle)) for _, aisle in found) > MAX_DRAWN:
        del found[1:]
    return render_template(
        "home.html",
        spikes=listed,
        open_count=len(spikes),
        by_aisle=Counter((spike.house, spike.aisle) for spike in spikes),
        days=[aisle_day(console.store, house, aisle) for house, aisle in found],
        marks=_cages(spikes),
        aisle_count=len(aisles),
        reports=reports,
        troubles=hearing.sentences(hearing.troubles_of(reports)),
        stalled=stalled,
        states=states,
        incidents=[one for state in states.values() for one in state.incidents if not one.resolved],
        unheard=[f"{house.id}/{aisle.id}" for house, aisle in aisles.values() if not aisle.arrays],
        notified=bool(console.destinations) or console.notified_elsewhere,
        stuck=[one.name for one in console.destinations if outbox.route(console.folder, one).stuck],
    )


@pages.get("/aisles/<house_id>/<aisle_id>")
def aisle(house_id: str, aisle_id: str) -> str:
    """With `day`, its wall shows that day from the archive, and not the last 24 hours."""
    console = current()
    house, aisle = console.farm.aisles.get((house_id, aisle_id)) or abort(404, "The farm file has no such aisle.")
    if "day" in request.args:
        day = day_in(request.args, "day")
        courses = incidents.between(console.folder, house, *Days(day, day).seconds(console.farm.timezone))
        marks = [Cage.parse(cage) for one in courses for extent in one.extents(day, day) for cage in extent.cages]
        wall = cough_wall(house, aisle, archive.cage_counts(console.folder, house, aisle, day, day), marks, "incident")
        return render_template("aisle_day.html", house=house, aisle=aisle, day=day, wall=wall)
    spikes = [spike for spike in console.store.open_spikes() if (spike.house, spike.aisle) == (house_id, aisle_id)]
    state = console.store.states().get(house_id)
    return render_template(
        "aisle.html",
        day=aisle_day(console.store, house, aisle),
        spikes=_listed(spikes),
        marks=_cages(spikes),
        routines=[routine for routine in state.routines if aisle_id in routine.aisles] if state else [],
    )


@pages.post("/visits")
def add_visit() -> ResponseReturnValue:
    """The spike need not be open still: it may have cleared during the walk."""
    fields = {key: request.form[key].strip() for key in ("form", "spike", "place", "finding", "note")}
    if (
        fields["finding"] not in visits.FINDINGS
        or not fields["form"]
        or max(map(len, fields.values())) > visits.MAX_NOTE
    ):
        abort(400, f"Choose what was found, and keep the note within {visits.MAX_NOTE} characters.")
    visits.add_visit(current().folder, **fields)
    return redirect(next_page(), 303)


@pages.post(f"/visits/<{NUMBER}:visit_id>/remove")
def remove_visit(visit_id: int) -> ResponseReturnValue:
    visits.remove_visit(current().folder, visit_id)
    return redirect(next_page(), 303)


def _listed(spikes: list[Spike]) -> list[tuple[Spike, list[Row]]]:
    """With their visits. Those that nobody has walked to come first, and among them the largest."""
    visited = [(spike, visits.visits_during(current().folder, spike)) for spike in spikes]
    return sorted(visited, key=lambda pair: (bool(pair[1]), pair[0].expected - pair[0].bouts))[:MAX_SPIKES]


def _cages(spikes: list[Spike]) -> list[Cage]:
    return [Cage.parse(cage) for spike in spikes for cage in spike.suspects]
