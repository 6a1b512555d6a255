"""Simulated reviewers, right and wrong, and what adapting to their verdicts does to a later night."""

import tempfile
from collections.abc import Callable
from datetime import UTC
from pathlib import Path

import numpy as np
from numpy.random import Generator

from flockear.ndarrays import Mask
from flockear.recognition.model import Model
from flockear.training.adaptation.adapt import adapt
from flockear.training.adaptation.outcome import Review
from flockear.training.adaptation.references import References
from flockear_services.console.folder import Folder
from flockear_services.console.reviews import labelled_clips
from flockear_services.console.sounds import add_clip
from tests.support.nights import Night, review

REVIEWS = 100

Reviewer = Callable[[Mask, Mask, Generator], Mask]  # from which are coughs and which of night one, to the wrong answers


def _slips(share: float) -> Reviewer:
    return lambda cough, _, rng: rng.permutation(len(cough)) < share * len(cough)


REVIEWERS: dict[str, Reviewer] = {
    "all right": _slips(0),
    **{f"{share:.0%} wrong": _slips(share) for share in (0.05, 0.1, 0.2, 0.3, 0.5)},
    "all wrong": _slips(1),
    "one night wrong": lambda _, first, rng: first,
    "rejects 1 cough in 4": lambda cough, _, rng: cough & (rng.random(len(cough)) < 0.25),
    "rejects 1 cough in 2": lambda cough, _, rng: cough & (rng.random(len(cough)) < 0.5),
    "rejects 3 coughs in 4": lambda cough, _, rng: cough & (rng.random(len(cough)) < 0.75),
    "confirms half the rest": lambda cough, _, rng: ~cough & (rng.random(len(cough)) < 0.5),
}


def true_reviews(nights: list[Night]) -> list[Review]:
    with tempfile.TemporaryDirectory() as scratch:
        folder = Folder(Path(scratch), durable=False)
        for clip in (clip for night in nights for clip in night.clips):
            add_clip(folder, clip, UTC)
        review(folder, nights, REVIEWS)
        return list(labelled_clips(folder))


def effect(
    model: Model, references: References, reviews: list[Review], later: Night, reviewer: Reviewer, seed: int
) -> tuple[bool, float, float]:
    """Whether it was accepted; the share of the later night's false coughs that went; and the change in recall."""
    cough = np.array([one.label == "cough" for one in reviews])
    wrong = reviewer(cough, np.array([one.night == reviews[0].night for one in reviews]), np.random.default_rng(seed))
    said = [
        one._replace(label="noise" if one.label == "cough" else "cough") if slip else one
        for one, slip in zip(reviews, wrong, strict=True)
    ]
    head = adapt(model, said, references).head
    (false, recall), (new_false, new_recall) = later.score(model.head), later.score(head or model.head)
    return head is not None, 1 - new_false / false, new_recall - recall
