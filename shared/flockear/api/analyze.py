"""`flockear.analyze`"""

import os
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from datetime import UTC, datetime, tzinfo
from pathlib import Path

from flockear.api.arguments import PathLike, SamplesLike, as_farm, as_list, as_path, as_samples
from flockear.audio import RATE
from flockear.audio.recordings import OnError, date_recordings, duration_s, find_recordings
from flockear.errors import InputError
from flockear.farm import Array, Farm
from flockear.messages import LAST_SAMPLE
from flockear.pipeline.parallel import MIN_PARALLEL_S, run_all
from flockear.pipeline.rows import Sound, sounds_of
from flockear.pipeline.stages import Findings, Pipeline, Recording


class Analysis(Iterator[Sound]):
    """The sounds of some recordings. Audio is read as they are asked for, in constant memory."""

    def __init__(
        self, farm: Farm | None, pipeline: Pipeline, recordings: list[Recording], jobs: int | None, on_error: OnError
    ) -> None:
        self.farm, self._pipeline, self._recordings, self._on_error = farm, pipeline, recordings, on_error
        self.duration_s = sum(duration_s(recording.source) or 0 for recording in recordings)
        self._jobs = jobs or (os.cpu_count() or 1 if self.duration_s >= MIN_PARALLEL_S else 1)
        self._sounds = (sound for found in self.findings() for sound in sounds_of(*found, _timezone(farm)))

    def __next__(self) -> Sound:
        return next(self._sounds)

    def findings(self, *, keep_clips: bool = False) -> Iterator[tuple[Recording, Findings]]:
        """The same analysis chunk by chunk, with the time heard and microphones' faults, for summaries and reports."""
        for recording, chunks in run_all(self._pipeline, self._recordings, jobs=self._jobs, keep_clips=keep_clips):
            try:
                yield from ((recording, findings) for findings in chunks)
            except InputError as error:
                self._on_error(error)


def analyze(
    recording: PathLike | Iterable[PathLike] | SamplesLike,
    farm: Farm | PathLike | None = None,
    *,
    rate: float | None = None,
    start: datetime | None = None,
    array: str | None = None,
    model: PathLike | None = None,
    behavior_model: PathLike | None = None,
    jobs: int | None = 1,
    on_error: OnError | None = None,
) -> Analysis:
    """Yield each sound of a recording, and with a farm each cough's cage. Raises InputError.

    `recording` is a file, a folder, several of those, or (frames, channels) samples at `rate` Hz that begin at `start`.
    `jobs` files are analysed at once; None is one for each core. With `on_error`, a file that cannot be read is passed
    to it as an InputError, and the rest follow.
    """
    if array and farm is None:
        raise InputError("array= names an array of the farm file; add farm=")
    loaded, on_error = None if farm is None else as_farm(farm), on_error or _raise
    pipeline = Pipeline(
        loaded,
        as_path(model, "model") if model else None,
        as_path(behavior_model, "behavior_model") if behavior_model else None,
    )
    if samples := as_samples(recording, rate):
        recordings = [Recording(samples, loaded.site(array).array if loaded else None, _start_sample(start, loaded))]
    elif start:
        raise InputError("start= goes only with samples; a file is dated by its name, such as 20270301_043000.wav")
    else:
        files = find_recordings(as_path(path, "recording") for path in as_list(recording))
        folder = Path() if farm is None or isinstance(farm, Farm) else Path(farm).parent
        recordings = [
            Recording(path, owner, start_sample)
            for owner, own in (_by_array(files, loaded, folder, array) if loaded else [(None, files)])
            for path, start_sample in date_recordings(own, _timezone(loaded), on_error).items()
        ]
    return Analysis(loaded, pipeline, recordings, jobs, on_error)


def _raise(error: InputError) -> None:
    raise error


def _timezone(farm: Farm | None) -> tzinfo:
    return farm.timezone if farm else UTC


def _start_sample(start: datetime | None, farm: Farm | None) -> int:
    if start is None:
        return 0
    if isinstance(start, datetime):
        sample = round(start.replace(tzinfo=start.tzinfo or _timezone(farm)).timestamp() * RATE)
        if 0 <= sample < LAST_SAMPLE:
            return sample
    raise InputError(f"start is {start!r}; give a datetime between 1970 and 2100")


def _by_array(
    files: list[Path], farm: Farm, folder: Path, array_id: str | None
) -> Sequence[tuple[Array | None, list[Path]]]:
    """A file is of the array that is named; or else of the one whose `source` holds it, or the only one."""
    sources = {} if array_id else {(folder / site.array.source).resolve(): name for name, site in farm.sites.items()}
    owned = defaultdict(list)
    for path in files:
        places = (path.resolve(), *path.resolve().parents)
        owned[next((sources[place] for place in places if place in sources), array_id)].append(path)
    return [(farm.site(name).array, own) for name, own in owned.items()]
