"""Steers the draw by what the network makes of each sound when it hears it in a room that it has not met."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from flockear.ndarrays import Doubles, Floats
from flockear.training.examples import chances
from flockear.training.segments import Segment

MEMORY = 0.8  # of the evidence is kept from one round to the next, as the network changes
PRIOR_COUGH, PRIOR_OTHER, PRIOR_WEIGHT = 0.6, 0.15, 0.5  # what is assumed of a sound that has not been heard
HARDNESS = 2.0  # a sound that is taken for a cough is drawn this much more often, times its probability
HARDEST = 0.6  # beyond this probability it may well be a cough, in a healthy flock
BELIEVED = 0.65  # under this probability, a sound from a sick flock's recording is drawn less: it may be a peep


class Miner:
    """Draws hard negatives more often, and doubtful coughs less. The share of coughs stays as it is."""

    def __init__(self, segments: Sequence[Segment]) -> None:
        self.base = chances(segments)
        self.cough = np.array([segment.label == "cough" for segment in segments])
        self.certain = np.array([segment.certain for segment in segments])
        self.total, self.count = np.zeros((2, len(segments)))

    def observe(self, segments: NDArray[np.int64], cough_probabilities: Floats) -> None:
        self.total = MEMORY * self.total + np.bincount(segments, cough_probabilities, len(self.base))
        self.count = MEMORY * self.count + np.bincount(segments, minlength=len(self.base))

    def weights(self) -> Doubles:
        prior = np.where(self.cough, PRIOR_COUGH, PRIOR_OTHER)
        mean = (self.total + PRIOR_WEIGHT * prior) / (self.count + PRIOR_WEIGHT)
        belief = np.where(self.certain, 1, np.minimum(mean / BELIEVED, 1))
        weights: Doubles = self.base * np.where(self.cough, belief, 1 + HARDNESS * mean.clip(0, HARDEST))
        for side in self.cough, ~self.cough:
            weights[side] *= self.base[side].sum() / weights[side].sum()
        return weights
