"""Finds recordings, dates them, and reads them as 16 kHz blocks."""

import re
import stat
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from datetime import datetime, tzinfo
from pathlib import Path

import av
import numpy as np
from av.container import InputContainer

from flockear.audio.decoding import audio_stream, decode_frames, to_blocks
from flockear.audio.pcm import RATE, Audio, Block, as_audio
from flockear.audio.samples import Samples
from flockear.errors import InputError
from flockear.progress import progress_bar

SUFFIXES = {
    *(".wav", ".wave", ".bwf", ".rf64", ".w64", ".flac", ".aif", ".aiff", ".aifc", ".caf", ".au", ".wv"),
    *(".mp3", ".ogg", ".oga", ".opus", ".aac", ".m4a", ".wma", ".mka", ".mp4", ".mov", ".mkv", ".webm"),
}
BLOCK_S = 1  # small enough to stay in the processor's cache
OPTIONS = {
    # Playlists are left out: they would make FFmpeg open other files.
    "format_whitelist": "wav,w64,flac,aiff,caf,au,wv,mp3,ogg,aac,mov,asf,matroska,avi,mpegts,amr",
    "max_size": str(256 * 1024),  # bytes in a WAV packet
    "max_probe_packets": "1",  # FFmpeg would search 32 of them for surround sound in disguise
}
_TIME_IN_NAME = re.compile(
    r"(?<!\d)(20\d\d)[-_.]?(\d\d)[-_.]?(\d\d)[-_T $]?(\d\d)[-_.:h]?(\d\d)[-_.:m]?(\d\d)(\.\d{1,6})?"
    r"(Z(?![a-zA-Z])|\+\d\d:?\d\d|-\d\d:\d\d|(?<=T\d{6})-(?:0[2-9]|1[01])[03]0)?(?!\d)"
)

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


def read_blocks(path: Path | Samples, channels: Sequence[int] | None = None) -> Iterator[Block]:
    """Yield finite (frames, channels) blocks, of the given channels or of the first 64. Raises InputError."""
    if isinstance(path, Samples):
        yield from path.blocks(channels, BLOCK_S)
        return
    with _opened(path) as container:
        frames = decode_frames(container)
        blocks = to_blocks(_unbroken(frames) if container.format.name == "flac" else frames, channels, block_s=BLOCK_S)
        if (first := next(blocks, None)) is None:
            raise InputError("it holds no audio")
        yield first
        yield from blocks


def read_with_progress(path: Path | Samples, channels: Sequence[int], verb: str) -> Iterator[Block]:
    with progress_bar(verb, duration_s(path) or 0) as progress:
        for block in read_blocks(path, channels):
            yield block
            progress.update(len(block) / RATE)


def read_audio(path: Path, channels: Sequence[int] | None = None) -> Audio:
    """The whole recording, (frames, channels)."""
    return as_audio(np.concatenate(list(read_blocks(path, channels))))


def duration_s(path: Path | Samples) -> float | None:
    """The length, without decoding. None where the header does not tell, or the file cannot be read."""
    if isinstance(path, Samples):
        return path.duration_s
    try:
        if not path.is_file():
            return None
        with _opened(path) as container:
            if "ignore_length" in container.options and (bit_rate := audio_stream(container).codec_context.bit_rate):
                return 8 * path.stat().st_size / bit_rate
            return container.duration / av.time_base if container.duration else None
    except InputError:
        return None


def named_sample(path: Path, timezone: tzinfo) -> int | None:
    """The time in a file's name, such as 20260301_043000 or 2026-03-01T04:30:00Z; without an offset, in `timezone`."""
    for match in _TIME_IN_NAME.finditer(path.stem):
        try:
            time = datetime.fromisoformat("{}-{}-{}T{}:{}:{}{}{}".format(*match.groups("")))
        except ValueError:
            continue
        return round(time.replace(tzinfo=time.tzinfo or timezone).timestamp() * RATE)
    return None


def start_sample(path: Path, timezone: tzinfo) -> int:
    """When a recording began: the time in its name, or else its modification time less its length."""
    if (named := named_sample(path, timezone)) is not None:
        return named
    seconds = duration_s(path)
    # A pipe can be read only once.
    frames = round((seconds or 0) * RATE) if seconds or path.is_fifo() else sum(map(len, read_blocks(path, [0])))
    return max(path.stat().st_mtime_ns * RATE // 10**9 - frames, 0)


def date_recordings(paths: Iterable[Path], timezone: tzinfo, on_error: OnError) -> dict[Path, int]:
    """One array's starts, earliest first. Copied files all seem to end at once, so those move back until they fit."""
    starts: dict[Path, int] = {}
    unnamed = []
    for path in paths:
        try:
            starts[path] = start_sample(path, timezone)
        except InputError as error:
            on_error(error)
            continue
        if named_sample(path, timezone) is None:
            unnamed.append((path.stat().st_mtime_ns * RATE // 10**9, path))
    free_until = None
    for end, path in sorted(unnamed, reverse=True):
        overlap = 0 if free_until is None else max(end - free_until, 0)
        starts[path] = free_until = max(starts[path] - overlap, 0)
    return dict(sorted(starts.items(), key=lambda item: item[1]))


@contextmanager
def _opened(path: Path) -> Iterator[InputContainer]:
    """Puts the path before every error that is raised while the file is open."""
    try:
        status = path.stat()
        if stat.S_ISREG(status.st_mode) and not status.st_size:
            raise InputError("the file is empty")
        outgrown = stat.S_ISREG(status.st_mode) and _outgrew_header(path, status.st_size)
        options = OPTIONS | ({"ignore_length": "1"} if outgrown else {})
        with av.open(f"file:{path}", options=options) as container:
            yield container
    except InputError as error:
        raise InputError(f"{path}: {error}") from error
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from error
    except av.FFmpegError as error:
        raise InputError(f"{path}: not audio, or damaged; FlockEar reads WAV, FLAC and other common formats") from error


def _outgrew_header(path: Path, size: int) -> bool:
    """Whether a WAV file goes on past the length in its header, as when the recorder lost power."""
    with path.open("rb") as file:
        header = file.read(28)
        length = {b"RIFF": header[4:8], b"RF64": header[20:28]}.get(header[:4])
        if length is None or (end := 8 + int.from_bytes(length, "little")) + 8 >= size:
            return False
        file.seek(end)
        return not file.read(5).lstrip(b"\0").upper().startswith((b"ID3", b"TAG", b"LIST"))


def _unbroken(frames: Iterable[av.AudioFrame]) -> Iterator[av.AudioFrame]:
    """FFmpeg passes over a damaged stretch of FLAC, which would make all that follows it early."""
    first, samples = 0, 0
    for frame in frames:
        if not samples:
            first = frame.pts or 0
        if frame.pts not in (None, first + samples):
            raise InputError(f"the audio is damaged at {samples / frame.rate:.1f} s")
        samples += frame.samples
        yield frame
