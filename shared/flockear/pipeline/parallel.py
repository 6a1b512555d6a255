"""Runs the pipeline over many recordings on several cores, and gives the findings back in order."""

import itertools
import multiprocessing
import pickle
import signal
import tempfile
from collections import deque
from collections.abc import Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

from flockear.errors import InputError
from flockear.pipeline.recording import Recording
from flockear.pipeline.settings import Settings
from flockear.pipeline.stages import Findings

MIN_PARALLEL_S = 600  # of audio; less is done before other processes could start
AHEAD = 2  # recordings for each process that may wait on disk

_settings: Settings


def run_all(
    settings: Settings, recordings: Sequence[Recording], *, jobs: int, keep_clips: bool
) -> Iterator[tuple[Recording, Iterator[Findings]]]:
    """A recording's findings raise InputError where it turns out to be bad; the next recording still follows."""
    jobs = min(jobs, len(recordings))
    if jobs <= 1:
        yield from ((recording, settings.run(recording)) for recording in recordings)
        return
    with tempfile.TemporaryDirectory() as scratch:
        callers = set(multiprocessing.active_children())  # a program that uses the library may have its own
        pool = ProcessPoolExecutor(jobs, multiprocessing.get_context("spawn"), _adopt, (settings,))
        try:
            submitted = (
                (recording, pool.submit(_spool, recording, Path(scratch, str(number)), keep_clips))
                for number, recording in enumerate(recordings)
            )
            waiting = deque(itertools.islice(submitted, AHEAD * jobs))
            while waiting:
                recording, spool = waiting.popleft()
                yield recording, _unspool(spool.result())
                waiting.extend(itertools.islice(submitted, 1))
        finally:
            for child in set(multiprocessing.active_children()) - callers:
                child.terminate()
            pool.shutdown(cancel_futures=True)


def _adopt(settings: Settings) -> None:
    global _settings
    _settings = settings
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is the parent's to handle


def _spool(recording: Recording, path: Path, keep_clips: bool) -> Path:
    """Findings go through a file, so that memory does not grow with a recording's length."""
    with path.open("wb") as file:
        try:
            for findings in _settings.run(recording):
                pickle.dump(findings if keep_clips else findings._replace(coughs=[]), file)
        except InputError as error:
            pickle.dump(error, file)
    return path


def _unspool(path: Path) -> Iterator[Findings]:
    with path.open("rb") as file:
        path.unlink()
        while file.peek(1):
            findings = pickle.load(file)
            if isinstance(findings, InputError):
                raise findings
            yield findings
