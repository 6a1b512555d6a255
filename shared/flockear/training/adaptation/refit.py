"""Moves a head as little as it can towards agreeing with reviews. The network stays as it is."""

import msgspec
import numpy as np
from scipy.optimize import minimize
from scipy.special import log_softmax

from flockear.ndarrays import Doubles
from flockear.recognition.bundle import CLASSES, COUGH, Head
from flockear.training.adaptation.references import Labelled

STIFFNESS = 0.005  # against change, in reviews for each squared logit
COUGH_WEIGHT = 1.5  # a missed cough is worse than a false one
ANCHOR_WEIGHT = 0.2  # of a simulated sound, against a review
MAX_STEPS = 50


def refit(base: Head, reviews: Labelled, anchors: Labelled) -> Head:
    """Softmax regression on top of `base`'s own logits. It needs two coughs or more; `anchors` may be empty."""
    embeddings = np.concatenate([reviews.embeddings, anchors.embeddings])
    classes = np.concatenate([reviews.classes, anchors.classes])
    reviewed = np.arange(len(classes)) < len(reviews.classes)
    weights = np.where(reviewed, 1, ANCHOR_WEIGHT) * np.where(classes == COUGH, COUGH_WEIGHT, 1)
    # In units of how much coughs differ among themselves, so that STIFFNESS suits a network of any scale.
    centre, spread = embeddings.mean(axis=0), np.sqrt(embeddings[classes == COUGH].var(axis=0).sum()) + 1e-6
    features = np.column_stack([(embeddings - centre) / spread, np.ones(len(classes))])
    before, wanted = base.logits(embeddings) / base.temperature, np.eye(len(CLASSES))[classes]

    def loss(change: Doubles) -> tuple[float, Doubles]:
        logs = log_softmax(before + features @ change.reshape(-1, len(CLASSES)), axis=1)
        gradient = features.T @ (weights[:, None] * (np.exp(logs) - wanted))
        misfit = -weights @ (logs * wanted).sum(axis=1)
        return float(misfit + STIFFNESS * change @ change / 2), gradient.ravel() + STIFFNESS * change

    unchanged = np.zeros(features.shape[1] * len(CLASSES))
    change = minimize(loss, unchanged, method="L-BFGS-B", jac=True, options={"maxiter": MAX_STEPS}).x
    rows = base.temperature * change.reshape(-1, len(CLASSES))
    added = rows[:-1] / spread
    return msgspec.structs.replace(
        base, weights=(base.weights + added.T).tolist(), bias=(base.bias + rows[-1] - centre @ added).tolist()
    )
