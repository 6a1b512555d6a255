"""The stages that the services run, one after another over a recording."""

from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from flockear.behavior.model import load_behavior_model
from flockear.behavior.tag import tag_calls
from flockear.errors import InputError
from flockear.farm import Farm
from flockear.location.locate import Locator
from flockear.location.wiring.arrivals import time_arrivals
from flockear.messages import Chunk, Cough, Located, Sounds
from flockear.messages.wiring import Arrivals
from flockear.recognition.classify import classify
from flockear.recognition.hearing import HearingMeter
from flockear.recognition.model import load_model

# Chunks pass each stage in groups, which keeps the stage in the processor's cache and saves a tenth
# (bench.shortcuts). The memory of larger groups would go back to the kernel, and be asked for again.
GROUP_BYTES = 12_000_000


class Findings(NamedTuple):
    """Of one chunk. With a farm, `located` has an entry for each cough."""

    sounds: Sounds
    coughs: list[Cough]
    located: list[Located]
    arrivals: Arrivals | None = None  # evidence for the self-check


class Pipeline:
    def __init__(self, farm: Farm | None, model_path: Path | None, behavior_path: Path | None) -> None:
        self.model, self.behaviors = load_model(model_path), load_behavior_model(behavior_path)
        self.locator = Locator(farm) if farm else None

    def run(self, chunks: Iterator[Chunk], *, live: bool = False) -> Iterator[Findings]:
        """Streams, in constant memory. A `live` chunk does not wait for those after it. Raises InputError."""
        meter = HearingMeter()
        for group in _in_groups(chunks, 0 if live else GROUP_BYTES):
            heard = [classify(chunk, self.model, meter) for chunk in group]
            sounds = [tag_calls(chunk, one.sounds, self.behaviors) for chunk, one in zip(group, heard, strict=True)]
            located = [[self.locator.locate(cough) for cough in one.coughs] if self.locator else [] for one in heard]
            coughs = [one.coughs for one in heard]
            yield from map(Findings, sounds, coughs, located, map(time_arrivals, group, coughs))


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
