"""The stages that the services run, one after another over a recording."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from flockear.classifier.behavior.model import load_behavior_model
from flockear.classifier.behavior.tag import tag_calls
from flockear.classifier.classify import classify
from flockear.classifier.model import load_model
from flockear.farm import Array, Farm
from flockear.ingest.chunks import array_chunks, cut_chunks
from flockear.localizer.locate import Locator
from flockear.messages import Chunk, Cough, Located, Sounds
from flockear.recordings import read_blocks

NO_ARRAY = "recording"  # stands for the array's id where there is no farm


@dataclass(frozen=True)
class Recording:
    path: Path
    array: Array | None
    start_sample: int

    def chunks(self) -> Iterator[Chunk]:
        if self.array:
            return array_chunks(read_blocks(self.path, self.array.channels), self.array, self.start_sample)
        return cut_chunks(read_blocks(self.path), array=NO_ARRAY, start_sample=self.start_sample)


class Findings(NamedTuple):
    """Of one chunk. With a farm, `located` has an entry for each cough."""

    sounds: Sounds
    coughs: list[Cough]
    located: list[Located]


class Pipeline:
    def __init__(self, farm: Farm | None, model_path: Path | None, behavior_path: Path | None) -> None:
        self._arguments = farm, model_path, behavior_path
        self.model, self.behaviors = load_model(model_path), load_behavior_model(behavior_path)
        self.locator = Locator(farm) if farm else None

    def run(self, recording: Recording) -> Iterator[Findings]:
        """Streams, in constant memory. Raises InputError."""
        for chunk in recording.chunks():
            sounds, coughs, _ = classify(chunk, self.model)
            sounds = tag_calls(chunk, sounds, self.behaviors)
            located = [self.locator.locate(cough) for cough in coughs] if self.locator else []
            yield Findings(sounds, coughs, located)

    def __reduce__(self) -> tuple[type["Pipeline"], tuple[object, ...]]:
        """Another process loads the models for itself."""
        return Pipeline, self._arguments
