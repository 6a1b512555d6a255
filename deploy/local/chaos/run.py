"""One chaos run, from the first fault to the comparison."""

import itertools
import json
import time
from collections import Counter
from contextlib import ExitStack
from pathlib import Path
from typing import NamedTuple

from deploy.local.chaos.arrays import LIVE, RECORDED, SPOOLED
from deploy.local.chaos.rig import SPOOL_S, Rig
from deploy.local.chaos.tally import Counted, Tally
from flockear.audio import RATE

RECORDING_S_PER_ROUND = 120  # about as long as a round of faults takes
RECOVERED_S = 10  # of the stream must be heard after the last fault


class Outcome(NamedTuple):
    faults: Counter[str]
    tallies: dict[str, Tally]  # by array
    changed_by_replay: int  # counts
    unforced_exits: int  # of services, which were then started again
    good_messages_set_aside: int

    def problems(self) -> dict[str, int]:
        """All are zero in a run that passes."""
        return {
            "coughs lost from time that counts as heard": sum(tally.lost for tally in self.tallies.values()),
            "coughs doubled or misplaced": sum(tally.extra for tally in self.tallies.values()),
            "arrays with no cough": sum(not tally.counted for tally in self.tallies.values()),
            "seconds of a spool not heard": self.tallies[SPOOLED].unheard_s,
            "counts that a replay changed": self.changed_by_replay,
            "good messages set aside": self.good_messages_set_aside,
            "services that crashed": self.unforced_exits,
        }


def run(folder: Path, *, rounds: int, every_s: float, seed: int = 0) -> Outcome:
    """Each round has every kind of fault once, in a new order."""
    with ExitStack() as stack:
        rig, done, recording_s = Rig(folder, stack, seed), Counter[str](), rounds * RECORDING_S_PER_ROUND
        rig.start(recording_s)
        kinds = list(rig.faults().items())
        for name, fault in itertools.chain(*(rig.random.sample(kinds, len(kinds)) for _ in range(rounds))):
            time.sleep(rig.random.uniform(0.5, 1.5) * every_s)
            rig.supervise()
            print(f"{time.time() - rig.began_s:5.0f} s  {name}", flush=True)
            fault()
            done[name] += 1

        now_s = int(time.time())
        latest = range(now_s, now_s + RECOVERED_S)
        rig.wait_until(lambda: Counted(rig.store, LIVE, latest).heard & {latest.stop}, "the stream to be heard")
        stream_s = range(rig.began_s, int(time.time()))
        rig.remove(rig.live)
        rig.drain()
        recorded = rig.arrays.coughs(rig.arrays.chunks(RECORDED, recording_s, rig.began_s * RATE))
        tallies = {
            RECORDED: Counted(rig.store, RECORDED, range(rig.began_s, rig.began_s + recording_s)).against(recorded),
            LIVE: Counted(rig.store, LIVE, stream_s).against_stream(round(rig.stream_began_s * RATE)),
            SPOOLED: Counted(rig.store, SPOOLED, range(rig.began_s - rig.spools * SPOOL_S, rig.began_s)).against(
                rig.spooled
            ),
        }
        before = rig.store.cage_totals() | rig.store.array_totals()
        rig.replay()
        after = rig.store.cage_totals() | rig.store.array_totals()
    changed = len({name for name, _ in before.items() ^ after.items()})
    return Outcome(done, tallies, changed, rig.unforced_exits, _good_messages_set_aside(folder))


def _good_messages_set_aside(folder: Path) -> int:
    """By the logs, which a wipe does not take. Only random bytes fail to be a message at all."""
    lines = [
        line for log in folder.glob("*.log") for line in log.read_text().splitlines() if "message set aside" in line
    ]
    return sum(not json.loads(line)["reason"].startswith("not a ") for line in lines)
