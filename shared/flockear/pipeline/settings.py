"""What an analysis is run with, in a form that another process can be given."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from msgspec.structs import replace

from flockear.farm import Farm
from flockear.pipeline.recording import Recording
from flockear.pipeline.stages import Findings, Pipeline


@dataclass(frozen=True)
class Settings:
    farm: Farm | None
    model_path: Path | None = None
    behavior_path: Path | None = None
    threshold: float | None = None  # in place of the model's own

    @cached_property
    def pipeline(self) -> Pipeline:
        """Raises InputError for a bundle that cannot be used."""
        pipeline = Pipeline(self.farm, self.model_path, self.behavior_path)
        if self.threshold is not None:
            pipeline.model = pipeline.model.with_head(replace(pipeline.model.head, threshold=self.threshold))
        return pipeline

    def run(self, recording: Recording) -> Iterator[Findings]:
        """Raises InputError."""
        return self.pipeline.run(recording.chunks(), live=recording.is_pipe)

    def __getstate__(self) -> dict[str, object]:
        """Another process loads the models for itself."""
        return {name: value for name, value in vars(self).items() if name != "pipeline"}
