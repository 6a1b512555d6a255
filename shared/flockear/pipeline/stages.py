"""The stages that the services run, one after another over a recording."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from flockear.audio.recordings import read_blocks
from flockear.audio.samples import Samples
from flockear.behavior.model import load_behavior_model
from flockear.behavior.tag import tag_calls
from flockear.chunking.chunks import array_chunks, cut_chunks
from flockear.errors import InputError
from flockear.farm import Array, Farm
from flockear.location.locate import Locator
from flockear.messages import Chunk, Cough, Located, Sounds
from flockear.recognition.classify import classify
from flockear.recognition.model import load_model

NO_ARRAY = "recording"  # stands for the array's id where there is no farm
# Chunks pass each stage in groups, which keeps the stage in the processor's cache and saves a tenth
# (bench.shortcuts). The memory of larger groups would go back to the kernel, and be asked for again.
GROUP_BYTES = 12_000_000


@dataclass(frozen=True)
class Recording:
    source: Path | Samples
    array: Array | None
    start_sample: int

    def chunks(self) -> Iterator[Chunk]:
        if self.array:
            return array_chunks(read_blocks(self.source, self.array.channels), self.array, self.start_sample)
        return cut_chunks(read_blocks(self.source), array=NO_ARRAY, start_sample=self.start_sample)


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
        may_be_live = isinstance(recording.source, Path) and not recording.source.is_file()  # a pipe must not wait
        for chunks in _in_groups(recording.chunks(), 0 if may_be_live else GROUP_BYTES):
            heard = [classify(chunk, self.model) for chunk in chunks]
            sounds = [tag_calls(chunk, one.sounds, self.behaviors) for chunk, one in zip(chunks, heard, strict=True)]
            located = [[self.locator.locate(cough) for cough in one.coughs] if self.locator else [] for one in heard]
            yield from map(Findings, sounds, [one.coughs for one in heard], located)

    def __reduce__(self) -> tuple[type["Pipeline"], tuple[object, ...]]:
        """Another process loads the models for itself."""
        return Pipeline, self._arguments


def _in_groups(chunks: Iterator[Chunk], size_bytes: int) -> Iterator[list[Chunk]]:
    """What was read before an error comes before that error. The next step empties the list."""
    group: list[Chunk] = []
    try:
        for chunk in chunks:
            group.append(chunk)
            if len(group) * len(chunk.pcm.data) >= size_bytes:
                yield group
                group.clear()
    except InputError:
        yield group
        raise
    yield group
