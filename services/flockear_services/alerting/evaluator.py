"""Sums the hours that changed in Redis, runs detection on them, and stores the verdict.

One replica leads and keeps the ledgers in memory. They are only a cache: a replica that takes over rebuilds them.
"""

import itertools
from collections import defaultdict
from collections.abc import Mapping

from msgspec.structs import replace

from flockear.farm import House
from flockear.outbreaks.bouts import Tally, tally_house
from flockear.outbreaks.deafness import find_deafness, hens_heard
from flockear.outbreaks.detect import detect
from flockear.outbreaks.diary import Entry
from flockear.outbreaks.hours import HOUR_S, cage_of
from flockear.outbreaks.ledger import HISTORY_HOURS, Ledger
from flockear.outbreaks.settle import REACH_AISLES
from flockear.outbreaks.setups import across_setups
from flockear.outbreaks.shifts import find_shifts
from flockear.outbreaks.state import HouseState
from flockear_services.counts.evaluations import Evaluations, Results
from flockear_services.counts.history import midnight_cut_s, of_layout
from flockear_services.counts.keys import Place
from flockear_services.counts.store import Store

MIN_OPEN_S = 600  # of wall time, so that an outbreak that began and ended within a backlog still notifies
READ_HOURS = 24  # at a time, when a ledger is rebuilt


class Evaluator:
    def __init__(self, store: Store) -> None:
        self.store, self.farm, self._evaluations = store, store.farm, Evaluations(store)
        self._ledgers: dict[str, Ledger] = {}
        self._diaries: dict[str, list[Entry]] = {}  # that the ledgers obey
        self._revision: bytes | None = None  # of the stored state that the ledgers match

    def evaluate(self, now_s: float) -> bool:
        """False if another replica leads. Raises OutageError; whatever was not stored is done again next time."""
        if not self._evaluations.lead():
            return False
        changes, states, diaries = self._evaluations.changes(), self.store.states(), self.store.diaries()
        stale, self._revision = changes.revision is None or changes.revision != self._revision, None
        changed: dict[str, dict[int, set[Place]]] = defaultdict(lambda: defaultdict(set))
        for place, hour in changes.hours:
            house = self.store.houses.get(place.house)
            changed[house.id if house else place.house][hour].add(place)
        results = Results()
        for house_id in changed.keys() - self.store.houses.keys():  # a replica with another farm file may know them
            for hour, places in changed[house_id].items():
                self._tally(house_id, hour, places, results)

        hearing = {array: state.hearing for array, state in self.store.arrays().items() if state.hearing is not None}
        for house in self.farm.houses:
            state, hours, diary = states.get(house.id, HouseState()), changed[house.id], diaries.get(house.id, [])
            if rebuilt := stale or diary != self._diaries[house.id]:
                self._rebuild(house, state.last_hour, diary)
            ledger = self._ledgers[house.id]
            for hour in sorted(hours, reverse=True):
                ledger.put(hour, of_layout(ledger.layout, self._tally(house.id, hour, hours[hour], results)))
            if ledger.skip_if_empty(int(now_s // HOUR_S)) or rebuilt or hours:
                self._judge(ledger, replace(state, last_hour=-1) if rebuilt else state, set(hours), now_s, results)
                self._watch_hearing(ledger, hearing, results)

        self._revision = self._evaluations.commit(changes, results, now_s)
        return self._revision is not None

    def resign(self) -> None:
        """Let another replica lead at once."""
        self._evaluations.lead(for_ms=1)

    def _rebuild(self, house: House, last_hour: int, diary: list[Entry]) -> None:
        ledger = self._ledgers[house.id] = Ledger(self.farm, house, self.store.layout(house), diary)
        self._diaries[house.id], hours = diary, iter(range(last_hour, max(last_hour - HISTORY_HOURS, -1), -1))
        while batch := list(itertools.islice(hours, READ_HOURS)):
            for hour, tallies in zip(batch, self.store.tallies(house.id, batch), strict=True):
                ledger.put(hour, of_layout(ledger.layout, tallies))

    def _tally(self, house_id: str, hour: int, changed: set[Place], results: Results) -> dict[Place, Tally]:
        """All the house's tallies of that hour. A cough may take the place of one in its own aisle or the next."""
        (stored,) = self.store.tallies(house_id, [hour])
        layout = self.store.layout(self.store.houses[house_id]) if house_id in self.store.houses else None
        numbers = dict(layout.aisles_by_any_id) if layout else {}
        for place in sorted(changed | stored.keys()):
            numbers.setdefault(place.aisle, 10 * REACH_AISLES * (len(numbers) + 1))  # not in the file, so next to none

        def around(places: set[Place]) -> set[Place]:
            near = {numbers[p.aisle] + step for p in places for step in range(-REACH_AISLES, REACH_AISLES + 1)}
            return places | {place for place in stored if numbers[place.aisle] in near}

        affected = around(changed)
        raw = {place: kept for (place, _), kept in self._evaluations.read([(p, hour) for p in around(affected)])}
        aisles = {place: numbers[place.aisle] for place in raw}
        coverages = {
            p: layout.coverages[p.array] for p in raw if layout and layout.aisle_of_array.get(p.array) == aisles[p]
        }
        for place, tally in tally_house(raw, aisles, coverages, cut_s=midnight_cut_s(hour, self.farm.timezone)).items():
            old = stored.get(place)
            if old and place not in coverages:
                tally = replace(tally, first_column=old.first_column, exposure=old.exposure)
            if place in affected and tally != old:
                for sign, moved in (1, tally.moved), (-1, old.moved if old else {}):
                    results.moved.update({str(cage_of(code, *place[:2])): sign * n for code, n in moved.items()})
                stored[place] = results.tallies[place, hour] = tally
        return stored

    def _judge(self, ledger: Ledger, state: HouseState, hours: set[int], now_s: float, results: Results) -> None:
        house, false_alarms = ledger.layout.house.id, self.farm.false_alarms_per_house_month
        held = [spike for spike, noticed_s in state.noticed_s.items() if now_s - noticed_s < MIN_OPEN_S]
        after, _, baseline = detect(ledger, state, false_alarms=false_alarms, late_hours=hours, held=held)
        shifts = state.shifts
        if hours != {state.last_hour}:  # only whole hours count for shifts
            whole = None if after.empty else ledger.history(ledger.last_hour - 1)
            shifts = find_shifts(across_setups(whole, []), shifts, false_alarms=false_alarms) if whole else []
        noticed_s = {s.id: state.noticed_s.get(s.id, now_s) for s in after.spikes if s.resolved is None}
        results.states[house] = replace(after, shifts=shifts, noticed_s=noticed_s)
        if baseline:
            results.usual_coughs[house] = baseline.usual_coughs_per_hour().reshape(ledger.layout.shape)

    def _watch_hearing(self, ledger: Ledger, hearing: Mapping[str, float], results: Results) -> None:
        house = ledger.layout.house.id
        state, history = results.states[house], ledger.history(ledger.last_hour)
        deafness = find_deafness(history, hearing, state.deafness) if history else []
        results.states[house] = replace(state, deafness=deafness, hens_heard=hens_heard(ledger, state.hens_heard))
