"""What the store knows of each array's latest audio."""

from collections.abc import Mapping
from datetime import datetime
from typing import Any, NamedTuple

import msgspec

from flockear.audio import RATE
from flockear.messages import Fault
from flockear.outbreaks.hours import moment_of
from flockear_services.counts.scripts import MAX_AHEAD_S

MAX_BEHIND_S, STEADY_FOR_S = 300, 60  # audio that stays so late for so long has a wrong clock
MIN_DUPLICATE_S = 20  # a restart of ingest overlaps less than this
NOTED_FOR_S = 600  # after the last sign of a duplicate or a wrong clock
SETTLED_S = 90  # of audio, before an array's recent hearing is believed


class ArrayState(NamedTuple):
    """Both times are None for an array that has never been heard."""

    heard_until: datetime | None = None  # the end of its latest audio
    arrived: datetime | None = None  # when new audio of it was last counted; later than `heard_until` in a backlog
    faults: Mapping[int, Fault] = {}  # by channel, in its latest audio
    hearing: float | None = None  # in its last few minutes, as the mean over its cages; None if it is not measured
    mic_hearing: tuple[float, ...] = ()  # in its latest audio
    exposure_s: float = 0  # seconds times hearing, ever since hearing came in
    clock_s: float | None = None  # how far its clock is ahead or, if negative, behind; None if it is right
    duplicated: bool = False  # two ingests send it
    unlocated_since: datetime | None = None  # coughs from about then on await the localizer


def array_state(array: str, latest: bytes | None, notes: Mapping[bytes, bytes], now_s: float) -> ArrayState:
    """From its entries in `keys.ARRAYS` and `keys.NOTES`."""

    def noted(name: str, *missing: Any) -> Any:
        value = notes.get(f"{array}|{name}".encode())
        return msgspec.msgpack.decode(value) if value else missing

    (total, weight_s, mics), (duplicate_s, duplicated_s) = noted("hearing", 0, 0, ()), noted("duplicate", 0, 0)
    ahead_s, steady_since_s, seen_s = noted("clock", 0, 0, 0)
    wrong = ahead_s > MAX_AHEAD_S or (ahead_s < -MAX_BEHIND_S and seen_s - steady_since_s >= STEADY_FOR_S)
    unlocated = noted("unlocated", None)[0]
    state = ArrayState(
        hearing=total / weight_s if weight_s >= SETTLED_S else None,
        mic_hearing=tuple(mics),
        exposure_s=noted("exposure", 0)[0],
        clock_s=ahead_s if wrong and now_s - seen_s < NOTED_FOR_S else None,
        duplicated=duplicate_s >= MIN_DUPLICATE_S and now_s - duplicated_s < NOTED_FOR_S,
        unlocated_since=None if unlocated is None else moment_of(unlocated / RATE),
    )
    if latest is None:
        return state
    end_sample, arrived_s, faults = latest.split(maxsplit=2)
    return state._replace(
        heard_until=moment_of(int(end_sample) / RATE),
        arrived=moment_of(int(arrived_s)),
        faults=msgspec.json.decode(faults, type=dict[int, Fault]),
    )
