"""`flockear backtest`"""

import json
from datetime import tzinfo
from pathlib import Path
from typing import get_args

import click

from flockear.farm.file import load_farm
from flockear.outbreaks.spike import Spike, local_time
from flockear.pipeline.backtest import Backtest
from flockear.pipeline.cough_history import CoughHistory
from flockear.pipeline.times import DateOrder
from flockear_services.runtime.options import PATH, farm_option, json_option


@click.command()
@click.argument("paths", metavar="COUGHS...", nargs=-1, required=True, type=PATH)
@farm_option()
@click.option("--date-order", type=click.Choice(get_args(DateOrder)), help="How to read a date such as 01/03/2026.")
@json_option
def command(paths: tuple[Path, ...], farm_path: Path, date_order: DateOrder | None, as_json: bool) -> None:
    """Show the alerts that past coughs would have raised.

    COUGHS is a CSV table with the columns time and cage, or what `flockear analyze` wrote with --csv or --json. A time
    with no offset is in the farm's time zone.
    """
    farm = load_farm(farm_path)
    backtest = Backtest(farm)
    history = CoughHistory(backtest, date_order)
    for path in paths:
        history.read(path)
    unheard_hours = history.finish()
    spikes = backtest.spikes()
    for spike in spikes:
        if as_json:
            click.echo(json.dumps(_as_row(spike, farm.timezone)))
        else:
            click.echo(f"{local_time(spike.time, farm.timezone)}  {spike.sentence(farm.timezone)}")
    summary = f"Coughs: {history.coughs:,}. Alerts: {len(spikes)}."
    if unheard_hours >= 1:
        summary += f" Silences of {unheard_hours:,.0f} array-hours were taken as time not heard."
    click.echo(summary, err=as_json)


def _as_row(spike: Spike, timezone: tzinfo) -> dict[str, object]:
    return {
        "time": spike.time.astimezone(timezone).isoformat(),
        "scope": spike.scope,
        "cages": spike.cages[: spike.first_named],
        "later_cages": spike.cages[spike.first_named :],
        "house": spike.house,
        "aisle": spike.aisle,
        "since": spike.since.astimezone(timezone).isoformat(),
        "resolved": spike.resolved and spike.resolved.astimezone(timezone).isoformat(),
        "bouts": round(spike.bouts, 1),
        "expected": round(spike.expected, 2),
    }
