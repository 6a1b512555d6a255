"""The house and the days that a request names."""

from collections.abc import Mapping
from datetime import date

from flask import abort, request

from flockear.farm import House
from flockear.farm.values import LAST_YEAR
from flockear_services.console.context import current
from flockear_services.console.flock.days import Days

FIRST_YEAR = 2000
MAX_DAYS = 1827  # five years, which is more than the archive keeps of each cage


def find_house(house_id: str) -> House:
    houses = current().farm.houses
    return next((house for house in houses if house_id in house.ids), None) or abort(404, "The farm has no such house.")


def day_in(values: Mapping[str, str], key: str, default: date | None = None) -> date:
    if default and not values.get(key):
        return default
    try:
        day = date.fromisoformat(values.get(key, ""))
    except ValueError:
        day = date.min
    if not FIRST_YEAR <= day.year <= LAST_YEAR:
        abort(400, f"Give `{key}` as a day from {FIRST_YEAR} to {LAST_YEAR}, such as 2027-01-31.")
    return day


def asked_days() -> Days:
    days = Days(day_in(request.args, "first"), day_in(request.args, "last"))
    if not 0 <= (days.last - days.first).days < MAX_DAYS:
        abort(400, "The last day must not be before the first, nor more than five years after it.")
    return days
