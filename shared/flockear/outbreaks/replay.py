"""Runs detection over a house's hours one by one, as the alerting service would have while they passed."""

from collections.abc import Iterable, Mapping

from msgspec.structs import replace

from flockear.farm import Farm, House
from flockear.outbreaks.bouts import tally_hour
from flockear.outbreaks.detect import detect
from flockear.outbreaks.hours import HOUR_S, Hour
from flockear.outbreaks.layout import Layout
from flockear.outbreaks.ledger import Ledger
from flockear.outbreaks.shifts import find_shifts
from flockear.outbreaks.spike import Shift, Spike

STEP_S = 300  # the service looks every few seconds; a replay gives an alert's time to within this
NEAR_MISS = -2.5  # an hour that ends with this margin may have been above the bar on the way


def replay(
    farm: Farm, house: House, hours: Iterable[tuple[int, Mapping[str, Hour]]], layout: Layout | None = None
) -> list[Spike]:
    """The spikes of one house's hours, which come in order."""
    ledger = Ledger(farm, house, layout)
    spikes: list[Spike] = []
    raised: dict[str, Spike] = {}

    def judge(hour: int, arrays: Mapping[str, Hour], until_s: int) -> tuple[list[Spike], float]:
        ledger.put(hour, {array: tally_hour(kept, until_s=until_s) for array, kept in arrays.items()})
        return detect(ledger, spikes, false_alarms=farm.false_alarms_per_house_month)[:2]

    for hour, arrays in hours:
        # Most hours hold nothing. One that does is gone through again in steps, to find the moment.
        at_end, margin = judge(hour, arrays, HOUR_S)
        eventful = margin >= NEAR_MISS or {spike.id for spike in at_end} - {spike.id for spike in spikes}
        for until_s in range(STEP_S, HOUR_S + 1, STEP_S) if eventful else [None]:
            spikes = at_end if until_s is None else judge(hour, arrays, until_s)[0]
            raised |= {s.id: replace(s, time=raised.get(s.id, s).time) for s in spikes}
    return list(raised.values())


def replay_shifts(farm: Farm, house: House, hours: Iterable[tuple[int, Mapping[str, Hour]]]) -> list[tuple[int, Shift]]:
    """Each behaviour shift, with the hour at whose start it was raised."""
    ledger, raised = Ledger(farm, house), []
    now: list[Shift] = []
    for hour, arrays in hours:
        ledger.put(hour, {array: tally_hour(kept) for array, kept in arrays.items()})
        history, before = ledger.history(hour), {shift.aisle for shift in now}
        now = find_shifts(history, now, false_alarms=farm.false_alarms_per_house_month) if history else []
        raised += [(hour + 1, shift) for shift in now if shift.aisle not in before]
    return raised
