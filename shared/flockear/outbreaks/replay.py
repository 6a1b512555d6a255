"""Runs detection over a house's hours one by one, as the alerting service would have while they passed."""

from collections.abc import Iterable, Mapping
from typing import NamedTuple

from msgspec.structs import replace

from flockear.farm import Farm, House
from flockear.outbreaks.bouts import tally_house
from flockear.outbreaks.detect import Verdict, detect
from flockear.outbreaks.hours import HOUR_S, Hour, moment_of
from flockear.outbreaks.incident import Incident
from flockear.outbreaks.layout import Layout
from flockear.outbreaks.ledger import Ledger
from flockear.outbreaks.routines import Routine
from flockear.outbreaks.setups import across_setups
from flockear.outbreaks.shifts import find_shifts
from flockear.outbreaks.spike import Shift, Spike
from flockear.outbreaks.state import HouseState
from flockear.outbreaks.totals import Heard

STEP_S = 300  # the service looks every few seconds; a replay gives an alert's time to within this
NEAR_MISS = -2.5  # an hour that ends with this margin may have been above the bar on the way

Hours = Iterable[tuple[int, Mapping[str, Hour]]]  # in order, each by array


class Replay(NamedTuple):
    """Each as it stood at its end, or at the end of the hours."""

    spikes: list[Spike]
    incidents: list[Incident]
    routines: list[Routine]


def replay(farm: Farm, house: House, hours: Hours, layout: Layout | None = None, *, from_hour: int = 0) -> Replay:
    """Hours before `from_hour` are only learned from.

    A spike that was withdrawn, as when it proved to be a routine, is given as resolved at that time.
    """
    ledger, state = Ledger(farm, house, layout), HouseState()
    raised: dict[str, Spike] = {}
    incidents: dict[str, Incident] = {}

    def judge(hour: int, arrays: Mapping[str, Hour], until_s: int) -> Verdict:
        _put(ledger, hour, arrays, until_s)
        return detect(ledger, state, false_alarms=farm.false_alarms_per_house_month)

    for hour, arrays in hours:
        if hour < from_hour:
            _put(ledger, hour, arrays, HOUR_S)
            continue
        # Most hours hold nothing. One that does is gone through again in steps, to find the moment.
        at_end, margin, _ = judge(hour, arrays, HOUR_S)
        eventful = margin >= NEAR_MISS or {spike.id for spike in at_end.spikes} - {spike.id for spike in state.spikes}
        for until_s in range(STEP_S, HOUR_S + 1, STEP_S) if eventful else [HOUR_S]:
            before, state = state, judge(hour, arrays, until_s).state if eventful else at_end
            now, current = moment_of(hour * HOUR_S + until_s), {spike.id for spike in state.spikes}
            raised |= {
                s.id: replace(raised[s.id], resolved=s.resolved or now) for s in before.spikes if s.id not in current
            }
            raised |= {s.id: replace(s, time=raised.get(s.id, s).time) for s in state.spikes}
            incidents |= {incident.id: incident for incident in state.incidents}
    return Replay(list(raised.values()), list(incidents.values()), state.routines)


def replay_shifts(farm: Farm, house: House, hours: Hours) -> list[tuple[int, Shift]]:
    """Each behaviour shift, with the hour at whose start it was raised."""
    ledger, raised, false_alarms = Ledger(farm, house), [], farm.false_alarms_per_house_month
    now: list[Shift] = []
    for hour, arrays in hours:
        _put(ledger, hour, arrays, HOUR_S)
        history, before = ledger.history(hour), {shift.aisle for shift in now}
        now = find_shifts(across_setups(history, []), now, false_alarms=false_alarms) if history else []
        raised += [(hour + 1, shift) for shift in now if shift.aisle not in before]
    return raised


def _put(ledger: Ledger, hour: int, arrays: Mapping[str, Hour], until_s: int) -> None:
    aisles = ledger.layout.aisle_of_array
    tallies = tally_house(arrays, aisles, ledger.layout.coverages, until_s=until_s)
    ledger.put(hour, [Heard(aisles[array], array, tally) for array, tally in tallies.items()])
