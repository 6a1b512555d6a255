"""Learns a veto: what tells the sounds that a farm's reviewers rejected from coughs. The network stays as it is.

A veto can only take a cough away, and leaves every sound on the coughs' side of it exactly as it was. Refitting the
whole head would move all of them. In a full house, where many calls and coughs lie near the threshold, that adds false
coughs and loses true ones that a night's reviews never showed.
"""

import msgspec
import numpy as np
from scipy.optimize import minimize
from scipy.special import expit, log_expit

from flockear.ndarrays import Doubles, Floats
from flockear.recognition.bundle import COUGH, Head
from flockear.training.adaptation.references import Labelled

STIFFNESS = 0.002  # against large weights, in reviews for each squared logit
STRENGTH = 8  # logits that a cough loses for each logit by which it passes the veto's bar
MAX_STEPS = 100


def fit_veto(reviews: Labelled, anchors: Floats) -> Doubles:
    """Logistic regression, as weights and then a bias. It needs two coughs or more; `anchors` are coughs, if any."""
    embeddings = np.concatenate([reviews.embeddings, anchors])
    rejected = np.concatenate([reviews.classes != COUGH, np.zeros(len(anchors), bool)])
    # In units of how much coughs differ among themselves, so that STIFFNESS suits a network of any scale.
    centre, spread = embeddings.mean(axis=0), np.sqrt(embeddings[~rejected].var(axis=0).sum()) + 1e-6
    features = np.where(rejected, 1, -1)[:, None] * np.column_stack(
        [(embeddings - centre) / spread, np.ones(len(rejected))]
    )

    def loss(line: Doubles) -> tuple[float, Doubles]:
        agreement = features @ line
        misfit, gradient = -log_expit(agreement).sum(), -features.T @ expit(-agreement)
        return float(misfit + STIFFNESS * line @ line / 2), gradient + STIFFNESS * line

    line = minimize(loss, np.zeros(features.shape[1]), method="L-BFGS-B", jac=True, options={"maxiter": MAX_STEPS}).x
    return np.append(line[:-1] / spread, line[-1] - centre @ line[:-1] / spread)


def suspicion(veto: Doubles, embeddings: Floats) -> Doubles:
    """The logit that a reviewer would reject each sound."""
    return np.asarray(embeddings @ veto[:-1] + veto[-1])


def with_veto(base: Head, veto: Doubles, bar: float) -> Head:
    """It acts on the sounds whose suspicion is over `bar`."""
    scaled = STRENGTH * base.temperature * np.append(veto[:-1], veto[-1] - bar)
    return msgspec.structs.replace(base, vetoes=[*(base.vetoes or []), scaled.tolist()])
