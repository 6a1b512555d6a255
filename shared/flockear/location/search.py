"""Turns the evidence of every microphone pair into a probability over space, from coarse cells to fine.

Each round splits the cells that could hold the most probability into eight. The others stay, at the value of their
centre, so the result always covers the whole region.
"""

import itertools
import math
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from flockear.ndarrays import Floats, Indices

BEAM = 48  # cells split in a round; eight times as many gain nothing ...
WIDE_BEAM = 160  # ... unless three microphones leave a whole curve of places
SCALES = 8  # a curve is also kept as its running maximum over 3, 7, ... 255 steps
NEGLIGIBLE = 12.0  # log-odds against the best point, past which a point is dropped
EIGHTHS = np.tile(np.array(list(itertools.product((-0.25, 0.25), repeat=3)), np.float32).T, WIDE_BEAM)


class Evidence(NamedTuple):
    """For each pair (i, j), how well it fits that the sound travelled farther to i than to j by a given length."""

    curves: Floats  # (pairs, steps); the middle step is a difference of zero
    step_m: float
    signs: Floats  # (pairs, mics): from distances to the microphones to each pair's steps


class Cells(NamedTuple):
    """Boxes that tile a region."""

    centres_m: Floats  # (3, cells)
    sizes_m: Floats  # (3, cells)
    log_prior: Floats  # (cells,), of the whole box
    usual_m: float  # the longest side of the boxes that matter most


class Belief(NamedTuple):
    points_m: Floats  # (3, points)
    cells: Indices  # the cell that each point lies in
    probability: Floats  # sums to 1


class Lookup(NamedTuple):
    """Where each cell falls on the curves. It depends on the geometry alone."""

    steps: NDArray[np.int16]  # (pairs, cells), from the middle of the curve
    scales: NDArray[np.int8]  # (pairs, cells): the running maximum that spans the cell

    @classmethod
    def build(cls, cells: Cells, mics_m: Floats, pairs: Indices, step_m: float) -> Self:
        rays_m = cells.centres_m - mics_m[:, :, None]
        ranges_m = _lengths(rays_m) + np.float32(1e-6)
        rays_m *= cells.sizes_m / ranges_m[:, None]
        spans = _lengths(rays_m[pairs[:, 0]] - rays_m[pairs[:, 1]]) / step_m
        steps = np.rint((ranges_m[pairs[:, 0]] - ranges_m[pairs[:, 1]]) / step_m)
        return cls(steps.astype(np.int16), np.minimum(np.log2(spans + 1), SCALES - 1).astype(np.int8))


def pair_signs(pairs: Indices, mics: int, step_m: float) -> Floats:
    unit = np.eye(mics, dtype=np.float32) / step_m
    signs: Floats = unit[pairs[:, 0]] - unit[pairs[:, 1]]
    return signs


def path_steps(points_m: Floats, mics_m: Floats, signs: Floats) -> Floats:
    """(pairs, points) path differences, in steps."""
    rays_m = points_m - mics_m[:, :, None]
    rays_m *= rays_m
    steps: Floats = signs.dot(np.sqrt(np.add.reduce(rays_m, axis=1)))
    return steps


def search(log_likelihood: Evidence, mics_m: Floats, cells: Cells, lookup: Lookup, finest_m: float) -> Belief:
    """The likeliest cells are split until their sides are within `finest_m`."""
    curves, signs = log_likelihood.curves, log_likelihood.signs
    maxima, each_pair = _running_maxima(curves).ravel(), np.ones(len(curves), np.float32)
    middles = np.arange(curves.shape[1] // 2, curves.size, curves.shape[1])[:, None]
    rounding = (middles + 0.5).astype(np.float32)

    points_m, owners, log_prior = cells.centres_m, np.arange(len(cells.log_prior)), cells.log_prior
    steps, scales = lookup.steps.astype(np.intp), lookup.scales.astype(np.intp)
    steps += middles
    scales *= curves.size
    rounds, beam = [], BEAM if len(curves) > 3 else WIDE_BEAM
    for depth in range(max(math.ceil(math.log2(cells.usual_m / finest_m)), 1)):
        promise = each_pair.dot(maxima.take(steps + scales)) + log_prior
        best = promise.argpartition(-min(beam, len(promise)))[-beam:]
        log_mass = each_pair.dot(maxima.take(steps)) + log_prior
        log_mass[best] = -np.inf
        rounds.append((points_m, owners, log_mass))

        parents = best.repeat(8)
        owners, log_prior = owners.take(parents), log_prior.take(parents) - math.log(8)
        moves_m = cells.sizes_m.take(owners, axis=1) * EIGHTHS[:, : len(parents)]
        points_m = points_m.take(parents, axis=1) + moves_m / 2**depth
        scales = np.maximum(scales.take(parents, axis=1) - curves.size, 0)
        steps = (path_steps(points_m, mics_m, signs) + rounding).astype(np.intp)
    rounds.append((points_m, owners, each_pair.dot(maxima.take(steps)) + log_prior))

    points_m, owners, log_mass = (np.concatenate(part, axis=-1) for part in zip(*rounds, strict=True))
    log_mass -= log_mass.max()
    (kept,) = (log_mass > -NEGLIGIBLE).nonzero()
    mass = np.exp(log_mass[kept])
    return Belief(points_m.take(kept, axis=1), owners[kept], mass / mass.sum())


def _lengths(vectors: Floats) -> Floats:
    """Of (n, 3, points) vectors."""
    lengths: Floats = np.sqrt(np.einsum("nap,nap->np", vectors, vectors))
    return lengths


def widen(curves: Floats, shift: int, out: Floats | None = None) -> Floats:
    """Each value becomes the highest of itself and those `shift` steps to either side.

    The curves are taken end to end, which is faster. What crosses from one to the next only loosens a bound.
    """
    wide = np.empty(curves.shape, np.float32) if out is None else out
    source, target = curves.ravel(), wide.ravel()
    target[:shift] = source[:shift]
    np.maximum(source[shift:], source[:-shift], out=target[shift:])
    np.maximum(target[:-shift], source[shift:], out=target[:-shift])
    return wide


def tolerant(curves: Floats) -> Floats:
    """Microphones hang a centimetre or two off, and the air is not quite as warm as the farm file says."""
    curves = widen(curves, 1)
    return (curves + widen(curves, 1)) / 2


def _running_maxima(curves: Floats) -> Floats:
    maxima = np.empty((SCALES, *curves.shape), np.float32)
    maxima[0] = curves
    for scale in range(1, SCALES):
        widen(maxima[scale - 1], 2 ** (scale - 1), out=maxima[scale])
    return maxima
