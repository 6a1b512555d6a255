"""A house at a glance: its index over the flock's life, its map, and the report for the vet."""

import statistics
from datetime import date, timedelta

import numpy as np
from flask import Blueprint, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue

from flockear.errors import OutageError
from flockear.farm import House
from flockear.farm.cages import Cage
from flockear.outbreaks.routines import Routine
from flockear.outbreaks.state import HouseState
from flockear_services.console import visits
from flockear_services.console.context import current
from flockear_services.console.drawing.house_map import HouseMap, house_map
from flockear_services.console.drawing.trend import COMPARED, by_age, trend
from flockear_services.console.flock import archive, diary, incidents
from flockear_services.console.flock.archive import CageCounts
from flockear_services.console.flock.days import Days
from flockear_services.console.flock.figures import PER, WEEK, Figures, figures_of
from flockear_services.console.flock.incidents import Course
from flockear_services.console.pages.asked import asked_days, day_in, find_house
from flockear_services.console.pages.review import number_in

RECENT = timedelta(weeks=6)  # that the chart by day opens on, and that the map's slider covers
USUAL_DAYS = timedelta(weeks=8)  # whose median sets the map's colours
LISTED = 10  # incidents on the house page, and cages in the report
REPORTED = 100  # incidents and visits in the report; the exports have all
DAYS_APART = 31  # a report of up to this many days lists each, and a longer one its weeks

pages = Blueprint("house", __name__)


@pages.get("/houses")
def first_house() -> ResponseReturnValue:
    return redirect(url_for(".show", house_id=current().farm.houses[0].id))


@pages.get("/houses/<house_id>")
def show(house_id: str) -> str:
    """`flock` is any day of an earlier flock. With `whole`, the charts by day span all of the flock."""
    console, house = current(), find_house(house_id)
    figures = figures_of(console.folder, house, min(day_in(request.args, "flock", console.today), console.today))
    flock, last = figures.flock, console.today
    if flock.last_day < last:
        housed = (day.counts.day for day in figures.between(flock.first_day, flock.last_day) if not day.empty)
        last = max(housed, default=flock.last_day)
    began = flock.placed or min(figures.days, default=last)
    days = Days(min(began, last - RECENT) if "whole" in request.args else last - RECENT, last)
    courses, week = (
        incidents.between(console.folder, house, *days.seconds(console.farm.timezone)),
        figures.week_to(last),
    )
    return render_template(
        "house.html",
        house=house,
        figures=figures,
        last=last,
        week=week,
        trend=trend(figures, *days, [course.span(console.farm.timezone) for course in courses]),
        by_age=by_age(figures),
        earlier=figures.earlier()[:COMPARED],
        flocks=[one for one in figures.flocks if one == flock or figures.between(one.first_day, one.last_day)],
        courses=courses[::-1][:LISTED],
        routines=_routines(house) if last == console.today else [],
        today=console.today,
    )


@pages.get("/houses/<house_id>/map")
def show_map(house_id: str) -> str:
    """The slider ends on `last`, and `step` is how far along it the day is."""
    console, house = current(), find_house(house_id)
    last = min(day_in(request.args, "last", console.today), console.today)
    first = last - RECENT
    day = first + timedelta(min(number_in(request.args, "step", RECENT.days), RECENT.days))
    figures = figures_of(console.folder, house, day, first=last - USUAL_DAYS)
    courses = incidents.between(console.folder, house, *Days(day, day).seconds(console.farm.timezone))
    return render_template(
        "map.html",
        house=house,
        figures=figures,
        days=Days(first, last),
        day=day,
        map=_map(figures, Days(day, day), courses, last)[0],
        courses=courses,
        today=console.today,
        span=RECENT,
    )


@pages.get("/report")
def report() -> str:
    console, house, days = current(), find_house(request.args.get("house", "")), asked_days()
    figures = figures_of(console.folder, house, days.last)
    courses = incidents.between(console.folder, house, *days.seconds(console.farm.timezone))
    drawn, counts = _map(figures, days, courses, days.last)
    step = 1 if (days.last - days.first).days < DAYS_APART else WEEK
    starts = list(archive.days_from(*days))[::step]
    spans = [Days(start, min(start + timedelta(step - 1), days.last)) for start in starts]
    return render_template(
        "vet.html",
        house=house,
        figures=figures,
        days=days,
        heard=figures.between(*days),
        rows=[(span, figures.between(*span)) for span in spans],
        trend=trend(figures, *days, [course.span(console.farm.timezone) for course in courses]),
        by_age=by_age(figures),
        earlier=figures.earlier()[:COMPARED],
        map=drawn,
        worst=_worst(house, counts),
        courses=courses,
        entries=diary.during(figures.entries, days),
        visits=visits.visits_in(console.folder, house, *days.seconds(console.farm.timezone)),
        limit=REPORTED,
        today=console.today,
    )


def _routines(house: House) -> list[Routine]:
    """None while Redis is away; the rest of the page does not need it."""
    try:
        return current().store.states().get(house.id, HouseState()).routines
    except OutageError:
        return []


def _map(figures: Figures, days: Days, courses: list[Course], usual_to: date) -> tuple[HouseMap, dict[str, CageCounts]]:
    house = figures.house
    counts = {aisle.id: archive.cage_counts(current().folder, house, aisle, *days) for aisle in house.aisles}
    rates = (day.rate("all", per_hens=False).value for day in figures.between(usual_to - USUAL_DAYS, usual_to))
    usual = statistics.median([rate for rate in rates if rate is not None] or [0]) / PER
    extent = incidents.joined([extent for course in courses for extent in course.extents(*days)])
    spread = [Cage.parse(cage) for cage in extent.cages]
    origins = [cage for course in courses if (cage := course.origin_cage or course.first_middle)]
    return house_map(house, counts, usual, spread=spread, whole=extent.aisles, origins=origins), counts


def _worst(house: House, counts: dict[str, CageCounts]) -> list[tuple[Cage, float, float, float]]:
    """The cages with the most bouts, each with its coughs, bouts and hours of hearing."""
    cages = [
        (Cage.at(house, aisle, index), own.coughs[index], own.bouts[index], own.heard_h[index])
        for aisle in house.aisles
        for own in [counts[aisle.id]]
        for index in np.argsort(-own.bouts)[:LISTED].tolist()
        if own.bouts[index]
    ]
    return sorted(cages, key=lambda cage: -cage[2])[:LISTED]
