"""Reads calls from clips and from long recordings, and what they are labelled."""

from collections.abc import Iterator, Sequence
from itertools import chain, islice
from pathlib import Path
from typing import NamedTuple

import numpy as np

from flockear.audio import RATE, as_audio
from flockear.audio.recordings import BLOCK_S, duration_s, find_recordings, read_blocks
from flockear.behavior.calls import find_calls
from flockear.behavior.features import LONGEST, MARGIN
from flockear.chunking.chunks import cut_chunks
from flockear.errors import InputError
from flockear.ndarrays import Floats
from flockear.progress import progress_bar
from flockear.recognition.classify import classify
from flockear.recognition.model import Model
from flockear.tables import read_table
from flockear.training.reservoir import Reservoir

CLIP_S = 6  # a file that is shorter than this is one call
MAX_CALLS = 4000  # kept, drawn evenly from all that there are; 40 of a behaviour that is one call in a hundred


class Heard(NamedTuple):
    path: Path
    start_s: float
    audio: Floats  # one channel


def read_calls(files: Sequence[Path], model: Model, seed: int = 0) -> tuple[list[Heard], int]:
    """At most MAX_CALLS calls, and how many there were. `model` finds the normal sounds. Raises InputError."""
    calls = Reservoir[Heard](MAX_CALLS, np.random.default_rng(seed))
    lengths_s = [duration_s(path) or 0 for path in files]
    with progress_bar("Listening", sum(lengths_s)) as progress:
        for path, length_s in zip(files, lengths_s, strict=True):
            before_s = progress.n
            for call in _calls_in(path, model):
                calls.offer(call)
                progress.update(before_s + min(call.start_s, length_s) - progress.n)
            progress.update(before_s + length_s - progress.n)
    return calls.kept, calls.offered


def _calls_in(path: Path, model: Model) -> Iterator[Heard]:
    blocks = map(as_audio, read_blocks(path))
    opening = np.concatenate(list(islice(blocks, CLIP_S // BLOCK_S + 1)))
    if len(opening) < CLIP_S * RATE:
        if np.ptp(opening, axis=0).any():  # silence is no call
            yield loudest_stretch(path, opening)
        return
    for chunk in cut_chunks(chain([opening], blocks), array="recording"):
        for call in find_calls(chunk, classify(chunk, model).sounds):
            if call.is_clear and not call.continued:
                yield Heard(path, call.start_sample / RATE, call.audio)


def loudest_stretch(path: Path, clip: Floats) -> Heard:
    """Of the loudest channel, as much as the encoder takes."""
    power = np.square(np.diff(clip, axis=0, prepend=clip[:1]), dtype=float)  # the difference discounts rumble
    channel = power.sum(axis=0).argmax()
    energy, length = np.cumsum(np.r_[0, power[:, channel]]), min(LONGEST + 2 * MARGIN, len(clip))
    start = int((energy[length:] - energy[:-length]).argmax())
    return Heard(path, start / RATE, clip[start : start + length, channel].copy())


def read_labels(sources: Sequence[Path]) -> dict[Path, str]:
    """Each file's behaviour: the name of its folder, or its row in a table of `file` and `behavior`."""
    labels: dict[Path, str] = {}
    for source in sources:
        if source.suffix.lower() in (".csv", ".tsv"):
            found = list(_listed(source))
        else:
            found = [(path, path.absolute().parent.name) for path in find_recordings([source])]
        for path, label in found:
            if labels.setdefault(path.resolve(), label.lower()) != label.lower():
                raise InputError(f"{path} is labelled both {labels[path.resolve()]} and {label}; keep one")
    return labels


def _listed(table: Path) -> Iterator[tuple[Path, str]]:
    for row in read_table(table, ["file"]):
        path = row.file("file")
        if not (label := row["behavior"] or row["behaviour"]):
            raise row.error("the file has no label; write one in a column named behavior")
        yield path, label
