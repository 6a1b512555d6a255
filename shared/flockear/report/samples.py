"""A fair sample of coughs to listen to, in bounded memory."""

import hashlib
from collections.abc import Callable
from typing import NamedTuple

from flockear.audio import RATE, Pcm
from flockear.chunking.excerpts import clearest_channel
from flockear.messages import Cough

MAX_FRAMES = 3 * RATE // 2  # of a clip: a long cough and the background before it
PER_CAGE, UNPLACED = 8, 24  # clips that are kept
MAX_CAGES = 48  # with clips; at most 20 MB in all


class Clip(NamedTuple):
    lot: bytes  # the lowest are kept, so the sample favours neither early coughs nor sure ones
    start_sample: int
    file: str
    array: str
    cough_probability: float
    cage_probability: float | None
    pcm: Pcm

    @classmethod
    def of(cls, file: str, cough: Cough, cage_probability: float | None) -> "Clip":
        lot = hashlib.blake2s(ascii((file, cough.id)).encode(), digest_size=8).digest()
        first = max(cough.span.start - MAX_FRAMES // 4, 0)
        pcm = cough.pcm.cut(first, first + MAX_FRAMES).channel(clearest_channel(cough))
        return cls(lot, cough.start_sample, file, cough.array, cough.cough_probability, cage_probability, pcm)


class Samples:
    def __init__(self) -> None:
        self.clips: dict[str | None, list[Clip]] = {}  # by cage; None has the coughs that were given no cage

    def add(self, cage: str | None, clip: Clip, coughs_of: Callable[[str], int]) -> None:
        """When too many cages have clips, the one with the fewest coughs so far loses its own."""
        drawn = sorted([*self.clips.get(cage, []), clip], key=lambda kept: kept.lot)
        self.clips[cage] = drawn[: PER_CAGE if cage else UNPLACED]
        cages = [name for name in self.clips if name]
        if len(cages) > MAX_CAGES:
            del self.clips[min(cages, key=coughs_of)]

    def of(self, cage: str | None, limit: int) -> list[Clip]:
        return sorted(self.clips.get(cage, [])[:limit], key=lambda clip: (clip.start_sample, clip.file))
