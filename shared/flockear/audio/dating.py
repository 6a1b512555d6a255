"""Decides when each recording began: by what the file says, else by its name, else by when it was last written."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from datetime import UTC, datetime, tzinfo
from pathlib import Path
from typing import NamedTuple

from flockear.audio.clock import LAST_YEAR, to_sample
from flockear.audio.files import read_header
from flockear.audio.header_times import Stated, other_times, recorder_times
from flockear.audio.name_times import time_in_name
from flockear.audio.pcm import RATE
from flockear.audio.recordings import OnError, Stored, count_frames, files_of
from flockear.errors import InputError

FIRST_YEAR = 2002  # clocks that lose their battery start again from 1970, 1980, 2000 or 2001
BY_NAME, BY_START = "its name", "the start that was given"
BY_MODIFICATION = "its modification time less its length, which --start can correct"


class Dated(NamedTuple):
    start_sample: int
    frames: int
    by: str  # completes "dated by ..."

    @property
    def end_sample(self) -> int:
        return self.start_sample + self.frames


def date_recordings(
    sources: Iterable[Stored], zone: tzinfo, on_error: OnError, *, start: int | None = None
) -> dict[Stored, Dated]:
    """The recordings of one recorder, earliest first. `zone` is that of its clock, and `start` overrides the clock."""
    if start is not None:
        return _from_start(list(sources), start, zone, on_error)
    dated = {}
    for source in sources:
        try:
            dated[source] = _date(source, zone)
        except InputError as error:
            on_error(error)
    dated |= _parts_apart(dated, zone)
    dated |= move_apart({source: one for source, one in dated.items() if one.by == BY_MODIFICATION})
    return dict(sorted(dated.items(), key=lambda item: item[1].start_sample))


def by_modification(source: Stored) -> Dated:
    """Raises InputError."""
    frames = count_frames(source)
    ended = max(file.stat().st_mtime_ns for file in files_of(source)) * RATE // 10**9
    return Dated(max(ended - frames, 0), frames, BY_MODIFICATION)


def move_apart(undated: Mapping[Stored, Dated], taken: Iterable[tuple[int, int]] = ()) -> dict[Stored, Dated]:
    """Files that were copied together all seem to end at once, so each moves back until it overlaps no other.

    `taken` has the start and end of other recordings to keep clear of.
    """
    moved, spans, free_until = {}, sorted(taken, key=lambda span: span[1]), None
    for source, one in sorted(undated.items(), key=lambda item: (item[1].end_sample, files_of(item[0])), reverse=True):
        end = one.end_sample if free_until is None else min(one.end_sample, free_until)
        while spans and spans[-1][1] > end - one.frames:
            end = min(end, spans.pop()[0])
        free_until = max(end - one.frames, 0)
        moved[source] = one._replace(start_sample=free_until)
    return moved


def _stated_times(path: Path) -> list[Stated]:
    """The surest first. A time that names its zone is surer than one that does not."""
    header = read_header(path)
    times = list(recorder_times(path, header))
    try:
        times += [Stated(named, "name")] if (named := time_in_name(path.stem)) else []
    except InputError as error:
        if not times:
            raise InputError(f"{path}: {error}") from error
    return sorted(times, key=lambda stated: stated.time.tzinfo is None) + list(other_times(header))


def _is_set(time: datetime) -> bool:
    return FIRST_YEAR <= time.year <= LAST_YEAR


def _date(source: Stored, zone: tzinfo) -> Dated:
    times = _stated_times(files_of(source)[0])
    if stated := next((one for one in times if _is_set(one.time)), None):
        by = f"its {stated.source}"
        if stated.time.tzinfo is None and to_sample(stated.time, zone) < to_sample(stated.time.replace(fold=1), zone):
            by += ", in the first of the two hours that had this time; an offset as --timezone picks the other"
        return Dated(to_sample(stated.time, zone), count_frames(source), by)
    dated = by_modification(source)
    written = Stated(datetime.fromtimestamp(min(dated.end_sample / RATE, 2**36), UTC), "modification time")
    if times or not _is_set(written.time):
        wrong = (times or [written])[0]
        raise InputError(
            f"{source}: its {wrong.source} says {wrong.time:%Y-%m-%d %H:%M:%S}, so the recorder's clock was not set; "
            "set the clock, and give the time at which this recording began with --start"
        )
    return dated


def _parts_apart(dated: Mapping[Stored, Dated], zone: tzinfo) -> dict[Stored, Dated]:
    """Each part of a recording that was cut into several files may carry the header of the whole.

    Such parts began at the times in their names or, if those have none, follow each other.
    """
    alike = defaultdict(list)
    for source, one in dated.items():
        if one.by not in (BY_NAME, BY_MODIFICATION):
            path = files_of(source)[0]
            unnumbered = "".join(letter for letter in path.name if letter not in "0123456789-_")
            recorder = read_header(path).tags.get("comment")  # an AudioMoth gives its serial number there
            alike[path.parent, unnumbered, recorder, one.start_sample].append(source)
    moved = {}
    for (*_, start), parts in alike.items():
        if len(parts) == 1:
            continue
        parts.sort(key=lambda part: files_of(part)[0].stem)
        names = [[one.time for one in _stated_times(files_of(part)[0]) if one.source == "name"] for part in parts]
        if all(names) and len({times[0] for times in names}) > 1:
            shift = start - to_sample(names[0][0], zone)  # the header may know the zone that the names are in
            starts = [to_sample(times[0], zone) + shift for times in names]
        elif not any(names) and len({dated[part].frames for part in parts}) > 1:  # else they are of several recorders
            starts = [start + sum(dated[part].frames for part in parts[:number]) for number in range(len(parts))]
        else:
            continue
        for part, first in list(zip(parts, starts, strict=True))[1:]:
            moved[part] = Dated(first, dated[part].frames, f"{dated[part].by} and the parts before it")
    return moved


def _from_start(sources: list[Stored], start: int, zone: tzinfo, on_error: OnError) -> dict[Stored, Dated]:
    """They follow each other. A clock that was not set has still timed the gaps between them, which are kept."""
    dated: dict[Stored, Dated] = {}
    shift = None
    for source in sources:
        try:
            frames = count_frames(source)
        except InputError as error:
            on_error(error)
            continue
        if unset := _unset_clock(source):
            shift = start - to_sample(unset, zone) if shift is None else shift
            start = max(start, to_sample(unset, zone) + shift)
        dated[source] = Dated(start, frames, BY_START)
        start += frames
    return dated


def _unset_clock(source: Stored) -> datetime | None:
    try:
        times = _stated_times(files_of(source)[0])
    except InputError:
        return None
    return times[0].time if times and 1970 <= times[0].time.year < FIRST_YEAR else None
