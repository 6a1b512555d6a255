"""Scores a model on labelled recordings, detection included."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from flockear.audio import FULL_SCALE, Pcm
from flockear.messages import Chunk, Label
from flockear.progress import progress_bar
from flockear.recognition.bundle import CLASSES, COUGH
from flockear.recognition.clip_detector import ClipDetector
from flockear.recognition.model import Model
from flockear.training.corpus import Recording
from flockear.training.events import Stretch, read_events

ANSWERS = (*CLASSES, "missed")


class Answer(NamedTuple):
    start: int
    end: int
    label: Label
    probability: float  # of a cough


@dataclass
class Scores:
    truths: list[Label] = field(default_factory=list)
    answers: list[Label | None] = field(default_factory=list)  # None: the detector missed it
    cough_probabilities: list[float] = field(default_factory=list)
    seconds: float = 0

    def add(self, stretch: Stretch, model: Model, unmarked: Label) -> None:
        """A cough that the model finds where no sound is labelled is taken for a sound of the class `unmarked`."""
        answers = _answers(stretch, model)
        for event in stretch.events:
            near = [one for one in answers if one.start < event.sound.end and one.end > event.sound.start]
            best = max(near, key=lambda one: one.probability, default=None)
            self._record(event.label, best)
        for answer in answers:
            is_new = not any(answer.start < one.sound.end and answer.end > one.sound.start for one in stretch.events)
            if (
                is_new
                and answer.label == "cough" != unmarked
                and stretch.span.start <= answer.start < stretch.span.stop
            ):
                self._record(unmarked, answer)

    def _record(self, truth: Label, answer: Answer | None) -> None:
        self.truths.append(truth)
        self.answers.append(answer.label if answer else None)
        self.cough_probabilities.append(answer.probability if answer else 0)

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
                scores.add(stretch, model, recording.label or "noise")
                if recording.label != "cough":  # no cough can be false there
                    scores.seconds += stretch.seconds
            progress.update()
    return scores


def _answers(stretch: Stretch, model: Model) -> list[Answer]:
    """In the margins too. A model that classifies clips is given those that the labels were matched to."""
    if not len(stretch.channels):
        return []
    if isinstance(model.detector, ClipDetector):
        found = [event.sound for event in stretch.events if event.detected]
        spans, embeddings = [sound[:2] for sound in found], model.detector.embed(stretch.channels, found)
    else:
        pcm = Pcm.from_audio(stretch.channels.T / np.float32(FULL_SCALE))
        heard = model.detector.detect(
            Chunk(array="a", start_sample=0, end_sample=pcm.frames, pcm=pcm, pcm_start_sample=0)
        )
        spans, embeddings = [span[:2] for span in heard.spans], heard.embeddings
    probabilities = model.head.probabilities(embeddings)
    rows = zip(spans, model.head.labels(probabilities), probabilities[:, COUGH].tolist(), strict=True)
    return [Answer(*span, label, probability) for span, label, probability in rows]


def _ratio(part: float, whole: float) -> float | None:
    return round(float(part / whole), 4) if whole else None
