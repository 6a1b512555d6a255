"""A full house with coughs at a chosen rate, and the figures by which what was heard in it is judged."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, NamedTuple, Protocol

from flockear.farm import Farm
from flockear.farm.cages import has_cage
from flockear.simulation.events import Event
from flockear.simulation.examples import example_farm
from flockear.simulation.scenes import Scene
from flockear.simulation.settings import Settings
from flockear.simulation.sounds import Draw, synthesise

SLACK_S = 0.1  # for a cough's travel to the microphones, and its echo
SAME_HEN_M = 6.0  # along the aisle; a report from farther away is of another sound, as on a long array


def full_house(
    farm: Farm | str, hour: str, *, coughs_per_minute: float = 12, draw: Draw = synthesise, **settings: Any
) -> Scene:
    """A farm, or a named layout, where coughs come evenly from all cages, at this rate in each 10 m of aisle.

    `scene.audio(seconds)` renders it, and `scene.events(seconds)` is its truth. For real sounds, give
    `draw=RecordedSounds(folder, split)`. Any field of `Settings` may follow.
    """
    others_per_s, coughs_per_s = Settings(hour=hour).din.sounds_per_s, coughs_per_minute / 60
    pace = {"sounds_per_s": others_per_s + coughs_per_s, "cough_share": coughs_per_s / (others_per_s + coughs_per_s)}
    chosen = Settings(hour=hour, **{"spaced": True, **pace, **settings})
    return Scene(example_farm(farm) if isinstance(farm, str) else farm, chosen, draw)


class Report(Protocol):
    """A cough as `flockear.analyze` yields it."""

    @property
    def start_s(self) -> float: ...
    @property
    def end_s(self) -> float: ...
    @property
    def position_m(self) -> list[float] | None: ...
    @property
    def cage(self) -> str | None: ...
    @property
    def cage_probability(self) -> float | None: ...


@dataclass
class Score:
    """Counts, so that the scores of several scenes add up."""

    minutes: float = 0
    cage_hours: float = 0
    coughs: int = 0  # in aisles that have an array
    found: int = 0
    in_right_cage: int = 0
    reports: int = 0
    false: int = 0  # reports where no hen coughed
    false_in_a_cage: int = 0
    named: int = 0  # true reports that name a cage
    named_rightly: int = 0
    confidence: float = 0  # the sum of their cage probabilities

    def __add__(self, other: "Score") -> "Score":
        return Score(**{name: value + getattr(other, name) for name, value in vars(self).items()})

    def figures(self) -> dict[str, float | None]:
        """None where there was nothing to count."""
        ratios = {
            "recall": (self.found, self.coughs),
            "precision": (self.reports - self.false, self.reports),
            "right_cage": (self.in_right_cage, self.coughs),
            "false_per_minute": (self.false, self.minutes),
            "false_per_cage_hour": (self.false_in_a_cage, self.cage_hours),
            "overconfidence": (self.confidence - self.named_rightly, self.named),
        }
        return {name: part / whole if whole else None for name, (part, whole) in ratios.items()}


class _Cough(NamedTuple):
    event: Event
    end_s: float

    def explains(self, report: Report) -> bool:
        at_once = report.start_s < self.end_s + SLACK_S and report.end_s > self.event.start_s
        return at_once and (not report.position_m or abs(report.position_m[0] - self.event.position_m[0]) < SAME_HEN_M)


def score(scene: Scene, seconds: float, reports: Iterable[Report]) -> Score:
    """Judge the coughs that all the arrays of one house reported. A report finds at most one true cough."""
    heard = {ids: aisle for ids, (_, aisle) in scene.farm.aisles.items() if aisle.arrays}
    truth = [_Cough(event, scene.end_s(event)) for event in scene.events(seconds) if event.label == "cough"]
    total = Score(seconds / 60, sum(int(has_cage(aisle).sum()) for aisle in heard.values()) * seconds / 3600)
    found, placed = set[int](), set[int]()
    for report in reports:
        causes = [index for index, cough in enumerate(truth) if cough.explains(report)]
        right = [index for index in causes if str(truth[index].event.cage) == report.cage]
        total.reports += 1
        if not causes:
            total.false += 1
            total.false_in_a_cage += report.cage is not None
            continue
        best = min(right or causes, key=lambda index: (index in found, index in placed))
        found.add(best)
        if right:
            placed.add(best)
        if report.cage:
            total.named += 1
            total.named_rightly += bool(right)
            total.confidence += report.cage_probability or 0
    counted = {index for index, cough in enumerate(truth) if cough.event.cage[:2] in heard}
    total.coughs, total.found, total.in_right_cage = len(counted), len(found & counted), len(placed & counted)
    return total
