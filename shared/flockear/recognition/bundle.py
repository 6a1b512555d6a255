"""A model on disk: one MessagePack map that holds the network, its feature settings and its head."""

from functools import cached_property
from typing import Annotated

import msgspec
import numpy as np

from flockear.messages import Label
from flockear.ndarrays import Floats

CLASSES: tuple[Label, ...] = ("cough", "normal", "noise")
COUGH = CLASSES.index("cough")

Title = Annotated[str, msgspec.Meta(min_length=1, max_length=100)]


class Head(msgspec.Struct, frozen=True, kw_only=True, dict=True):
    """From an embedding to a label. These are plain numbers, so that they can be refitted without the network."""

    weights: list[list[float]]  # (classes, embedding)
    bias: list[float]
    temperature: Annotated[float, msgspec.Meta(gt=0)] = 1.0  # divides the logits, to calibrate them
    threshold: Annotated[float, msgspec.Meta(gt=0, lt=1)] = 0.5  # the cough probability that makes a cough
    # From adapting to a farm. Each has a weight for every number of an embedding, and then a bias. Where that sum is
    # positive, it is taken off the cough's logit. A head without any is stored, and so named, as it always was.
    vetoes: list[list[float]] | msgspec.UnsetType = msgspec.UNSET

    def __post_init__(self) -> None:
        if not len(self.weights) == len(self.bias) == len(CLASSES) or len(set(map(len, self.weights))) != 1:
            raise ValueError(f"the head needs one bias and one row of weights for each of {len(CLASSES)} classes")
        if any(len(veto) != len(self.weights[0]) + 1 for veto in self.vetoes or []):
            raise ValueError("a veto of the head does not fit its embedding")
        if not all(np.isfinite(numbers).all() for numbers in (self.weights, self.bias, self.vetoes or [])):
            raise ValueError("the head holds a number that is not finite")

    @cached_property
    def _arrays(self) -> tuple[Floats, Floats]:
        return np.array(self.weights, np.float32).T, np.array(self.bias, np.float32)

    def logits(self, embeddings: Floats) -> Floats:
        """(sounds, classes), before calibration."""
        weights, bias = self._arrays
        logits: Floats = embeddings @ weights + bias
        for *veto, offset in self.vetoes or []:
            logits[..., COUGH] -= np.maximum(embeddings @ np.array(veto, np.float32) + offset, 0)
        return logits

    def probabilities(self, embeddings: Floats) -> Floats:
        """(sounds, classes), in the order of CLASSES."""
        logits = self.logits(embeddings) / self.temperature
        probabilities: Floats = np.exp(logits - np.logaddexp.reduce(logits, axis=1, keepdims=True))
        return probabilities

    def labels(self, probabilities: Floats) -> list[Label]:
        """Cough where its probability reaches the threshold; otherwise the likelier of the other two."""
        ranked = probabilities.copy()
        ranked[:, COUGH] = np.where(ranked[:, COUGH] >= self.threshold, 2, -1)
        return [CLASSES[index] for index in ranked.argmax(axis=1)]


class ClipBundle(msgspec.Struct, frozen=True, kw_only=True):
    """Version 1: a network that classifies the clips that the energy detector cuts."""

    version: int = 1
    title: Title
    classes: tuple[str, ...] = CLASSES
    front_end: str
    settings: dict[str, float]  # of the front end
    network: bytes  # ONNX, from `features` to `embedding`
    head: Head
    first_head: Head  # the one that the network was trained with; it picks the sounds that deserve a second channel


class FrameBundle(msgspec.Struct, frozen=True, kw_only=True):
    """Version 2: a network that finds sounds frame by frame, and two small ones that build on its answers."""

    version: int = 2
    title: Title
    classes: tuple[str, ...] = CLASSES
    settings: dict[str, float]  # of the features
    network: bytes  # ONNX, from `features`, `groups` and `homes` to `activity`, `noise`, `embedding` and `mask`
    masker: bytes  # ONNX, from one cough's `features` to the `weights` of its cells
    hearing: bytes  # ONNX, from each group's `features` of a chunk to its `hearing` and that estimate's `weight`
    head: Head


Bundle = ClipBundle | FrameBundle
BUNDLES: dict[int, type[Bundle]] = {1: ClipBundle, 2: FrameBundle}
