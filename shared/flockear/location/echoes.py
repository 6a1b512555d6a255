"""Marks down the places that take an echo for the direct sound.

At a far microphone, the floor's and the roof's echoes together can be louder than the direct sound, and then a place
a little off fits best. It gives itself away: the same sound reached that microphone earlier still.
"""

import numpy as np

from flockear.location.search import Belief, Evidence, path_steps
from flockear.ndarrays import Floats

MAX_RIVALS = 10  # distinct sets of delays that are checked; the rest get their mean mark
SAME_M = 0.1  # path differences this close belong to one peak
EARLIER_M = (0.15, 1.8)  # past the peak's own first ripple, up to the detour of a first echo
TOLERATED = 0.4  # an earlier peak of this relative height is only ripple, or another microphone's echo
PENALTY = 8.0  # log-odds for each unit of height above that
FAINTEST = 0.05  # keeps the relative height finite

_SHIFTS_M = np.r_[0, np.arange(*EARLIER_M, 0.02)]


def discount_echoes(belief: Belief, correlations: Evidence, mics_m: Floats) -> Belief:
    curves, step_m, signs = correlations
    steps = np.rint(path_steps(belief.points_m, mics_m, signs)).astype(np.intp)
    rivals: list[int] = []
    rival_of, left = np.full(steps.shape[1], -1), belief.probability.copy()
    while len(rivals) < MAX_RIVALS and left[best := int(left.argmax())] > 0:
        members = (np.abs(steps - steps[:, best, None]).max(axis=0) < SAME_M / step_m) & (rival_of < 0)
        rival_of[members], left[members] = len(rivals), 0
        rivals.append(best)
    if len(rivals) == 1:
        return belief

    # Move each microphone's arrival earlier, and add up the curves of its pairs: (rivals, mics, shifts).
    whose, rows = signs.T.nonzero()
    shifts = np.sign(signs[rows, whose, None]) * np.rint(_SHIFTS_M / step_m)
    at = steps.T[rivals][:, rows, None] + (curves.shape[1] // 2 - shifts.astype(np.intp))
    heights = curves[rows[:, None], np.minimum(np.maximum(at, 0), curves.shape[1] - 1)]
    heights = heights.reshape(len(rivals), len(set(whose.tolist())), -1, len(_SHIFTS_M)).sum(axis=2)
    marks = np.maximum(heights[..., 1:].max(axis=2) / np.maximum(heights[..., 0], FAINTEST) - TOLERATED, 0).sum(axis=1)
    odds = np.exp(-PENALTY * (np.array([*marks, marks.sum() / len(marks)]) - marks.min()))
    probability = belief.probability * odds[rival_of]
    return belief._replace(probability=probability / probability.sum())
