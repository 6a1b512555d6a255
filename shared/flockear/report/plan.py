"""What a plan says in words, and its page."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from flockear.farm import Aisle, House
from flockear.farm.cages import SIDES, Cage, wall_shape
from flockear.farm.text import arrays_text
from flockear.location.planning.expectation import NEAR_M
from flockear.location.planning.houses import AislePlan, HousePlan, Hung
from flockear.location.planning.layouts import is_own_mirror_image
from flockear.report.render import write_page
from flockear.report.wall import cage_wall

MAX_NAMES = 8  # aisles named in a heading
WORST = 5  # cages that are listed
NAMES_CAGES = 0.2  # of coughs at night; an array that names fewer is judged by its stretches
CAVEAT = "These figures come from a model of simulated full houses. They have not been measured on a farm."


class Hook(NamedTuple):
    """Where to hang one microphone."""

    array: int  # counted from 0 in its aisle
    channel: int
    along_m: float
    column: int  # the nearest, counted from 1
    side: str
    across_m: float  # from the centre line
    height_m: float


def hooks(aisle: Aisle) -> Iterator[Hook]:
    for number, array in enumerate(aisle.arrays):
        for channel, (x_m, y_m, z_m) in zip(array.channels, array.mics_m, strict=True):
            column = min(max(int(x_m // aisle.cages.width_m), 0), aisle.cages.columns - 1) + 1
            side = "left" if y_m > 0 else "right" if y_m < 0 else "middle"
            yield Hook(number, channel, x_m, column, side, abs(y_m), z_m)


def outcome_of(hung: Hung) -> str:
    """What its maps show: the chance of the right cage, or for a thin array that of the right stretch."""
    return "cage" if hung.expected.shares["night", "cage"] >= NAMES_CAGES else "near"


def outcome_words(outcome: str, noun: str) -> str:
    return {"found": "found", "near": f"within {NEAR_M:g} m", "cage": f"in the right {noun}"}[outcome]


def worst_cages(house: House, hung: Hung) -> list[tuple[Cage, float, float]]:
    """Of those that are covered, with the chance at night and by day."""
    expected, outcome = hung.expected, outcome_of(hung)
    night, day = getattr(expected.night, outcome), getattr(expected.day, outcome)
    covered = np.flatnonzero(expected.there & ~expected.uncovered)
    worst = covered[night[covered].argsort(kind="stable")[:WORST]].tolist()
    return [(Cage.at(house, hung.aisle, index), night[index], day[index]) for index in worst]


def uncovered_columns(hung: Hung) -> list[str]:
    """Runs such as `L017-L040`, of the columns that have a cage that is not covered."""
    runs = []
    for side, gaps in zip(SIDES, hung.expected.uncovered.reshape(wall_shape(hung.aisle)).max(axis=2), strict=True):
        for first, last in np.flatnonzero(np.diff(gaps, prepend=False, append=False)).reshape(-1, 2):
            runs.append(f"{side}{first + 1:03}" + f"-{side}{last:03}" * int(last > first + 1))
    return runs


def mirror_note(hung: Hung) -> str | None:
    if not any(map(is_own_mirror_image, hung.layout)):
        return None
    return (
        "An array here is the same from both ends, so only flockear calibrate would notice cables in reverse order. "
        "Uneven gaps between its microphones avoid that."
    )


def names_of(house: House, group: Sequence[AislePlan]) -> str:
    names, rest = [f"{house.id}/{plan.now.aisle.id}" for plan in group], len(group) - MAX_NAMES
    return ", ".join(names[:MAX_NAMES]) + f" and {rest} more" * (rest > 0)


def noun_of(house: House) -> str:
    return " or ".join(sorted({aisle.cages.noun for aisle in house.aisles}))


def write_plan_page(path: Path, plans: Sequence[HousePlan]) -> None:
    houses = [
        {"plan": plan, "noun": noun_of(plan.house), "groups": [_group(plan.house, group) for group in plan.alike()]}
        for plan in plans
    ]
    write_page(path, "flockear.report", "plan.html", houses=houses, words=outcome_words, caveat=CAVEAT)


def _group(house: House, group: list[AislePlan]) -> dict[str, Any]:
    first = group[0]
    shown = [("As hung", first.now)] * bool(first.now.mics) + [("Suggested", first.suggested)] * first.is_advised
    return {
        "names": names_of(house, group),
        "noun": first.now.aisle.cages.noun,
        "views": [_view(house, title, hung) for title, hung in shown],
        "hooks": list(hooks(first.planned.aisle)),
        "yaml": [(plan.now.aisle.id, arrays_text(plan.suggested.aisle.arrays)) for plan in group if plan.is_advised],
    }


def _view(house: House, title: str, hung: Hung) -> dict[str, Any]:
    """The map shows what is lost, so that its strongest shade and its close-up are where the array is worst."""
    outcome = outcome_of(hung)
    lost = np.where(hung.expected.uncovered, np.nan, 100 - 100 * getattr(hung.expected.night, outcome))
    mics_m = [mic for array in hung.layout for mic in array]
    unit = f"% not {outcome_words(outcome, hung.aisle.cages.noun)}"
    return {
        "title": title,
        "hung": hung,
        "outcome": outcome,
        "wall": cage_wall(house, hung.aisle, lost, unit=unit, top=100, mics_m=mics_m, no_value="not covered"),
        "worst": worst_cages(house, hung),
        "uncovered": uncovered_columns(hung),
        "note": mirror_note(hung),
    }
