"""Fits a veto to the reviews, and decides whether the head is then better than the one in service.

A wrong reviewer would also be the judge, so agreeing with the reviews is not enough. They must agree with each other,
and with simulated sounds, whose labels nobody chose.
"""

from collections.abc import Sequence

import numpy as np
from scipy.special import bdtr

from flockear.ndarrays import Floats, Mask
from flockear.recognition.bundle import CLASSES, COUGH, Head
from flockear.recognition.clips import embedding_of
from flockear.recognition.model import Model
from flockear.training.adaptation.likeness import support
from flockear.training.adaptation.outcome import Comparison, Incumbent, Outcome, Review, Score
from flockear.training.adaptation.recall import LOWEST_BAR, MAX_LOST, fit_keeping_recall
from flockear.training.adaptation.references import Labelled, References
from flockear.training.adaptation.veto import fit_veto, with_veto

MAX_REVIEWS = 2000  # the latest; the time grows with their cube
MAX_FOLDS = 5
MIN_EACH = 10  # coughs, and other sounds; with fewer, a loss of either would not show
MIN_TO_FIT = 3  # coughs on the nights that are not left out
# The support that a review needs from the others to be learned from. A wrong rejection does the more harm.
TO_CONFIRM, TO_REJECT = 0.25, 0.4
MAX_OUTVOTED = 0.22  # of the reviews; careful ones give up to about 17%, and one in five wrong gives more
PLAINLY_WRONG, MAX_WRONG_REJECTIONS = 0.35, 0.04  # a support, and the share of reviews that may reject with less
MAX_GAINED = 0.03  # of the other sounds, as false coughs that the head in service does not make
MIN_UNAIDED = 0.85  # of the simulated coughs, that a head fitted to the reviews alone must still find
LUCK = 0.05  # the chance of seeing so large a gain from a head that is no better


def lacking(reviews: Sequence[Review]) -> str | None:
    """What more it takes to adapt, if anything."""
    coughs = [review.night for review in reviews if review.label == "cough"]
    if min(len(coughs), len(reviews) - len(coughs)) < MIN_EACH:
        return (
            f"It takes {MIN_EACH} confirmed coughs and {MIN_EACH} other sounds to tell whether a model is better. "
            f"So far there are {len(coughs)} and {len(reviews) - len(coughs)}."
        )
    if len(coughs) - max(map(coughs.count, set(coughs))) < MIN_TO_FIT:
        return (
            f"A model is judged on nights that it did not learn from, so confirm at least {MIN_TO_FIT} coughs "
            "from another night. A night runs from noon to noon."
        )
    return None


def adapt(
    base: Model, reviews: Sequence[Review], references: References, incumbent: Incumbent | None = None
) -> Outcome:
    """The candidate always starts from `base`, so a review that is corrected leaves no trace.

    It has to beat `incumbent` or, if there is none, `base` itself.
    """
    if reason := lacking(reviews):
        return Outcome(reason)
    said = Labelled(
        np.array([embedding_of(review.clip, base) for review in reviews]),
        np.array([CLASSES.index(review.label) for review in reviews]),
    )
    cough = said.classes == COUGH
    backing, folds = support(said.embeddings, cough), _folds([review.night for review in reviews], cough)
    believed, outvoted = backing > np.where(cough, TO_CONFIRM, TO_REJECT), backing < 0.5
    doubted = [reviews[row].id for row in backing.argsort() if not believed[row]]
    if (
        outvoted.mean() > MAX_OUTVOTED
        or (~cough & (backing < PLAINLY_WRONG)).mean() > MAX_WRONG_REJECTIONS
        or min((cough & believed & ~fold).sum() for fold in folds) < MIN_TO_FIT
    ):
        return Outcome(
            f"{outvoted.sum()} of {len(reviews)} reviews differ from those of sounds much like them. Many are wrong, "
            "or these sounds are too alike for the model to tell apart.",
            doubted=doubted,
        )

    anchors, checks = np.concatenate([house[::2] for house in references]), [house[1::2] for house in references]
    fit = fit_keeping_recall(base.head, said, believed, folds, anchors)
    in_service = incumbent.head if incumbent else base.head
    old, new = _calls(in_service, said), fit.calls
    if incumbent:
        # On the reviews that it learned from it would look better than it is, so it too is fitted without each night.
        known = np.array([review.id in incumbent.learned for review in reviews])
        then = np.array([CLASSES.index(incumbent.learned.get(review.id, review.label)) for review in reviews])
        again = fit_keeping_recall(base.head, said._replace(classes=then), known, folds, anchors)
        old = np.where(np.any([fold for fold in folds if (fold & known).any()] or [known], axis=0), again.calls, old)

    def score(calls: Mask, of: Head) -> Score:
        return Score(int((calls & ~cough).sum()), int((calls & cough).sum()), _found(of, np.concatenate(checks)))

    nights = len({review.night for review in reviews})
    scores = score(old, in_service), score(new, fit.head)
    both = Comparison(int((~cough).sum()), int(cough.sum()), nights, *scores, fit.most_lost)
    unaided = with_veto(base.head, fit_veto(said.where(believed), anchors[:0]), LOWEST_BAR)
    if objection := _by_simulation(base.head, fit.head, unaided, checks) or _by_reviews(old, new, cough):
        return Outcome(objection, both, doubted=doubted)
    reason = f"It learned from {believed.sum()} of {len(reviews)} reviews, of {nights} nights, and does better."
    learned = {reviews[row].id: reviews[row].label for row in np.flatnonzero(believed).tolist()}
    return Outcome(reason, both, fit.head, doubted, learned)


def _by_simulation(base: Head, head: Head, unaided: Head, checks: References) -> str | None:
    """Against `base` and not the head in service, so that small losses cannot add up."""
    if _found(unaided, checks[0]) < MIN_UNAIDED * _found(base, checks[0]):
        return "The reviews reject sounds that are much like simulated coughs. Check them for a steady mistake."
    for coughs in (*checks, np.concatenate(checks)):
        # One cough is always allowed for, since a loud house has too few for it to be 2%.
        lost = round(len(coughs) * (_found(base, coughs) - _found(head, coughs)))
        if lost > max(MAX_LOST * len(coughs), 1):
            return f"The new model loses {lost} of {len(coughs)} simulated coughs that the unadapted one finds."
    return None


def _by_reviews(old: Mask, new: Mask, cough: Mask) -> str | None:
    if (gained := int(new[~cough].sum() - old[~cough].sum())) > MAX_GAINED * (~cough).sum():
        return f"The new model takes {gained} more of the other sounds for coughs."
    mended, broken = (int(((one == cough) & (other != cough)).sum()) for one, other in ((new, old), (old, new)))
    if bdtr(broken, mended + broken, 0.5) > LUCK:
        return f"The new model is not clearly better: it puts {mended} sounds right and {broken} wrong."
    return None


def _folds(nights: Sequence[str], cough: Mask) -> list[Mask]:
    """Whole nights, dealt so that those with the most coughs fall in different folds."""
    numbers = np.unique(nights, return_inverse=True)[1]
    dealt = np.argsort(np.argsort(-np.bincount(numbers, cough), kind="stable"))[numbers] % MAX_FOLDS
    return [dealt == fold for fold in np.unique(dealt)]


def _calls(head: Head, sounds: Labelled) -> Mask:
    return head.probabilities(sounds.embeddings)[:, COUGH] >= head.threshold


def _found(head: Head, coughs: Floats) -> float:
    return float((head.probabilities(coughs)[:, COUGH] >= head.threshold).mean()) if len(coughs) else 1
