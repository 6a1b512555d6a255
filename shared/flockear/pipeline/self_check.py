"""The self-check of recordings. It reads ahead, and so corrects the first minutes of a fault too."""

from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

from flockear.audio import RATE
from flockear.chunking.chunks import SPAN
from flockear.errors import InputError
from flockear.farm import Farm
from flockear.location.locate import Locator
from flockear.location.wiring.corrected import locate_corrected
from flockear.location.wiring.verdicts import Correction, correction, wiring_faults
from flockear.location.wiring.watch import Watch
from flockear.pipeline.recording import Recording
from flockear.pipeline.stages import Findings

AHEAD = 15 * 60 * RATE  # samples, within which a fault is found
MAX_HELD_BYTES = 64_000_000  # so many coughs are evidence enough
SOUND_BYTES = 200  # about, in memory

Found = tuple[Recording, Findings]


@dataclass
class _Held:
    recording: Recording
    findings: Findings
    needs: Correction

    @property
    def size(self) -> int:
        coughs, sounds = self.findings.coughs, self.findings.sounds.sounds
        return sum(len(cough.pcm.data) for cough in coughs) + SOUND_BYTES * len(sounds)


class SelfCheck:
    """Follows each array from one file into the next, so that short files are checked as a long one is."""

    def __init__(self, farm: Farm, locator: Locator, notes: dict[object, str]) -> None:
        """`notes` gets a sentence for each thing that is found."""
        self._farm, self._locator, self._notes = farm, locator, notes
        self._watches: dict[str, Watch] = {}
        self._held: deque[_Held] = deque()
        self._held_bytes = 0

    def run(self, found: Iterable[Found], recordings: Sequence[Recording]) -> Iterator[Found]:
        """The same findings in the same order, with each cough located again where a verdict says so."""
        chunks_ahead = AHEAD // SPAN * len({array.id for recording in recordings for array in recording.arrays})
        try:
            for recording, findings in found:
                self._add(recording, findings)
                yield from self._release(0 if recording.is_pipe else chunks_ahead)
        except InputError:  # what was read before an error comes before that error
            yield from self._finish()
            raise
        yield from self._finish()

    def _add(self, recording: Recording, findings: Findings) -> None:
        site = self._farm.site(name := findings.sounds.array)
        if name not in self._watches:
            self._watches[name] = Watch(site)
        watch = self._watches[name]
        self._held.append(_Held(recording, findings, correction(watch.wiring, site.array, findings.sounds.end_sample)))
        self._held_bytes += self._held[-1].size
        if findings.arrivals and watch.add(findings.arrivals):
            self._look_back(name)

    def _finish(self) -> Iterator[Found]:
        for name, watch in self._watches.items():
            watch.judge()
            self._look_back(name)
        return self._release(0)

    def _look_back(self, name: str) -> None:
        """A held chunk takes the latest temperature, and distrusts all that has been distrusted since it was heard."""
        wiring, (house, _, array) = self._watches[name].wiring, self._farm.site(name)
        self._notes |= {(name, fault.sentence): fault.sentence for fault in wiring_faults(wiring, array)}
        if wiring.temperature_c is not None:
            self._notes[name, "temperature"] = (
                f"Sound at array {name} travelled as at about {wiring.temperature_c:.0f} °C, where the farm file says "
                f"{house.temperature_c:g} °C. Its coughs were placed accordingly."
            )
        distrusted = wiring.distrusted
        for held in self._held:
            if held.findings.sounds.array == name and abs(wiring.end_sample - held.findings.sounds.end_sample) <= AHEAD:
                held.needs = Correction(wiring.temperature_c, held.needs.distrusted | distrusted)

    def _release(self, keep: int) -> Iterator[Found]:
        while len(self._held) > keep or self._held_bytes > MAX_HELD_BYTES:
            held = self._held.popleft()
            self._held_bytes -= held.size
            if held.needs != Correction():
                located = [locate_corrected(self._locator, cough, held.needs) for cough in held.findings.coughs]
                held.findings = held.findings._replace(located=located)
            yield held.recording, held.findings
