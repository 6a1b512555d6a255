"""Adds up evidence for faults that may begin and end at any time."""

import numpy as np

from flockear.ndarrays import Doubles, Mask

FADING = 0.97  # for each minute with evidence, so that a fault of long standing is still cleared soon after its mending


class Suspicion:
    """Page's cumulative sum (Biometrika 41, 1954) for each of many faults.

    A fault is held from when its sum reaches the threshold until evidence against it has brought the sum back to 0.
    Silence therefore clears nothing.
    """

    def __init__(self, held: Mask, threshold: float) -> None:
        self.threshold, self.held = threshold, held
        self.sums: Doubles = threshold * held.astype(float)

    def add(self, evidence: Doubles) -> None:
        self.sums = np.maximum(np.where(evidence == 0, 1, FADING) * self.sums + evidence, 0)
        self.held = (self.sums >= self.threshold) | (self.held & (self.sums > 0))
