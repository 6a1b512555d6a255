"""What is reported of each sound, each minute and each recording."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import tzinfo
from typing import Any

from flockear.audio import RATE
from flockear.audio.clock import iso_time
from flockear.messages import Label, Outcome
from flockear.pipeline.recording import Recording
from flockear.pipeline.stages import Findings
from flockear.report.tally import Tally

# Only a cough has these in JSON.
COUGH_FIELDS = ("position_m", "cage", "cage_probability", "outcome", "candidates", "stretch_m")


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
    stretch_m: list[float] | None

    def as_dict(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if self.label == "cough" or name not in COUGH_FIELDS}


@dataclass(frozen=True)
class Hearing:
    """A row of `flockear analyze --hearing`: how well one array heard in one minute of a recording."""

    file: str
    array: str | None
    time: str
    start_s: float
    end_s: float
    hearing: float | None  # None where the model does not measure it


@dataclass(frozen=True)
class Dating:
    """When a recording began, and how that is known."""

    file: str
    time: str
    dated_by: str


def hearing_of(tally: Tally) -> Iterator[Hearing]:
    for (file, array), listened in tally.recordings.items():
        for start, end, hearing in listened.minutes():
            yield Hearing(
                file=file,
                array=array if tally.farm else None,
                time=iso_time(start, tally.timezone),
                start_s=round((start - listened.start_sample) / RATE, 3),
                end_s=round((end - listened.start_sample) / RATE, 3),
                hearing=None if hearing is None else round(hearing, 3),
            )


def sounds_of(recording: Recording, findings: Findings, timezone: tzinfo) -> Iterator[Sound]:
    places = {located.start_sample: located for located in findings.located}
    for sound in findings.sounds.sounds:
        place = places.get(sound.start_sample) if sound.label == "cough" else None
        yield Sound(
            file=recording.file,
            array=findings.sounds.array if recording.arrays else None,
            time=iso_time(sound.start_sample, timezone),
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
            stretch_m=[round(metres, 2) for metres in place.stretch_m] if place and place.stretch_m else None,
        )
