"""`flockear backtest`"""

import json
from datetime import datetime
from pathlib import Path
from typing import get_args

import click

from flockear import backtest, load_farm
from flockear.outbreaks.spike import local_time
from flockear.pipeline.times import DateOrder
from flockear_services.runtime.options import PATH, farm_option, json_option


@click.command()
@click.argument("paths", metavar="COUGHS...", nargs=-1, required=True, type=PATH)
@farm_option()
@click.option("--hearing", multiple=True, type=PATH, help="A table from `analyze --hearing`. It may be repeated.")
@click.option("--date-order", type=click.Choice(get_args(DateOrder)), help="How to read a date such as 01/03/2026.")
@json_option
def command(
    paths: tuple[Path, ...], farm_path: Path, hearing: tuple[Path, ...], date_order: DateOrder | None, as_json: bool
) -> None:
    """Show the alerts that past coughs would have raised.

    COUGHS is a CSV table with the columns time and cage, or what `flockear analyze` wrote with --csv or --json. A time
    with no offset is in the farm's time zone.
    """
    farm = load_farm(farm_path)
    alerts = backtest(paths, farm, hearing=hearing or None, date_order=date_order)
    for alert in alerts:
        if as_json:
            click.echo(json.dumps(alert.as_dict()))
        else:
            click.echo(f"{local_time(datetime.fromisoformat(alert.time), farm.timezone)}  {alert.sentence}")
    for routine in alerts.routines:
        click.echo(f"Routine: {routine}", err=as_json)
    summary = f"Coughs: {alerts.coughs:,}. Alerts: {len(alerts)}."
    if alerts:
        summary += f" Incidents: {len({alert.incident for alert in alerts})}."
    if alerts.unheard_hours >= 1:
        summary += f" Silences of {alerts.unheard_hours:,.0f} array-hours were taken as time not heard."
    click.echo(summary, err=as_json)
