"""Writes the coughs as Raven selection tables and Audacity labels, so that a person can check them on a spectrogram."""

import itertools
import os
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Literal

from flockear.audio import RATE
from flockear.pipeline.csv_tables import Table
from flockear.pipeline.recording import Recording
from flockear.pipeline.rows import Sound

Program = Literal["raven", "audacity"]

# Of a selection: the band of hens' respiratory sounds, since no sound's own is measured. Readers expect decimals.
LOW_HZ, HIGH_HZ = 250.0, 4000.0
RAVEN_COLUMNS = [
    *("Selection", "View", "Channel", "Begin Time (s)", "End Time (s)", "Low Freq (Hz)", "High Freq (Hz)"),
    *("Begin Path", "File Offset (s)", "Annotation", "Score", "Cage", "Array"),
]
SUFFIXES: dict[Program, str] = {"raven": ".Table.1.selections.txt", "audacity": ".labels.txt"}


class Annotations:
    """A folder gets one file for each recording. In a single file, times run on from one recording into the next."""

    def __init__(self, program: Program, path: Path, recordings: Sequence[Recording]) -> None:
        self.program = program
        columns = RAVEN_COLUMNS if program == "raven" else []
        if path.is_dir():
            paths = [path / f"{name}{SUFFIXES[program]}" for name in _names(recordings)]
            before = [0] * len(recordings)
        else:
            paths = [path] * len(recordings)
            before = list(itertools.accumulate((recording.dated.frames for recording in recordings), initial=0))
        tables = {path: (Table(path, columns, "\t"), itertools.count(1)) for path in paths}
        self._places = {
            recording: (*tables[path], frames / RATE)
            for recording, path, frames in zip(recordings, paths, before, strict=False)
        }

    def write(self, recording: Recording, sounds: Iterable[Sound]) -> None:
        table, numbers, before_s = self._places[recording]
        rows: list[Iterable[object]] = []
        for cough in (sound for sound in sounds if sound.label == "cough"):
            times_s = round(before_s + cough.start_s, 3), round(before_s + cough.end_s, 3)
            if self.program == "audacity":
                rows.append((*times_s, " ".join(filter(None, ["cough", cough.cage]))))
                continue
            selection = next(numbers), "Spectrogram 1", _channel(recording, cough), *times_s, LOW_HZ, HIGH_HZ
            in_file = Path(cough.file).absolute(), cough.start_s
            rows.append((*selection, *in_file, "cough", cough.cough_probability, cough.cage, cough.array))
        table.write(rows)


def _names(recordings: Sequence[Recording]) -> list[str]:
    """Each one's path from the folder that holds them all. It is numbered if two would be alike."""
    paths = [Path(recording.file).absolute() for recording in recordings]
    common = os.path.commonpath([path.parent for path in paths]) if paths else ""
    stems = ["_".join(path.relative_to(common).with_suffix("").parts) for path in paths]
    return stems if len(set(stems)) == len(stems) else [f"{stem}-{number}" for number, stem in enumerate(stems, 1)]


def _channel(recording: Recording, cough: Sound) -> int:
    """That of the microphone nearest to the hen, counted from 1. A take's first track stands for it."""
    array = next((array for array in recording.arrays if array.id == cough.array), None)
    if array is None or not isinstance(recording.source, Path):
        return 1
    along_m = cough.position_m[0] if cough.position_m else array.mics_m[0][0]
    return 1 + min(zip(array.mics_m, array.channels, strict=True), key=lambda mic: abs(mic[0][0] - along_m))[1]
