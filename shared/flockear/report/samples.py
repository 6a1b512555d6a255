"""A fair sample of coughs to listen to, in bounded memory. None that may hold speech is kept."""

import hashlib
from collections.abc import Callable
from typing import NamedTuple

from flockear.audio import RATE, Pcm
from flockear.chunking.excerpts import clearest_channel
from flockear.messages import Cough, Located
from flockear.recognition.speech import is_speech_like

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


class Samples:
    def __init__(self, coughs_of: Callable[[str], int]) -> None:
        self.coughs_of = coughs_of
        self.clips: dict[str | None, list[Clip]] = {}  # by cage; None has the coughs that were given no cage
        self.withheld = 0  # coughs that were drawn, and may hold speech

    def add(self, file: str, cough: Cough, located: Located | None) -> None:
        """When too many cages have clips, the one with the fewest coughs so far loses its own."""
        cage, cage_probability = (located.cage, located.cage_probability) if located else (None, None)
        lot = hashlib.blake2s(ascii((file, cough.id)).encode(), digest_size=8).digest()
        kept, limit = self.clips.get(cage, []), PER_CAGE if cage else UNPLACED
        if len(kept) == limit and lot > kept[-1].lot:
            return
        cages = [name for name in self.clips if name]
        quietest = min(cages, key=self.coughs_of) if cage and not kept and len(cages) == MAX_CAGES else None
        if cage and quietest and self.coughs_of(cage) <= self.coughs_of(quietest):
            return
        first = max(cough.span.start - MAX_FRAMES // 4, 0)
        pcm = cough.pcm.cut(first, first + MAX_FRAMES).channel(clearest_channel(cough))
        if is_speech_like(pcm.audio()[:, 0]):
            self.withheld += 1
            return
        if quietest:
            del self.clips[quietest]
        clip = Clip(lot, cough.start_sample, file, cough.array, cough.cough_probability, cage_probability, pcm)
        self.clips[cage] = sorted([*kept, clip], key=lambda one: one.lot)[:limit]

    def of(self, cage: str | None, limit: int) -> list[Clip]:
        return sorted(self.clips.get(cage, [])[:limit], key=lambda clip: (clip.start_sample, clip.file))
