"""`flockear devices`"""

import json

import click

from flockear.errors import InputError
from flockear_services.ingest.cards import card_mode, list_cards
from flockear_services.runtime.options import json_option


@click.command()
@json_option
def command(as_json: bool) -> None:
    """List this machine's sound cards, each as the `source` to write in the farm file."""
    cards = list_cards()
    for device, description in cards.items():
        source = device if device.startswith("hw:") else f"alsa:{device}"
        row: dict[str, object] = {"source": source, "description": description}
        try:
            mode = card_mode(device)
        except InputError as error:
            row["error"] = summary = str(error)
        else:
            row |= mode._asdict() if mode else {}
            summary = "{} channels, {} Hz, {}-bit".format(*mode) if mode else "takes any channels, rate and bits"
        click.echo(json.dumps(row) if as_json else f"{source}\n    {description}\n    {summary}")
    if not cards:
        click.echo("No sound card can record. Plug one in; a container also needs /dev/snd.", err=True)
