"""Tests the order of an array's channels, by timings that its stated places make impossible.

No sound reaches one microphone later than another by more than the distance between them, and none is timed clearly at
two that are far apart. That holds in any house, so this test needs no model of where the hens are.
"""

import itertools
from collections import deque
from collections.abc import Collection, Sequence

import numpy as np

from flockear.location.wiring.suspicion import Suspicion
from flockear.ndarrays import Doubles, Mask

SLACK_M, SLACK = 0.2, 0.03  # for a tape measure's errors, and as a share for air that is 18 degrees off
EARSHOT_M = 15.0  # from the microphone where a sound was loudest
# Echoes make a few timings impossible on a sound array. So a sound that a swap would make impossible counts this many
# times against it, where one that it would explain counts once for it.
AGAINST = 2.0
SWAP_THRESHOLD = 6.0
AS_GOOD = 0.7  # of the best sum, from which a swap that explains the same timings is named beside that one
REMEMBERED = 20  # impossible timings that a swap would explain, for each microphone
POSSIBLE, DISORDER_THRESHOLD = -0.25, 8.0  # against +1 for a sound that a microphone cannot have heard so

Paths = dict[int, float]  # by microphone, metres more than to the first, where the sound was loudest
Pair = tuple[int, int]


class OrderTest:
    def __init__(self, mics_m: Doubles, swapped: Sequence[Sequence[Pair]], misplaced: Collection[int]) -> None:
        self._apart_m = np.linalg.norm(mics_m[:, None] - mics_m, axis=2)
        held = np.zeros(self._apart_m.shape, bool)
        for pair in itertools.chain(*swapped):
            held[pair] = True
        self._explained_by = deque(map(set, swapped), REMEMBERED * len(mics_m))
        self._swaps = Suspicion(held, SWAP_THRESHOLD)
        self._disorder = Suspicion(np.isin(np.arange(len(mics_m)), list(misplaced)), DISORDER_THRESHOLD)

    def add(self, sounds: Sequence[Paths]) -> None:
        before, evidence = self.swapped(), np.zeros(self._apart_m.shape)
        for sound in sounds:
            evidence += (said := self._for_swaps(sound))
            if helpful := _pairs(said > 0):
                mics = list(sound)
                for a, b in _pairs(np.triu(self._as_stated(sound))):
                    self._explained_by.append({pair for pair in helpful if mics[a] in pair or mics[b] in pair})
        self._swaps.add(evidence)
        if (swapped := self.swapped()) != before:  # the swap accounts for what its neighbours were blamed for
            self._disorder = Suspicion(np.zeros(len(self._apart_m), bool), DISORDER_THRESHOLD)
        explained, blame = np.array([pair for pairs in swapped for pair in pairs]).ravel(), np.zeros(len(self._apart_m))
        for sound in sounds:
            rest = {mic: path_m for mic, path_m in sound.items() if mic not in explained}
            if len(rest) > 1 and next(iter(sound)) in rest:
                impossible = self._as_stated(rest).sum(axis=1)
                blame[list(rest)] += np.where(impossible == 0, POSSIBLE, impossible == impossible.max())
        self._disorder.add(blame)

    def swapped(self) -> list[list[Pair]]:
        """For each swap that is held, the pairs that it could be."""
        sums, found = self._swaps.sums, list[list[Pair]]()
        for pair in sorted(_pairs(self._swaps.held), key=lambda pair: -sums[pair]):
            cases = [pairs for pairs in self._explained_by if pair in pairs]
            same = next((swap for swap in found if sum(swap[0] in pairs for pairs in cases) > len(cases) / 2), None)
            if same is None:
                found.append([pair])
            elif sums[pair] >= AS_GOOD * sums[same[0]]:
                same.append(pair)
        return sorted(map(sorted, found))

    def disordered(self) -> list[int]:
        """Microphones whose timings are often impossible, which no single swap explains."""
        mics: list[int] = np.flatnonzero(self._disorder.held).tolist()
        return mics

    def _as_stated(self, sound: Paths) -> Mask:
        """For each two microphones of the sound, whether their timings are impossible."""
        return _impossible(sound, self._apart_m[np.ix_(list(sound), list(sound))][..., None])[..., 0]

    def _for_swaps(self, sound: Paths) -> Doubles:
        """(mics, mics): what this sound says for swapping each two, above the diagonal."""
        mics = list(sound)
        # Whether the pair (a, b) of this sound would be impossible, if a hung at each place of the array.
        impossible = _impossible(sound, self._apart_m[mics][None]).astype(int)
        rows = np.arange(len(mics))
        change = impossible - impossible[rows, :, mics][:, :, None]
        change[:, rows, mics] = change[rows, rows] = 0  # two that change places stay as far apart
        more = np.zeros(self._apart_m.shape)
        more[mics] = change.sum(axis=1)
        more = np.triu(more + more.T)
        return np.where(more > 0, -AGAINST, more < 0)


def _pairs(chosen: Mask) -> list[Pair]:
    return [(one, other) for one, other in np.argwhere(chosen).tolist()]


def _impossible(sound: Paths, apart_m: Doubles) -> Mask:
    """(a, b, cases), for each two microphones of the sound, were they `apart_m` apart."""
    paths_m, loudest = np.array(list(sound.values())), np.arange(len(sound)) == 0
    too_late = abs(paths_m[:, None] - paths_m)[..., None] > apart_m * (1 + SLACK) + SLACK_M
    impossible: Mask = too_late | ((loudest[:, None] | loudest)[..., None] & (apart_m > EARSHOT_M))
    return impossible
