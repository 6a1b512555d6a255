"""Follows the speed of sound, as the temperature at which the flock's sounds best fit places where hens are."""

from collections.abc import Sequence

import numpy as np

from flockear.farm import Site
from flockear.location.steered_response import speed_of_sound
from flockear.location.wiring.fits import log_odds
from flockear.location.wiring.order import Paths

FEWEST_TIMINGS = 4  # fewer fit a hen at any speed
TEMPERATURES_C = np.arange(-10.0, 51.0)  # all that a farm file may state
SPEEDS = np.array([speed_of_sound(temperature_c) for temperature_c in TEMPERATURES_C])
WRONG_LOG_ODDS = -1.0  # that a sound has a wrong timing, and so says nothing
HALF_LIFE_S = 1800  # of evidence; a house warms by a few degrees in an hour
MOST_SURE = 30.0  # log-odds against any temperature, so that a sudden change is followed within minutes
STATED_DOUBT_C = 10.0  # how far off the farm file is expected to be
# A smaller or less certain difference from the farm file is not acted on, so that answers do not wander.
WORTH_C, WORTH_LOG_ODDS = 5.0, 2.0


class SpeedTest:
    def __init__(self, site: Site, temperature_c: float | None) -> None:
        self._site, self.temperature_c = site, temperature_c  # None while the farm file's fits
        self._log_likelihood = np.zeros(len(TEMPERATURES_C))
        if temperature_c is not None:
            self._log_likelihood -= np.minimum(((TEMPERATURES_C - temperature_c) / WORTH_C) ** 2, 2 * WORTH_LOG_ODDS)

    @property
    def speed_m_s(self) -> float:
        return speed_of_sound(self._site.house.temperature_c if self.temperature_c is None else self.temperature_c)

    def add(self, sounds: Sequence[Paths], elapsed_s: float) -> None:
        """The paths were reckoned at `speed_m_s`."""
        house, aisle, array = self._site
        self._log_likelihood *= 0.5 ** (elapsed_s / HALF_LIFE_S)
        if sounds := [sound for sound in sounds if len(sound) >= FEWEST_TIMINGS]:
            odds = log_odds(aisle, np.array(array.mics_m), sounds, SPEEDS / self.speed_m_s - 1)
            self._log_likelihood += np.logaddexp(odds, WRONG_LOG_ODDS).sum(axis=0)
        self._log_likelihood = np.maximum(self._log_likelihood - self._log_likelihood.max(), -MOST_SURE)

        off_c = TEMPERATURES_C - house.temperature_c
        belief = np.exp(self._log_likelihood - (off_c / STATED_DOUBT_C) ** 2 / 2)
        mean_c = float(belief @ off_c / belief.sum())
        against_stated = -np.interp(0, off_c, self._log_likelihood)
        is_off = abs(mean_c) >= WORTH_C and against_stated >= WORTH_LOG_ODDS
        self.temperature_c = float(round(house.temperature_c + mean_c)) if is_off else None
