"""Scores a model on labelled recordings, detection included."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from flockear.messages import Label
from flockear.progress import progress_bar
from flockear.recognition.bundle import CLASSES, COUGH
from flockear.recognition.model import Model
from flockear.training.corpus import Recording
from flockear.training.events import Event, read_events

ANSWERS = (*CLASSES, "missed")


@dataclass
class Scores:
    truths: list[Label] = field(default_factory=list)
    answers: list[Label | None] = field(default_factory=list)  # None: the detector missed it
    cough_probabilities: list[float] = field(default_factory=list)
    seconds: float = 0

    def add(self, events: Sequence[Event], model: Model) -> None:
        """The events must share their audio, as those of one stretch do."""
        if not events:
            return
        probabilities = model.head.probabilities(model.embed(events[0].channels, [event.sound for event in events]))
        for event, label, row in zip(events, model.head.labels(probabilities), probabilities, strict=True):
            self.truths.append(event.label)
            self.answers.append(label if event.detected else None)
            self.cough_probabilities.append(float(row[COUGH]) if event.detected else 0)

    def confusion(self) -> NDArray[np.int64]:
        """Counts, (CLASSES, ANSWERS)."""
        counts = np.zeros((len(CLASSES), len(ANSWERS)), np.int64)
        for truth, answer in zip(self.truths, self.answers, strict=True):
            counts[CLASSES.index(truth), ANSWERS.index(answer or "missed")] += 1
        return counts

    def summary(self) -> dict[str, Any]:
        """Ready for JSON. A ratio with nothing to count is None, and the macro F1 leaves out a class with no sounds."""
        counts = self.confusion()
        classes: dict[str, dict[str, Any]] = {}
        for index, label in enumerate(CLASSES):
            right, true, claimed = counts[index, index], counts[index].sum(), counts[:, index].sum()
            classes[label] = {
                "sounds": int(true),
                "precision": _ratio(right, claimed),
                "recall": _ratio(right, true),
                "f1": _ratio(2 * right, true + claimed) if true else None,
            }
        f1s = [figures["f1"] for figures in classes.values() if figures["sounds"]]
        others = np.delete(counts, COUGH, axis=0)
        return {
            "classes": classes,
            "macro_f1": _ratio(sum(f1s), len(f1s)),
            "confusion": {
                label: dict(zip(ANSWERS, row, strict=True)) for label, row in zip(CLASSES, counts.tolist(), strict=True)
            },
            "false_cough_share": _ratio(others[:, COUGH].sum(), others[:, : len(CLASSES)].sum()),
            "false_coughs_per_hour": _ratio(others[:, COUGH].sum(), self.seconds / 3600),
        }


def score(recordings: Sequence[Recording], model: Model) -> Scores:
    """Streams, so recordings may be of any length. Raises InputError."""
    scores = Scores()
    with progress_bar("Scoring", len(recordings)) as progress:
        for recording in recordings:
            for stretch in read_events(recording):
                scores.add(stretch.events, model)
                if recording.label != "cough":  # no cough can be false there
                    scores.seconds += stretch.seconds
            progress.update()
    return scores


def _ratio(part: float, whole: float) -> float | None:
    return round(float(part / whole), 4) if whole else None
