"""A cage's page: why it alerted, and its coughs to hear and to judge."""

from collections import Counter

from flask import Blueprint, abort, redirect, render_template, request
from flask.typing import ResponseReturnValue

from flockear.audio import RATE
from flockear.errors import InputError, OutageError
from flockear.farm import Aisle, House
from flockear.farm.cages import Cage
from flockear.messages import LAST_SAMPLE
from flockear.outbreaks.spike import Spike
from flockear_services.console import hearing, reviews, sounds, visits
from flockear_services.console.context import current
from flockear_services.console.login import next_page
from flockear_services.console.pages.counts import aisle_day
from flockear_services.console.pages.review import number_in, try_sync

PAGE = 12  # coughs

pages = Blueprint("cage", __name__)


@pages.get("/cages/<path:name>")
def show(name: str) -> str:
    console, (cage, house, aisle) = current(), _find(name)
    before_sample = number_in(request.args, "before", LAST_SAMPLE)
    coughs = sounds.coughs_of(console.folder, str(cage), before_sample=before_sample, limit=PAGE + 1)
    try:
        spike, day, doubt = _spike_of(cage), aisle_day(console.store, house, aisle), _doubt(house, aisle, cage)
    except OutageError:
        spike, day, doubt = None, None, "Redis is away"  # the clips can still be heard and judged
    own = Counter({row["verdict"]: row["coughs"] for row in sounds.count_verdicts(console.folder, [str(cage)], 0)})
    evidence = sounds.count_verdicts(console.folder, _evidence(spike), _since(spike)) if spike else []
    return render_template(
        "cage.html",
        cage=cage,
        along_m=cage.along_m(aisle),
        spike=spike,
        noun=aisle.cages.noun,
        day=day,
        doubt=doubt,
        coughs=coughs[:PAGE],
        older=coughs[PAGE - 1]["start_sample"] if len(coughs) > PAGE else None,
        own=own,
        rejected=sum(own[verdict] for verdict in reviews.REJECTIONS),
        unheard=[row for row in evidence if row["verdict"] is None],
        dismissed_s=reviews.latest_dismissal(console.folder, str(cage)),
        visits=visits.visits_during(console.folder, spike) if spike else [],
        earlier_visits=visits.visits_to(console.folder, str(cage), except_during=spike),
    )


@pages.post("/cages/<path:name>/dismiss")
def dismiss(name: str) -> ResponseReturnValue:
    """It does nothing once the spike that the page showed is over."""
    if (spike := _spike_of(_find(name)[0])) and spike.id == request.form["spike"]:
        last_id = number_in(request.form, "last_id")
        reviews.dismiss(current().folder, _evidence(spike), since_sample=_since(spike), last_id=last_id)
        try_sync()
    return redirect(next_page(), 303)


@pages.post("/cages/<path:name>/restore")
def restore(name: str) -> ResponseReturnValue:
    _find(name)
    reviews.undo_dismissal(current().folder, request.form.get("at_s", type=float) or abort(400, "Say which to undo."))
    try_sync()
    return redirect(next_page(), 303)


def _find(name: str) -> tuple[Cage, House, Aisle]:
    try:
        cage = Cage.parse(name)
        house, aisle = current().farm.aisles.get((cage.house, cage.aisle)) or abort(404, "The farm has no such aisle.")
        cage.index_in(aisle)
    except InputError as error:
        abort(404, str(error))
    return cage, house, aisle


def _spike_of(cage: Cage) -> Spike | None:
    return next((spike for spike in current().store.open_spikes() if str(cage) in spike.suspects), None)


def _doubt(house: House, aisle: Aisle, cage: Cage) -> str | None:
    """Why a spike there would not be seen now, if it would not."""
    store, index = current().store, cage.index_in(aisle)
    coverages = store.layout(house).coverages
    if not (owner := next((array for array in aisle.arrays if coverages[array.id].owned.flat[index]), None)):
        return "no array covers it"
    if hearing.is_stalled(store):
        return "alerting has stopped"
    states = store.states()
    if house.id in states and states[house.id].empty:
        return "the house is marked empty"
    report = next(one for one in hearing.array_reports(current(), states) if one.site.array.id == owner.id)
    return hearing.KINDS[report.kinds[0]].title.lower() if report.blind else None


def _evidence(spike: Spike) -> list[str]:
    """The cages whose coughs the spike rests on."""
    return list(dict.fromkeys(spike.cages + spike.zone))


def _since(spike: Spike) -> int:
    return int(spike.since.timestamp() * RATE)
