"""Opens one audio file with FFmpeg, and reads it as 16 kHz blocks."""

import stat
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

import av
from av.container import InputContainer

from flockear.audio.decoding import audio_stream, decode_frames, to_blocks
from flockear.audio.pcm import Block
from flockear.errors import InputError

OPTIONS = {
    # Playlists are left out: they would make FFmpeg open other files.
    "format_whitelist": "wav,w64,flac,aiff,caf,au,wv,mp3,ogg,aac,mov,asf,matroska,avi,mpegts,amr",
    "max_probe_packets": "1",  # FFmpeg would search 32 of them for surround sound in disguise
}
# Of a WAV packet. Large ones read faster, but FFmpeg's search of the first takes 10 ms, which a header does not need.
PACKET_BYTES, HEADER_PACKET_BYTES = 256 * 1024, 4096


class Header(NamedTuple):
    channels: int
    duration_s: float | None
    tags: dict[str, str]  # by FFmpeg's names, in lower case


def read_file(path: Path, channels: Sequence[int] | None, block_s: float) -> Iterator[Block]:
    """Raises InputError."""
    with _opened(path) as container:
        frames = decode_frames(container)
        blocks = to_blocks(_unbroken(frames) if container.format.name == "flac" else frames, channels, block_s=block_s)
        if (first := next(blocks, None)) is None:
            raise InputError("it holds no audio")
        yield first
        yield from blocks


def read_undecoded(path: Path) -> Iterator[bytes]:
    """The audio as it is stored, without the headers and tags that an editor may change. Raises InputError."""
    with _opened(path) as container:
        yield from map(bytes, container.demux(audio_stream(container)))


def read_header(path: Path) -> Header:
    """What is known without decoding. It is empty for a file that cannot be read. A pipe is not opened."""
    try:
        if path.is_file():
            with _opened(path, HEADER_PACKET_BYTES) as container:
                stream = audio_stream(container)
                seconds = container.duration / av.time_base if container.duration else None
                if "ignore_length" in container.options and (bit_rate := stream.codec_context.bit_rate):
                    seconds = 8 * path.stat().st_size / bit_rate
                tags = {name.lower(): text for name, text in (stream.metadata | container.metadata).items()}
                return Header(stream.codec_context.layout.nb_channels, seconds, tags)
    except InputError:
        pass  # reading it will name the cause
    return Header(0, None, {})


@contextmanager
def _opened(path: Path, packet_bytes: int = PACKET_BYTES) -> Iterator[InputContainer]:
    """Puts the path before every error that is raised while the file is open."""
    try:
        status = path.stat()
        if stat.S_ISREG(status.st_mode) and not status.st_size:
            raise InputError("the file is empty")
        outgrown = stat.S_ISREG(status.st_mode) and _outgrew_header(path, status.st_size)
        options = OPTIONS | {"max_size": str(packet_bytes)} | ({"ignore_length": "1"} if outgrown else {})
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
