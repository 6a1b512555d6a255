"""Gives live audio its time. Samples are counted, and the count is kept close to the clock.

No time is used twice, unless the clock is set back so far that the times before were wrong.
"""

import math
from collections.abc import Callable, Iterable, Iterator

import numpy as np

from flockear.audio import RATE, Block, as_audio

LATE = RATE // 5  # audio that is later than this is either delayed or follows a loss
HOLD = 4 * RATE  # of late audio tells which; less than a chunk, so a new stream's first chunk is not held up
CATCHING_UP = 0.9  # delayed audio arrives in less than this share of its own length
MAX_AHEAD = 10 * RATE  # a source that is further ahead of the clock has no clock of its own
DRIFT_WINDOW = 20 * RATE  # its promptest block shows the drift without the network's jitter
DRIFT_TOLERANCE = RATE // 50  # the promptest block still jitters by a few milliseconds
SLIP_EVERY = 1000  # frames at least, per frame dropped or repeated; sound cards are off by about 1 in 10,000
STEP = RATE  # a smaller change of the system clock is treated as drift
SKIP, SKIP_EVERY = 10 * RATE, 60 * RATE  # the audio given up to meet a clock set back; too little to raise an alert
LONGEST_STEP_BACK = 60 * RATE  # is met in six minutes; after more, the times before were wrong and are not avoided


class Timeline:
    """One source's time, across connections. `used_until` is where the process before this one left off.

    `clocks` gives the time of day and the monotonic clock, in samples.
    """

    def __init__(
        self, on_gap: Callable[[int], None], clocks: Callable[[], tuple[int, int]], *, used_until: int = 0
    ) -> None:
        self.on_gap, self.clocks = on_gap, clocks
        wall, steady = clocks()
        self.cursor = used_until  # the time of the next frame
        # UTC less the monotonic clock. It lags behind a system clock that was set back.
        self.offset = (used_until if used_until - wall > MAX_AHEAD else wall) - steady
        self.run_start: int | None = None  # None while the next frame follows a break
        self.heard = False
        self.to_skip = self.next_skip = 0
        self.owed = self.watched = 0  # frames to add for drift, and frames since it was last measured
        self.least_late = math.inf

    @property
    def ahead(self) -> int:
        return self.cursor - (self.clocks()[1] + self.offset)

    def stamp(self, blocks: Iterable[Block]) -> Iterator[tuple[int, Block]]:
        """Yield one connection's blocks, each with the start of the unbroken run that it belongs to."""
        self.run_start = None
        held: list[tuple[int, Block]] = []  # each with the latest monotonic time at which the first can have begun
        frames = 0
        for block in blocks:
            offset = self._follow_clock()
            if self.to_skip > 0 or offset < self.offset - LONGEST_STEP_BACK:
                yield from self._release(held)
                held, frames, self.run_start = [], 0, None
                if self.to_skip > 0:
                    self.to_skip -= len(block)
                    self.on_gap(len(block))
                    continue
                self.offset, self.cursor, self.heard = offset, 0, False
            frames += len(block)
            began = self.clocks()[1] - frames
            held.append((began, block))
            if frames >= HOLD or (self.run_start is not None and began + self.offset - self.cursor < LATE):
                yield from self._release(held)
                held, frames = [], 0
        yield from self._release(held)

    def _follow_clock(self) -> int:
        """Returns the system clock's own offset. A step forward needs no more: the audio after it seems late."""
        wall, steady = self.clocks()
        set_back = self.offset - (wall - steady)
        if set_back < STEP:
            self.offset -= set_back
        elif set_back <= LONGEST_STEP_BACK and steady >= self.next_skip:
            self.to_skip, self.next_skip = min(set_back, SKIP), steady + SKIP_EVERY
            self.offset -= self.to_skip
        return wall - steady

    def _release(self, held: list[tuple[int, Block]]) -> Iterator[tuple[int, Block]]:
        if not held:
            return
        began = min(began for began, _ in held) + self.offset
        gained = held[0][0] - held[-1][0]
        catching_up = gained > (1 - CATCHING_UP) * sum(len(block) for _, block in held)
        if self.run_start is None or (began - self.cursor >= LATE and not catching_up):
            start = max(began, self.cursor + 1)
            if self.heard:
                self.on_gap(start - self.cursor)
            self.run_start, self.cursor, self.heard = start, start, True
            self._forget_drift()
        self.least_late = min(self.least_late, began - self.cursor)
        for _, block in held:
            block = self._follow_drift(block)
            self.cursor += len(block)
            yield self.run_start, block

    def _forget_drift(self) -> None:
        self.owed, self.watched, self.least_late = 0, 0, math.inf

    def _follow_drift(self, block: Block) -> Block:
        """Repeat or drop single frames, on all channels at once, where the signal is flattest."""
        self.watched += len(block)
        if self.watched >= DRIFT_WINDOW:
            late = self.least_late
            self._forget_drift()
            if -MAX_AHEAD < late < LATE and abs(late) > DRIFT_TOLERANCE:
                self.owed = int(late)
        count = min(abs(self.owed), len(block) // SLIP_EVERY)
        if not count:
            return block
        flattest = np.argpartition(np.abs(np.diff(as_audio(block), axis=0)).sum(axis=1), count)[:count]
        slipped = np.insert(block, flattest, block[flattest], 0) if self.owed > 0 else np.delete(block, flattest, 0)
        self.owed -= len(slipped) - len(block)
        self.least_late -= len(slipped) - len(block)
        return slipped
