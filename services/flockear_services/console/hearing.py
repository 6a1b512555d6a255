"""Whatever keeps the farm from being heard. Walk, Mics and the messages all ask here, so they cannot disagree."""

import time
from collections import defaultdict
from collections.abc import Iterable, Mapping
from typing import NamedTuple

from flockear.farm import Site
from flockear.location.wiring.verdicts import WiringFault, wiring_faults
from flockear.outbreaks.spike import listed
from flockear.outbreaks.state import HouseState
from flockear_services.console.context import Console
from flockear_services.counts.arrays import ArrayState
from flockear_services.counts.store import Store

SILENT_S = 35  # without new audio, as for the alert ArrayNotListening
BEHIND_S = 120  # between a sound and its being counted; live audio takes under ten
STALLED_S = 120  # without an evaluation, as for the alert PipelineStalled


class Kind(NamedTuple):
    title: str
    advice: str
    blinding: bool  # no spike can be seen there while it lasts


KINDS = {  # the worst first
    "silent": Kind("Not listening", "Check the cable, the sound card, ingest and the classifier.", True),
    "dead": Kind("No microphone works", "Check the power and the cables.", True),
    "deaf": Kind("Hears far less than usual", "Look for a covered microphone or a new noise.", True),
    "unlocated": Kind("Coughs are not being located", "Check the localizer.", True),
    "clock": Kind("Clock is wrong", "Set the clock of the machine that captures it.", True),
    "behind": Kind("Behind the clock", "A backlog is being worked off, or its clock is slow.", True),
    "miswired": Kind("Wiring fault", "No cage is named near those microphones until it is mended.", False),
    "faulty": Kind("Faulty microphone", "The other microphones go on listening.", False),
    "duplicated": Kind("Sent twice", "Two ingests capture it; stop one.", False),
}


class ArrayReport(NamedTuple):
    site: Site
    kinds: list[str]  # of KINDS, the worst first; none if all is in order
    latest: ArrayState
    wiring: list[WiringFault]

    @property
    def blind(self) -> bool:
        return any(KINDS[kind].blinding for kind in self.kinds)


def array_reports(console: Console, states: Mapping[str, HouseState]) -> list[ArrayReport]:
    """The worst first. Raises OutageError."""
    deaf, reports = {one.array for state in states.values() for one in state.deafness}, []
    for array, latest in console.store.arrays().items():
        site, verdict = console.farm.sites[array], console.wiring.get(array)
        wiring = wiring_faults(verdict, site.array) if verdict else []
        reports.append(
            ArrayReport(site, _kinds(site, latest, deaf=array in deaf, miswired=bool(wiring)), latest, wiring)
        )
    return sorted(reports, key=lambda report: [*KINDS, ""].index(next(iter(report.kinds), "")))


def is_stalled(store: Store) -> bool:
    """Whether alerting has stopped judging. Raises OutageError."""
    return time.time() - store.evaluated_s() > STALLED_S


def sentences(troubles: Iterable[tuple[str, str]]) -> list[str]:
    """One for each kind among these pairs of a kind and an array, the worst first."""
    arrays = defaultdict(list)
    for kind, array in sorted(troubles):
        arrays[kind].append(array)
    return [f"{kind.title}: {listed(arrays[name])}. {kind.advice}" for name, kind in KINDS.items() if arrays[name]]


def troubles_of(reports: Iterable[ArrayReport]) -> set[tuple[str, str]]:
    """Pairs of a kind and an array, which for a wiring fault comes with its channels."""
    return {
        (
            kind,
            report.site.array.id
            + "".join(f" (channels {one.channels})" for one in report.wiring if kind == "miswired"),
        )
        for report in reports
        for kind in report.kinds
    }


def _kinds(site: Site, latest: ArrayState, *, deaf: bool, miswired: bool) -> list[str]:
    now_s = time.time()
    if not (latest.arrived and latest.heard_until) or now_s - latest.arrived.timestamp() > SILENT_S:
        return ["clock" if latest.clock_s else "silent"]
    dead = len(latest.faults) >= len(site.array.channels)
    waited_s = (latest.heard_until - (latest.unlocated_since or latest.heard_until)).total_seconds()
    found = {
        "dead": dead,
        "deaf": deaf and not dead,
        "unlocated": waited_s > BEHIND_S,
        "clock": latest.clock_s,
        "behind": not latest.clock_s and now_s - latest.heard_until.timestamp() > BEHIND_S,
        "miswired": miswired,
        "faulty": latest.faults and not dead,
        "duplicated": latest.duplicated,
    }
    return [kind for kind in KINDS if found.get(kind)]
