"""Turns the frame network's answers into sounds.

Every rule looks only a few frames each way, so two chunks that share a moment agree on what began there.
"""

import math
from typing import NamedTuple

import numpy as np

from flockear.ndarrays import Floats, Indices, Mask
from flockear.recognition.bundle import CLASSES, COUGH
from flockear.recognition.frame_features import running

SUSPECT = 0.25  # the cough probability from which a sound is put to the head
BODY, BODY_REACH = 0.45, 8  # a cough lasts while it keeps this share of the highest probability within so many frames
SOUNDING = 0.5  # the probability from which a frame holds a call or a noise
# A long array hears many more calls, so its coughs lose this much score for each e-fold of its groups. Its false
# coughs then grow much more slowly than its length, and stay few beside the true ones.
CAUTION = 0.4
MIN_COUGH_FRAMES, MIN_OTHER_FRAMES = 2, 3
NOISE_KNOTS_DB = (-26, -17, -9, -2)  # the head's threshold is set at these levels of background, and runs between them

# What follows the network's own numbers in an embedding. The shipped head reads only these.
SCORE, LOG_NORMAL, LOG_NOISE, LOG_FRAMES, *KNOTS = range(-4 - len(NOISE_KNOTS_DB), 0)
_OTHERS = (np.arange(len(CLASSES)) != COUGH).astype(np.float32)


class Frames(NamedTuple):
    """The frame network's answers."""

    activity: Floats  # (groups, frames, classes): the logit that a sound of each class is going on
    noise: Floats  # (groups, frames): the background against a call at 1 m, in bels
    embedding: Floats  # (groups, frames, width)
    mask: Floats  # (channels, frames, bands): the logit of a cough's share of the power

    @property
    def caution(self) -> float:
        return CAUTION * math.log(len(self.activity))


class Event(NamedTuple):
    start: int  # frames
    end: int
    group: int
    is_suspect: bool  # it may be a cough


def sigmoid(logits: Floats) -> Floats:
    half = np.float32(0.5)
    probabilities: Floats = np.tanh(logits * half) * half + half
    return probabilities


def find_events(activity: Floats) -> list[Event]:
    """Those of one group never overlap; a call gives way to what may be a cough."""
    probabilities = sigmoid(activity)
    cough = probabilities[..., COUGH]
    nearby = running(np.maximum, cough[..., None], BODY_REACH)[..., 0]
    suspect = (nearby > SUSPECT) & (cough > BODY * nearby)
    events = [
        Event(start, end, group, True)
        for group, start, end in _runs(suspect, MIN_COUGH_FRAMES)
        if cough[group, start:end].max() > SUSPECT
    ]
    taken = np.zeros_like(suspect)
    for start, end, group, _ in events:
        taken[group, start:end] = True
    sounding = probabilities @ _OTHERS > SOUNDING
    others = _runs(sounding, MIN_OTHER_FRAMES)
    return events + [
        Event(start, end, group, False) for group, start, end in others if not taken[group, start:end].any()
    ]


def embed_events(frames: Frames, events: list[Event]) -> Floats:
    """(events, size): the mean of each one's frames, and then the numbers from SCORE on."""
    rows = np.empty((len(events), frames.embedding.shape[2] - SCORE), np.float32)
    logits = np.empty((len(events), frames.activity.shape[2]), np.float32)
    for row, peaks, (start, end, group, _) in zip(rows, logits, events, strict=True):
        np.divide(np.add.reduce(frames.embedding[group, start:end]), end - start, out=row[:SCORE])
        np.maximum.reduce(frames.activity[group, start:end], out=peaks)
    others = np.delete(logits, COUGH, axis=1)
    rows[:, SCORE] = logits[:, COUGH] - frames.caution
    rows[:, [LOG_NORMAL, LOG_NOISE]] = others - np.logaddexp.reduce(others, axis=1, keepdims=True)
    rows[:, LOG_FRAMES] = np.log([event.end - event.start for event in events])
    rows[:, KNOTS] = noise_knots(10 * frames.noise.mean(axis=1))[[event.group for event in events]]
    return rows


def noise_knots(noise_db: Floats) -> Floats:
    """(levels, knots): each level's shares of the two knots beside it."""
    return np.array([np.interp(noise_db, NOISE_KNOTS_DB, peak) for peak in np.eye(len(KNOTS))], np.float32).T


def _runs(tracks: Mask, shortest: int) -> list[tuple[int, int, int]]:
    """The group, start and end of each run of frames in (groups, frames)."""
    groups, edges = np.diff(tracks, prepend=False, append=False).nonzero()
    runs: Indices = np.column_stack([groups[::2], edges[::2], edges[1::2]])
    return list(map(tuple, runs[runs[:, 2] - runs[:, 1] >= shortest].tolist()))
