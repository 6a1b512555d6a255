"""A behaviour bundle: an encoder that describes a call, clusters of such descriptions, and names that were learned."""

import hashlib
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated

import msgspec
import numpy as np

from flockear.audio import RATE
from flockear.behavior.features import MOVEMENT, SETTINGS, call_features, timbre_and_movement
from flockear.errors import InputError
from flockear.ndarrays import Floats
from flockear.recognition.model_files import open_network, read_bundle, write_bundle

VERSION = 2
SHIPPED = Path(__file__).with_name("calls.behavior")
MAX_CLUSTERS = 20  # each name is a series for each aisle, and more than this cannot be told apart by ear
MAX_NAMES = 11  # with the clusters and `unknown`, as many behaviours as the shift alert follows
UNKNOWN = "unknown"

Positive = Annotated[float, msgspec.Meta(gt=0)]
Share = Annotated[float, msgspec.Meta(ge=0, le=1)]
Text = Annotated[str, msgspec.Meta(min_length=1, max_length=40)]


class Cluster(msgspec.Struct, frozen=True, kw_only=True):
    name: Text  # several clusters may share one
    centroid: list[float]
    reach: Positive  # a call that is farther than this from the centroid is not of it
    calls: int  # that it was fitted on


class Name(msgspec.Struct, frozen=True, kw_only=True):
    """One class of a logistic regression on the description of a call."""

    name: Text
    weights: list[float]
    bias: float
    threshold: Share | None  # the probability from which a call gets the name; None if it never proved right enough
    right: Share | None  # of the calls that were left out of the fit and got the name


class BehaviorBundle(msgspec.Struct, frozen=True, kw_only=True):
    version: int = VERSION
    settings: dict[str, float]  # of the features
    encoder: bytes  # ONNX, from `features` to the call's traits
    scale: list[Positive]  # of each number in an embedding; distances are measured in these
    clusters: Annotated[list[Cluster], msgspec.Meta(min_length=1, max_length=MAX_CLUSTERS)]
    names: Annotated[list[Name], msgspec.Meta(max_length=MAX_NAMES + 1)] = []  # version 1 has none


class Encoder:
    """Raises InputError for a network that does not run."""

    def __init__(self, network: bytes) -> None:
        self.network = network
        try:
            self._session = open_network(network)
            self.size = len(self.embed(np.zeros(RATE // 4, np.float32)))
        except Exception as error:
            raise InputError(f"its encoder does not run: {error}") from error

    def embed(self, call: Floats) -> Floats:
        """The traits and then the timbre of one channel of one call."""
        return self.describe(call)[:-MOVEMENT]

    def describe(self, call: Floats) -> Floats:
        """Its embedding, which finds its cluster, and then its movement, which helps to name it."""
        features = call_features(call)
        traits = self._session.run(None, {"features": features[None]})[0][0]
        return np.concatenate([traits, timbre_and_movement(features)])


class BehaviorModel:
    """Holds no state between calls. Raises InputError for clusters that do not fit the encoder."""

    def __init__(
        self, encoder: Encoder, scale: list[float], clusters: list[Cluster], names: Sequence[Name] = ()
    ) -> None:
        rows = [scale, *(cluster.centroid for cluster in clusters)]
        if any(len(row) != encoder.size for row in rows) or not np.isfinite(rows).all():
            raise InputError(f"its scale and each centroid must be {encoder.size} finite numbers, as its encoder gives")
        if any(len(name.weights) != encoder.size + MOVEMENT for name in names):
            raise InputError(f"each name must have {encoder.size + MOVEMENT} weights")
        self.encoder, self.scale, self.clusters, self.names = encoder, scale, clusters, list(names)
        self._weights = np.array([name.weights for name in names])
        self._biases = np.array([name.bias for name in names])
        self.id = hashlib.sha256(msgspec.msgpack.encode([encoder.network, scale, clusters, names])).hexdigest()[:12]
        self._centroids = np.array([cluster.centroid for cluster in clusters], np.float32)
        self._scale = np.array(scale, np.float32)
        self._reaches = np.array([cluster.reach for cluster in clusters], np.float32)

    def distances(self, embedding: Floats) -> Floats:
        """To each centroid."""
        distances: Floats = np.sqrt(np.square((self._centroids - embedding) / self._scale).sum(axis=1))
        return distances

    def cluster_of(self, embedding: Floats) -> int | None:
        """The index of the nearest cluster that reaches this far, if any does."""
        distances = self.distances(embedding)
        within = distances <= self._reaches
        return int(np.where(within, distances, np.inf).argmin()) if within.any() else None

    def name_of(self, description: Floats, least_probability: float = 0) -> str:
        """A learned name where it is sure enough, and otherwise the cluster's. One named `unknown` is set aside."""
        index = self.cluster_of(description[:-MOVEMENT])
        if index is None or self.clusters[index].name == UNKNOWN:
            return UNKNOWN
        return self._learned_name(description, least_probability) or self.clusters[index].name

    def _learned_name(self, description: Floats, least_probability: float) -> str | None:
        if not self.names:
            return None
        logits = self._weights @ description + self._biases
        best, probability = self.names[logits.argmax()], 1 / np.exp(logits - logits.max()).sum()
        return (
            best.name if best.threshold is not None and probability >= max(best.threshold, least_probability) else None
        )

    def save(self, path: Path) -> None:
        bundle = BehaviorBundle(
            settings=SETTINGS, encoder=self.encoder.network, scale=self.scale, clusters=self.clusters, names=self.names
        )
        write_bundle(path, bundle)


def load_behavior_model(path: Path | None = None) -> BehaviorModel:
    """The bundle at `path`, or the shipped one. Raises InputError."""
    path = path or SHIPPED
    try:
        bundle = read_bundle(path, BehaviorBundle, latest=VERSION, what="behaviour bundle")
        if bundle.settings != SETTINGS:
            raise InputError("it was fitted on features that this release does not make")
        return BehaviorModel(Encoder(bundle.encoder), bundle.scale, bundle.clusters, bundle.names)
    except InputError as error:
        raise InputError(f"{path}: {error}; use one that this release's `flockear behavior fit` wrote") from error
