"""The flock diary: what was done in a house, and when."""

import contextlib
from datetime import timedelta

import msgspec
from flask import Blueprint, abort, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue

from flockear.errors import OutageError
from flockear.farm.parts import MAX_VACCINATION_DAYS
from flockear.outbreaks.diary import Entry
from flockear_services.console.context import current
from flockear_services.console.flock import diary
from flockear_services.console.pages.asked import day_in, find_house
from flockear_services.console.visits import MAX_NOTE

MAX_AGE_WEEKS, MAX_HENS = 200, 1_000_000  # more than any flock has, so that a slip of the finger is caught
REACTION = timedelta(days=6)  # after the day of a vaccination, unless another last day is given
AHEAD = timedelta(days=366)  # how early an entry can be made
SHOWN = 200  # entries; the export has all

pages = Blueprint("diary", __name__)


@pages.get("/houses/<house_id>/diary")
def show(house_id: str) -> str:
    console, house = current(), find_house(house_id)
    kind = request.args.get("kind", "note")
    return render_template(
        "diary.html",
        house=house,
        kind=kind if kind in diary.KINDS else abort(404, "The diary has no such kind of entry."),
        entries=diary.entries(console.folder, house)[::-1][:SHOWN],
        entered={entry.id for entry in diary.entered(console.folder, house)},
        today=console.today,
        limits={"age_weeks": MAX_AGE_WEEKS, "hens": MAX_HENS},
    )


@pages.post("/houses/<house_id>/diary")
def add(house_id: str) -> ResponseReturnValue:
    diary.add(current().folder, find_house(house_id), _entry())
    return _saved(house_id)


@pages.post("/houses/<house_id>/diary/remove")
def remove(house_id: str) -> ResponseReturnValue:
    diary.remove(current().folder, find_house(house_id), request.form["entry"])
    return _saved(house_id)


def _saved(house_id: str) -> ResponseReturnValue:
    with contextlib.suppress(OutageError):  # the service sends it once Redis is back
        diary.sync(current().folder, current().store)
    return redirect(url_for(".show", house_id=house_id, kind=request.args.get("kind")), 303)


def _entry() -> Entry:
    form, kind, note = request.form["form"], request.form["kind"], request.form.get("note", "").strip()
    if kind not in diary.KINDS or not form or max(len(form), len(note)) > MAX_NOTE:
        abort(400, f"Choose the kind of entry, and keep its note within {MAX_NOTE} characters.")
    if kind == "note" and not note:
        abort(400, "Write the note first.")
    first = day_in(request.form, "first_day")
    if first > current().today + AHEAD:
        abort(400, f"{first} is more than a year from now. Correct the day.")
    entry = msgspec.convert({"id": form, "kind": kind, "first_day": first, "note": note}, Entry)
    if kind == "placement":
        age_weeks, hens = request.form.get("age_weeks", -1.0, type=float), request.form.get("hens", 0, type=int)
        if not 0 <= age_weeks <= MAX_AGE_WEEKS:
            abort(400, f"Give the hens' age in weeks, from 0 to {MAX_AGE_WEEKS}.")
        if not 1 <= hens <= MAX_HENS:
            abort(400, f"Give the number of hens in digits only, such as 17000, and at most {MAX_HENS}.")
        return msgspec.structs.replace(entry, age_weeks=age_weeks, hens=hens)
    if kind not in ("vaccination", "treatment"):
        return entry
    last = day_in(request.form, "last_day", first + REACTION if kind == "vaccination" else first)
    if not 0 <= (last - first).days < MAX_VACCINATION_DAYS:
        abort(
            400, f"The last day must not be before the first, and an entry lasts at most {MAX_VACCINATION_DAYS} days."
        )
    return msgspec.structs.replace(entry, last_day=last)
