"""What the summary and the report remember of the recordings: counts, hearing, and eight bytes for each cough."""

from array import array
from collections import Counter
from collections.abc import Sequence
from datetime import UTC, tzinfo

import numpy as np

from flockear.audio import RATE
from flockear.farm import Farm
from flockear.messages import Fault, Located, Sounds
from flockear.ndarrays import Doubles
from flockear.report.listened import ArrayHearing, Listened


class Tally:
    def __init__(self, farm: Farm | None, timezone: tzinfo = UTC) -> None:
        """`timezone` is for showing times where there is no farm."""
        self.farm, self.timezone = farm, farm.timezone if farm else timezone
        self.recordings: dict[tuple[str, str], Listened] = {}  # by file and array
        self.arrays: dict[str, ArrayHearing] = {}
        self.dated_by: dict[str, str] = {}  # by file
        self.wiring: dict[object, str] = {}  # a sentence for each thing that the self-check found
        self.failures: list[str] = []  # a line for each file that could not be read to its end
        self.is_stricter = False  # the threshold is above the one that hearing is measured for
        self.labels: Counter[str] = Counter()
        self.behaviors: Counter[str] = Counter()
        self.outcomes: Counter[str] = Counter()  # as in Located, but `stretch` for an unclear cough that has one
        self.fault_samples: Counter[tuple[str, int, Fault]] = Counter()  # by array, microphone and fault
        self.onsets: dict[str | None, array[int]] = {}  # by cage; None has the coughs that were given no cage
        self.along: dict[tuple[str, str], Doubles] = {}  # by house and aisle: stretches' coughs, spread over columns
        self.unplaced: Counter[str] = Counter()  # by `house/aisle`: the coughs of which no more is known
        self.models: set[str] = set()

    def add(self, file: str, sounds: Sounds, located: Sequence[Located] = ()) -> None:
        """One chunk's findings. Those of one file and array come in order."""
        if sounds.array not in self.arrays:
            self.arrays[sounds.array] = ArrayHearing(self.farm.sites[sounds.array] if self.farm else None)
        listened = self.recordings.setdefault((file, sounds.array), Listened(sounds.start_sample))
        listened.add(sounds, self.arrays[sounds.array].add(sounds))
        self.labels.update(sound.label for sound in sounds.sounds)
        self.behaviors.update(sound.behavior for sound in sounds.sounds if sound.behavior)
        for microphone, fault in sounds.faults.items():
            self.fault_samples[sounds.array, microphone, fault] += sounds.end_sample - sounds.start_sample
        self.models.add(sounds.model)
        cages = {place.start_sample: place.cage for place in located}
        for onset in (sound.start_sample for sound in sounds.sounds if sound.label == "cough"):
            listened.coughs += 1
            self.onsets.setdefault(cages.get(onset), array("q")).append(onset)
        for place in located:
            if place.outcome == "unclear" and place.stretch_m:
                self._add_stretch(place.array, *place.stretch_m)
                continue
            self.outcomes[place.outcome] += 1
            if place.outcome == "unclear" and self.farm:
                house, aisle, _ = self.farm.sites[place.array]
                self.unplaced[f"{house.id}/{aisle.id}"] += 1

    def coughs_of(self, cage: str | None) -> int:
        return len(self.onsets.get(cage, ()))

    @property
    def noun(self) -> str:
        """What the smallest place is called in the aisles that were listened to: a cage or a zone."""
        nouns = {self.farm.sites[array].aisle.cages.noun for array in self.arrays} if self.farm else set()
        return nouns.pop() if len(nouns) == 1 else "cage"

    @property
    def listened_s(self) -> float:
        return sum(listened.samples for listened in self.recordings.values()) / RATE

    def faults(self) -> list[tuple[str, int, str, float]]:
        """Array, channel of its sound card, fault and seconds, the longest first."""
        sites = self.farm.sites if self.farm else {}
        return [
            (array_id, sites[array_id].array.channels[mic] if array_id in sites else mic, fault, samples / RATE)
            for (array_id, mic, fault), samples in self.fault_samples.most_common()
        ]

    def _add_stretch(self, array_id: str, from_m: float, to_m: float) -> None:
        assert self.farm
        house, aisle, _ = self.farm.sites[array_id]
        last = aisle.cages.columns - 1
        first, end = (min(max(int(metres // aisle.cages.width_m), 0), last) for metres in sorted((from_m, to_m)))
        self.along.setdefault((house.id, aisle.id), np.zeros(last + 1))[first : end + 1] += 1 / (end + 1 - first)
        self.outcomes["stretch"] += 1
