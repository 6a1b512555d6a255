"""What either kind of model bundle does: find a chunk's sounds, and describe each in numbers for the head to judge."""

from collections.abc import Callable
from typing import NamedTuple, Protocol

import numpy as np

from flockear.messages import Chunk
from flockear.messages.masks import CoughMask
from flockear.ndarrays import Floats

BOARD_CHANNELS = 2  # one for a second opinion; a board's other microphones hear nothing that these do not


class Span(NamedTuple):
    start: int  # frames of the chunk's audio
    end: int
    mic: int  # that heard it best


class Audibility(NamedTuple):
    """What one chunk shows of how well each microphone hears. All are 0 for one that was not listened to."""

    hearing: Floats  # the share of ordinary coughs near it that would be found
    weight: Floats  # from 0 to 1; a chunk without a nearby call says little
    sounds: Floats  # that were heard clearly near it


class Detected(NamedTuple):
    spans: list[Span]  # those that begin in the chunk's span, in order
    embeddings: Floats  # a row for each
    # Given a span and the microphones that will place it. It is a function because only coughs need one.
    mask_of: Callable[[Span, list[int]], CoughMask] | None = None
    audibility: Audibility | None = None


class Detector(Protocol):
    """Holds no state between calls."""

    def detect(self, chunk: Chunk) -> Detected: ...

    def embed_span(self, channels: Floats, start: int, end: int) -> Floats:
        """The embedding of a sound that is known to lie there in (channels, samples)."""


def heard_mics(chunk: Chunk) -> list[int]:
    """Those without a fault, and of a board only the first few. There may be none."""
    return chunk.healthy[:BOARD_CHANNELS] if chunk.is_board else chunk.healthy


def heard_channels(chunk: Chunk) -> Floats:
    """(channels, samples) of `heard_mics`."""
    mics = heard_mics(chunk)
    audio = np.empty((len(mics), chunk.pcm.frames), np.float32)
    for row, mic in zip(audio, mics, strict=True):
        row[:] = chunk.pcm.integers()[:, mic]
    return audio
