"""Files to take away: tables for the vet, and reviews for `flockear train`."""

import io
import itertools
import tempfile
import zipfile
from collections.abc import Iterable, Iterator, Sequence
from datetime import date, timedelta

from flask import Blueprint, Response, abort, render_template, request, send_file

from flockear_services.console.context import current
from flockear_services.console.export import csv_text, training_files
from flockear_services.console.flock.chronicle import STORED_DAYS
from flockear_services.console.flock.days import Days
from flockear_services.console.flock.tables import COUNTS, TABLES, Row
from flockear_services.console.pages.asked import FIRST_YEAR, asked_days, find_house

OFFERED = timedelta(days=27)  # before today, which makes four weeks

pages = Blueprint("exports", __name__)


@pages.get("/exports")
def exports() -> str:
    console = current()
    house = find_house(request.args.get("house") or console.farm.houses[0].id)
    days = Days(console.today - OFFERED, console.today)
    return render_template("exports.html", house=house, days=days, stored_days=STORED_DAYS)


@pages.get("/exports/<name>.csv")
def table(name: str) -> Response:
    columns, rows = asked_table(name)
    days = "-{}-to-{}".format(*asked_days()) if _names_days(name) else ""
    file_name = f"{'coughs' if name == 'counts' else name}{days}.csv"
    return send_file(written(csv_text(itertools.chain([columns], rows))), "text/csv", True, file_name)


@pages.get("/exports/reviews.zip")
def reviews() -> Response:
    file = written([])
    with zipfile.ZipFile(file, "w") as archive:
        for name, data in training_files(current().folder):
            archive.writestr(f"reviews/{name}", data)
    file.seek(0)
    return send_file(file, "application/zip", as_attachment=True, download_name="reviews.zip")


def asked_table(name: str) -> tuple[Sequence[str], Iterator[Row]]:
    """Its columns and rows, for the request's days, and for its `house` or else for all."""
    console, chosen = current(), TABLES.get(name) or abort(404, f"The tables are {', '.join(TABLES)}.")
    if name == "counts":
        chosen = COUNTS.get(request.args.get("by", "day")) or abort(400, "Count by `hour`, by `day` or in `all`.")
    days = asked_days() if _names_days(name) else Days(date(FIRST_YEAR, 1, 1), console.today)
    houses = [find_house(request.args["house"])] if request.args.get("house") else console.farm.houses
    return chosen.columns, (row for house in houses for row in chosen.rows(console, house, days))


def written(pieces: Iterable[bytes]) -> io.BufferedRandom:
    """Written whole before it is sent, so that an outage gives an error and not a short file. Closing deletes it."""
    file = tempfile.TemporaryFile(dir=current().folder.path)  # noqa: SIM115
    try:
        file.writelines(pieces)
    except BaseException:
        file.close()
        raise
    file.seek(0)
    return file


def _names_days(table_name: str) -> bool:
    """Only counts, which can be very many, must."""
    return table_name == "counts" or "first" in request.args or "last" in request.args
