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
from flockear.messages import Label
from flockear.ndarrays import Doubles, Floats
from flockear.recognition import spectrogram_features as features
from flockear.recognition.bundle import CLASSES, COUGH
from flockear.recognition.energy_detector import find_sounds
from flockear.simulation.sounds import band_level
from flockear.training.augment import LENGTH, ONSET, Stage, at_speed, faded
from flockear.training.events import window
from flockear.training.segments import Segment
from flockear.training.synthetic import SYNTHETIC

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
    segments: NDArray[np.int64]  # what each was made from


def chances(segments: Sequence[Segment]) -> Doubles:
    """How often to draw each."""
    weights = (
        np.array([segment.clear if segment.label == "cough" else max(segment.clear, FAINT) for segment in segments])
        + 1e-9
    )
    totals: dict[tuple[Label, str], float] = defaultdict(float)
    for segment, weight in zip(segments, weights, strict=True):
        totals[segment.label, segment.group] += weight
    weights /= np.array([1 + totals[segment.label, segment.group] for segment in segments]) ** BALANCE
    labels = np.array([segment.label for segment in segments])
    synthetic = np.array([segment.group == SYNTHETIC for segment in segments])
    for label, share in SHARES.items():
        for kind, part in (synthetic, SYNTHETIC_SHARES[label]), (~synthetic, 1 - SYNTHETIC_SHARES[label]):
            if (among := kind & (labels == label)).any():
                weights[among] *= share * part / weights[among].sum()
    return np.asarray(weights / weights.sum())


def render(segments: Sequence[Segment], weights: Doubles, stage: Stage, rng: Generator, count: int) -> Examples:
    labels = np.array([CLASSES.index(segment.label) for segment in segments])
    drawn, neighbours = rng.choice(len(segments), (2, count), p=weights / weights.sum())
    others = weights * (labels != COUGH)  # a cough over another sound would make that one's label wrong
    overlaps = rng.choice(len(segments), count, p=others / others.sum())
    seen = np.empty((count, *features.SHAPE), np.float16)
    for row, indices in enumerate(zip(drawn, neighbours, overlaps, strict=True)):
        segment, neighbour, overlap = (segments[index] for index in indices)
        seen[row] = _heard(segment, neighbour, overlap, stage, rng)
    return Examples(seen, labels[drawn], drawn)


def _heard(segment: Segment, neighbour: Segment, overlap: Segment, stage: Stage, rng: Generator) -> Floats:
    speed = float(np.exp(rng.uniform(-SPEED, SPEED)))
    length = int((segment.end - segment.start) / speed) + 1
    level, snr_db = band_level(segment.cut(FADE[0], FADE[0])), rng.uniform(*SNR_DB)
    if segment.start >= UNCUT_LEAD and rng.random() < np.interp(segment.clear, (0, 1), UNCUT):
        # Mirrored at its ends, so that its own background fills the track.
        track = np.pad(at_speed(segment.audio.astype(np.float32), speed), LENGTH, "symmetric")
        track = track[LENGTH + int(segment.start / speed) - ONSET :][:LENGTH]
        heard = stage.play(track, rng, level=level, snr_db=snr_db + UNCUT_EXTRA_DB, room=rng.random() < UNCUT_IN_ROOM)
    else:
        before, after = rng.integers(*MARGIN, 2)
        cut = at_speed(segment.cut(before, after), speed)
        if rng.random() < LENGTHENED and segment.group != SYNTHETIC:
            length -= len(cut)
            cut = _lengthened(cut, rng)
            length += len(cut)
        if rng.random() < CARRIED:
            cut += stage.background(rng)[: len(cut)] * level * 10 ** (rng.uniform(*CARRIED_DB) / 20)
        track = np.zeros(LENGTH, np.float32)
        _add(track, faded(cut, int(rng.integers(*FADE))), ONSET - int(min(before, segment.start) / speed))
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


def _at_level(segment: Segment, level: float, gain_db: float) -> Floats:
    cut = faded(segment.cut(FADE[1], FADE[1]), FADE[1])
    return cut * np.float32(10 ** (gain_db / 20) * level / (band_level(cut) + 1e-9))


def _add(track: Floats, sound: Floats, start: int) -> None:
    part = sound[max(-start, 0) : max(LENGTH - start, 0)]
    track[max(start, 0) :][: len(part)] += part
