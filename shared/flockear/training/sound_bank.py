"""Draws the sounds that training plays, each altered so that the network never hears one twice."""

from collections import defaultdict
from collections.abc import Sequence
from pathlib import PurePath

import numpy as np
from numpy.random import Generator

from flockear.audio import RATE
from flockear.messages import Label
from flockear.ndarrays import Doubles, Floats, Indices
from flockear.recognition.bundle import CLASSES, COUGH
from flockear.simulation.sounds import at_unit_level
from flockear.training.augment import at_speed, faded
from flockear.training.segments import Segment
from flockear.training.synthetic import SYNTHETIC

LONGEST = 7 * RATE // 10  # samples of a sound as it is played
SYNTHETIC_SHARES: dict[Label, float] = {"cough": 0.12, "normal": 0.3, "noise": 0.35}  # of each class
CALL_SHARE = 0.72  # of the sounds that are not coughs, in an average house
FAINT = 0.25  # the weight of a faint sound in a recording without coughs; whatever it is, it is no cough
BALANCE = 0.25  # a recording's sounds are weighted down by this power of their number, so that no one bird is learned
LIKENESS = 8  # how much houses resemble each other in their mix of sounds, as a Dirichlet distribution's concentration
COUGH_SPEED, OTHER_SPEED = 0.14, 0.25  # as natural logarithms, each way: birds differ in size
MARGIN, FADE = (0, 560), (80, 400)  # samples at each end of a cut
JOINED = 0.25  # of cuts run into another of their class, which makes sounds of new lengths and shapes
SHORTENED = 0.15  # of cuts lose up to half of their length
REVERSED = 0.2  # of cuts that are not coughs are played backwards

# What the network makes of a sound steers how often it is drawn.
MEMORY = 0.97  # of the evidence is kept from one house to the next, as the network changes
PRIOR_COUGH, PRIOR_OTHER, PRIOR_WEIGHT = 0.6, 0.05, 0.5  # what is assumed of a sound that has not been heard
HARDNESS = 8.0  # a sound that is taken for a cough is drawn this much more often, times its probability
HARDEST = 0.5  # beyond this probability it may well be a cough, in a healthy flock
BELIEVED = 0.6  # under this probability, a sound from a sick flock's recording is drawn less: it may be a peep


class SoundBank:
    """Draws hard negatives more often, and doubtful coughs less."""

    def __init__(self, segments: Sequence[Segment]) -> None:
        self.segments = segments
        self.classes = np.array([CLASSES.index(segment.label) for segment in segments])
        self.is_cough = self.classes == COUGH
        self.is_synthetic = np.array([segment.group == SYNTHETIC for segment in segments])
        self._certain = np.array([segment.certain for segment in segments])
        # A collection is one class of one folder. Each house favours some collections over others.
        names = [
            f"{segment.label} {PurePath(segment.group).parent.parts[:1]} {not segment.group}" for segment in segments
        ]
        self._collections = np.unique(names, return_inverse=True)[1]
        self._usual = self._usual_chances()
        self._total, self._count = np.zeros((2, len(segments)))

    def observe(self, indices: Indices, cough_probabilities: Floats) -> None:
        """Tell it what the network made of sounds that could be heard well."""
        np.add.at(self._total, indices, cough_probabilities)
        np.add.at(self._count, indices, 1)

    def chances(self, rng: Generator) -> tuple[Doubles, Doubles]:
        """For one house: the chance of each segment being its next cough, and of being its next other sound."""
        self._total *= MEMORY
        self._count *= MEMORY
        prior = np.where(self.is_cough, PRIOR_COUGH, PRIOR_OTHER)
        mean = (self._total + PRIOR_WEIGHT * prior) / (self._count + PRIOR_WEIGHT)
        belief = np.where(self._certain, 1, np.minimum(mean / BELIEVED, 1))
        shares = np.bincount(self._collections, self._usual * ~self.is_cough) + 1e-9
        favour = (rng.gamma(LIKENESS * shares) / shares + 0.1)[self._collections]
        coughs = self._usual * belief * self.is_cough
        others = self._usual * favour * (1 + HARDNESS * mean.clip(0, HARDEST)) * ~self.is_cough
        return coughs / coughs.sum(), others / others.sum()

    def play(self, index: int, partner: int, rng: Generator) -> Floats:
        """One channel at unit level. It may run into the sound `partner`, if that is of the same class."""
        sound = self._cut(index, rng)
        if self.classes[partner] == self.classes[index] and rng.random() < JOINED:
            second = self._cut(partner, rng) * np.float32(rng.uniform(0.6, 1.3))
            overlap = int(min(len(sound), len(second)) * rng.uniform(0.45, 1))
            sound = np.pad(sound, (0, len(second) - overlap))
            sound[-len(second) :] += second
        if not self.is_cough[index] and rng.random() < REVERSED:
            sound = sound[::-1]
        return at_unit_level(sound[:LONGEST])

    def _cut(self, index: int, rng: Generator) -> Floats:
        cut = self.segments[index].cut(*rng.integers(*MARGIN, 2))
        if len(cut) > RATE // 5 and rng.random() < SHORTENED:
            lost = int(len(cut) * rng.uniform(0, 0.5))
            cut = cut[(first := rng.integers(lost + 1)) : len(cut) - lost + first]
        spread = COUGH_SPEED if self.is_cough[index] else OTHER_SPEED
        cut = at_speed(np.pad(cut, (0, max(FADE[1] - len(cut), 0))), float(np.exp(rng.uniform(-spread, spread))))
        even: Floats = faded(cut, int(rng.integers(*FADE))) / (cut.std() + np.float32(1e-9)) + np.float32(1e-9)
        return even

    def _usual_chances(self) -> Doubles:
        clear = np.array([segment.clear for segment in self.segments])
        weights = np.where(self.is_cough, clear, np.maximum(clear, FAINT)) + 1e-9
        totals: dict[tuple[Label, str], float] = defaultdict(float)
        for segment, weight in zip(self.segments, weights, strict=True):
            totals[segment.label, segment.group] += weight
        weights /= np.array([1 + totals[segment.label, segment.group] for segment in self.segments]) ** BALANCE
        weights /= np.sqrt(np.bincount(self._collections, weights))[self._collections]
        for label, share in zip(CLASSES, (1, CALL_SHARE, 1 - CALL_SHARE), strict=True):
            synthetic = SYNTHETIC_SHARES[label]
            for kind, part in (self.is_synthetic, synthetic), (~self.is_synthetic, 1 - synthetic):
                if (among := kind & (self.classes == CLASSES.index(label))).any():
                    weights[among] *= share * part / weights[among].sum()
        chances: Doubles = weights
        return chances
