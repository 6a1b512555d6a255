"""The farm's figures for Prometheus. They are read from Redis at each scrape, so every replica gives the same."""

import time
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import NamedTuple

from prometheus_client import generate_latest
from prometheus_client.core import Metric, Sample
from prometheus_client.registry import Collector

from flockear.errors import InputError, OutageError
from flockear.messages import LABELS, OUTCOMES
from flockear.outbreaks.spike import Spike, local_time
from flockear.outbreaks.state import HouseState
from flockear_services.counts.store import Store
from flockear_services.runtime.service import log

STALE_S = 120  # an array whose audio has stopped for this long hears nothing, however well it did


class Family(NamedTuple):
    """A name that ends in _total is a counter, and any other a gauge."""

    name: str
    labels: tuple[str, ...]
    help: str

    def of(self, series: Iterable[tuple[Sequence[str], float]]) -> Metric:
        stem = self.name.removesuffix("_total")
        metric = Metric(stem, self.help, "gauge" if stem == self.name else "counter")
        metric.samples = [Sample(self.name, dict(zip(self.labels, own, strict=True)), value) for own, value in series]
        return metric

    def lines(self, series: Iterable[tuple[str, float]]) -> bytes:
        """For the two families that have a series for every cage, with labels that are written out already.

        prometheus_client escapes and sorts each sample's labels at every scrape. For 33,000 cages that takes over half
        a second, during which counting slows; this is ten times as fast. `python -m bench.alerts_scale` times both.
        """
        samples = "".join([f"{self.name}{labels} {value:.15g}\n" for labels, value in series])
        return exposition([self.of([])]) + samples.encode()


@dataclass
class _Metrics(Collector):
    metrics: list[Metric]

    def collect(self) -> list[Metric]:
        return self.metrics


def exposition(metrics: list[Metric]) -> bytes:
    return generate_latest(_Metrics(metrics))


_CAGE, _ARRAY = ("house", "aisle", "cage"), ("house", "aisle", "array")
_SPIKE, _SHIFT = ("scope", *_CAGE, "stretch", "since", "link", "incident"), ("house", "aisle", "behavior", "since")
_INCIDENT = ("house", "incident", "origin", "since", "link")
CAGE_COUGHS = Family("flockear_cage_coughs_total", _CAGE, "Coughs placed in the cage, rejected ones included.")
CAGE_EXPECTED = Family(
    "flockear_cage_expected_coughs_per_hour", _CAGE, "Its healthy rate at this time of day, fully heard."
)
CAGE_SPIKE = Family("flockear_cage_spike", _CAGE, "1 in an open spike, 0 after one; absent for other cages.")
SPIKE_OPEN = Family("flockear_spike_open_timestamp_seconds", _SPIKE, "The last evaluation, while a spike is open.")
SPIKE_BOUTS = Family("flockear_spike_bouts", _SPIKE, "Bouts since an open spike began.")
SPIKE_EXPECTED = Family("flockear_spike_expected_bouts", _SPIKE, "Bouts expected in that time.")
SPIKE_CAGES = Family("flockear_spike_cages", _SPIKE, "How many cages the spike names.")
INCIDENT_OPEN = Family(
    "flockear_incident_open_timestamp_seconds",
    (*_INCIDENT, "stage"),
    "The last evaluation, for each stage that an open incident has reached.",
)
INCIDENT_CAGES = Family("flockear_incident_cages", _INCIDENT, "How many cages its open spikes name.")
INCIDENT_AISLES = Family("flockear_incident_aisles", _INCIDENT, "How many aisles it takes in.")
ROUTINES = Family("flockear_routines", ("house",), "How many routine noises are being allowed for.")
EMPTY = Family("flockear_house_empty", ("house",), "1 while the diary marks the house empty.")
HENS_OPEN = Family(
    "flockear_hens_heard_timestamp_seconds",
    ("house", "since"),
    "The last evaluation, while hens are heard in such a house.",
)
HOUSE_BOUTS = Family("flockear_house_bouts_per_hour", ("house",), "Bouts in the last whole hour, spikes' cages aside.")
HOUSE_EXPECTED = Family("flockear_house_expected_bouts_per_hour", ("house",), "Bouts expected in that hour.")
SHIFT_OPEN = Family("flockear_shift_open_timestamp_seconds", _SHIFT, "The last evaluation, while a shift is open.")
SHIFT_CALLS = Family("flockear_shift_calls", _SHIFT, "Calls in the hours that show an open behaviour shift.")
SHIFT_EXPECTED = Family("flockear_shift_expected_calls", _SHIFT, "Calls expected in those hours.")
CALLS = Family("flockear_calls_total", (*_ARRAY, "behavior"), "Normal calls, by behaviour.")
SOUNDS = Family("flockear_sounds_total", (*_ARRAY, "label"), "Sounds, by the classifier's tag.")
LOCATED = Family("flockear_located_total", (*_ARRAY, "outcome"), "Coughs, by the localizer's outcome.")
HEARD = Family("flockear_array_heard_seconds_total", _ARRAY, "Audio that was classified and counted.")
EXPOSURE = Family(
    "flockear_array_exposure_seconds_total", _ARRAY, "That audio times its hearing. Divide rates by this."
)
HEARING = Family(
    "flockear_array_hearing",
    _ARRAY,
    "The share of coughs that it would have found in the last minutes; 0 while none of its audio arrives.",
)
DEAF_OPEN = Family(
    "flockear_deafness_open_timestamp_seconds", _ARRAY, "The last evaluation, while it hears far less than usual."
)
CLOCK = Family("flockear_array_clock_error_seconds", _ARRAY, "How far ahead its audio is dated; absent if it is right.")
DUPLICATED = Family(
    "flockear_array_duplicated", _ARRAY, "1 for ten minutes after two ingests sent it; otherwise absent."
)
LAST_HEARD = Family("flockear_array_last_heard_timestamp_seconds", _ARRAY, "The end of its latest audio; 0 if none.")
ARRIVED = Family(
    "flockear_array_last_arrival_timestamp_seconds", _ARRAY, "When new audio was last counted; 0 if never."
)
FAULT = Family("flockear_microphone_fault", (*_ARRAY, "channel", "fault"), "1 for a fault in the latest audio.")
EVALUATED = Family("flockear_last_evaluation_timestamp_seconds", (), "When spikes were last judged; 0 if never.")
REDIS_UP = Family("flockear_redis_up", (), "1 if this scrape could read Redis. At 0 the other figures are absent.")
FAMILIES = [value for value in list(globals().values()) if isinstance(value, Family)]


class Exporter:
    def __init__(self, store: Store, console_url: str) -> None:
        self.store, self.farm, self.console_url = store, store.farm, console_url.rstrip("/")
        self._layouts = [store.layout(house) for house in self.farm.houses]
        # Each cage's labels, by house and cage. The farm file allows no id that would need escaping.
        self._cages = {
            layout.house.id: {
                str(cage): f'{{aisle="{cage.aisle}",cage="{cage}",house="{cage.house}"}}'
                for cage in map(layout.cage, layout.covered.tolist())
            }
            for layout in self._layouts
        }
        self._arrays = {array: (site.house.id, site.aisle.id, array) for array, site in self.farm.sites.items()}

    def page(self) -> bytes:
        """In Prometheus's text format. It does not raise while Redis is away."""
        try:
            evaluated_s = self.store.evaluated_s()  # first, so that the states are no older
            states = self.store.states()
            metrics = [*self._verdicts(states, evaluated_s), *self._incidents(states, evaluated_s)]
            metrics += [*self._array_figures(), REDIS_UP.of([((), 1)])]
            return exposition(metrics) + self._cage_figures()
        except (OutageError, InputError) as error:
            log.warning("cannot export the farm's figures", reason=str(error))
            return exposition([REDIS_UP.of([((), 0)])])

    def _cage_figures(self) -> bytes:
        totals = self.store.cage_totals(never_falling=True)
        coughs = [(labels, totals.get(cage, 0)) for cages in self._cages.values() for cage, labels in cages.items()]
        usual = self.store.usual_coughs()
        expected: list[tuple[str, float]] = []
        for layout in self._layouts:
            rates = usual.get(layout.house.id)
            if rates is not None and rates.shape == layout.shape:  # or else a replica with another farm file wrote it
                covered = rates.ravel()[layout.covered].round(2)
                expected += zip(self._cages[layout.house.id].values(), covered.tolist(), strict=True)
        return CAGE_COUGHS.lines(coughs) + CAGE_EXPECTED.lines(expected)

    def _verdicts(self, states: dict[str, HouseState], evaluated_s: float) -> Iterator[Metric]:
        yield EVALUATED.of([((), evaluated_s)])
        spikes = [spike for state in states.values() for spike in state.spikes]
        named = {(s.house, s.aisle or "", cage): 0 for s in spikes for cage in s.cages}
        named |= {(s.house, s.aisle or "", cage): 1 for s in spikes if s.resolved is None for cage in s.cages}
        yield CAGE_SPIKE.of(named.items())

        labelled = [(self._spike_labels(spike), spike) for spike in spikes if spike.resolved is None]
        yield SPIKE_OPEN.of((labels, evaluated_s) for labels, _ in labelled)
        yield SPIKE_BOUTS.of((labels, round(spike.bouts, 1)) for labels, spike in labelled)
        yield SPIKE_EXPECTED.of((labels, round(spike.expected, 2)) for labels, spike in labelled)
        yield SPIKE_CAGES.of((labels, len(spike.cages)) for labels, spike in labelled)

        yield HOUSE_BOUTS.of(([h], s.bouts_per_hour) for h, s in states.items() if s.bouts_per_hour is not None)
        yield HOUSE_EXPECTED.of(
            ([h], s.expected_per_hour) for h, s in states.items() if s.expected_per_hour is not None
        )
        shifts = [((s.house, s.aisle, s.behavior, self._local(s.since)), s) for h in states.values() for s in h.shifts]
        yield SHIFT_OPEN.of((labels, evaluated_s) for labels, _ in shifts)
        yield SHIFT_CALLS.of((labels, shift.calls) for labels, shift in shifts)
        yield SHIFT_EXPECTED.of((labels, round(shift.expected, 1)) for labels, shift in shifts)

    def _spike_labels(self, spike: Spike) -> tuple[str, ...]:
        """They hold still for the life of a spike: a change would notify again."""
        cage, stretch = (
            spike.cages[0] if spike.cages else "",
            "{:g} to {:g} m".format(*spike.stretch_m) if spike.stretch_m else "",
        )
        where = (spike.scope, spike.house, spike.aisle or "", cage, stretch)
        return (*where, self._local(spike.since), self._link(cage), spike.incident)

    def _incidents(self, states: dict[str, HouseState], evaluated_s: float) -> Iterator[Metric]:
        incidents = [
            ((i.house, i.id, i.origin, self._local(i.since), self._link(i.origin * (i.origin.count("/") == 2))), i)
            for state in states.values()
            for i in state.incidents
            if i.resolved is None
        ]
        # The earlier stages stay, so that growth notifies once and does not look like an end.
        yield INCIDENT_OPEN.of(((*labels, str(n)), evaluated_s) for labels, i in incidents for n in range(i.stage + 1))
        yield INCIDENT_CAGES.of((labels, len(i.cages)) for labels, i in incidents)
        yield INCIDENT_AISLES.of(
            (labels, len(self.store.houses[i.house].aisles if i.whole_house else i.aisles)) for labels, i in incidents
        )
        yield ROUTINES.of(([house], len(state.routines)) for house, state in states.items())
        yield DEAF_OPEN.of(((d.house, d.aisle, d.array), evaluated_s) for s in states.values() for d in s.deafness)
        yield EMPTY.of(([house], state.empty) for house, state in states.items())
        yield HENS_OPEN.of(((h, self._local(s.hens_heard)), evaluated_s) for h, s in states.items() if s.hens_heard)

    def _array_figures(self) -> Iterator[Metric]:
        counts, arrays = self.store.array_counts(), self._arrays
        yield HEARD.of((arrays[a], counts[a].heard_s) for a in arrays)
        yield SOUNDS.of(((*arrays[a], label), counts[a].sounds[label]) for a in arrays for label in LABELS)
        yield LOCATED.of(((*arrays[a], outcome), counts[a].located[outcome]) for a in arrays for outcome in OUTCOMES)
        yield CALLS.of(
            ((*arrays[a], b), counts[a].calls[b]) for a in arrays for b in sorted({"unknown", *counts[a].calls})
        )

        states = self.store.arrays()
        yield LAST_HEARD.of((arrays[a], s.heard_until.timestamp() if s.heard_until else 0) for a, s in states.items())
        yield ARRIVED.of((arrays[a], s.arrived.timestamp() if s.arrived else 0) for a, s in states.items())
        yield EXPOSURE.of((arrays[a], round(s.exposure_s, 1)) for a, s in states.items())
        current = {a for a, s in states.items() if s.arrived and time.time() - s.arrived.timestamp() < STALE_S}
        yield HEARING.of(
            (arrays[a], round(s.hearing, 3) * (a in current)) for a, s in states.items() if s.hearing is not None
        )
        yield CLOCK.of((arrays[a], round(s.clock_s)) for a, s in states.items() if s.clock_s is not None)
        yield DUPLICATED.of((arrays[a], 1) for a, s in states.items() if s.duplicated)
        yield FAULT.of(
            ((*arrays[array], str(self._source_channel(array, mic)), fault), 1)
            for array, state in states.items()
            for mic, fault in state.faults.items()
            if 0 <= mic < len(self.farm.sites[array].array.channels)
        )

    def _source_channel(self, array: str, microphone: int) -> int:
        """As the farm file and the sound card number it."""
        return self.farm.sites[array].array.channels[microphone]

    def _link(self, cage: str) -> str:
        return f"{self.console_url}/cages/{cage}" if cage else f"{self.console_url}/"

    def _local(self, moment: datetime) -> str:
        return local_time(moment, self.farm.timezone)
