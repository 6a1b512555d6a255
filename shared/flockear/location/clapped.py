"""The part of a long array that some claps can test, since no clap carries along a whole aisle."""

from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np
from msgspec.structs import replace

from flockear.audio import Pcm
from flockear.errors import InputError
from flockear.farm import MIN_MICS, Array
from flockear.location.survey import Survey
from flockear.messages import Cough
from flockear.ndarrays import Doubles

WHOLE_M = 12.0  # an array no longer than this is tested whole
BEYOND_M = 2.5  # past the outermost claps, a microphone still hears them well
MAX_MICS = 16  # the accounts that are tried grow with the square of their number
LOUDER = 4.0  # in power; a channel that hears the claps this much better than one of the part hangs in its place


class Clapped(NamedTuple):
    mics: list[int]  # the places of the array that are among the claps
    rows: list[int]  # as many rows of its audio: theirs, unless a cable from elsewhere is heard here instead

    @classmethod
    def of(cls, array: Array, places_m: Doubles, claps: Sequence[Cough]) -> Self:
        """Raises InputError for too few microphones, and for claps along too many."""
        along_m = np.array(array.mics_m)[:, 0]
        if len(along_m) < MIN_MICS:
            raise InputError(f"array {array.id} has fewer than {MIN_MICS} microphones, so claps cannot place them")
        beyond_m = np.maximum(places_m[:, 0].min() - along_m, along_m - places_m[:, 0].max())
        is_whole = np.ptp(along_m) <= WHOLE_M and len(along_m) <= MAX_MICS
        count = len(along_m) if is_whole else max(int((beyond_m <= BEYOND_M).sum()), MIN_MICS)
        if count > MAX_MICS:
            raise InputError(
                f"these claps are beside {count} microphones, and {MAX_MICS} can be tested at once; "
                "record a shorter stretch of the aisle at a time"
            )
        mics = sorted(beyond_m.argsort(kind="stable")[:count].tolist())
        # A peak is direct sound, which fades with distance where the echoes of an empty house do not.
        powers = np.array([np.ptp(np.diff(clap.pcm.rows()[:, clap.span]), axis=1) ** 2 for clap in claps]) + 1e-12
        heard = (powers / powers.max(axis=1, keepdims=True)).mean(axis=0)
        others = [row for row in (-heard).argsort().tolist() if row not in mics]
        rivals = zip(sorted(mics, key=heard.item), others, strict=False)
        stand_ins = {mic: row for mic, row in rivals if heard[row] > LOUDER * heard[mic]}
        return cls(mics, [stand_ins.get(mic, mic) for mic in mics])

    def array(self, whole: Array) -> Array:
        channels, mics_m = [whole.channels[row] for row in self.rows], [whole.mics_m[mic] for mic in self.mics]
        return whole.model_copy(update={"channels": channels, "mics_m": mics_m})

    def clip(self, whole: Cough) -> Cough:
        faults = {new: whole.faults[row] for new, row in enumerate(self.rows) if row in whole.faults}
        return replace(whole, pcm=Pcm.from_audio(whole.pcm.integers().take(self.rows, axis=1)), faults=faults)

    def widened(self, found: Survey, whole: Array) -> Survey:
        """A survey of the part as one of the whole. A cable from elsewhere is taken to have changed places."""
        rows, mics_m = np.arange(len(whole.mics_m)), np.array(whole.mics_m)
        for mic, row in zip(self.mics, found.rows, strict=True):
            was_at = int(np.flatnonzero(rows == self.rows[row])[0])
            rows[[mic, was_at]] = rows[[was_at, mic]]
        mics_m[self.mics] = found.mics_m
        return found._replace(rows=tuple(rows.tolist()), mics_m=mics_m)
