"""How alike sounds are, and how far the reviews of like sounds bear each other out."""

import numpy as np

from flockear.ndarrays import Doubles, Floats, Mask

RIDGE = 1  # a lone review moves the expectation for an identical sound half way


def distances(these: Floats, those: Floats) -> Floats:
    squares = np.square(these).sum(axis=1)[:, None] + np.square(those).sum(axis=1) - 2 * these @ those.T
    roots: Floats = np.sqrt(np.maximum(squares, 0))
    return roots


def support(embeddings: Floats, coughs: Mask) -> Doubles:
    """For each review, about the chance that the others give its answer; a half for a sound like no other.

    It is kernel ridge regression, leaving out each review in turn.
    """
    apart = distances(embeddings, embeddings).astype(float)
    inverse = np.linalg.inv(np.exp(-np.square(apart / (np.median(apart) + 1e-9))) + RIDGE * np.eye(len(apart)))
    surprise = inverse @ (coughs - 0.5) / np.diag(inverse)  # the answer, less what the others expect of it
    return np.asarray(1 - np.where(coughs, surprise, -surprise))
