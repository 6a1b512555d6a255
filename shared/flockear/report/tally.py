"""What the report remembers of the recordings: counts, eight bytes a cough, and a few clips."""

from array import array
from collections import Counter
from dataclasses import dataclass, field

from flockear.messages import Cough, Fault, Located, Sounds
from flockear.report.samples import Clip, Samples


@dataclass
class Recording:
    """One file, as one array heard it."""

    stretches: list[list[int]] = field(default_factory=list)  # start and end sample of each unbroken part
    coughs: int = 0

    @property
    def start_sample(self) -> int:
        return min((start for start, _ in self.stretches), default=0)

    @property
    def samples(self) -> int:
        return sum(end - start for start, end in self.stretches)


class Tally:
    def __init__(self) -> None:
        self.recordings: dict[tuple[str, str], Recording] = {}  # by file and array
        self.labels: Counter[str] = Counter()
        self.behaviors: Counter[str] = Counter()
        self.outcomes: Counter[str] = Counter()
        self.fault_samples: Counter[tuple[str, int, Fault]] = Counter()  # by array, microphone and fault
        self.onsets: dict[str | None, array[int]] = {}  # by cage; None has the coughs that were given no cage
        self.models: set[str] = set()
        self.samples = Samples()

    def add_sounds(self, file: str, sounds: Sounds) -> None:
        stretches = self._recording(file, sounds.array).stretches
        if stretches and stretches[-1][1] == sounds.start_sample:
            stretches[-1][1] = sounds.end_sample
        else:
            stretches.append([sounds.start_sample, sounds.end_sample])
        calls = [sound for sound in sounds.sounds if not sound.continues_call]
        self.labels.update(sound.label for sound in calls)
        self.behaviors.update(sound.behavior for sound in calls if sound.behavior)
        for microphone, fault in sounds.faults.items():
            self.fault_samples[sounds.array, microphone, fault] += sounds.end_sample - sounds.start_sample
        self.models.add(sounds.model)

    def add_cough(self, file: str, cough: Cough, located: Located | None) -> None:
        cage, cage_probability = (located.cage, located.cage_probability) if located else (None, None)
        self._recording(file, cough.array).coughs += 1
        self.onsets.setdefault(cage, array("q")).append(cough.start_sample)
        if located:
            self.outcomes[located.outcome] += 1
        self.samples.add(cage, Clip.of(file, cough, cage_probability), self.coughs_of)

    def coughs_of(self, cage: str | None) -> int:
        return len(self.onsets.get(cage, ()))

    def _recording(self, file: str, array_id: str) -> Recording:
        return self.recordings.setdefault((file, array_id), Recording())
