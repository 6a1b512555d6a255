"""Groups calls by their traits and timbre. Labels play no part."""

import re
from collections import Counter
from collections.abc import Mapping

import numpy as np
from msgspec.structs import replace
from sklearn.cluster import KMeans
from sklearn.metrics import silhouette_score

from flockear.behavior.model import UNKNOWN, BehaviorModel, Cluster, Encoder
from flockear.errors import InputError
from flockear.ndarrays import Floats, Indices
from flockear.outbreaks.spike import ALL_CALLS
from flockear.training.behavior.traits import STEPS

RESTARTS = 10
COUNTS = range(2, 9)  # of clusters, tried when none is given
MIN_CALLS = 4  # for each cluster, on average
SILHOUETTE_CALLS = 2000  # the score takes time in the square of this
MIN_SCALE = 0.6  # steps; the encoder's usual error. A trait that varies less than this tells calls apart by chance
MIN_TIMBRE_SCALE = 0.1  # bels; less than this cannot be heard
MIN_REACH = 4  # scales; the simulated aisle moves 95% of calls less than this
REACH_QUANTILE, REACH_SPARE = 0.95, 1.25  # a loose cluster reaches a quarter farther than nearly all its calls
NAME = re.compile(r"\w[\w -]{0,39}")  # safe as a metric's label, in a spreadsheet and between quotes in a shell


def k_means(points: Floats, count: int, seed: int) -> Indices:
    """Each point's group."""
    groups: Indices = KMeans(count, n_init=RESTARTS, random_state=seed).fit_predict(points)
    return groups


def require_calls(calls: int, clusters: int) -> None:
    if calls < (needed := clusters * MIN_CALLS):
        raise InputError(f"{clusters} clusters need {needed} different calls, and the audio has {calls}; add more")


def scale_of(embeddings: Floats) -> Floats:
    """How much each number varies among these calls, set so that the timbre counts as much as all the traits."""
    traits, timbre = np.split(embeddings.std(axis=0), [len(STEPS)])
    share = (len(timbre) / len(traits)) ** 0.5
    return np.concatenate([np.maximum(traits, MIN_SCALE), np.maximum(timbre, MIN_TIMBRE_SCALE) * share])


def fit_clusters(encoder: Encoder, embeddings: Floats, *, count: int | None, seed: int) -> BehaviorModel:
    """The largest cluster comes first. With no `count`, the one with the best silhouette. Raises InputError."""
    distinct = len(np.unique(embeddings, axis=0))
    require_calls(distinct, count or COUNTS[0])
    scale = scale_of(embeddings)
    points = embeddings / scale
    if count:
        groups = k_means(points, count, seed)
    else:
        groups = max(
            (k_means(points, tried, seed) for tried in COUNTS if tried * MIN_CALLS <= distinct),
            key=lambda found: silhouette_score(points, found, sample_size=SILHOUETTE_CALLS, random_state=seed),
        )
    clusters = []
    for number, (group, calls) in enumerate(Counter(groups.tolist()).most_common(), 1):
        members = embeddings[groups == group]
        centroid = members.mean(axis=0)
        spread = float(np.quantile(np.linalg.norm((members - centroid) / scale, axis=1), REACH_QUANTILE))
        reach = max(REACH_SPARE * spread, MIN_REACH)
        clusters.append(Cluster(name=f"cluster-{number}", centroid=centroid.tolist(), reach=reach, calls=calls))
    return BehaviorModel(encoder, scale.tolist(), clusters)


def as_name(given: str) -> str:
    """Raises InputError."""
    name = " ".join(given.lower().split())
    if not NAME.fullmatch(name):
        raise InputError(f"{given!r} cannot name a behaviour; use up to 40 letters, digits, spaces and hyphens")
    if name == ALL_CALLS:
        raise InputError(f"{name!r} stands for the calling rate in alerts; choose another name")
    return name


def renamed(model: BehaviorModel, changes: Mapping[str, str]) -> BehaviorModel:
    """`changes` maps a cluster's number, counted from 1, or any present name, to a new name. Raises InputError.

    A learned name that becomes `unknown` is no longer given, so that its calls fall to their clusters.
    """
    clusters, names = list(model.clusters), list(model.names)
    for key, given in changes.items():
        name, key = as_name(given), key.strip().lower()
        numbered = [index for index in range(len(clusters)) if key == str(index + 1)]
        meant = numbered or [index for index, old in enumerate(model.clusters) if key == old.name]
        learned = [index for index, old in enumerate(model.names) if key == old.name and not numbered]
        if not meant and not learned:
            raise InputError(f"there is no cluster {key!r}; give a number from 1 to {len(clusters)}, or a present name")
        for index in meant:
            clusters[index] = replace(clusters[index], name=name)
        for index in learned:
            names[index] = replace(
                names[index], name=name, threshold=None if name == UNKNOWN else names[index].threshold
            )
    return BehaviorModel(model.encoder, model.scale, clusters, names)
