"""The state of every microphone."""

import time
from typing import Literal, NamedTuple

from flask import Blueprint, render_template

from flockear.farm import Site
from flockear_services.console.context import current
from flockear_services.counts.arrays import ArrayState
from flockear_services.counts.store import Store

SILENT_S = 35  # without new audio, as for the alert ArrayNotListening
BEHIND_S = 120  # between a sound and its being counted; live audio takes under ten
STATES = ("silent", "faulty", "behind", "listening")  # the worst first

pages = Blueprint("microphones", __name__)


class ArrayReport(NamedTuple):
    site: Site
    state: Literal["silent", "faulty", "behind", "listening"]
    latest: ArrayState


def array_reports(store: Store) -> list[ArrayReport]:
    """The worst first. Raises OutageError."""
    reports, now_s = [], time.time()
    for array, latest in store.arrays().items():
        report = ArrayReport(store.farm.sites[array], "listening", latest)
        if not (latest.arrived and latest.heard_until) or now_s - latest.arrived.timestamp() > SILENT_S:
            report = report._replace(state="silent")
        elif latest.faults:
            report = report._replace(state="faulty")
        elif now_s - latest.heard_until.timestamp() > BEHIND_S:
            report = report._replace(state="behind")
        reports.append(report)
    return sorted(reports, key=lambda report: STATES.index(report.state))


@pages.get("/microphones")
def microphones() -> str:
    return render_template("microphones.html", reports=array_reports(current().store))
