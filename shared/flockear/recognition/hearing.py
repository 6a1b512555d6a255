"""Measures hearing: the share of ordinary coughs near a microphone that would have been found.

A card's gain is unknown, so the only yardstick is the flock's own calls. A small network reads from each chunk how well
they stand out, and how far that chunk can be trusted to show it. At night many chunks hold no call, so the answers of
the last minute or so are averaged. Audio in which nothing has been heard for minutes holds no house, and scores 0.
"""

import math
from dataclasses import dataclass

import numpy as np
from msgspec.structs import replace

from flockear.audio import RATE
from flockear.audio.spectra import TINY
from flockear.chunking.groups import Groups
from flockear.messages import Sounds
from flockear.ndarrays import Floats
from flockear.recognition.bundle import CLASSES
from flockear.recognition.detector import Audibility
from flockear.recognition.frame_events import Frames, sigmoid
from flockear.recognition.frame_features import COUGH_BANDS

FEATURES, NOISE_FEATURE, CAUTION_FEATURE = 16, 0, -1
QUANTILES = np.array([0.1, 0.5, 0.9, 0.99])
USUAL_SPACING_M = 2.7  # is assumed of microphones whose places are not known
CLEAR = 0.5  # the probability from which a frame holds a hen's sound
CLEAR_FRAMES = 3  # make one sound
MEMORY_S = 40  # over which chunks' answers fade
# Clear sounds are tallied up to MOST_SOUNDS, and fade. Hearing is whole for four minutes after the last, and under
# 0.03 after ten.
SILENCE_S, MOST_SOUNDS, ENOUGH_SOUNDS = 100, 2.0, 0.2
_HENS = [CLASSES.index("cough"), CLASSES.index("normal")]


def hearing_features(power: Floats, frames: Frames, groups: Groups) -> Floats:
    """(groups, FEATURES), none of which depends on gain. `power` is the channels' `frame_power`."""
    levels = np.log10(power[..., COUGH_BANDS].sum(axis=2) + TINY)
    places = (QUANTILES * (levels.shape[1] - 1)).astype(np.intp)
    levels -= np.sort(levels)[:, places[:1]]
    loudest, mean = (np.sort(pooled(levels[groups.members], axis=1))[:, places[1:]] for pooled in (np.max, np.mean))
    counts = np.array([len(set(members)) for members in groups.members.tolist()])
    extents_m = np.ptp(groups.along_m[groups.members], axis=1)
    spacings_m = np.where(extents_m > 0.5, extents_m / np.maximum(counts - 1, 1), USUAL_SPACING_M)
    sounding = sigmoid(frames.activity).max(axis=2)
    noise = np.sort(frames.noise)[:, places[:3]]
    columns = [frames.noise.mean(axis=1), noise, loudest.clip(0, 4), mean.clip(0, 4), sounding.max(axis=1)]
    columns += [np.sqrt(sounding.mean(axis=1)), np.log(counts), np.log(spacings_m), extents_m > 0.5]
    return np.column_stack([*columns, np.full(len(counts), frames.caution)]).astype(np.float32)


def clear_sounds(frames: Frames) -> Floats:
    """About how many sounds of hens each group heard clearly."""
    counts: Floats = (sigmoid(frames.activity[..., _HENS]).max(axis=2) > CLEAR).sum(axis=1) // CLEAR_FRAMES
    return counts.astype(np.float32)


@dataclass
class _Memory:
    end_sample: int
    sums: Floats  # (3, microphones): of weighted hearing, of weights and of sounds


class HearingMeter:
    """Follows each array through its chunks. It is the only state in the classifier, and no sound depends on it."""

    def __init__(self) -> None:
        self._memories: dict[str, _Memory] = {}

    def measured(self, sounds: Sounds, audibility: Audibility | None) -> Sounds:
        """The same sounds, with their `hearing`, unless the model cannot tell."""
        if audibility is None:
            return sounds
        hearing, weight, clear = audibility
        sums = np.array([hearing * weight, weight, clear])
        memory = self._memories.get(sounds.array)
        if memory and memory.sums.shape == sums.shape:
            apart_s = max(abs(sounds.end_sample - memory.end_sample) / RATE, sounds.seconds)
            fading = [[math.exp(-apart_s / span_s)] for span_s in (MEMORY_S, MEMORY_S, SILENCE_S)]
            sums += memory.sums * np.array(fading, np.float32)
        np.minimum(sums[2], MOST_SOUNDS, out=sums[2])
        self._memories[sounds.array] = _Memory(sounds.end_sample, sums)
        shares = sums[0] / (sums[1] + TINY) * np.minimum(sums[2] / ENOUGH_SOUNDS, 1) * (weight > 0)
        if "duplicated" in sounds.faults.values() and len(sounds.faults) == len(shares) - 1:
            shares[:] = 0  # one signal on every channel comes from a fault of the card, not from a house
        return replace(sounds, hearing=[round(share, 3) for share in shares.clip(0, 1).tolist()])
