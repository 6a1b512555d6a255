"""Where to walk now, and each aisle's wall of cages."""

import math
import time
from collections import Counter
from datetime import datetime

from flask import Blueprint, abort, redirect, render_template, request
from flask.typing import ResponseReturnValue

from flockear.farm import Farm
from flockear.farm.cages import Cage, wall_shape
from flockear.outbreaks.spike import Spike
from flockear_services.console import visits
from flockear_services.console.context import NUMBER, current
from flockear_services.console.login import next_page
from flockear_services.console.pages.counts import aisle_day
from flockear_services.console.pages.microphones import array_reports
from flockear_services.console.sounds import Row

MAX_SPIKES = 30  # nobody walks to more; each aisle's page lists its own
MAX_WALLS, MAX_DRAWN = 3, 1500  # aisles on one page, and their cages; the first is drawn whatever its size
STALLED_S = 120  # without an evaluation, as for the alert PipelineStalled

pages = Blueprint("walk", __name__)


@pages.get("/")
def home() -> str:
    console = current()
    spikes = console.store.open_spikes()
    stalled = time.time() - console.store.evaluated_s() > STALLED_S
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
        arrays=Counter(report.state for report in array_reports(console.store)),
        stalled=stalled,
        vaccinated=_vaccinated(console.farm),
    )


@pages.get("/aisles/<house_id>/<aisle_id>")
def aisle(house_id: str, aisle_id: str) -> str:
    console = current()
    found = console.farm.aisles.get((house_id, aisle_id)) or abort(404, "The farm file has no such aisle.")
    spikes = [spike for spike in console.store.open_spikes() if (spike.house, spike.aisle) == (house_id, aisle_id)]
    day = aisle_day(console.store, *found)
    return render_template("aisle.html", day=day, spikes=_listed(spikes), marks=_cages(spikes))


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


def _vaccinated(farm: Farm) -> list[str]:
    today = datetime.now(farm.timezone).date()
    return [house.id for house in farm.houses if any(v.first_day <= today <= v.last_day for v in house.vaccinations)]


def _cages(spikes: list[Spike]) -> list[Cage]:
    return [Cage.parse(cage) for spike in spikes for cage in spike.cages]
