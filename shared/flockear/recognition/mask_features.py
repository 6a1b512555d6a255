"""What the mask network sees of one cough: its fine spectrogram, beside what the frame network made of it."""

import numpy as np

from flockear.audio import RATE
from flockear.audio.spectra import TINY, power_of
from flockear.messages import masks
from flockear.ndarrays import Floats, Indices
from flockear.recognition import frame_features
from flockear.recognition.frame_events import sigmoid
from flockear.recognition.frame_features import COUGH_BANDS

RUN_UP = RATE // 20  # samples before a cough's start, which the frame network may set late
RUN_OUT = RATE // 25  # samples after its end, in which it reaches the farther microphones
LONGEST = 2 * RATE // 5  # samples of a cough that are used; what follows is buried in its own echoes
PLANES = 3
DEPTH = 1e-3  # of the mean power, below which cells are all alike
_HZ = np.fft.rfftfreq(masks.FRAME, 1 / RATE)[masks.BINS]
_TO_FINE = np.array(
    [np.interp(_HZ, frame_features.CORNERS_HZ[1:-1], band) for band in np.eye(frame_features.BANDS)], np.float32
)


def mask_span(start: int, end: int) -> tuple[int, int]:
    """The first sample and the number of frames of a cough's mask."""
    return max(start - RUN_UP, 0), (RUN_UP + min(end - start, LONGEST) + RUN_OUT) // masks.HOP


def mask_features(channels: Floats, coarse: Floats, rows: list[int], first: int, frames: int) -> Floats:
    """(rows, PLANES, frames, bands). `coarse` is the frame network's mask of the same audio, in logits."""
    power = power_of(masks.cells(channels, rows, first, frames))
    by_band = power.mean(axis=1, keepdims=True)
    overall = by_band.mean(axis=2, keepdims=True) + TINY
    level = np.log10(power / (by_band + DEPTH * overall) + DEPTH * 10)
    colour = np.broadcast_to(np.log10(by_band / overall + DEPTH) / 2, power.shape)
    centres = first + masks.FRAME // 2 + masks.HOP * np.arange(frames)
    before, part = np.divmod((centres / frame_features.HOP - 0.5).clip(0, coarse.shape[1] - 1), 1)
    lowest, part = int(before[0]), part.astype(np.float32)[:, None]
    near = sigmoid(coarse[rows, lowest : int(before[-1]) + 2]) @ _TO_FINE
    steps = before.astype(np.intp) - lowest
    share = near[:, steps] * (1 - part) + near[:, np.minimum(steps + 1, near.shape[1] - 1)] * part
    return np.stack([level, colour, 2 * share], axis=1, dtype=np.float32)


def cough_levels(
    power: Floats, coarse: Floats, rows: list[int] | Indices, start: int, end: int
) -> tuple[Floats, Floats]:
    """In decibels, the energy on those channels of a cough in those frames, and the same against all else."""
    heard = power[rows, start : end + 1, COUGH_BANDS]
    own = (heard * sigmoid(coarse[rows, start : end + 1, COUGH_BANDS])).sum(axis=(1, 2)) + TINY
    return 10 * np.log10(own), 10 * np.log10(own / (heard.sum(axis=(1, 2)) - 0.999 * own + TINY))
