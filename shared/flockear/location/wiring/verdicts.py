"""What a verdict means: for the localizer, and in words for whoever has to mend the array."""

import zlib
from collections.abc import Iterable
from typing import Literal, NamedTuple

import msgspec

from flockear.audio import RATE
from flockear.farm import Array
from flockear.messages.wiring import Wiring

WEATHER_SAMPLES = 2 * 3600 * RATE  # a temperature says nothing of a time that is farther from it


class Correction(NamedTuple):
    temperature_c: float | None = None  # in place of the farm file's
    distrusted: frozenset[int] = frozenset()  # indices into the array's mics_m


class WiringFault(NamedTuple):
    kind: Literal["swapped", "misplaced"]
    channels: str  # as the farm file numbers them: "0 and 3, or else 1 and 2"
    sentence: str


def layout_of(array: Array) -> int:
    return zlib.crc32(msgspec.msgpack.encode([array.channels, array.mics_m]))


def correction(wiring: Wiring | None, array: Array, at_sample: int) -> Correction:
    """For a cough at that time. A verdict on other channels or positions than the farm file now has is void."""
    if wiring is None or wiring.layout != layout_of(array):
        return Correction()
    is_recent = abs(at_sample - wiring.end_sample) < WEATHER_SAMPLES
    return Correction(wiring.temperature_c if is_recent else None, wiring.distrusted)


def wiring_faults(wiring: Wiring, array: Array) -> list[WiringFault]:
    if wiring.layout != layout_of(array):
        return []
    faults = []
    for swap in wiring.swapped:
        pairs = sorted(sorted(array.channels[mic] for mic in pair) for pair in swap)
        named = ", or else ".join(map(_listed, pairs))
        alike = ", which would sound alike" * (len(pairs) > 1)
        sentence = (
            f"Array {array.id} has swapped cables: channels {named}{alike}. "
            "Change them back, or correct its channels in the farm file."
        )
        faults.append(WiringFault("swapped", named, sentence))
    if channels := sorted(array.channels[mic] for mic in wiring.misplaced):
        sentence = (
            f"Array {array.id} does not hear channel{'s' * (len(channels) > 1)} {_listed(channels)} where the "
            "farm file says, as when a microphone was moved or several cables are swapped. Run flockear calibrate."
        )
        faults.append(WiringFault("misplaced", _listed(channels), sentence))
    return faults


def _listed(channels: Iterable[int]) -> str:
    *first, last = map(str, channels)
    return f"{', '.join(first)} and {last}" if first else last
