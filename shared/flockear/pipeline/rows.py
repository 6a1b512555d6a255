"""What is reported of each sound, and its table."""

import csv
import json
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from datetime import datetime, tzinfo
from pathlib import Path
from typing import Any

from flockear.audio import RATE
from flockear.messages import Label, Outcome
from flockear.pipeline.stages import Findings, Recording
from flockear.tables import as_cell

COUGH_FIELDS = ("position_m", "cage", "cage_probability", "outcome", "candidates")  # only a cough has these in JSON
CSV_COLUMNS = [
    *("file", "array", "time", "start_s", "end_s", "label", "cough_probability", "behavior"),
    *("x_m", "y_m", "z_m", "cage", "cage_probability", "outcome", "candidates", "model"),
]


@dataclass(frozen=True)
class Sound:
    """A line of `flockear analyze --json`. docs/analyze.md explains each field."""

    file: str
    array: str | None
    time: str
    start_s: float
    end_s: float
    label: Label
    cough_probability: float
    behavior: str | None
    position_m: list[float] | None
    cage: str | None
    cage_probability: float | None
    outcome: Outcome | None
    candidates: dict[str, float] | None
    model: str

    def as_dict(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if self.label == "cough" or name not in COUGH_FIELDS}


def sounds_of(recording: Recording, findings: Findings, timezone: tzinfo) -> Iterator[Sound]:
    places = {located.start_sample: located for located in findings.located}
    for sound in findings.sounds.sounds:
        place = places.get(sound.start_sample) if sound.label == "cough" else None
        yield Sound(
            file=str(recording.source),
            array=recording.array.id if recording.array else None,
            time=datetime.fromtimestamp(sound.start_sample / RATE, timezone).isoformat(timespec="milliseconds"),
            start_s=round((sound.start_sample - recording.start_sample) / RATE, 3),
            end_s=round((sound.end_sample - recording.start_sample) / RATE, 3),
            label=sound.label,
            cough_probability=round(sound.cough_probability, 4),
            behavior=sound.behavior,
            position_m=[round(metres, 3) for metres in place.position_m] if place and place.position_m else None,
            cage=place.cage if place else None,
            cage_probability=place.cage_probability if place else None,
            outcome=place.outcome if place else None,
            candidates=place.candidates if place else None,
            model=findings.sounds.model,
        )


class CsvRows:
    """The file is replaced at the first `write`, so a run that reads nothing leaves an earlier table alone."""

    def __init__(self, path: Path) -> None:
        self.path, self.mode = path, "w"

    def write(self, sounds: Iterable[Sound]) -> None:
        # The byte order mark tells spreadsheets that it is UTF-8.
        with self.path.open(self.mode, newline="", encoding="utf-8-sig", errors="replace") as file:
            writer = csv.DictWriter(file, CSV_COLUMNS, extrasaction="ignore")
            if self.mode == "w":
                writer.writeheader()
            for row in map(Sound.as_dict, sounds):
                flat = row | dict(zip(("x_m", "y_m", "z_m"), row.get("position_m") or (), strict=False))
                flat["candidates"] = json.dumps(row["candidates"]) if row.get("candidates") else None
                writer.writerow({column: as_cell(value) for column, value in flat.items()})
        self.mode = "a"
