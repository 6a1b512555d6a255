"""`flockear plan`"""

import json
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import click
import numpy as np

from flockear.farm import Aisle, Farm, House
from flockear.farm.cages import SIDES, aisle_cages, wall_shape
from flockear.farm.file import load_farm
from flockear.location.plan import Coverage, current, suggested, uncovered_columns
from flockear.report.render import counted, write_page
from flockear.report.wall import cage_wall
from flockear_services.cli.guards import require_writable
from flockear_services.runtime.options import farm_option, json_option, report_option

WORTHWHILE = 0.02  # a smaller gain in the mean chance is within the model's error
MAP_COLUMNS = 100  # on one line of a terminal
MAX_NAMES = 8  # aisles named in a heading


class Group(NamedTuple):
    """Aisles that are built and equipped alike. The first stands for them all."""

    aisles: list[tuple[House, Aisle]]
    now: Coverage
    suggestion: Coverage
    advised: bool  # the suggestion names more cages where the target is missed, or meets it with fewer arrays

    @property
    def names(self) -> str:
        rest = len(self.aisles) - MAX_NAMES
        names = ", ".join(f"{house.id}/{aisle.id}" for house, aisle in self.aisles[:MAX_NAMES])
        return names + f" and {rest} more" * (rest > 0)

    @property
    def yaml(self) -> str:
        house, aisle = self.aisles[0]
        return "arrays:" + "".join(
            f"\n  - id: {house.id}-{aisle.id}-{number}\n    source: {house.id}-{aisle.id}-{number}.wav"
            f"\n    channels: [0, 1, 2, 3]\n    mics_m: {json.dumps(mics_m)}"
            for number, mics_m in enumerate(self.suggestion.arrays, 1)
        )


@click.command()
@farm_option()
@click.option("--target", type=click.FloatRange(0, 1), default=0.9, help="The mean chance that a suggestion aims for.")
@report_option
@json_option
def command(farm_path: Path, target: float, report_path: Path | None, as_json: bool) -> None:
    """Predict the chance of naming each cage, list the cages not covered, and suggest where to hang arrays.

    An aisle may have `arrays: []`, to plan it from nothing.
    """
    require_writable([report_path], [farm_path])
    groups = _groups(load_farm(farm_path), target)
    if report_path:
        write_page(report_path, "flockear.report", "plan.html", groups=map(_section, groups))
    for group in groups:
        click.echo("\n".join(_json_lines(group) if as_json else _text_lines(group, target)))
    if not as_json:
        click.echo("A digit is a cage's chance in tenths, and a dot is not covered. From a model of simulated houses.")


def _groups(farm: Farm, target: float) -> list[Group]:
    alike = defaultdict(list)
    for house, aisle in farm.aisles.values():
        alike[aisle.cages, aisle.width_m, current(aisle).arrays].append((house, aisle))
    groups = []
    for aisles in alike.values():
        now, suggestion = current(aisles[0][1]), suggested(aisles[0][1], target)
        better = suggestion.mean > now.mean + WORTHWHILE and (now.mean < target or len(now.uncovered) > 0)
        cheaper = suggestion.mean >= target and len(suggestion.arrays) < len(now.arrays)
        groups.append(Group(aisles, now, suggestion, better or cheaper))
    return groups


def _text_lines(group: Group, target: float) -> Iterator[str]:
    aisle, now, suggestion = group.aisles[0][1], group.now, group.suggestion
    yield f"{group.names}: {counted(len(now.arrays), 'array')}, {now.mean:.0%} of coughs in the right cage"
    marks = np.where(now.chances > 0, np.minimum(now.chances * 10, 9).astype(int).astype(str), ".")
    for first in range(0, aisle.cages.columns, MAP_COLUMNS):
        for side, wall in zip(SIDES, marks.reshape(wall_shape(aisle))[:, first : first + MAP_COLUMNS], strict=True):
            for tier in reversed(range(aisle.cages.tiers)):
                yield f"  {side}{first + 1:03}-{tier + 1:<2} {''.join(wall[:, tier])}"
    if len(now.uncovered):
        yield f"Not covered: {counted(len(now.uncovered), 'cage')}, in {', '.join(uncovered_columns(aisle, now))}"
    if group.advised:
        yield f"Suggested: {counted(len(suggestion.arrays), 'spread array')}, {suggestion.mean:.0%} in the right cage"
        yield group.yaml
    if max(now.mean, suggestion.mean) < target:
        yield f"No placement was found that reaches {target:.0%}."
    elif not group.advised:
        yield "No change is suggested."
    yield ""


def _json_lines(group: Group) -> Iterator[str]:
    for house, aisle in group.aisles:
        cages = list(map(str, aisle_cages(house, aisle)))
        yield json.dumps(
            {
                "house": house.id,
                "aisle": aisle.id,
                "mean_chance": round(group.now.mean, 3),
                "chances": dict(zip(cages, group.now.chances.round(3).tolist(), strict=True)),
                "uncovered": [cages[index] for index in group.now.uncovered],
                "suggested_mean_chance": round(group.suggestion.mean, 3),
                "suggested_mics_m": group.suggestion.arrays,
            }
        )


def _section(group: Group) -> dict[str, Any]:
    walls = []
    for title, coverage in [("As hung", group.now), ("Suggested", group.suggestion)][: 1 + group.advised]:
        percents = np.where(coverage.chances > 0, 100 * coverage.chances, np.nan)
        mics_m = [mic for array in coverage.arrays for mic in array]
        wall = cage_wall(*group.aisles[0], percents, unit="%", top=100, mics_m=mics_m, no_value="not covered")
        walls.append((title, coverage, wall))
    return {"names": group.names, "walls": walls, "yaml": group.yaml if group.advised else None}
