"""Keeps a veto from taking away coughs that the unadapted head finds.

Sixty confirmed coughs are too few to detect a loss of five points afterwards, so the loss is bounded beforehand. The
veto's bar is raised until, on nights that it did not learn from, it spares enough of the confirmed coughs for its
expected loss to be within MAX_LOST. That is conformal calibration (Vovk, Gammerman and Shafer, 2005).
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.special import betaincinv, logit, logsumexp

from flockear.ndarrays import Doubles, Floats, Mask
from flockear.recognition.bundle import COUGH, Head
from flockear.training.adaptation.references import Labelled
from flockear.training.adaptation.veto import STRENGTH, fit_veto, suspicion, with_veto

MAX_LOST = 0.02  # of the coughs that the unadapted head finds
LOWEST_BAR = 1.5  # in logits of suspicion, for the kinds of cough that no review happened to show
CLEARANCE = 0.01  # logits, so that the faintest cough that is kept does not lie on the threshold itself
CONFIDENCE = 0.9


class Fit(NamedTuple):
    head: Head
    calls: Mask  # for each review, whether a head that was fitted without its night calls it a cough
    most_lost: float  # the share of the unadapted head's coughs that it may lose, with CONFIDENCE


def fit_keeping_recall(base: Head, said: Labelled, believed: Mask, folds: Sequence[Mask], anchors: Floats) -> Fit:
    """Learns from the `believed` reviews. `folds` divide all the reviews by night."""
    held_out = np.zeros(len(believed))
    for fold in folds:
        held_out[fold] = suspicion(fit_veto(said.where(believed & ~fold), anchors), said.embeddings[fold])
    # A sound is lost if the bar lies below this.
    limits = held_out - (margin := margins(base, said.embeddings)) / STRENGTH
    found = np.sort(limits[believed & (said.classes == COUGH) & (margin >= 0)])[::-1]
    # A new cough lies above the k-th highest of n with a chance of k / (n + 1).
    spared = max(int(MAX_LOST * (len(found) + 1)) - 1, 0)
    bar = max(LOWEST_BAR, found[spared] + CLEARANCE) if len(found) else LOWEST_BAR
    lost = int((found > bar).sum())
    most_lost = float(betaincinv(lost + 1, len(found) - lost, CONFIDENCE)) if len(found) else 1.0
    head = with_veto(base, fit_veto(said.where(believed), anchors), bar)
    return Fit(head, (margin >= 0) & (limits <= bar), most_lost)


def margins(head: Head, embeddings: Floats) -> Doubles:
    """How many logits each sound lies above the head's threshold for a cough."""
    logits = head.logits(embeddings).astype(float) / head.temperature
    return np.asarray(logits[:, COUGH] - logsumexp(np.delete(logits, COUGH, axis=1), axis=1) - logit(head.threshold))
