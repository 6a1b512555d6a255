"""`flockear plan`"""

import json
from collections.abc import Iterator
from pathlib import Path

import click
import numpy as np

from flockear.audio import MAX_CHANNELS
from flockear.errors import InputError
from flockear.farm import House
from flockear.farm.cages import SIDES, aisle_cages, wall_shape
from flockear.farm.file import load_farm
from flockear.farm.text import arrays_text, farm_text
from flockear.location.planning.houses import TARGET, AislePlan, HousePlan, Hung, Total, plan_houses, planned_farm
from flockear.report import plan as page
from flockear.report.render import counted
from flockear_services.cli.guards import require_writable
from flockear_services.runtime.options import PATH, farm_option, json_option, report_option

MAP_COLUMNS = 100  # on one line of a terminal


@click.command()
@farm_option()
@click.option("--mics", type=click.IntRange(1), help="The microphones that each house may have.")
@click.option(
    "--target",
    type=click.FloatRange(0, 1),
    show_default=str(TARGET),
    help="Without --mics, the share of coughs in the right cage at night that a suggestion aims for.",
)
@click.option(
    "--array-size",
    type=click.IntRange(1, MAX_CHANNELS),
    default=MAX_CHANNELS,
    help="The most microphones that one of your sound cards takes.",
)
@click.option("--house", "house_ids", multiple=True, help="Plan only this house. It may be repeated.")
@click.option("--write", "write_path", type=PATH, help="Write a complete farm file with the suggested arrays.")
@report_option
@json_option
def command(
    farm_path: Path,
    mics: int | None,
    target: float | None,
    array_size: int,
    house_ids: tuple[str, ...],
    write_path: Path | None,
    report_path: Path | None,
    as_json: bool,
) -> None:
    """Say where to hang microphones, and what to expect of them at night and by day.

    An aisle may have `arrays: []`, to plan it from nothing.
    """
    if mics and target is not None:
        raise InputError("--mics gives a budget and --target finds one; give one of the two")
    require_writable([report_path, write_path], [farm_path])
    if write_path and write_path.exists():
        raise InputError(f"{write_path} exists, and may hold sources and measured places; remove it or give a new name")
    farm, target = load_farm(farm_path), TARGET if target is None else target
    plans = plan_houses(farm, house_ids=house_ids, mics=mics, target=target, array_size=array_size)
    if write_path:
        write_path.write_text(farm_text(planned_farm(farm, plans)), "utf-8")
    if report_path:
        page.write_plan_page(report_path, plans)
    if as_json:
        click.echo("\n".join(_json_line(plan.house, aisle) for plan in plans for aisle in plan.aisles))
        return
    for plan in plans:
        for group in plan.alike():
            click.echo("\n".join(_group_lines(plan.house, group, None if mics else target, not write_path)))
        click.echo("\n".join(_total_lines(plan)))
    click.echo(page.CAVEAT)
    if write_path:
        click.echo(f"Wrote {write_path}. Set each new array's source in it, and correct mics_m once they hang.")


def _group_lines(house: House, group: list[AislePlan], target: float | None, with_yaml: bool) -> Iterator[str]:
    first, names = group[0], page.names_of(house, group)
    yield from _hung_lines(names, house, first.now) if first.now.mics else [f"{names}: no microphones yet"]
    if first.is_advised:
        yield from _hung_lines("Suggested", house, first.suggested)
        for plan in group if with_yaml else ():
            yield f"\n# {house.id}/{plan.now.aisle.id}\n{arrays_text(plan.suggested.aisle.arrays).rstrip()}"
    if target and first.planned.expected.shares["night", "cage"] < target:
        yield f"No placement was found that reaches {target:.0%}."
    elif not first.is_advised:
        yield "No change is suggested."
    yield ""


def _hung_lines(title: str, house: House, hung: Hung) -> Iterator[str]:
    wall, expected, outcome = hung.aisle.cages, hung.expected, page.outcome_of(hung)
    yield f"{title}: {counted(hung.mics, 'microphone')} in {counted(len(hung.layout), 'array')}"
    night, day, words = expected.shares["night", outcome], expected.shares["day", outcome], page.outcome_words
    yield f"  {night:.0%} of coughs {words(outcome, wall.noun)} at night and {day:.0%} by day. At night, in tenths:"
    tenths = np.minimum(getattr(expected.night, outcome) * 10, 9).astype(int).astype(str)
    marks = np.select([~expected.there, expected.uncovered], [" ", "."], tenths).reshape(wall_shape(hung.aisle))
    for first in range(0, wall.columns, MAP_COLUMNS):
        for side, (_, tiers), grid in zip(SIDES, wall.extents(), marks[:, first : first + MAP_COLUMNS], strict=True):
            for tier in reversed(range(tiers)):
                yield f"  {side}{first + 1:03}-{tier + 1:<2} {''.join(grid[:, tier])}".rstrip()
    if worst := page.worst_cages(house, hung):
        yield "  Worst: " + ", ".join(f"{str(cage).rpartition('/')[2]} {night:.0%}" for cage, night, _ in worst)
    if runs := page.uncovered_columns(hung):
        yield f"  Not covered: {counted(expected.uncovered.sum(), wall.noun)}, in {', '.join(runs)}"
    if note := page.mirror_note(hung):
        yield f"  {note}"


def _total_lines(plan: HousePlan) -> Iterator[str]:
    outcomes = {outcome: page.outcome_words(outcome, page.noun_of(plan.house)) for outcome in ("found", "near", "cage")}
    width = max(map(len, outcomes.values())) + 2

    def row(title: str, total: Total) -> str:
        shares = (f"{total.shares['night', key]:.0%} / {total.shares['day', key]:.0%}" for key in outcomes)
        return f"  {title:<10}{total.mics:>12,}{total.arrays:>8,}" + "".join(f"{share:>{width}}" for share in shares)

    yield f"House {plan.house.id}, and what becomes of its coughs at night / by day"
    yield f"{'microphones':>24}{'arrays':>8}" + "".join(f"{words:>{width}}" for words in outcomes.values())
    yield from (row(title, total) for title, total in plan.totals().items())
    yield ""


def _json_line(house: House, plan: AislePlan) -> str:
    now, suggested = plan.now.expected, plan.suggested.expected
    cages = np.array(list(map(str, aisle_cages(house, plan.now.aisle))))
    return json.dumps(
        {
            "house": house.id,
            "aisle": plan.now.aisle.id,
            "mean_chance": round(now.shares["night", "cage"], 3),
            "expected": _by_hour(plan.now),
            "chances": dict(zip(cages[now.there].tolist(), now.night.cage[now.there].round(3).tolist(), strict=True)),
            "uncovered": cages[now.uncovered].tolist(),
            "suggested_mean_chance": round(suggested.shares["night", "cage"], 3),
            "suggested_expected": _by_hour(plan.suggested),
            "suggested_mics_m": plan.suggested.layout,
        }
    )


def _by_hour(hung: Hung) -> dict[str, float]:
    return {f"{outcome}_{hour}": round(share, 3) for (hour, outcome), share in hung.expected.shares.items()}
