"""One row for each sound, as JSON lines or CSV."""

import csv
import json
from collections.abc import Iterable, Iterator
from datetime import datetime, tzinfo
from pathlib import Path
from typing import Any

from flockear.audio import RATE
from flockear.pipeline.stages import Findings, Recording
from flockear.tables import as_cell

Row = dict[str, Any]

CSV_COLUMNS = [
    *("file", "array", "time", "start_s", "end_s", "label", "cough_probability", "behavior"),
    *("x_m", "y_m", "z_m", "cage", "cage_probability", "outcome", "candidates", "model"),
]


def sound_rows(recording: Recording, findings: Findings, timezone: tzinfo) -> Iterator[Row]:
    places = {located.start_sample: located for located in findings.located}
    for sound in findings.sounds.sounds:
        row: Row = {
            "file": str(recording.path),
            "array": recording.array and recording.array.id,
            "time": datetime.fromtimestamp(sound.start_sample / RATE, timezone).isoformat(timespec="milliseconds"),
            "start_s": round((sound.start_sample - recording.start_sample) / RATE, 3),
            "end_s": round((sound.end_sample - recording.start_sample) / RATE, 3),
            "label": sound.label,
            "cough_probability": round(sound.cough_probability, 4),
            "behavior": sound.behavior,
        }
        if sound.label == "cough":
            place = places.get(sound.start_sample)
            for name in ("position_m", "cage", "cage_probability", "outcome", "candidates"):
                row[name] = getattr(place, name) if place else None
            if place and place.position_m:
                row["position_m"] = [round(metres, 3) for metres in place.position_m]
        yield row | {"model": findings.sounds.model}


class CsvRows:
    """The file is replaced at the first `write`, so a run that reads nothing leaves an earlier table alone."""

    def __init__(self, path: Path) -> None:
        self.path, self.mode = path, "w"

    def write(self, rows: Iterable[Row]) -> None:
        # The byte order mark tells spreadsheets that it is UTF-8.
        with self.path.open(self.mode, newline="", encoding="utf-8-sig", errors="replace") as file:
            writer = csv.DictWriter(file, CSV_COLUMNS, extrasaction="ignore")
            if self.mode == "w":
                writer.writeheader()
            for row in rows:
                flat = row | dict(zip(("x_m", "y_m", "z_m"), row.get("position_m") or (), strict=False))
                flat["candidates"] = json.dumps(row["candidates"]) if row.get("candidates") else None
                writer.writerow({column: as_cell(value) for column, value in flat.items()})
        self.mode = "a"
