"""Turns whatever FFmpeg has opened, be it a file, a stream or a sound card, into 16 kHz blocks.

Errors are InputErrors that do not name the source, whose address may hold a secret: the caller names it.
"""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import av
import numpy as np
import soxr
from av.audio.frame import format_dtypes
from av.container import InputContainer
from av.stream import Discard
from numpy.typing import NDArray

from flockear.audio.pcm import MAX_CHANNELS, MAX_EXPONENT, RATE, Block, as_audio
from flockear.errors import InputError

MIN_RATE, MAX_RATE = 8_000, 768_000  # Hz; a lower rate cannot hold a cough, and no converter has a higher one


def audio_stream(container: InputContainer) -> av.AudioStream:
    """The first audio track."""
    if not container.streams.audio:
        raise InputError("it has no audio track")
    stream = container.streams.audio[0]
    if stream.codec_context is None:
        raise InputError("its audio is in an unknown encoding; convert it to WAV or FLAC")
    return stream


def decode_frames(container: InputContainer) -> Iterator[av.AudioFrame]:
    """Only the last packet may be damaged, as it is after a power cut. Failures to read pass as FFmpegError."""
    stream = audio_stream(container)
    for other in container.streams:
        if other is not stream:
            other.discard = Discard.all  # or a camera's pictures would hide that its sound has stopped
    damaged = False
    seconds = 0.0
    for packet in container.demux(stream):
        if damaged and packet.size:
            raise InputError(f"the audio is damaged at {seconds:.1f} s")
        try:
            frames = packet.decode()
        except av.FFmpegError:
            damaged = True
            continue
        for frame in frames:
            if not MIN_RATE <= frame.rate <= MAX_RATE:
                raise InputError(f"its rate is {frame.rate} Hz; FlockEar takes {MIN_RATE} to {MAX_RATE} Hz")
            seconds += frame.samples / frame.rate
            yield frame


def to_blocks(frames: Iterable[av.AudioFrame], channels: Sequence[int] | None, *, block_s: float) -> Iterator[Block]:
    """Yield finite (frames, channels) blocks of about `block_s` or longer; None picks the first MAX_CHANNELS."""
    return resampled((as_block(_samples(batch), channels), batch[0].rate) for batch in _batches(frames, block_s))


def resampled(blocks: Iterable[tuple[Block, float]]) -> Iterator[Block]:
    """At 16 kHz, from unbroken blocks and their one rate."""
    resampler = None
    for block, rate in blocks:
        if rate != RATE:
            resampler = resampler or soxr.ResampleStream(rate, RATE, block.shape[1])
            block = resampler.resample_chunk(as_audio(block))
        if len(block):
            yield block
    if resampler and len(rest := resampler.resample_chunk(block[:0], last=True)):
        yield rest


def _batches(frames: Iterable[av.AudioFrame], block_s: float) -> Iterator[list[av.AudioFrame]]:
    """A sound card's frames may last a millisecond, which is too little to be worth a call to numpy."""
    batch: list[av.AudioFrame] = []
    first, samples = None, 0
    for frame in frames:
        form = frame.rate, frame.layout.nb_channels, frame.format.name
        first = first or form
        if form != first:
            raise InputError("its rate or channel count changes part of the way through; split it there")
        batch.append(frame)
        samples += frame.samples
        if samples >= block_s * frame.rate:
            yield batch
            batch, samples = [], 0
    if samples:
        yield batch


def _samples(batch: list[av.AudioFrame]) -> NDArray[Any]:
    count = batch[0].layout.nb_channels
    dtype = np.dtype(format_dtypes[batch[0].format.name])
    parts = [
        frame.to_ndarray().T
        if frame.format.is_planar
        else np.frombuffer(frame.planes[0], dtype, frame.samples * count).reshape(-1, count)  # type: ignore[call-overload]
        for frame in batch
    ]
    return parts[0] if len(parts) == 1 else np.concatenate(parts)


def pick_channels(count: int, channels: Sequence[int] | None) -> list[int]:
    """Those that are asked for, or else the first MAX_CHANNELS of the `count` that there are."""
    picked = list(range(min(count, MAX_CHANNELS)) if channels is None else channels)
    if max(picked) >= count:
        raise InputError(
            f"it has {count} channel{'s' * (count > 1)}, but the array uses channels {picked}, counted from 0; "
            "record all of the device's channels, or correct `channels`"
        )
    return picked


def as_block(raw: NDArray[Any], channels: Sequence[int] | None) -> Block:
    """Finite samples of the given channels, from (frames, channels) floats or PCM integers."""
    count, dtype = raw.shape[1], raw.dtype
    picked = pick_channels(count, channels)
    if picked != list(range(count)):
        raw = raw.take(picked, axis=1)
    if dtype == np.int16:
        return np.ascontiguousarray(raw)
    if dtype.kind == "f":
        return np.where(np.abs(raw) < 2.0**MAX_EXPONENT, raw, 0).astype(np.float32, order="C", copy=False)
    block = raw.astype(np.float32, order="C")
    block *= np.float32(2.0 ** (1 - 8 * dtype.itemsize))
    if dtype.kind == "u":
        block -= 1
    return block
