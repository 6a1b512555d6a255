"""Finds the files of a take that a recorder saved as one file for each track, and reads them side by side."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from flockear.audio.decoding import pick_channels
from flockear.audio.files import read_file, read_header
from flockear.audio.pcm import Block, as_audio
from flockear.errors import InputError

# Zoom's ZOOM0007_Tr1, _Tr34 and _Tr1_2. A take that outgrew a file goes on in _Tr1-0002 or Tr1_01. The files of the
# built-in microphones, the mix and the backup belong to the take too.
_ZOOM = re.compile(
    r"(?P<take>(?:.*[-_])?)(?:Tr(?P<number>\d\d?)(?:_[1-9]\d?)?|Tr(?:LR|Mic|[A-D]|\d_D)|LR|MS|BU|MIX)(?P<part>-\d{4}|_0\d)?",
    re.IGNORECASE,
)
# TASCAM_0001_1, TASCAM_0001S34, TRACK01 or night_ch1. Takes are numbered like this too, so headers must bear it out.
_NUMBERED = re.compile(r"(?P<take>.*\D)(?P<number>\d\d?)(?P<part>)")
_LINKED = re.compile(r"(?<=_\d)-\d$")  # a stereo pair, as in TASCAM_0001_1-2
_CHANNEL = re.compile(r"(?<![a-z])(ch|chan|channel)[-_ ]?$", re.IGNORECASE)
UNNUMBERED = 100  # sorts after every track


@dataclass(frozen=True)
class Take:
    """Files that were recorded together. Its channels are theirs, in the order of the tracks."""

    tracks: tuple[Path, ...]

    def __str__(self) -> str:
        return str(self.tracks[0])

    def blocks(self, channels: Sequence[int] | None, block_s: float) -> Iterator[Block]:
        """A track that ends before the others goes on as silence. Raises InputError."""
        counts = [
            read_header(track).channels or next(read_file(track, None, block_s)).shape[1] for track in self.tracks
        ]
        places = [(track, own) for track, count in zip(self.tracks, counts, strict=True) for own in range(count)]
        try:
            picked = [places[channel] for channel in pick_channels(len(places), channels)]
        except InputError as error:
            raise InputError(f"the take {', '.join(map(str, self.tracks))}: {error}") from error
        needed = sorted(set(picked), key=places.index)
        readers = [
            read_file(track, [own for path, own in needed if path == track], block_s)
            for track in dict.fromkeys(path for path, _ in needed)
        ]
        order = [needed.index(place) for place in picked]
        yield from (block.take(order, axis=1) for block in _side_by_side(readers))


def group_takes(files: Iterable[Path]) -> list[Path | Take]:
    """The files in their order, with the tracks of each take replaced by that take."""
    groups: dict[object, list[tuple[int, Path]]] = defaultdict(list)
    for file in files:
        key, number = _track(file)
        groups[key].append((number, file))
    found: list[Path | Take] = []
    for group in groups.values():
        paths = [file for _, file in group]
        if len(group) > 1 and min(group)[0] < UNNUMBERED and _recorded_together(paths):
            found.append(Take(tuple(file for _, file in sorted(group, key=_track_order))))
        else:
            found += paths
    return found


def take_of(path: Path) -> Take | None:
    """The take that a file is one track of, with the files beside it."""
    key, _ = _track(path)
    if key == path or not path.is_file():
        return None
    first, *_ = group_takes(file for file in path.parent.iterdir() if _track(file)[0] == key)
    return first if isinstance(first, Take) else None


def _track(path: Path) -> tuple[object, int]:
    """What the tracks of its take have in common, and its number among them."""
    match = _ZOOM.fullmatch(path.stem) or _NUMBERED.fullmatch(_LINKED.sub("", path.stem))
    if not match:
        return path, UNNUMBERED
    key = path.parent, match.re, match["take"], match["part"], path.suffix.lower()
    return key, int(match["number"] or UNNUMBERED)


def _track_order(track: tuple[int, Path]) -> tuple[int, Path]:
    """A stereo file that is numbered 12 or 34 holds the tracks 1 and 2, or 3 and 4."""
    number, path = track
    return (number // 10 if number in (12, 34, 56, 78) and read_header(path).channels == 2 else number), path


def _recorded_together(paths: list[Path]) -> bool:
    if _ZOOM.fullmatch(paths[0].stem):
        return True
    headers = [read_header(path) for path in paths]
    stamps = {(header.duration_s, header.tags.get("date"), header.tags.get("time_reference")) for header in headers}
    times = {header.tags.get("creation_time") for header in headers}
    is_broadcast_wave = "time_reference" in headers[0].tags
    return len(stamps) == len(times) == 1 and (
        is_broadcast_wave or bool(_CHANNEL.search(paths[0].stem.rstrip("0123456789")))
    )


def _side_by_side(readers: list[Iterator[Block]]) -> Iterator[Block]:
    held = [next(reader) for reader in readers]
    mixed = len({block.dtype for block in held}) > 1
    while frames := min((len(block) for block in held if len(block)), default=0):
        parts = [block[:frames] if len(block) else np.zeros((frames, block.shape[1]), block.dtype) for block in held]
        yield np.hstack([as_audio(part) for part in parts] if mixed else parts)
        held = [
            block[frames:] if len(block) > frames else next(reader, block[:0])
            for block, reader in zip(held, readers, strict=True)
        ]
