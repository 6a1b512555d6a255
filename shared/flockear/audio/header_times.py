"""Reads the time that a recorder wrote inside a file. docs/recordings.md lists the forms, and who writes each."""

import re
import struct
from collections.abc import Iterator
from datetime import datetime, timedelta
from pathlib import Path
from typing import NamedTuple

from flockear.audio.files import Header

MAX_CHUNKS, MAX_CHUNK_BYTES = 64, 65_536  # bound what is read of a file whose audio is mistaken for chunks
BEXT_TIME = slice(320, 338)  # EBU Tech 3285: ten characters of date and eight of time, with any separators
WAMD_TIMESTAMP = 5  # the field's id
_AUDIOMOTH = re.compile(r"Recorded at ([\d:.]{8,12}) (\d\d)/(\d\d)/(\d{4}) \(UTC(?:([+-])(\d\d?)(?:: ?(\d\d?))?)?\)")
_BEXT = re.compile(rb"(\d{4}).(\d\d).(\d\d)(\d\d).(\d\d).(\d\d)")
_GUANO = re.compile(rb"^[ \t]*Timestamp[ \t]*:(.*)$", re.MULTILINE)
_WITH_CLOCK = re.compile(r"\d{4}-?\d\d-?\d\d[T ]\d\d:?\d\d")


class Stated(NamedTuple):
    time: datetime  # it has a zone only if the file gives one
    source: str  # completes "dated by its ..."


def recorder_times(path: Path, header: Header) -> Iterator[Stated]:
    """The times that are known to be those of the first sample, the surest first."""
    tags, chunks = header.tags, _riff_chunks(path) if header.channels else {}
    texts = {
        "AudioMoth comment": _audiomoth(tags.get("comment", "")),
        "GUANO timestamp": match[1].decode("latin-1") if (match := _GUANO.search(chunks.get(b"guan", b""))) else None,
        "Song Meter timestamp": _wamd(chunks.get(b"wamd", b"")),
        "RecordingStart tag": tags.get("recordingstart"),
        "QuickTime creation date": tags.get("com.apple.quicktime.creationdate"),
        "Voice Memos creation time": tags.get("creation_time") if _is_voice_memo(tags) else None,
        "bext chunk": _bext(chunks.get(b"bext", b"")),
    }
    yield from (Stated(time, source) for source, text in texts.items() if (time := _parse(text)))
    from_android = any(name.startswith("com.android.") for name in tags)
    if from_android and (ended := _parse(tags.get("creation_time"))) and header.duration_s:
        yield Stated(ended - timedelta(seconds=header.duration_s), "Android creation time, less its length")


def other_times(header: Header) -> Iterator[Stated]:
    """Times that an editor or converter may have written, long after the recording was made."""
    texts = {"date tag": header.tags.get("date") or header.tags.get("recorded date")}
    texts["creation time"] = header.tags.get("creation_time")
    yield from (Stated(time, source) for source, text in texts.items() if (time := _parse(text)))


def _is_voice_memo(tags: dict[str, str]) -> bool:
    return "voice-memo-uuid" in tags or "voicememos" in tags.get("encoder", "").lower()


def _parse(text: str | None) -> datetime | None:
    text = (text or "").partition(";")[0].strip("\0 \t\r\n")  # FFmpeg joins a tag that is given twice
    try:
        return datetime.fromisoformat(text) if _WITH_CLOCK.match(text) else None
    except ValueError:
        return None


def _audiomoth(comment: str) -> str | None:
    if not (match := _AUDIOMOTH.search(comment)):
        return None
    clock, day, month, year, sign, hours, minutes = match.groups("")
    return f"{year}-{month}-{day}T{clock}{sign or '+'}{hours:0>2}:{minutes:0>2}"


def _bext(chunk: bytes) -> str | None:
    match = _BEXT.fullmatch(chunk[BEXT_TIME])
    return (b"%s-%s-%sT%s:%s:%s" % match.groups()).decode() if match else None


def _wamd(chunk: bytes) -> str | None:
    """Wildlife Acoustics' fields each have a 16-bit id and a 32-bit length."""
    while len(chunk) >= 6:
        field, size = struct.unpack_from("<HI", chunk)
        if field == WAMD_TIMESTAMP:
            return chunk[6 : 6 + size].decode("latin-1")
        chunk = chunk[6 + size :]
    return None


def _riff_chunks(path: Path) -> dict[bytes, bytes]:
    """The beginning of each chunk of a WAV file, as far as they can be followed in one that lost power.

    FFmpeg passes over `guan` and `wamd`, and lets an INFO list's date, which may be just a year, replace `bext`'s.
    """
    chunks: dict[bytes, bytes] = {}
    with path.open("rb") as file:
        is_wave = file.read(12)[8:] == b"WAVE"
        for _ in range(MAX_CHUNKS * is_wave):
            if len(head := file.read(8)) < 8:
                break
            name, size = struct.unpack("<4sI", head)
            if name == b"data" and b"ds64" in chunks:  # RF64 keeps the true length there
                size = min(int.from_bytes(chunks[b"ds64"][8:16], "little"), path.stat().st_size)
            end = file.tell() + size + size % 2
            chunks.setdefault(name, file.read(min(size, MAX_CHUNK_BYTES)))
            file.seek(end)
    return chunks
