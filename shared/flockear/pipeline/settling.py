"""Holds each chunk's findings back until every array has been heard around them, and then settles its coughs.

Two arrays may hear one cough in different files, so a recording that overlaps a later one waits for it, on disk.
"""

import heapq
import itertools
import pickle
import tempfile
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from flockear.audio import RATE
from flockear.errors import InputError
from flockear.farm import Farm
from flockear.messages import Located
from flockear.outbreaks.settle import CONTEXT_S, settle
from flockear.pipeline.recording import Recording
from flockear.pipeline.stages import Findings

CONTEXT = (CONTEXT_S + 1) * RATE  # on each side of a cough: its bout, and the other arrays' onsets of that
STEP = 60 * RATE  # of a file, between two settlings, each of which repeats the context
MAX_IN_MEMORY = 128  # chunks; more than the context of a source with many arrays
NEVER = 2**62  # later than any sample


def settled(
    found: Iterable[tuple[Recording, Findings]], recordings: Sequence[Recording], farm: Farm
) -> Iterator[tuple[Recording, Findings]]:
    """The same findings in the same order, with the places that the live counts would give.

    `found` follows `recordings`, which are in the order of their starts. What came before an InputError precedes it.
    """
    numbers = {recording: number for number, recording in enumerate(recordings)}
    next_starts = [*(recording.start_sample for recording in recordings[1:]), NEVER]
    coughs = _Coughs(farm)

    def release(heard_until: int) -> Iterator[tuple[Recording, Findings]]:
        for number, findings, tickets in queue.take(coughs.settle_around(heard_until)):
            yield recordings[number], findings._replace(located=[coughs.settled.pop(ticket) for ticket in tickets])

    with tempfile.TemporaryDirectory() as scratch:
        queue = _Queue(Path(scratch))
        try:
            for recording, findings in found:
                queue.put(_Held(numbers[recording], findings, list(map(coughs.add, findings.located))))
                heard_until = min(findings.sounds.start_sample, next_starts[numbers[recording]])
                if heard_until >= coughs.until + CONTEXT + STEP * bool(recording.dated.frames):  # a pipe has no length
                    yield from release(heard_until)
        except InputError:
            yield from release(NEVER)
            raise
        yield from release(NEVER)


class _Coughs:
    def __init__(self, farm: Farm) -> None:
        self.settled: dict[int, Located] = {}  # by ticket
        self._farm, self._tickets, self.until = farm, itertools.count(), -NEVER
        self._later: list[tuple[int, int, Located]] = []  # a heap of onset, ticket and cough
        self._near: list[tuple[int, int, Located]] = []

    def add(self, cough: Located) -> int:
        heapq.heappush(self._later, (cough.start_sample, ticket := next(self._tickets), cough))
        return ticket

    def settle_around(self, heard_until: int) -> int:
        """Every cough before `heard_until` has been added. Returns the time until which all are now settled."""
        while self._later and self._later[0][0] < heard_until:
            self._near.append(heapq.heappop(self._later))
        due = range(self.until, heard_until - CONTEXT)
        if any(onset in due for onset, _, _ in self._near):
            results = zip(self._near, settle([cough for _, _, cough in self._near], self._farm), strict=True)
            self.settled |= {ticket: result for (onset, ticket, _), result in results if onset in due}
        self.until = due.stop
        self._near = [entry for entry in self._near if entry[0] >= due.stop - CONTEXT]
        return due.stop


class _Held(NamedTuple):
    number: int  # of its recording
    findings: Findings
    tickets: list[int]  # of its coughs


class _Queue:
    """First in, first out. All but the newest wait in files."""

    def __init__(self, folder: Path) -> None:
        self._paths = (folder / str(number) for number in itertools.count())
        self._files: deque[tuple[int, Path]] = deque()  # each with the end of its latest chunk
        self._newest: deque[_Held] = deque()

    def put(self, held: _Held) -> None:
        self._newest.append(held)
        if len(self._newest) == MAX_IN_MEMORY:
            (path := next(self._paths)).write_bytes(pickle.dumps(self._newest))
            self._files.append((max(one.findings.sounds.end_sample for one in self._newest), path))
            self._newest.clear()

    def take(self, until: int) -> Iterator[_Held]:
        """Those at the front that end by `until`."""
        while self._files and self._files[0][0] <= until:
            _, path = self._files.popleft()
            yield from pickle.loads(path.read_bytes())
            path.unlink()
        while self._newest and not self._files and self._newest[0].findings.sounds.end_sample <= until:
            yield self._newest.popleft()
