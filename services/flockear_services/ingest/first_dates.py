"""Gives a recording that was sent before the time that it had then, since counts are kept apart by time alone."""

import hashlib
from collections import defaultdict
from collections.abc import Mapping
from typing import NamedTuple

from flockear.audio.dating import BY_MODIFICATION, Dated, by_modification, move_apart
from flockear.audio.files import read_undecoded
from flockear.audio.recordings import OnError, Stored, files_of
from flockear.errors import InputError
from flockear_services.ingest.ledger import Ledger, Sent
from flockear_services.runtime.service import log

BY_LEDGER = "the time that it was first sent with"


class _Mark(NamedTuple):
    digest: str
    size: int  # the bytes of audio that it covers


def keep_first_dates(
    dates: Mapping[Stored, Dated], formerly: Mapping[Stored, Dated], ledger: Ledger, on_error: OnError
) -> tuple[dict[Stored, Dated], list[Sent]]:
    """The dates to send by, earliest first and without copies, and the entries that the ledger lacks.

    `formerly` has the dates that the first release gave, and the ledger shows which of those it sent.
    """
    sent, earlier, sizes = ledger.files, ledger.earlier.values(), defaultdict(set)
    for one in sent.values():
        sizes[one.name].add(one.size)
    kept: dict[Stored, Dated] = {}
    fresh: dict[Stored, Dated] = {}
    entries: dict[str, tuple[Stored, _Mark]] = {}
    for recording, dated in dates.items():
        former, marks = formerly.get(recording), []
        try:
            if BY_MODIFICATION in (dated.by, former and former.by):
                marks = _marks(recording, sizes[files_of(recording)[0].name])
            known = [sent[mark.digest].start_sample for mark in marks if mark.digest in sent]
            candidates = [*known, former.start_sample] if former else known
            starts = [start for start in candidates if any(one.sent_until(start) for one in earlier)]
            if dated.by != BY_MODIFICATION and not starts:
                kept[recording] = dated
                continue
            if marks and entries.setdefault(marks[-1].digest, (recording, marks[-1]))[0] != recording:
                log.info("a copy was left out", file=str(recording), of=str(entries[marks[-1].digest][0]))
                continue
            if starts or known:
                kept[recording] = Dated((starts or known)[0], dated.frames, BY_LEDGER)
            else:
                fresh[recording] = by_modification(recording)
        except InputError as error:
            on_error(error)
    kept |= move_apart(fresh, [(one.start_sample, one.end_sample) for one in kept.values() if one.by == BY_LEDGER])
    new = [
        Sent(array=array, **mark._asdict(), name=files_of(recording)[0].name, start_sample=kept[recording].start_sample)
        for recording, mark in entries.values()
        for array in ledger.earlier
        if mark.digest not in sent and recording in kept
    ]
    return dict(sorted(kept.items(), key=lambda item: item[1].start_sample)), new


def _marks(recording: Stored, sizes: set[int]) -> list[_Mark]:
    """What identifies its audio up to each of `sizes`, which finds a file that has grown, and last the whole of it."""
    marks, digest, size = [], hashlib.sha256(), 0
    for data in (data for file in files_of(recording) for data in read_undecoded(file)):
        for end in sorted(end for end in sizes if size < end <= size + len(data)):
            (part := digest.copy()).update(data[: end - size])
            marks.append(_Mark(part.hexdigest(), end))
        digest.update(data)
        size += len(data)
    return [*marks, _Mark(digest.hexdigest(), size)]
