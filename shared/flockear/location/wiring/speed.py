"""Follows the speed of sound, as the temperature at which the timings of the flock's sounds agree with each other.

Many timings of one sound agree only at the right speed. A few fit some place at any speed, so there the floor's echo
decides: it tells the hen's height a second time. Where hens usually are is no test, as a sick cage would sway it.
"""

from collections.abc import Sequence

import numpy as np

from flockear.audio import RATE
from flockear.farm import Site
from flockear.location.steered_response import speed_of_sound
from flockear.location.wiring.arrivals import DETOURS, FEW_TIMINGS
from flockear.location.wiring.fits import fit_sounds
from flockear.location.wiring.order import Paths
from flockear.messages.wiring import ECHOES
from flockear.ndarrays import Doubles

TEMPERATURES_C = np.arange(-10.0, 51.0)  # all that a farm file may state
SPEEDS = np.array([speed_of_sound(temperature_c) for temperature_c in TEMPERATURES_C])
WRONG_SHARE = 0.3  # of sounds that have a wrong timing, and so say nothing
FLOOR_SHARE, ECHO_DOUBT_M = 0.3, 0.04  # how often the floor's echo is among those found, and its deviation
HALF_LIFE_S = 1800  # of evidence; a house warms by a few degrees in an hour
MOST_SURE = 30.0  # log-odds against any temperature, so that a sudden change is followed within minutes
CONVINCED = 10.0  # log-odds of the best temperature against chance, which a house with no clear floor echo never gives
# A smaller or less certain difference from the farm file is not acted on, so that answers do not wander.
WORTH_C, WORTH_LOG_ODDS = 5.0, 4.0

Detours = dict[int, list[float]]  # by microphone, the metres that echoes went farther than the direct sound


class SpeedTest:
    def __init__(self, site: Site, temperature_c: float | None) -> None:
        self._site, self.temperature_c = site, temperature_c  # None while the farm file's fits
        self._mics_m, self._log_odds = np.array(site.array.mics_m), np.zeros(len(TEMPERATURES_C))
        if temperature_c is not None:
            self._log_odds = np.maximum(2 * CONVINCED - (TEMPERATURES_C - temperature_c) ** 2 / 2, 0)

    @property
    def speed_m_s(self) -> float:
        return speed_of_sound(self._site.house.temperature_c if self.temperature_c is None else self.temperature_c)

    def add(self, sounds: Sequence[Paths], echoes: Sequence[Detours], elapsed_s: float) -> None:
        """Each sound's paths and detours, which were reckoned at `speed_m_s`."""
        stretches, odds = SPEEDS / self.speed_m_s - 1, []
        if many := [sound for sound in sounds if len(sound) > max(FEW_TIMINGS)]:
            odds.append(fit_sounds(self._site.aisle, self._mics_m, many, stretches).odds.sum(axis=1))
        whole = [(paths, heard) for paths, heard in zip(sounds, echoes, strict=True) if paths.keys() == heard.keys()]
        for size in FEW_TIMINGS:
            if few := [sound for sound in whole if len(sound[0]) == size]:
                odds.append(self._by_echoes(few, stretches))
        evidence = sum(np.log(WRONG_SHARE + (1 - WRONG_SHARE) * some).sum(axis=0) for some in odds)
        log_odds = self._log_odds * 0.5 ** (elapsed_s / HALF_LIFE_S) + evidence
        self._log_odds = np.maximum(log_odds, max(log_odds.max() - MOST_SURE, 0))

        best, stated_c = self._log_odds.max(), self._site.house.temperature_c
        mean_c = round(np.average(TEMPERATURES_C, weights=np.exp(self._log_odds - best)))
        is_sure = best >= max(CONVINCED, np.interp(stated_c, TEMPERATURES_C, self._log_odds) + WORTH_LOG_ODDS)
        self.temperature_c = float(mean_c) if is_sure and abs(mean_c - stated_c) >= WORTH_C else None

    def _by_echoes(self, sounds: Sequence[tuple[Paths, Detours]], stretches: Doubles) -> Doubles:
        """(sounds, stretches): the odds that the floor's echoes from each sound's likeliest place are those heard."""
        fit = fit_sounds(self._site.aisle, self._mics_m, [paths for paths, _ in sounds], stretches)
        best = np.arange(len(sounds)), fit.odds.sum(axis=2).argmax(axis=1)
        at_m = (fit.places_m[best][:, None] + fit.drifts_m[best][:, None] * stretches[:, None])[:, :, None]
        mics_m = self._mics_m[[list(detours) for _, detours in sounds]][:, None]
        due_m = np.linalg.norm(at_m * [1, 1, -1] - mics_m, axis=3) - np.linalg.norm(at_m - mics_m, axis=3)
        heard_m = np.array([list(detours.values()) for _, detours in sounds])[:, None] * (1 + stretches[:, None, None])
        density = np.exp(-(((heard_m - due_m[..., None]) / ECHO_DOUBT_M) ** 2) / 2).sum(axis=3) / ECHO_DOUBT_M
        by_chance = np.sqrt(2 * np.pi) * ECHOES / (len(DETOURS) * self.speed_m_s / RATE)
        odds: Doubles = (1 - FLOOR_SHARE + FLOOR_SHARE * density / by_chance).prod(axis=2)
        return odds
