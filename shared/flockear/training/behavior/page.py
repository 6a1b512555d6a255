"""The page on which a person sees and hears the clusters, and names them."""

import shlex
from collections.abc import Sequence
from itertools import islice
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from sklearn.decomposition import PCA

from flockear.behavior.model import BehaviorModel
from flockear.ndarrays import Doubles, Floats
from flockear.recognition.speech import is_speech_like
from flockear.report.clips import spectrogram_uri, wav_uri
from flockear.report.render import write_page
from flockear.training.behavior.collect import Heard
from flockear.training.behavior.traits import Traits, to_traits

TYPICAL, DRAWN = 4, 4  # examples of a cluster: those nearest its centre, then others at random to show its spread
MAP_SIZE, MAP_MARGIN = (600, 380), 16  # in the picture's own units
GOLDEN_ANGLE = 137.5  # degrees of hue between clusters, so that any number of them differ


class Example(NamedTuple):
    call: Heard
    typical: bool
    picture: str
    sound: str


class Group(NamedTuple):
    """A cluster, or with no `number` the calls that none reaches."""

    number: int | None
    name: str
    colour: str
    traits: Traits
    dots: list[list[float]]  # its calls on the map
    centre: list[float]
    examples: list[Example]


def write_clusters_page(
    path: Path, bundle_path: Path, model: BehaviorModel, calls: Sequence[Heard], embeddings: Floats, *, found: int
) -> None:
    """`calls` are a sample of the `found`."""
    places = _map_places(embeddings / np.array(model.scale, float))
    indices = np.array([-1 if (index := model.cluster_of(one)) is None else index for one in embeddings])
    rng = np.random.default_rng(0)
    groups = []
    for index in sorted(set(indices.tolist()), key=lambda index: (index < 0, index)):
        members, known = np.flatnonzero(indices == index), index >= 0
        by_distance = sorted(members.tolist(), key=lambda member: model.distances(embeddings[member])[index])
        typical = _playable(calls, by_distance, TYPICAL if known else 0)
        others = [member for member in rng.permutation(members).tolist() if member not in typical]
        shown = [*typical, *_playable(calls, others, DRAWN)]
        groups.append(
            Group(
                number=index + 1 if known else None,
                name=model.clusters[index].name if known else "",
                colour=f"hsl({(190 + index * GOLDEN_ANGLE) % 360:.0f} 70% 42%)" if known else "gray",
                traits=to_traits(embeddings[members].mean(axis=0)),
                dots=places[members].tolist(),
                centre=places[members].mean(axis=0).round(1).tolist(),
                examples=[
                    Example(calls[one], one in typical, spectrogram_uri(calls[one].audio), wav_uri(calls[one].audio))
                    for one in shown
                ],
            )
        )
    command = f"flockear behavior name {shlex.quote(str(bundle_path))}"
    write_page(
        path, __package__, "clusters.html", groups=groups, calls=len(calls), found=found, size=MAP_SIZE, command=command
    )


def _playable(calls: Sequence[Heard], candidates: list[int], count: int) -> list[int]:
    return list(islice((index for index in candidates if not is_speech_like(calls[index].audio)), count))


def _map_places(points: ArrayLike) -> Doubles:
    """The two directions in which the calls differ most, stretched to fill the map."""
    flat = PCA(2).fit_transform(points)
    shares = (flat - flat.min(axis=0)) / np.maximum(np.ptp(flat, axis=0), 1e-9)
    return np.asarray(np.round(MAP_MARGIN + shares * np.subtract(MAP_SIZE, 2 * MAP_MARGIN), 1))
