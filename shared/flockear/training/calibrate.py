"""Makes a head's probabilities mean what they say, and sets its threshold, on sounds that it was not fitted to."""

import msgspec
import numpy as np
from numpy.typing import NDArray
from scipy.special import log_softmax

from flockear.ndarrays import Floats
from flockear.recognition.bundle import COUGH, Head

TEMPERATURES = np.geomspace(0.5, 4, 61)  # bounded, because a small set with no error would ask for 0
FALSE_SHARE = 0.015  # of other sounds may be called coughs; in a healthy house they are nearly all the sounds
THRESHOLDS = (0.5, 0.8)  # the least and the most; past that, a few wrong labels would cost most of the coughs


def calibrated(head: Head, embeddings: Floats, labels: NDArray[np.int64]) -> Head:
    """With the temperature under which "cough or not" is likeliest. `labels` index CLASSES."""
    logs = log_softmax(head.logits(embeddings) / TEMPERATURES[:, None, None], axis=2)
    others = np.logaddexp.reduce(np.delete(logs, COUGH, axis=2), axis=2)
    likelihoods = np.where(labels == COUGH, logs[:, :, COUGH], others).sum(axis=1)
    return msgspec.structs.replace(head, temperature=float(TEMPERATURES[likelihoods.argmax()]))


def thresholded(head: Head, others: Floats) -> Head:
    """With the lowest threshold that keeps to FALSE_SHARE on `others`, the embeddings of sounds that are no coughs."""
    threshold = np.quantile(head.probabilities(others)[:, COUGH], 1 - FALSE_SHARE)
    return msgspec.structs.replace(head, threshold=round(float(np.clip(threshold, *THRESHOLDS)), 3))
