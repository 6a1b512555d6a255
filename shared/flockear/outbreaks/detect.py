"""Spike detection for one house: a ledger and the spikes so far go in, and the spikes from now on come out."""

from collections.abc import Collection, Sequence
from typing import NamedTuple

from msgspec.structs import replace

from flockear.outbreaks.baseline import Baseline
from flockear.outbreaks.cage_spikes import follow_cage_spike, is_supported, raise_cage_spike
from flockear.outbreaks.hours import HOUR_S, hour_of, moment_of
from flockear.outbreaks.house_spikes import Rises
from flockear.outbreaks.ledger import HISTORY_HOURS, History, Ledger
from flockear.outbreaks.scan import strongest_window
from flockear.outbreaks.spike import Spike

CAGES_SHARE = 0.6  # of a house's false alarms; the rest are for rises in the whole house
MAX_NEW_SPIKES = 8  # in one evaluation, which bounds its time; the next one finds the others


class Verdict(NamedTuple):
    spikes: list[Spike]  # open and resolved; the resolved ones keep their hours from being learned
    margin: float  # how far the likeliest scan window that was not raised is from its bar; negative, as a rule
    baseline: Baseline | None = None  # these two are None while nothing counts, as in a vaccination
    rises: Rises | None = None


def detect(
    ledger: Ledger,
    spikes: Sequence[Spike],
    *,
    false_alarms: float,
    late_hours: Collection[int] = (),
    held: Collection[str] = (),
) -> Verdict:
    """Judge the ledger's last hour as far as it has been heard. `false_alarms` is per month.

    `late_hours` are earlier hours that have changed, and are searched as well. What is found there does not resolve
    yet, nor do spikes whose ids are `held`.
    """
    now = ledger.last_hour
    spikes = [spike for spike in spikes if _still_matters(spike, ledger)]
    history = ledger.history(now)
    if history is None:
        if ledger.vaccinated(now):
            spikes = [replace(spike, resolved=spike.resolved or moment_of(now * HOUR_S)) for spike in spikes]
        return Verdict(spikes, float("-inf"))

    known = len(spikes)
    for hour in sorted(late_hours):
        if hour < now and (earlier := ledger.history(hour)):
            spikes = _search(earlier, spikes, false_alarms, Baseline(earlier, spikes), Rises(earlier, spikes)).spikes

    baseline, rises = Baseline(history, spikes), Rises(history, spikes)
    followed = _follow(baseline, rises, spikes, {*held, *(spike.id for spike in spikes[known:])})
    if [(s.cages, s.resolved) for s in followed] != [(s.cages, s.resolved) for s in spikes]:
        baseline, rises = Baseline(history, followed), Rises(history, followed)
    return _search(history, followed, false_alarms, baseline, rises)


def _still_matters(spike: Spike, ledger: Ledger) -> bool:
    earlier_flock = hour_of(spike.since) < ledger.flock_hour <= ledger.last_hour
    forgotten = spike.resolved is not None and hour_of(spike.resolved) <= ledger.last_hour - HISTORY_HOURS
    return not (earlier_flock or forgotten)


def _follow(baseline: Baseline, rises: Rises, spikes: Sequence[Spike], held: Collection[str]) -> list[Spike]:
    taken = {cage for spike in spikes if spike.resolved is None for cage in spike.cages}
    followed = []
    for spike in spikes:
        if spike.resolved is None:
            if not (is_supported(baseline, spike) if spike.scope == "cage" else rises.is_supported(spike)):
                continue
            spike, over = follow_cage_spike(baseline, spike, taken=taken) if spike.cages else rises.follow(spike)
            taken.update(spike.cages)
            if over and spike.id not in held:
                spike = replace(spike, resolved=moment_of(int(baseline.history.spans_s[-1, 1]) - 1))
        followed.append(spike)
    return followed


def _search(history: History, spikes: list[Spike], false_alarms: float, baseline: Baseline, rises: Rises) -> Verdict:
    for _ in range(MAX_NEW_SPIKES):
        window = strongest_window(baseline, false_alarms=CAGES_SHARE * false_alarms)
        margin = window.margin if window else float("-inf")
        if window is None or margin < 0:
            break
        spikes = [*spikes, raise_cage_spike(baseline, window)]
        baseline, rises = Baseline(history, spikes), Rises(history, spikes)

    rise, rise_margin = rises.strongest(false_alarms=(1 - CAGES_SHARE) * false_alarms)
    return Verdict([*spikes, rise] if rise_margin >= 0 else spikes, margin, baseline, rises)
