"""Sums the hours that changed in Redis, runs detection on them, and stores the verdict.

One replica leads and keeps the ledgers in memory. They are only a cache: a replica that takes over rebuilds them.
"""

from collections import defaultdict
from collections.abc import Mapping

from flockear.outbreaks.bouts import Tally, tally_hour
from flockear.outbreaks.detect import detect
from flockear.outbreaks.ledger import HISTORY_HOURS, Ledger
from flockear.outbreaks.shifts import find_shifts
from flockear.outbreaks.spike import HouseState
from flockear_services.counts.evaluations import Evaluations, Results
from flockear_services.counts.keys import Place, place_of
from flockear_services.counts.store import Store

MIN_OPEN_S = 600  # of wall time, so that an outbreak that began and ended within a backlog still notifies


class Evaluator:
    def __init__(self, store: Store) -> None:
        self.store, self.farm, self._evaluations = store, store.farm, Evaluations(store)
        self._places = {place_of(site) for site in self.farm.sites.values()}
        self._ledgers: dict[str, Ledger] = {}
        self._revision: bytes | None = None  # of the stored state that the ledgers match

    def evaluate(self, now_s: float) -> bool:
        """False if another replica leads. Raises OutageError; whatever was not stored is done again next time."""
        if not self._evaluations.lead():
            return False
        changes, states = self._evaluations.changes(), self.store.states()
        stale, self._revision = changes.revision is None or changes.revision != self._revision, None
        results = Results({key: tally_hour(kept) for key, kept in self._evaluations.read(changes.hours)})
        changed: dict[str, dict[int, dict[Place, Tally]]] = defaultdict(lambda: defaultdict(dict))
        for (place, hour), tally in results.tallies.items():
            changed[place.house][hour][place] = tally

        for house in self.farm.houses:
            state, hours = states.get(house.id, HouseState()), changed[house.id]
            if stale:
                self._ledgers[house.id] = Ledger(self.farm, house)
                for hour in range(state.last_hour, max(state.last_hour - HISTORY_HOURS, -1), -1):
                    self._put(house.id, hour, {})
            for hour in sorted(hours, reverse=True):
                self._put(house.id, hour, hours[hour])
            if stale or hours:
                self._judge(self._ledgers[house.id], state, set(hours), now_s, results)

        self._revision = self._evaluations.commit(changes, results, now_s)
        return self._revision is not None

    def resign(self) -> None:
        """Let another replica lead at once."""
        self._evaluations.lead(for_ms=1)

    def _put(self, house: str, hour: int, fresh: Mapping[Place, Tally]) -> None:
        tallies = self.store.tallies(house, hour) | dict(fresh)
        self._ledgers[house].put(hour, {place.array: t for place, t in tallies.items() if place in self._places})

    def _judge(self, ledger: Ledger, state: HouseState, hours: set[int], now_s: float, results: Results) -> None:
        house, false_alarms = ledger.layout.house.id, self.farm.false_alarms_per_house_month
        held = [spike for spike, noticed_s in state.noticed_s.items() if now_s - noticed_s < MIN_OPEN_S]
        verdict = detect(ledger, state.spikes, false_alarms=false_alarms, late_hours=hours, held=held)
        shifts = state.shifts
        if hours != {state.last_hour}:  # only whole hours count for shifts
            whole = ledger.history(ledger.last_hour - 1)
            shifts = find_shifts(whole, shifts, false_alarms=false_alarms) if whole else []
        bouts, expected = verdict.rises.last_whole_hour() if verdict.rises else (None, None)
        results.states[house] = HouseState(
            last_hour=ledger.last_hour,
            spikes=verdict.spikes,
            shifts=shifts,
            noticed_s={s.id: state.noticed_s.get(s.id, now_s) for s in verdict.spikes if s.resolved is None},
            bouts_per_hour=bouts,
            expected_per_hour=expected,
        )
        if verdict.baseline:
            results.usual_coughs[house] = verdict.baseline.usual_coughs_per_hour().reshape(ledger.layout.shape)
