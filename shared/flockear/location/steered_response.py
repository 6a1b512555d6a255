"""The default method, for one set of microphones and one region: a clip in, a probability over space out."""

import math
from statistics import fmean

import numpy as np
from numpy.typing import ArrayLike

from flockear.audio import RATE
from flockear.farm.boards import aperture_m, is_board
from flockear.location.correlate import all_pairs, correlate_sound
from flockear.location.direct import weighting_for
from flockear.location.echoes import discount_echoes
from flockear.location.search import Belief, Cells, Evidence, Lookup, pair_signs, path_steps, search, tolerant
from flockear.messages import Excerpt
from flockear.ndarrays import Floats, Indices

BOARD_CELL_M, SPREAD_CELL_M = 0.08, 0.045  # the finest: a bearing's error at 2 m, and a fifth of a wavelength
STEPS_ACROSS = 160  # at least this many steps of a curve span the array

# A correlation c has the log-likelihood -trust * log(1 + DOUBT - c), as for noise of unknown power.
# bench.fit_boards fits a board's trust and its least match.
BOARD_TRUST, SPREAD_TRUST = 2.5, 14.0  # set so that the probabilities come true in simulated rooms
DOUBT = 0.01  # even a perfect correlation leaves the doubt about where the microphones are
BOARD_MIN_MATCH, SPREAD_MIN_MATCH = 0.3, 0.1  # unrelated sounds seldom correlate this well anywhere
HUMIDITY = 0.6  # relative; layer houses are kept between 0.5 and 0.7


def speed_of_sound(temperature_c: float) -> float:
    """In metres a second. Water vapour, by the Magnus formula for its pressure, adds 0.2% at 20 degrees."""
    vapour = HUMIDITY * 0.00603 * math.exp(17.62 * temperature_c / (243.12 + temperature_c))
    return 331.3 * math.sqrt(1 + temperature_c / 273.15) * (1 + 0.16 * vapour)


class SteeredResponse:
    """Takes microphones in any arrangement, within some tens of metres of the origin."""

    def __init__(self, mics_m: ArrayLike, cells: Cells, temperature_c: float) -> None:
        self.mics_m, self.cells = np.asarray(mics_m, np.float32), cells
        sample_m, across_m = speed_of_sound(temperature_c) / RATE, aperture_m(mics_m) or 1
        self.is_board, self.weighting = is_board(mics_m), weighting_for(mics_m)
        self.reach = math.ceil(across_m / sample_m) + 2
        self.steps = max(math.ceil(STEPS_ACROSS * sample_m / across_m), 2)
        self.step_m = sample_m / self.steps
        self.pairs = all_pairs(len(self.mics_m))
        self.signs = pair_signs(self.pairs, len(self.mics_m), self.step_m)
        self.lookup = Lookup.build(cells, self.mics_m, self.pairs, self.step_m)
        self.ranges_m: Floats = np.linalg.norm(cells.centres_m - self.mics_m[:, :, None], axis=1)

    def tables(self, pairs: Indices) -> tuple[Lookup, Floats]:
        """The lookup and the signs of those pairs alone."""
        if len(pairs) == len(self.pairs):
            return self.lookup, self.signs
        rows = (self.pairs[:, None] == pairs).all(axis=2).any(axis=1)
        return Lookup(self.lookup.steps[rows], self.lookup.scales[rows]), self.signs[rows]

    def find(self, sound: Excerpt) -> Belief | None:
        """None for silence, a tone, too few working microphones, or microphones that heard different things."""
        heard = correlate_sound(sound, self.weighting, reach=self.reach, steps=self.steps)
        if heard is None:
            return None
        pairs, curves = heard
        lookup, signs = self.tables(pairs)
        correlations = Evidence(curves, self.step_m, signs)
        evidence = Evidence(self._log_likelihood(curves), self.step_m, signs)
        belief = search(evidence, self.mics_m, self.cells, lookup, BOARD_CELL_M if self.is_board else SPREAD_CELL_M)
        if self._match(belief, correlations) < (BOARD_MIN_MATCH if self.is_board else SPREAD_MIN_MATCH):
            return None
        return belief if self.is_board else discount_echoes(belief, correlations, self.mics_m)

    def _match(self, belief: Belief, correlations: Evidence) -> float:
        """The mean correlation at the likeliest point, in the six pairs that agree best: some may be out of earshot."""
        curves, _, signs = correlations
        steps = path_steps(belief.points_m[:, belief.probability.argmax(), None], self.mics_m, signs)[:, 0].tolist()
        places = [round(step) + curves.shape[1] // 2 for step in steps]
        return fmean(sorted(max(curves[row, at - 2 : at + 3].tolist()) for row, at in enumerate(places))[-6:])

    def _log_likelihood(self, curves: Floats) -> Floats:
        # Pairs share microphones, and a board's microphones share their echoes, so many pairs prove little more.
        share = min(6 / len(curves), 1)
        trust = BOARD_TRUST * share if self.is_board else SPREAD_TRUST * math.sqrt(share)
        if not self.is_board:
            curves = tolerant(curves)
        log_likelihood: Floats = -trust * np.log(1 + DOUBT - curves.clip(0, 1))
        return log_likelihood
