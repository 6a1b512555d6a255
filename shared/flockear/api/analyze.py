"""`flockear.analyze`"""

import os
from collections.abc import Callable, Iterable, Iterator
from datetime import UTC, datetime, tzinfo
from pathlib import Path

from flockear.api.arguments import PathLike, SamplesLike, as_farm, as_list, as_path, as_samples, as_zone
from flockear.audio import RATE
from flockear.audio.clock import iso_time, parse_start
from flockear.audio.dating import BY_START, Dated
from flockear.audio.recordings import OnError, find_recordings
from flockear.errors import InputError
from flockear.farm import Farm
from flockear.pipeline.parallel import MIN_PARALLEL_S, run_all
from flockear.pipeline.recording import Recording, by_arrays, recordings_of, usual_arrays
from flockear.pipeline.rows import Dating, Hearing, Sound, hearing_of, sounds_of
from flockear.pipeline.self_check import SelfCheck
from flockear.pipeline.settings import Settings
from flockear.pipeline.settling import settled
from flockear.pipeline.stages import Findings
from flockear.recognition.model import load_model
from flockear.report.tally import Tally

OnHeard = Callable[[Recording, Findings], None]


class Analysis(Iterator[Sound]):
    """The sounds of some recordings. Audio is read as they are asked for, and is not kept."""

    def __init__(
        self, settings: Settings, recordings: list[Recording], tally: Tally, jobs: int | None, on_error: OnError
    ) -> None:
        self.recordings = sorted(recordings, key=lambda recording: recording.start_sample)
        self.tally, self._settings, self._on_error = tally, settings, on_error
        self.duration_s = sum(one.dated.frames * max(len(one.arrays), 1) for one in recordings) / RATE
        self._jobs = jobs or (os.cpu_count() or 1 if self.duration_s >= MIN_PARALLEL_S else 1)
        self._sounds = (sound for found in self.findings() for sound in sounds_of(*found, tally.timezone))
        tally.dated_by = {recording.file: recording.dated.by for recording in recordings}

    def __next__(self) -> Sound:
        return next(self._sounds)

    @property
    def hearing(self) -> list[Hearing]:
        """For each minute of each array that has been read so far."""
        return list(hearing_of(self.tally))

    @property
    def wiring(self) -> list[str]:
        """What the self-check has found so far, a sentence each."""
        return list(self.tally.wiring.values())

    @property
    def dates(self) -> list[Dating]:
        """Of each recording, before any is read."""
        zone = self.tally.timezone
        return [Dating(one.file, iso_time(one.start_sample, zone), one.dated.by) for one in self.recordings]

    def findings(
        self, *, keep_clips: bool = False, on_heard: OnHeard | None = None
    ) -> Iterator[tuple[Recording, Findings]]:
        """The same analysis chunk by chunk. Each chunk is in `tally` by the time that it is yielded.

        `on_heard` is given each chunk before its coughs are settled with those of other arrays and chunks.
        """
        found, farm = self._heard(keep_clips, on_heard), self.tally.farm
        for recording, findings in settled(found, self.recordings, farm) if farm else found:
            self.tally.add(recording.file, findings.sounds, findings.located)
            yield recording, findings

    def _heard(self, keep_clips: bool, on_heard: OnHeard | None) -> Iterator[tuple[Recording, Findings]]:
        farm, locator = self._settings.farm, self._settings.pipeline.locator
        found = self._unchecked(keep_clips or farm is not None)  # the self-check may locate a cough again
        if farm and locator:
            found = SelfCheck(farm, locator, self.tally.wiring).run(found, self.recordings)
        for recording, findings in found:
            if on_heard:
                on_heard(recording, findings)
            yield recording, findings if keep_clips else findings._replace(coughs=[])

    def _unchecked(self, keep_clips: bool) -> Iterator[tuple[Recording, Findings]]:
        for recording, chunks in run_all(self._settings, self.recordings, jobs=self._jobs, keep_clips=keep_clips):
            try:
                yield from ((recording, findings) for findings in chunks)
            except InputError as error:
                self._on_error(error)


def analyze(
    recording: PathLike | Iterable[PathLike] | SamplesLike,
    farm: Farm | PathLike | None = None,
    *,
    rate: float | None = None,
    start: datetime | str | None = None,
    timezone: tzinfo | str | None = None,
    array: str | None = None,
    model: PathLike | None = None,
    behavior_model: PathLike | None = None,
    threshold: float | None = None,
    jobs: int | None = 1,
    on_error: OnError | None = None,
) -> Analysis:
    """Yield each sound of a recording, and with a farm each cough's cage. Raises InputError.

    `recording` is a file, a folder, several of those, or (frames, channels) samples at `rate` Hz. `start` is when it
    began, in place of what a file says, and `timezone` is that of the recorder's clock. `threshold` is the probability
    that makes a sound a cough. `jobs` files are analysed at once; None is one for each core. With `on_error`, a file
    that cannot be read is passed to it as an InputError, and the rest follow.
    """
    if array and farm is None:
        raise InputError("array= names an array of the farm file; add farm=")
    if threshold is not None and not (isinstance(threshold, int | float) and 0 < threshold < 1):
        raise InputError(f"--threshold is {threshold!r}; give a probability above 0 and below 1, such as 0.8")
    loaded = None if farm is None else as_farm(farm)
    zone = as_zone(timezone) if timezone is not None else loaded.timezone if loaded else UTC
    start_sample = None if start is None else parse_start(start, zone)
    settings = Settings(
        loaded,
        as_path(model, "model") if model else None,
        as_path(behavior_model, "behavior_model") if behavior_model else None,
        threshold,
    )
    _ = settings.pipeline  # a bad bundle is reported before any recording is
    tally = Tally(loaded, zone)
    tally.is_stricter = threshold is not None and threshold > load_model(settings.model_path).head.threshold

    def fail(error: InputError) -> None:
        if on_error is None:
            raise error
        tally.failures.append(str(error))
        on_error(error)

    if samples := as_samples(recording, rate):
        dated = Dated(start_sample or 0, round(samples.duration_s * RATE), "nothing" if start is None else BY_START)
        recordings = [Recording(samples, usual_arrays(loaded, array) if loaded else [], dated)]
    else:
        files = find_recordings(as_path(path, "recording") for path in as_list(recording))
        folder = Path() if farm is None or isinstance(farm, Farm) else Path(farm).parent
        owners = by_arrays(files, loaded, folder, array) if loaded else [([], files)]
        recordings = [one for arrays, own in owners for one in recordings_of(own, arrays, zone, start_sample, fail)]
    return Analysis(settings, recordings, tally, jobs, fail)
