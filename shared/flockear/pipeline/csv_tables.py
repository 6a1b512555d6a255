"""The tables of `analyze --csv` and `--hearing`, in plain UTF-8."""

import csv
import json
from collections.abc import Iterable, Sequence
from dataclasses import fields
from pathlib import Path

from flockear.pipeline.rows import Hearing, Sound
from flockear.tables import as_cell

SOUND_COLUMNS = [
    *("file", "array", "time", "start_s", "end_s", "label", "cough_probability", "behavior"),
    *("x_m", "y_m", "z_m", "cage", "cage_probability", "outcome", "candidates", "model"),
    *("stretch_from_m", "stretch_to_m"),
]


class Table:
    """The file is replaced at the first `write`, so a run that reads nothing leaves an earlier table alone."""

    def __init__(self, path: Path, columns: Sequence[str], delimiter: str = ",") -> None:
        self.path, self.columns, self.delimiter, self.mode = path, columns, delimiter, "w"

    def write(self, rows: Iterable[Iterable[object]]) -> None:
        if self.mode == "a" and not (rows := list(rows)):
            return
        with self.path.open(self.mode, newline="", encoding="utf-8", errors="replace") as file:
            writer = csv.writer(file, delimiter=self.delimiter)
            if self.mode == "w" and self.columns:
                writer.writerow(self.columns)
            writer.writerows(rows)
        self.mode = "a"


def sound_row(sound: Sound) -> Iterable[object]:
    """Under SOUND_COLUMNS."""
    heard = (
        as_cell(sound.file),
        as_cell(sound.array),
        sound.time,
        sound.start_s,
        sound.end_s,
        sound.label,
        sound.cough_probability,
    )
    placed = (
        as_cell(sound.cage),
        sound.cage_probability,
        sound.outcome,
        json.dumps(sound.candidates) if sound.candidates else None,
    )
    position_m = sound.position_m or (None, None, None)
    stretch_m = sound.stretch_m or (None, None)
    return *heard, as_cell(sound.behavior), *position_m, *placed, as_cell(sound.model), *stretch_m


def write_hearing(path: Path, minutes: Iterable[Hearing]) -> None:
    table = Table(path, [field.name for field in fields(Hearing)])
    table.write(map(as_cell, vars(minute).values()) for minute in minutes)
