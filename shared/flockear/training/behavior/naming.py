"""Learns names from labelled calls, and keeps each only where it proved right on calls that were left out."""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from numpy.random import Generator
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import StratifiedGroupKFold, cross_val_predict
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from flockear.behavior.calls import find_calls
from flockear.behavior.model import UNKNOWN, Encoder, Name
from flockear.chunking.chunks import cut_chunks
from flockear.ndarrays import Doubles, Floats, Indices, Mask
from flockear.progress import progress_bar
from flockear.recognition.classify import classify
from flockear.recognition.model import Model
from flockear.simulation.settings import Settings
from flockear.training.behavior.collect import Heard
from flockear.training.behavior.plays import Aisle

# Where calls are played: the hour, the reverberation time in seconds, and a call's level over the fans in dB.
AISLES = (
    *((None, 0.3, 30), (None, 0.5, 25), (None, 0.7, 18)),
    *(("night", 0.4, 25), ("night", 0.5, 20), ("night", 0.7, 15)),
    *(("dusk", 0.5, 20), ("day", 0.5, 20)),
)
PLAYS, BACKGROUND_S = 120, 15  # in each aisle
TAKE_S = 60  # calls from one minute of a file share a background, so they are left out together
FOLDS = 5  # and so the fewest takes from which a name can be checked
INVERSE_PENALTY = 0.04  # the logistic regression's C; small, since the plays of one call are much alike
RIGHT = 0.8  # the share of the named calls that must bear that label
LEAST_RIGHT = 2 / 3  # the same for each name alone, which rests on fewer calls; a name below it is never given
DOUBT = 0.5  # takes that are counted as wrong unseen, so that a few lucky ones prove nothing
THRESHOLDS = np.arange(0.7, 0.995, 0.01)  # below these, doubtful calls would ride on the share of the sure ones


class Examples(NamedTuple):
    descriptions: Floats
    calls: Indices  # the call that was played for each
    own: Mask  # false where another hen was heard in its place


def rehearse(calls: Sequence[Heard], encoder: Encoder, model: Model, rng: Generator) -> Examples:
    """Each call as it was recorded, and what `model` finds of it there and in simulated aisles."""
    found = [(encoder.describe(call.audio), index, True) for index, call in enumerate(calls)]

    def turns(count: int) -> Iterator[tuple[int, Floats]]:
        return ((index, calls[index].audio) for index in np.resize(rng.permutation(len(calls)), count).tolist())

    def hear(audio: Floats) -> Iterator[tuple[Floats, int, int, int]]:
        chunk = next(cut_chunks([audio], array="rehearsal"))
        for call in find_calls(chunk, classify(chunk, model).sounds):
            if call.is_clear:
                yield encoder.describe(call.audio), call.start_sample, call.end_sample, call.mic

    for index, clip in turns(min(PLAYS, len(calls))):
        found += [(description, index, True) for description, *_ in hear(clip[:, None] / np.abs(clip).max() / 2)]
    with progress_bar("Playing the calls in simulated aisles", len(AISLES)) as progress:
        for hour, rt60_s, snr_db in AISLES:
            settings = Settings(seed=int(rng.integers(2**32)), hour=hour, rt60_s=rt60_s, snr_db=snr_db, sounds_per_s=0)
            aisle = Aisle(settings, BACKGROUND_S)
            for index, clip in turns(min(PLAYS, 2 * len(calls))):
                play = aisle.play(clip, rng)
                found += [(description, index, play.is_of_the_call(*where)) for description, *where in hear(play.audio)]
            progress.update()
    return Examples(*map(np.array, zip(*found, strict=True)))


def takes_of(calls: Sequence[Heard]) -> Indices:
    """A number for each call, which those from the same minute of a file share."""
    numbers: dict[object, int] = {}
    return np.array([numbers.setdefault((call.path, call.start_s // TAKE_S), len(numbers)) for call in calls])


def learn_names(examples: Examples, labels: Sequence[str], takes: Indices, seed: int) -> list[Name]:
    """`labels` and `takes` are of the calls. A label with too few takes to check stands for what has no name."""
    counts = Counter(label for label, _ in set(zip(labels, takes.tolist(), strict=True)))
    usable = np.array([label if counts[label] >= FOLDS else UNKNOWN for label in labels])
    wanted, groups = np.where(examples.own, usable[examples.calls], UNKNOWN), takes[examples.calls]
    if len(set(usable) - {UNKNOWN}) < 2:
        return []
    scaler, regression = StandardScaler(), LogisticRegression(C=INVERSE_PENALTY, class_weight="balanced", max_iter=1000)
    classifier = make_pipeline(scaler, regression)
    folds = StratifiedGroupKFold(FOLDS, shuffle=True, random_state=seed)
    unseen = cross_val_predict(
        classifier, examples.descriptions, wanted, groups=groups, cv=folds, method="predict_proba"
    )
    classifier.fit(examples.descriptions, wanted)
    weights = regression.coef_ / scaler.scale_
    biases = regression.intercept_ - weights @ scaler.mean_
    if len(weights) == 1:  # of two classes, scikit-learn gives only the second's logit
        weights, biases = np.vstack([0 * weights, weights]), np.r_[0, biases]
    shares = 1 / np.bincount(groups[examples.own], minlength=len(takes))[groups]  # so that a take counts as one
    classes = regression.classes_
    checked = _check(np.where(classes == UNKNOWN, 0, unseen), wanted[:, None] == classes, shares)
    return [
        Name(name=name, weights=row, bias=bias, threshold=threshold, right=right)
        for name, row, bias, (threshold, right) in zip(
            classes.tolist(), weights.tolist(), biases.tolist(), checked, strict=True
        )
    ]


def _check(probabilities: Doubles, correct: Mask, shares: Doubles) -> Sequence[tuple[float | None, float | None]]:
    """For each name, the lowest probability from which it and all together are right often enough, and how often it is.

    `probabilities` and `correct` are (examples, names).
    """
    given, names = probabilities >= THRESHOLDS[:, None, None], np.arange(probabilities.shape[1])
    right, named = shares @ (given & correct), shares @ given
    passes = right > LEAST_RIGHT * (named + DOUBT)
    for lowest in range(len(THRESHOLDS)):
        rows = lowest + passes[lowest:].argmax(axis=0)
        kept = passes[rows, names]
        if right[rows, names] @ kept >= RIGHT * (named[rows, names] @ kept + DOUBT):
            return [
                (float(THRESHOLDS[at[0]]), float(right[at] / named[at])) if passes[at] else (None, None)
                for at in zip(rows, names, strict=True)
            ]
    return [(None, None)] * len(names)
