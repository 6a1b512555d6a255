"""Tests each microphone's place: one that was moved keeps disagreeing with the others about where a hen is."""

from collections.abc import Collection, Sequence

import numpy as np

from flockear.farm import Site
from flockear.location.wiring.fits import fit_sounds
from flockear.location.wiring.order import Paths
from flockear.location.wiring.suspicion import Suspicion

FEWEST_MICS, FEWEST_TIMINGS = 6, 5  # four timings fit some hen wherever the microphones are
ECHO_SHARE = 0.15  # of timings that are wrong on a sound array
STILL_FITS = 0.25  # the share of a moved microphone's timings that are right, as it moved across their path
UNEXPLAINED = 1.0  # the odds that several of a sound's timings are wrong
AGREED = 3.0  # log-odds from which a sound's timings are taken as right, and none is tried as wrong
THRESHOLD = 18.0  # log-odds; timings in one house are not independent, so it is far above what chance asks for


class PositionTest:
    def __init__(self, site: Site, misplaced: Collection[int]) -> None:
        self._aisle, self._mics_m = site.aisle, np.array(site.array.mics_m)
        testable = list(misplaced) if len(self._mics_m) >= FEWEST_MICS else []
        self._moved = Suspicion(np.isin(np.arange(len(self._mics_m)), testable), THRESHOLD)

    def add(self, sounds: Sequence[Paths]) -> None:
        sounds = [sound for sound in sounds if len(sound) >= FEWEST_TIMINGS]
        if not sounds or len(self._mics_m) < FEWEST_MICS:
            return
        evidence, doubted = np.zeros(len(self._mics_m)), []
        for sound, odds in zip(sounds, self._odds(sounds), strict=True):
            if odds > np.exp(AGREED):
                evidence[list(sound)] += np.log(STILL_FITS)
            else:
                doubted.append((sound, odds))
        others = [{mic: sound[mic] for mic in sound if mic != left} for sound, _ in doubted for left in sound]
        odds_without = iter(self._odds(others))
        for sound, odds in doubted:
            without = np.fromiter(odds_without, float, len(sound))
            as_stated = odds + ECHO_SHARE * without.sum() + UNEXPLAINED
            evidence[list(sound)] += np.log(STILL_FITS + (1 - STILL_FITS) * (without + UNEXPLAINED) / as_stated)
        self._moved.add(evidence)

    def moved(self) -> list[int]:
        mics: list[int] = np.flatnonzero(self._moved.held).tolist()
        return mics

    def _odds(self, sounds: Sequence[Paths]) -> list[float]:
        return (
            fit_sounds(self._aisle, self._mics_m, sounds, np.zeros(1)).odds.sum(axis=(1, 2)).tolist() if sounds else []
        )
