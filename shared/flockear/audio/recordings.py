"""Finds recordings, and reads them as 16 kHz blocks, be they files, takes of several files, or samples in memory."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path

import numpy as np

from flockear.audio.files import read_file, read_header
from flockear.audio.pcm import RATE, Audio, Block, as_audio
from flockear.audio.samples import Samples
from flockear.audio.takes import Take, take_of
from flockear.errors import InputError
from flockear.progress import progress_bar

SUFFIXES = {
    *(".wav", ".wave", ".bwf", ".rf64", ".w64", ".flac", ".aif", ".aiff", ".aifc", ".caf", ".au", ".wv"),
    *(".mp3", ".ogg", ".oga", ".opus", ".aac", ".m4a", ".wma", ".mka", ".mp4", ".mov", ".mkv", ".webm"),
    *(".3gp", ".amr"),
}
BLOCK_S = 1  # small enough to stay in the processor's cache

Stored = Path | Take
Source = Stored | Samples
OnError = Callable[[InputError], None]


def find_recordings(paths: Iterable[Path]) -> list[Path]:
    """Each path once, with a folder replaced by the audio files in and below it, sorted. Raises InputError."""
    found: dict[Path, Path] = {}
    for path in paths:
        files = [path]
        if path.is_dir():
            files = sorted(
                file
                for file in path.rglob("*")
                if file.suffix.lower() in SUFFIXES
                and not any(part.startswith(".") for part in file.relative_to(path).parts)
                and not file.is_dir()
            )
        if not files:
            raise InputError(f"{path}: the folder holds no recordings, such as .wav or .flac files")
        for file in files:
            found.setdefault(file.resolve(), file)
    return list(found.values())


def files_of(source: Stored) -> tuple[Path, ...]:
    return source.tracks if isinstance(source, Take) else (source,)


def with_tracks(source: Stored, channels: Sequence[int] | None) -> Stored:
    """One track stands for its whole take where it lacks some of `channels` itself."""
    if isinstance(source, Path) and channels and 0 < read_header(source).channels <= max(channels):
        return take_of(source) or source
    return source


def read_blocks(source: Source, channels: Sequence[int] | None = None) -> Iterator[Block]:
    """Yield finite (frames, channels) blocks, of the given channels or of the first 64. Raises InputError."""
    if not isinstance(source, Samples):
        source = with_tracks(source, channels)
    yield from read_file(source, channels, BLOCK_S) if isinstance(source, Path) else source.blocks(channels, BLOCK_S)


def read_with_progress(source: Source, channels: Sequence[int], verb: str) -> Iterator[Block]:
    with progress_bar(verb, duration_s(source) or 0) as progress:
        for block in read_blocks(source, channels):
            yield block
            progress.update(len(block) / RATE)


def read_audio(source: Stored, channels: Sequence[int] | None = None) -> Audio:
    """The whole recording, (frames, channels)."""
    return as_audio(np.concatenate(list(read_blocks(source, channels))))


def duration_s(source: Source) -> float | None:
    """The length, without decoding. None where the header does not tell, or the file cannot be read."""
    if isinstance(source, Samples):
        return source.duration_s
    return max(read_header(file).duration_s or 0 for file in files_of(source)) or None


def count_frames(source: Stored) -> int:
    """The length at 16 kHz, decoding where it must. That of a pipe is 0, as it can be read only once."""
    seconds = duration_s(source)
    if seconds or files_of(source)[0].is_fifo():
        return round((seconds or 0) * RATE)
    return sum(map(len, read_blocks(source, [0])))
