"""Puts a source's recordings in time, so that the same audio gives the same chunks on every run."""

import time
from collections.abc import Iterable, Iterator
from datetime import tzinfo
from pathlib import Path
from threading import Event

from flockear.audio import RATE
from flockear.audio.clock import iso_time
from flockear.audio.dating import Dated, date_recordings
from flockear.audio.recordings import OnError, Stored, find_recordings, read_blocks
from flockear.errors import InputError
from flockear.messages import Chunk
from flockear.pipeline.recording import sources_of
from flockear_services.ingest.first_dates import keep_first_dates
from flockear_services.ingest.ledger import Earlier, Ledger, Sent
from flockear_services.ingest.release_1_dates import release_1_dates
from flockear_services.ingest.sources import Source
from flockear_services.runtime.service import log


class RecordingSeries:
    """A file or a folder. Call `date`, and then `chunks`. A bad file goes to `on_error`, and the rest follow.

    With `start`, the files follow each other from then on, in the order of their names. `zone` is that of the
    recorder's clock, where it is not the farm's. With `paced_until`, chunks come in real time until that is set.
    """

    def __init__(
        self,
        source: Source,
        farm_zone: tzinfo,
        on_error: OnError,
        *,
        start: int | None = None,
        zone: tzinfo | None = None,
        paced_until: Event | None = None,
    ) -> None:
        """Raises InputError for a folder without recordings, and for a single file that cannot be read."""
        self.source, self.start, self._on_error, self._paced_until = source, start, on_error, paced_until
        self._farm_zone, self._zone = farm_zone, zone or farm_zone
        self._paths = find_recordings([Path(source.address)])
        if not Path(source.address).is_dir():
            next(read_blocks(self._paths[0], source.channels))
        self._dates: dict[Stored, Dated] = {}
        self._earlier: list[Earlier] = []

    def date(self, ledger: Ledger | None) -> list[Sent]:
        """Returns the entries that the ledger must have before any chunk is sent."""
        recordings = sources_of(self._paths, self.source.arrays)
        self._dates = date_recordings(recordings, self._zone, self._on_error, start=self.start)
        if ledger is None:
            return []
        self._earlier = [one for one in ledger.earlier.values() if one.runs]
        formerly = release_1_dates(self._paths, self._farm_zone) if self._earlier else {}
        self._dates, new = keep_first_dates(self._dates, formerly, ledger, self._on_error)
        return new

    def chunks(self) -> Iterator[Chunk]:
        """What was sent before the ledger began is left out, as another model would find other coughs in it."""
        for recording, dated in self._dates.items():
            start = dated.start_sample
            sent_until = {one.array: one.sent_until(start) for one in self._earlier}
            began, is_old = iso_time(start, self._farm_zone), any(sent_until.values())
            log.info("recording dated", file=str(recording), began=began, by=dated.by, sent_before_upgrade=is_old)
            chunks = self.source.cut(read_blocks(recording, self.source.channels), start)
            chunks = (chunk for chunk in chunks if chunk.start_sample >= sent_until.get(chunk.array, 0))
            if self._paced_until is not None:
                chunks = _paced(chunks, start, dated.frames / RATE, self._paced_until)
            try:
                yield from chunks
            except InputError as error:
                self._on_error(error)


def _paced(chunks: Iterable[Chunk], start: int, seconds: float, stop: Event) -> Iterator[Chunk]:
    """A recording whose time has not yet passed keeps to the clock, so that a restart catches up with it."""
    behind_s = time.time() - start / RATE
    delay_s = behind_s if behind_s > seconds else 0
    for chunk in chunks:
        if stop.wait((chunk.pcm_start_sample + chunk.pcm.frames) / RATE + delay_s - time.time()):
            return
        yield chunk
