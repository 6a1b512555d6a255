"""Keeps a refitted head from losing coughs that the unadapted one finds.

Sixty confirmed coughs are too few to detect a loss of five points afterwards, so the loss is bounded beforehand. The
head is made to lean towards cough until, on nights that it did not learn from, it keeps enough of the confirmed coughs
for its expected loss to be within MAX_LOST. That is conformal calibration (Vovk, Gammerman and Shafer, 2005).
"""

from collections.abc import Sequence
from typing import NamedTuple

import msgspec
import numpy as np
from scipy.special import betaincinv, logit, logsumexp

from flockear.ndarrays import Doubles, Floats, Mask
from flockear.recognition.bundle import COUGH, Head
from flockear.training.adaptation.references import Labelled
from flockear.training.adaptation.refit import refit

MAX_LOST = 0.02  # of the coughs that the unadapted head finds
LEANING = 0.5  # logits towards cough at least, for the kinds of cough that no review happened to show
CLEARANCE = 0.01  # logits, so that the faintest cough that is kept does not lie on the threshold itself
CONFIDENCE = 0.9


class Fit(NamedTuple):
    head: Head
    calls: Mask  # for each review, whether a head that was fitted without its night calls it a cough
    most_lost: float  # the share of the unadapted head's coughs that it may lose, with CONFIDENCE


def fit_keeping_recall(base: Head, said: Labelled, believed: Mask, folds: Sequence[Mask], anchors: Labelled) -> Fit:
    """Learns from the `believed` reviews. `folds` divide all the reviews by night."""
    held_out = np.zeros(len(believed))
    for fold in folds:
        held_out[fold] = margins(refit(base, said.where(believed & ~fold), anchors), said.embeddings[fold])
    found = np.sort(held_out[believed & (said.classes == COUGH) & (margins(base, said.embeddings) >= 0)])
    # A new cough falls below the k-th lowest of n with a chance of k / (n + 1).
    spared = max(int(MAX_LOST * (len(found) + 1)) - 1, 0)
    leaning = max(LEANING, CLEARANCE - found[spared]) if len(found) else LEANING
    lost = int((found + leaning < 0).sum())
    most_lost = float(betaincinv(lost + 1, len(found) - lost, CONFIDENCE)) if len(found) else 1.0
    return Fit(lean(refit(base, said.where(believed), anchors), leaning), held_out + leaning >= 0, most_lost)


def margins(head: Head, embeddings: Floats) -> Doubles:
    """How many logits each sound lies above the head's threshold for a cough."""
    logits = head.logits(embeddings).astype(float) / head.temperature
    return np.asarray(logits[:, COUGH] - logsumexp(np.delete(logits, COUGH, axis=1), axis=1) - logit(head.threshold))


def lean(head: Head, logits: float) -> Head:
    """The head with every margin raised by that much."""
    bias = list(head.bias)
    bias[COUGH] += float(logits * head.temperature)
    return msgspec.structs.replace(head, bias=bias)
