"""Sets the head of the frame network for a healthy house, on sounds that the network was not trained on.

Coughs are rare, so the false ones decide whether alerts work. At each level of background, the head's threshold is the
lowest score at which they are few enough.
"""

from collections.abc import Sequence

import numpy as np
from sklearn.linear_model import LogisticRegression

from flockear.ndarrays import Floats
from flockear.recognition.bundle import CLASSES, COUGH, Head
from flockear.recognition.frame_events import KNOTS, LOG_NOISE, LOG_NORMAL, SCORE, noise_knots
from flockear.recognition.hearing import NOISE_FEATURE
from flockear.training.trials import SECONDS, SICK, Trial

# At each knot. The loudest is allowed more, since there every step of the threshold costs the most coughs.
FALSE_PER_MINUTE = (0.3, 0.3, 0.3, 0.9)
# The least and the most. In a quiet house, few sounds are false for want of any; past the most, a few wrong labels
# would cost most of the coughs.
THRESHOLDS = (-1.0, 2.5)
SLOPES = (1.0, 3.0)  # from scores to log-odds; bounded, because a small set with no error would ask for infinity


def head_of(width: int, thresholds: Sequence[float] = (0,) * len(KNOTS), slope: float = 1) -> Head:
    """A cough's probability passes a half where its score passes the threshold, which is given at each knot."""
    weights = np.zeros((len(CLASSES), width - SCORE))
    weights[COUGH, [SCORE, *KNOTS]] = slope * np.r_[1, np.negative(thresholds)]
    weights[CLASSES.index("normal"), LOG_NORMAL] = weights[CLASSES.index("noise"), LOG_NOISE] = 1
    return Head(weights=weights.round(3).tolist(), bias=[0.0] * len(CLASSES))


def calibrated_head(trials: Sequence[Trial]) -> Head:
    others, found = (np.concatenate(part) for part in zip(*((one.others, one.found) for one in trials), strict=True))
    noise_db = 10 * np.concatenate([trial.summaries[SICK:, NOISE_FEATURE] for trial in trials])
    minutes = noise_knots(noise_db).sum(axis=0) * SECONDS / 60
    thresholds = [
        false_limit(others[:, SCORE], others[:, knot], FALSE_PER_MINUTE[number] * minutes[number])
        for number, knot in enumerate(KNOTS)
    ]
    margins = [rows[:, SCORE] - rows[:, KNOTS] @ thresholds for rows in (others, found)]
    return head_of(others.shape[1] + SCORE, thresholds, _slope(*margins))


def false_limit(scores: Floats, weights: Floats, allowed: float) -> float:
    """The lowest threshold above which no more than `allowed` of the weight lies."""
    order = np.argsort(-scores)
    too_many = scores[order][weights[order].cumsum() > allowed]
    return float(np.clip(too_many[0] if len(too_many) else -np.inf, *THRESHOLDS))


def _slope(others: Floats, coughs: Floats) -> float:
    if not (len(others) and len(coughs)):
        return SLOPES[0]
    is_cough = np.arange(len(others) + len(coughs)) >= len(others)
    fitted = LogisticRegression().fit(np.r_[others, coughs][:, None], is_cough)
    return float(np.clip(fitted.coef_[0, 0], *SLOPES))
