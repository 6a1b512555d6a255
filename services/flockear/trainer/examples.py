"""Draws sounds, plays them on the stage, and keeps what the detector and the features make of them.

The draw sets how often each class is heard. What is then done to a sound does not depend on its class.
"""

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from flockear.audio import RATE
from flockear.classifier import features
from flockear.classifier.bundle import CLASSES, COUGH
from flockear.classifier.detect import find_sounds
from flockear.messages import Label
from flockear.ndarrays import Doubles, Floats
from flockear.simulator.sounds import band_level
from flockear.trainer.augment import LENGTH, ONSET, Stage, at_speed, faded
from flockear.trainer.events import window
from flockear.trainer.synthetic import SYNTHETIC
from flockear.trainer.takes import Take

SHARES: dict[Label, float] = {"cough": 0.36, "normal": 0.3, "noise": 0.34}  # of the examples
SYNTHETIC_SHARES: dict[Label, float] = {"cough": 0.1, "normal": 0.06, "noise": 0.33}  # of each class
FAINT = 0.4  # the weight of a faint sound in a recording without coughs; whatever it is, it is no cough
BALANCE = 0.25  # a recording's sounds are weighted down by this power of their number, so that no one bird is learned

SPEED = 0.12  # as a natural logarithm, each way: birds differ in size
SNR_DB = (7, 32)
UNCUT = (0.7, 0.2)  # of faint and of clear sounds are played with the audio around them, as they were heard
UNCUT_LEAD = RATE // 4  # samples that such a sound needs before it
UNCUT_EXTRA_DB = 12  # these bring their own background, so less is added
IN_ROOM, UNCUT_IN_ROOM = 0.85, 0.3
MARGIN, FADE = (0, 640), (80, 400)  # samples at each end of a cut
LENGTHENED = 0.15  # of cuts are repeated until they last a third of a second
CARRIED, CARRIED_DB = 0.5, (-28, -10)  # of cuts bring another recording's background, as they bring their own
NEIGHBOURED, OVERLAPPED = 0.14, 0.12  # of cuts have another sound just before or after them, or over them
OVERLAP_DB = (-18, -2)


class Examples(NamedTuple):
    features: NDArray[np.float16]
    labels: NDArray[np.int64]  # index in CLASSES
    takes: NDArray[np.int64]  # what each was made from


def chances(takes: Sequence[Take]) -> Doubles:
    """How often to draw each."""
    weights = np.array([take.clear if take.label == "cough" else max(take.clear, FAINT) for take in takes]) + 1e-9
    totals: dict[tuple[Label, str], float] = defaultdict(float)
    for take, weight in zip(takes, weights, strict=True):
        totals[take.label, take.group] += weight
    weights /= np.array([1 + totals[take.label, take.group] for take in takes]) ** BALANCE
    labels = np.array([take.label for take in takes])
    synthetic = np.array([take.group == SYNTHETIC for take in takes])
    for label, share in SHARES.items():
        for kind, part in (synthetic, SYNTHETIC_SHARES[label]), (~synthetic, 1 - SYNTHETIC_SHARES[label]):
            if (among := kind & (labels == label)).any():
                weights[among] *= share * part / weights[among].sum()
    return np.asarray(weights / weights.sum())


def render(takes: Sequence[Take], weights: Doubles, stage: Stage, rng: Generator, count: int) -> Examples:
    labels = np.array([CLASSES.index(take.label) for take in takes])
    drawn, neighbours = rng.choice(len(takes), (2, count), p=weights / weights.sum())
    others = weights * (labels != COUGH)  # a cough over another sound would make that one's label wrong
    overlaps = rng.choice(len(takes), count, p=others / others.sum())
    seen = np.empty((count, *features.SHAPE), np.float16)
    for row, indices in enumerate(zip(drawn, neighbours, overlaps, strict=True)):
        take, neighbour, overlap = (takes[index] for index in indices)
        seen[row] = _heard(take, neighbour, overlap, stage, rng)
    return Examples(seen, labels[drawn], drawn)


def _heard(take: Take, neighbour: Take, overlap: Take, stage: Stage, rng: Generator) -> Floats:
    speed = float(np.exp(rng.uniform(-SPEED, SPEED)))
    length = int((take.end - take.start) / speed) + 1
    level, snr_db = band_level(take.cut(FADE[0], FADE[0])), rng.uniform(*SNR_DB)
    if take.start >= UNCUT_LEAD and rng.random() < np.interp(take.clear, (0, 1), UNCUT):
        # Mirrored at its ends, so that its own background fills the track.
        track = np.pad(at_speed(take.audio.astype(np.float32), speed), LENGTH, "symmetric")
        track = track[LENGTH + int(take.start / speed) - ONSET :][:LENGTH]
        heard = stage.play(track, rng, level=level, snr_db=snr_db + UNCUT_EXTRA_DB, room=rng.random() < UNCUT_IN_ROOM)
    else:
        before, after = rng.integers(*MARGIN, 2)
        cut = at_speed(take.cut(before, after), speed)
        if rng.random() < LENGTHENED and take.group != SYNTHETIC:
            length -= len(cut)
            cut = _lengthened(cut, rng)
            length += len(cut)
        if rng.random() < CARRIED:
            cut += stage.background(rng)[: len(cut)] * level * 10 ** (rng.uniform(*CARRIED_DB) / 20)
        track = np.zeros(LENGTH, np.float32)
        _add(track, faded(cut, int(rng.integers(*FADE))), ONSET - int(min(before, take.start) / speed))
        if rng.random() < NEIGHBOURED:
            near, gap = _at_level(neighbour, level, rng.uniform(-8, 3)), rng.integers(RATE // 20, RATE // 3)
            _add(track, near, rng.choice([ONSET - gap - len(near), ONSET + length + gap]))
        if rng.random() < OVERLAPPED:
            over = _at_level(overlap, level, rng.uniform(*OVERLAP_DB))
            _add(track, over, ONSET + int(rng.integers(-min(len(over), RATE // 5), length)))
        heard = stage.play(track, rng, level=level, snr_db=snr_db, room=rng.random() < IN_ROOM)
    found = find_sounds(heard[None], slice(ONSET - RATE // 5, ONSET + length))
    sound = max(found, key=lambda sound: min(sound.end, ONSET + length) - max(sound.start, ONSET), default=None)
    return features.spectrogram(heard, sound or window(heard[None], ONSET, ONSET + length))


def _lengthened(cut: Floats, rng: Generator) -> Floats:
    longer = piece = faded(np.pad(cut, (0, max(RATE // 20 - len(cut), 0))), FADE[0])
    while len(longer) < RATE // 3:
        again = at_speed(piece, rng.uniform(0.95, 1.05)) * rng.uniform(0.6, 1.2)
        longer = np.pad(longer, (0, 3 * len(again) // 4))
        longer[-len(again) :] += again
    return longer


def _at_level(take: Take, level: float, gain_db: float) -> Floats:
    cut = faded(take.cut(FADE[1], FADE[1]), FADE[1])
    return cut * np.float32(10 ** (gain_db / 20) * level / (band_level(cut) + 1e-9))


def _add(track: Floats, sound: Floats, start: int) -> None:
    part = sound[max(-start, 0) : max(LENGTH - start, 0)]
    track[max(start, 0) :][: len(part)] += part
