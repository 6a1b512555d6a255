"""Files to take away: counts and visits for the vet, and reviews for `flockear train`."""

import io
import itertools
import tempfile
import zipfile
from collections.abc import Iterable, Sequence
from datetime import date, datetime, time, timedelta
from typing import Literal

from flask import Blueprint, Response, abort, render_template, request, send_file

from flockear_services.console.context import current
from flockear_services.console.export import csv_text, training_files
from flockear_services.console.visits import FINDINGS, all_visits
from flockear_services.counts.keys import TALLY_TTL_S

KEPT = timedelta(seconds=TALLY_TTL_S)
OFFERED = timedelta(days=6)  # before today, which makes a week
PERIODS: dict[str, Literal["hour", "day"]] = {"hour": "hour", "day": "day"}
MAX_SPAN = timedelta(days=366)

pages = Blueprint("exports", __name__)


@pages.get("/exports")
def exports() -> str:
    today = datetime.now(current().farm.timezone).date()
    return render_template("exports.html", first=today - OFFERED, last=today, kept_days=KEPT.days)


@pages.get("/exports/counts.csv")
def counts() -> Response:
    console = current()
    try:
        first, last = (date.fromisoformat(request.args[key]) for key in ("first", "last"))
        by = PERIODS[request.args["by"]]
        start, end = (datetime.combine(day, time(), console.farm.timezone) for day in (first, last + timedelta(days=1)))
    except (KeyError, ValueError, OverflowError):
        abort(400, "Give the first and the last day as 2027-01-31, and count by hour or by day.")
    if not timedelta() <= last - first <= MAX_SPAN or first.year < 2000:
        abort(400, "The last day must not be before the first, nor more than a year after it.")
    form = "%Y-%m-%d" if by == "day" else "%Y-%m-%d %H:%M%z"
    rows = (
        (row.start.strftime(form), *row.cage.split("/")[:2], row.cage, row.coughs, round(row.bouts, 1))
        for row in console.store.counts(start, end, by=by)
    )
    return _csv(f"coughs-{first}-to-{last}.csv", (by, "house", "aisle", "cage", "coughs", "bouts"), rows)


@pages.get("/exports/visits.csv")
def visits() -> Response:
    console = current()
    rows = (
        (
            datetime.fromtimestamp(visit["at_s"], console.farm.timezone).strftime("%Y-%m-%d %H:%M%z"),
            visit["place"],
            FINDINGS[visit["finding"]],
            visit["note"],
            visit["spike"],
        )
        for visit in all_visits(console.folder)
    )
    return _csv("visits.csv", ("time", "place", "finding", "note", "spike"), rows)


@pages.get("/exports/reviews.zip")
def reviews() -> Response:
    file = _scratch()
    with zipfile.ZipFile(file, "w") as archive:
        for name, data in training_files(current().folder):
            archive.writestr(f"reviews/{name}", data)
    file.seek(0)
    return send_file(file, "application/zip", as_attachment=True, download_name="reviews.zip")


def _csv(name: str, header: Sequence[str], rows: Iterable[Sequence[object]]) -> Response:
    """Written whole before it is sent, so that an outage gives an error and not a short file."""
    file = _scratch()
    file.writelines(csv_text(itertools.chain([header], rows)))
    file.seek(0)
    return send_file(file, "text/csv", as_attachment=True, download_name=name)


def _scratch() -> io.BufferedRandom:
    """It is deleted when the response closes it."""
    return tempfile.TemporaryFile(dir=current().folder.path)
