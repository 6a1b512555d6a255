"""Spike detection for one house: a ledger and the state so far go in, and the state from now on comes out."""

from collections.abc import Collection, Sequence
from datetime import datetime
from typing import NamedTuple

from msgspec.structs import replace

from flockear.outbreaks.baseline import Baseline, spike_rows
from flockear.outbreaks.cage_spikes import follow_cage_spike, is_supported, raise_cage_spike
from flockear.outbreaks.hours import HOUR_S, hour_of, moment_of
from flockear.outbreaks.house_spikes import Rises
from flockear.outbreaks.incident import group_spikes
from flockear.outbreaks.ledger import HISTORY_HOURS, History, Ledger
from flockear.outbreaks.routines import find_routines, without_routines
from flockear.outbreaks.scan import strongest_window
from flockear.outbreaks.setups import across_setups
from flockear.outbreaks.spike import Spike
from flockear.outbreaks.state import HouseState

CAGES_SHARE = 0.6  # of a house's false alarms; the rest are for rises in the whole house
ROUTINES_EVERY_HOURS, FRESH_HOURS = 24, 6  # routines are sought this often, and hourly for so long after a new spike
MAX_NEW_SPIKES = 8  # in one evaluation, which bounds its time; the next one finds the others


class Verdict(NamedTuple):
    state: HouseState
    margin: float  # how far the likeliest scan window that was not raised is from its bar; negative, as a rule
    baseline: Baseline | None = None  # None while nothing counts, as in an empty house


class _Found(NamedTuple):
    spikes: list[Spike]
    margin: float
    baseline: Baseline
    rises: Rises


def detect(
    ledger: Ledger,
    state: HouseState,
    *,
    false_alarms: float,
    late_hours: Collection[int] = (),
    held: Collection[str] = (),
) -> Verdict:
    """Judge the ledger's last hour as far as it has been heard. `false_alarms` is per month.

    `late_hours` are earlier hours that have changed, and are searched as well. What is found there does not resolve
    yet, nor do spikes whose ids are `held`.
    """
    hour, calendar = ledger.last_hour, ledger.calendar
    late_hours, seeks_routines = sorted(late for late in late_hours if late < hour), _routines_are_due(state, hour)
    spikes = [
        spike for spike in state.spikes if not _is_other_flocks(spike, ledger) and not _is_old(spike.resolved, hour)
    ]
    state = replace(state, last_hour=hour, empty=calendar.empty(hour), vaccinated=calendar.vaccinated(hour))
    if (history := _comparable(ledger, hour, spikes)) is None:
        now = moment_of(max(hour, 0) * HOUR_S)
        if state.empty:
            spikes = [replace(spike, resolved=spike.resolved or max(now, spike.time)) for spike in spikes]
        state = replace(state, bouts_per_hour=None, expected_per_hour=None)
        return Verdict(_with_spikes(ledger, state, spikes, now), float("-inf"))

    if seeks_routines or any(late < hour - 1 for late in late_hours):
        state = replace(state, routines=find_routines(history))
    history, known = without_routines(history, state.routines), len(spikes)
    for late in late_hours:
        if earlier := _comparable(ledger, late, spikes):
            earlier = without_routines(earlier, state.routines)
            spikes = _search(earlier, spikes, false_alarms, Baseline(earlier, spikes), Rises(earlier, spikes)).spikes

    baseline, rises = Baseline(history, spikes), Rises(history, spikes)
    followed = _follow(baseline, rises, spikes, {*held, *(spike.id for spike in spikes[known:])})
    if [(s.cages, s.resolved) for s in followed] != [(s.cages, s.resolved) for s in spikes]:
        baseline, rises = Baseline(history, followed), Rises(history, followed)
    found = _search(history, followed, false_alarms, baseline, rises)
    bouts, expected = found.rises.last_whole_hour()
    state = replace(state, bouts_per_hour=bouts, expected_per_hour=expected)
    return Verdict(_with_spikes(ledger, state, found.spikes, history.now), found.margin, found.baseline)


def _routines_are_due(state: HouseState, hour: int) -> bool:
    is_fresh = hour != state.last_hour and any(hour - spike.hour_raised <= FRESH_HOURS for spike in state.spikes)
    return is_fresh or hour // ROUTINES_EVERY_HOURS != state.last_hour // ROUTINES_EVERY_HOURS


def _comparable(ledger: Ledger, hour: int, spikes: Sequence[Spike]) -> History | None:
    history = ledger.history(hour)
    return history and across_setups(history, spikes)


def _with_spikes(ledger: Ledger, state: HouseState, spikes: Sequence[Spike], now: datetime) -> HouseState:
    incidents = [incident for incident in state.incidents if not _is_old(incident.resolved, ledger.last_hour)]
    incidents, spikes = group_spikes(ledger.layout, incidents, spikes, now)
    return replace(state, spikes=spikes, incidents=incidents)


def _is_other_flocks(spike: Spike, ledger: Ledger) -> bool:
    return hour_of(spike.since) < ledger.calendar.flock_hour(ledger.last_hour)


def _is_old(resolved: datetime | None, hour: int) -> bool:
    return resolved is not None and hour_of(resolved) <= hour - HISTORY_HOURS


def _follow(baseline: Baseline, rises: Rises, spikes: Sequence[Spike], held: Collection[str]) -> list[Spike]:
    taken = {cage for spike in spikes if spike.resolved is None for cage in spike.cages}
    followed = []
    for spike in spikes:
        if spike.resolved is None:
            is_rise = spike.scope == "house"
            if not (rises.is_supported(spike) if is_rise else is_supported(baseline, spike)):
                continue
            spike, over = rises.follow(spike) if is_rise else follow_cage_spike(baseline, spike, taken=taken)
            taken.update(spike.cages)
            if over and spike.id not in held:
                spike = replace(spike, resolved=moment_of(int(baseline.history.spans_s[-1, 1]) - 1))
        followed.append(spike)
    return followed


def _search(history: History, spikes: list[Spike], false_alarms: float, baseline: Baseline, rises: Rises) -> _Found:
    for _ in range(MAX_NEW_SPIKES):
        window = strongest_window(baseline, false_alarms=CAGES_SHARE * false_alarms)
        margin = window.margin if window else float("-inf")
        if window is None or margin < 0:
            break
        spikes = [*spikes, raise_cage_spike(baseline, window)]
        baseline, rises = Baseline(history, spikes), Rises(history, spikes)
        # In a small or new house its own bouts had raised the house's rate, and so what was expected of it.
        expected = float(
            baseline.of(history.layout.cells(spikes[-1].suspects), spike_rows(history, spikes[-1]))[1].sum()
        )
        spikes[-1] = replace(spikes[-1], expected=expected, expected_at_raise=expected)
    known = {spike.id for spike in spikes}
    new = [rise for rise in rises.new_spikes(false_alarms=(1 - CAGES_SHARE) * false_alarms) if rise.id not in known]
    return _Found([*spikes, *new], margin, baseline, rises)
